import * as format from "../../frame/format";
import { jobsHref } from "../../frame/jobs";
import { Card, Link } from "../../frame/layout";
import type { Query } from "../../frame/route";
import { Empty } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { HealthBadge, STATE_TONES, stateName } from "./columns";
import type { Health, MountState, TroubledNode } from "./documents";

const STATES = Object.keys(STATE_TONES) as MountState[];

function NodeStates({ health }: { health: Health }) {
  const present = STATES.filter((state) => health.nodes_by_state[state]);
  return (
    <div class="node-states">
      <div aria-hidden="true">
        {present.map((state) => (
          <span
            key={state}
            class={`${STATE_TONES[state]} ${state}`}
            style={{ flexGrow: health.nodes_by_state[state] ?? 0 }}
          />
        ))}
      </div>
      <ul class="legend">
        {present.map((state) => (
          <li key={state}>
            <span class={`swatch ${STATE_TONES[state]} ${state}`} />
            {stateName(state)} <b>{format.integer(health.nodes_by_state[state])}</b>
          </li>
        ))}
      </ul>
    </div>
  );
}

function columnsOf(scope: Query): Column<TroubledNode>[] {
  const nodeCell = ({ node }: TroubledNode) => (
    <Link href={jobsHref({ ...scope, node })} title="The jobs on this node">
      {node}
    </Link>
  );
  return [
    { key: "node", title: "Node", cell: nodeCell },
    { key: "state", title: "State", cell: ({ state }) => <HealthBadge state={state} /> },
    {
      key: "worst_state",
      title: "Worst",
      cell: (row) => <HealthBadge state={row.worst_state} />,
      optional: true,
    },
    { key: "since", title: "Since", cell: ({ since }) => format.time(since), optional: true },
    { key: "troubled_seconds", title: "In trouble", format: format.duration },
    { key: "latency_seconds", title: "Probe", format: format.duration, optional: true },
    { key: "worst_latency_seconds", title: "Slowest", format: format.duration },
    { key: "error", title: "Error", kind: "text", optional: true },
  ];
}

/** `scope` holds the cluster and the span, for links to jobs. */
export function HealthCard({ health, scope }: { health: Health | null; scope: Query }) {
  if (!health) {
    return (
      <Card title="Health across nodes">
        <Empty title="No probe of this mount is shown">
          Agents probe shared mounts, as <code>[health]</code> in their configuration says.
        </Empty>
      </Card>
    );
  }
  const slowest = format.duration(health.worst_latency_seconds);
  return (
    <Card
      title="Health across nodes"
      note={`${format.count(health.node_count, "node")} at the end of this time. The slowest probe took ${slowest}.`}
    >
      <NodeStates health={health} />
      {health.troubled_nodes.length > 0 && (
        <Table name="troubled-nodes" rows={health.troubled_nodes} columns={columnsOf(scope)} first={6} />
      )}
    </Card>
  );
}

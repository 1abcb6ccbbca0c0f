import type { Answer } from "../../frame/answer";
import * as format from "../../frame/format";
import { jobsHref } from "../../frame/jobs";
import { Badge, Card, Link, Notice } from "../../frame/layout";
import { hrefWith } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import type { Agents, SilentNode, Sink, Status } from "./documents";

/** Sinks gather records into batches, so a few seconds' lag is usual. */
const LAGGING_SECONDS = 60;

function sinkState({ failing, lag_seconds }: Sink) {
  return failing ? "failing" : (lag_seconds ?? 0) >= LAGGING_SECONDS ? "lagging" : "keeping up";
}

const SINK_TONES = { failing: "bad", lagging: "warning", "keeping up": "good" } as const;

const SINKS: Column<Sink>[] = [
  { key: "name", title: "Sink", kind: "clip" },
  {
    key: "state",
    title: "State",
    value: sinkState,
    cell: (sink) => <Badge tone={SINK_TONES[sinkState(sink)]}>{format.capital(sinkState(sink))}</Badge>,
  },
  { key: "lag_bytes", title: "Waiting", format: format.bytes },
  { key: "lag_seconds", title: "Oldest", format: format.duration },
];

function silence({ last_heard }: SilentNode): number | null {
  const heard = format.seconds(last_heard);
  return heard === null ? null : Math.max(Math.round(Date.now() / 1000 - heard), 0);
}

const SILENT: Column<SilentNode>[] = [
  {
    key: "node",
    title: "Node",
    cell: ({ node, cluster }) => (
      <Link href={jobsHref({ node, cluster })} title="The jobs on this node">
        {node}
      </Link>
    ),
  },
  { key: "cluster", title: "Cluster", optional: true },
  { key: "last_heard", title: "Last heard", cell: ({ last_heard }) => format.time(last_heard) },
  { key: "silent_seconds", title: "Silent for", value: silence, format: format.duration },
];

function SilentAgents({ agents }: { agents: Agents }) {
  const { known, silent, silent_nodes: rows, silent_after_seconds: after } = agents;
  const empty = known ? (
    <Empty title="Every agent is reporting" />
  ) : (
    <Empty title="No agent has reported yet">
      Start <code>jobtrail-agent</code> on the nodes, with this server as <code>url</code> in{" "}
      <code>[client]</code>.
    </Empty>
  );
  const count = `${format.integer(silent)} of ${format.count(known, "agent")}`;
  const advice = silent ? " Check that the node is up, and its agent's log." : "";
  return (
    <Card title="Silent agents" note={`${count} sent nothing for ${format.duration(after)}.${advice}`}>
      <Table
        name="silent-agents"
        rows={rows}
        columns={SILENT}
        empty={empty}
        footer={
          silent > rows.length ? <span>The {format.integer(rows.length)} heard from last.</span> : undefined
        }
      />
    </Card>
  );
}

function Parts({ status: { agents, sinks } }: { status: Status }) {
  if (!agents) {
    return (
      <Card>
        <Empty title="No server is behind this dashboard">
          It shows a store on this host. Agents and sinks are in the dashboard of <code>jobtrail-server</code>
          .
        </Empty>
      </Card>
    );
  }
  return (
    <>
      <SilentAgents agents={agents} />
      {sinks && (
        <Card
          title="Sinks"
          note="What each has yet to get from the server's journal. The server's log says why one fails."
        >
          <Table name="sinks" rows={sinks} columns={SINKS} empty={<Empty title="The server has no sink" />} />
        </Card>
      )}
    </>
  );
}

export function StatusView({ answer }: { answer: Answer<Status> }) {
  const content = <Loaded answer={answer}>{(status) => <Parts status={status} />}</Loaded>;
  return answer.data ? content : <Card>{content}</Card>;
}

/** For the other views, whose figures may lack those records. */
export function TroubleNotice({ status }: { status: Status }) {
  const behind = status.sinks?.filter((sink) => sinkState(sink) !== "keeping up").length;
  const troubles = [
    status.agents?.silent && format.count(status.agents.silent, "agent is silent", "agents are silent"),
    behind && format.count(behind, "sink is behind", "sinks are behind"),
  ].filter(Boolean);
  if (troubles.length === 0) return null;
  return (
    <Notice tone="warning">
      {troubles.join(", and ")}. <a href={hrefWith({ view: "status" })}>See which</a>
    </Notice>
  );
}

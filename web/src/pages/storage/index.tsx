import "./storage.css";

import { useAnswer } from "../../frame/answer";
import { ClusterFilter, Filters, type Option, SpanFilter, useSpan } from "../../frame/controls";
import * as format from "../../frame/format";
import { jobsHref } from "../../frame/jobs";
import { Card, Notice, Page } from "../../frame/layout";
import { hrefWith, useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { HealthBadge, loadColumns } from "./columns";
import type { Mount, Storage } from "./documents";
import { HealthCard } from "./health";
import { HotFiles, LoadCards } from "./load";
import { VerdictCard } from "./verdict";

const USUAL_SPAN = "5m";
const SPANS: Option[] = [
  [USUAL_SPAN, "Last 5 minutes"],
  ["30m", "Last 30 minutes"],
  ["2h", "Last 2 hours"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
];
const RANKED = 50;
const REFRESH_MS = 15_000;

function troubledNodes({ health }: Mount): number | null {
  const { slow, hung, failing } = health?.nodes_by_state ?? {};
  return format.sum([slow, hung, failing]);
}

function healthCell(mount: Mount) {
  const { state, worst_state: worst, node_count: nodes } = mount.health ?? {};
  const troubled = troubledNodes(mount);
  return (
    <>
      <HealthBadge state={state} />{" "}
      <span class="faint optional">
        {troubled
          ? `on ${format.integer(troubled)} of ${format.count(nodes, "node")}`
          : worst && worst !== state && `was ${worst}`}
      </span>
    </>
  );
}

function mountColumns(mounts: readonly Mount[], chosen: Mount | undefined): Column<Mount>[] {
  const several = mounts.some(({ cluster }) => cluster !== mounts[0]?.cluster);
  const pathCell = (mount: Mount) => (
    <a href={hrefWith({ mount: mount.path, on: several && mount.cluster })} aria-current={mount === chosen}>
      {mount.path}
    </a>
  );
  return [
    { key: "path", title: "Mount", kind: "code", cell: pathCell },
    { key: "cluster", title: several ? "Cluster" : undefined },
    { key: "storage", title: "Storage", optional: true },
    { key: "health.state", title: "Health", cell: healthCell },
    { key: "health.node_count" },
    { key: "health.latency_seconds", title: "Probe", format: format.duration, optional: true },
    { key: "job_count", title: "Jobs", format: format.integer, optional: true },
    { key: "user_count", title: "Users", format: format.integer, optional: true },
    ...loadColumns(false),
    ...["health.worst_state", "verdict.cause", "verdict.certain", "verdict.summary"].map((key) => ({ key })),
  ];
}

function OneMount({ mount, storage }: { mount: Mount; storage: Storage }) {
  const { cluster, path, other_paths: others } = mount;
  const scope = { cluster, since: storage.since, until: storage.until };
  const facts = [mount.device, others?.length && `also at ${others.join(", ")}`];
  return (
    <>
      <header class="mount-head">
        <h2>{path}</h2>
        <span class="note">
          {mount.shared === false ? "local to each node" : facts.filter(Boolean).join(" · ")}
        </span>
        <a class="button" href={jobsHref({ view: "running", mount: path, cluster })}>
          Jobs on it now
        </a>
      </header>
      {mount.verdict && <VerdictCard verdict={mount.verdict} />}
      {(mount.health ?? mount.shared) && <HealthCard health={mount.health} scope={scope} />}
      {mount.job_count || mount.hot_files.length > 0 ? (
        <>
          <LoadCards mount={mount} scope={scope} />
          <HotFiles mount={mount} complete={storage.hot_files_complete} />
        </>
      ) : (
        <Card>
          <Empty title="No job's use of it is recorded in this time">Choose a longer time.</Empty>
        </Card>
      )}
    </>
  );
}

function Mounts({ storage }: { storage: Storage }) {
  const { mount: wanted, on } = useRoute().query;
  const { mounts } = storage;
  const chosen = mounts.find(
    ({ cluster, path, other_paths }) =>
      (!wanted || path === wanted || other_paths?.includes(wanted)) && (!on || cluster === on),
  );
  const empty = (
    <Empty title="No mount was used or probed in this time">
      Choose a longer time. Mounts show here once <code>jobtrail-agent</code> runs on the nodes.
    </Empty>
  );
  return (
    <>
      {!storage.all_jobs && (
        <Notice>
          The load here is that of the jobs that you may see. Administrators see all, and a verdict on
          trouble.
        </Notice>
      )}
      <Card title="Mounts" note={`From ${format.time(storage.since)} to ${format.time(storage.until)}.`}>
        <Table name="mounts" rows={mounts} columns={mountColumns(mounts, chosen)} first={8} empty={empty} />
      </Card>
      {chosen && <OneMount key={`${chosen.cluster} ${chosen.path}`} mount={chosen} storage={storage} />}
      {!chosen && mounts.length > 0 && (
        <Card>
          <Empty title="That mount was not used or probed in this time">
            Choose one above, or a longer time.
          </Empty>
        </Card>
      )}
    </>
  );
}

export function StoragePage() {
  const { since, until } = useSpan(USUAL_SPAN);
  const parameters = { since, until, cluster: useRoute().query.cluster, limit: RANKED };
  const answer = useAnswer<Storage>("storage", parameters, { refreshMs: !until && REFRESH_MS });
  const content = <Loaded answer={answer}>{(storage) => <Mounts storage={storage} />}</Loaded>;
  return (
    <Page title="Storage">
      <Filters>
        <SpanFilter usual={USUAL_SPAN} spans={SPANS} />
        <ClusterFilter also={{ mount: null, on: null }} />
      </Filters>
      {answer.data ? content : <Card>{content}</Card>}
    </Page>
  );
}

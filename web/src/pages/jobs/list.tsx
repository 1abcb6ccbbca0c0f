import { useAnswer } from "../../frame/answer";
import { useSpan } from "../../frame/controls";
import * as format from "../../frame/format";
import { StateBadge } from "../../frame/jobs";
import { Card } from "../../frame/layout";
import { hrefWith, pick, useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { isActive, REFRESH_MS } from "../job/ask";
import type { Job, Paged } from "../job/documents";
import { runTime, usedCores } from "../job/use";
import { cpuShare, identity, jobKey, Moment } from "./columns";
import { JobFilters, searchParameters } from "./filters";
import { FAILURE_CODES } from "./finding-codes";
import { Pager } from "./pager";

type Row = Job & { finding_codes: string[] | null };

const NAMES =
  "job name cluster user account partition node state finding since until all-attempts software module library package where cpus nodes ended-before limit".split(
    " ",
  );
const PAGE = 50;
const MOST_CODES = 2;

function findingsCell({ finding_codes }: Row) {
  const codes = finding_codes ?? [];
  return (
    <span class="codes">
      {codes.slice(0, MOST_CODES).map((code) => (
        <a
          key={code}
          class={FAILURE_CODES.includes(code) ? "bad" : "plain"}
          href={hrefWith({ finding: code, cursor: null })}
        >
          {format.words(code)}
        </a>
      ))}
      {codes.length > MOST_CODES && (
        <span class="faint" title={codes.slice(MOST_CODES).join(", ")}>
          +{codes.length - MOST_CODES}
        </span>
      )}
    </span>
  );
}

const COLUMNS: Column<Row>[] = [
  { key: "state", title: "State", cell: ({ state }) => <StateBadge state={state} /> },
  { key: "exit_code" },
  {
    key: "submitted",
    title: "Submitted",
    cell: ({ submitted }) => <Moment time={submitted} />,
    optional: true,
  },
  { key: "started" },
  { key: "ended" },
  { key: "used.seconds", title: "Time", format: format.duration, cell: runTime },
  { key: "requested.nodes", title: "Nodes", format: format.integer, optional: true },
  { key: "requested.cpus", title: "CPUs", format: format.integer, optional: true },
  { key: "used.cpu_seconds" },
  cpuShare<Row>(usedCores),
  { key: "used.peak_memory_bytes", title: "Memory", format: format.bytes, optional: true },
  {
    key: "finding_codes",
    title: "Findings",
    value: ({ finding_codes }) => finding_codes?.join(" "),
    cell: findingsCell,
    optional: true,
  },
];

export function JobList() {
  const { query } = useRoute();
  const filters = { ...pick(query, NAMES), ...useSpan("all"), ...searchParameters(query.search) };
  const answer = useAnswer<Paged<Row>>(
    "jobs",
    { limit: PAGE, ...filters, cursor: query.cursor },
    {
      refreshMs: ({ items }) => (items.some(isActive) ? REFRESH_MS : !query.cursor && 6 * REFRESH_MS),
    },
  );
  const empty =
    Object.values(filters).some(Boolean) || query.cursor ? (
      <Empty title="No job matches">Clear a filter, or choose a longer time.</Empty>
    ) : (
      <Empty title="No jobs yet">
        A job shows here once it is submitted on a cluster with <code>jobtrail-agent</code>. To record one
        command, run <code>jobtrail run -- COMMAND</code>.
      </Empty>
    );
  return (
    <>
      <JobFilters names={NAMES} />
      <Card>
        <Loaded answer={answer}>
          {(page) => (
            <Table
              name="jobs"
              rows={page.items}
              columns={[...identity(page.items), ...COLUMNS]}
              first={Infinity}
              rowKey={(job) => jobKey(job, job.submitted)}
              empty={empty}
              footer={<Pager page={page} noun="job" />}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}

import { useAnswer } from "../../frame/answer";
import * as format from "../../frame/format";
import { Card } from "../../frame/layout";
import { pick, useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { REFRESH_MS } from "../job/ask";
import type { Job } from "../job/documents";
import { runTime } from "../job/use";
import { cpuShare, identity, jobKey } from "./columns";
import { JobFilters, searchParameters } from "./filters";

type Rate = "read_bytes_per_second" | "write_bytes_per_second" | "metadata_calls_per_second";
type Row = Job & Record<Rate | "cpu_cores", number | null> & { estimated: boolean | null };

const NAMES = "job name cluster user account partition node software module library package mount".split(" ");
const MOST = 1000;

function rate(key: Rate, title: string, write: format.Format): Column<Row> {
  return {
    key,
    title,
    format: write,
    optional: true,
    cell: (row) => format.estimate(write(row[key]), row.estimated),
  };
}

const COLUMNS: Column<Row>[] = [
  { key: "used.seconds", title: "Time", format: format.duration, cell: runTime },
  { key: "requested.seconds", title: "Limit", format: format.duration, optional: true },
  { key: "cpu_cores", title: "Cores", format: format.decimal },
  cpuShare<Row>((job) => job.cpu_cores),
  { key: "memory_bytes", title: "Memory", format: format.bytes },
  { key: "busy_gpus", title: "Busy GPUs", format: format.decimal, optional: true },
  rate("read_bytes_per_second", "Read", format.rate),
  rate("write_bytes_per_second", "Written", format.rate),
  rate("metadata_calls_per_second", "Metadata/s", format.decimal),
  { key: "estimated" },
];

export function RunningJobs() {
  const { query } = useRoute();
  const filters = { ...pick(query, NAMES), ...searchParameters(query.search) };
  const answer = useAnswer<Row[]>("top", { ...filters, limit: MOST }, { refreshMs: REFRESH_MS });
  const empty = (
    <Empty title="No such job is running">
      This list follows the cluster. Ended jobs are under All jobs.
    </Empty>
  );
  return (
    <>
      <JobFilters names={NAMES} />
      <Card>
        <Loaded answer={answer}>
          {(rows) => (
            <Table
              name="running"
              rows={rows}
              columns={[...identity(rows), ...COLUMNS]}
              first={50}
              empty={empty}
              rowKey={(job) => jobKey(job, job.submitted)}
              footer={
                rows.length === MOST ? (
                  <span>The {format.integer(MOST)} busiest. A filter finds others.</span>
                ) : undefined
              }
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}

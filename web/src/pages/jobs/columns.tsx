/** The columns that the lists of jobs share. */
import * as format from "../../frame/format";
import { jobLabel, JobLink, type JobName } from "../../frame/jobs";
import { Gauge } from "../../frame/layout";
import { hrefWith } from "../../frame/route";
import type { Column } from "../../frame/table";
import type { Job } from "../job/documents";

export type Listed = JobName & { name: string | null; user: string | null; uid: number | null };

export function jobKey({ cluster, id, attempt }: JobName, time: string | null): string {
  return `${cluster} ${id} ${attempt} ${time}`;
}

export function Moment({ time }: { time: string | null }) {
  return <time dateTime={time ?? undefined}>{format.time(time).slice(0, 16)}</time>;
}

export function cpuShare<Row extends Job>(cores: (job: Row) => number | null): Column<Row> {
  const share = (job: Row) => format.ratio(cores(job), job.requested.cpus);
  return {
    key: "cpu_share",
    title: "CPU use",
    value: share,
    format: format.percent,
    cell: (job) => <Gauge share={share(job)} />,
    optional: true,
  };
}

/** The cluster shows only where the rows have several. */
export function identity<Row extends Listed>(rows: readonly Row[]): Column<Row>[] {
  const several = rows.some(({ cluster }) => cluster !== rows[0]?.cluster);
  const jobCell = (job: Row) => (
    <>
      <JobLink job={job} />
      {Boolean(job.attempt) && <span class="faint"> attempt {job.attempt}</span>}
    </>
  );
  const userCell = (job: Row) => (
    <a
      class="plainly"
      href={hrefWith({ user: job.user ?? job.uid, cursor: null })}
      title="Only this user's jobs"
    >
      {format.user(job)}
    </a>
  );
  return [
    { key: "id", title: "Job", value: jobLabel, cell: jobCell },
    { key: "cluster", title: several ? "Cluster" : undefined, optional: true },
    { key: "attempt" },
    { key: "name", title: "Name", kind: "clip" },
    {
      key: "user",
      title: "User",
      value: (job) => job.user ?? job.uid?.toString(),
      cell: userCell,
      optional: true,
    },
    { key: "account" },
    { key: "partition" },
  ];
}

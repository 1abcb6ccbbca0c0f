import { Choice, type Option, useChoice } from "../../frame/controls";
import * as format from "../../frame/format";
import { JobLink, jobsHref } from "../../frame/jobs";
import { Badge, Card, Gauge, Link, Notice } from "../../frame/layout";
import { hrefWith, type Query } from "../../frame/route";
import { Empty } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { JOB_COLUMNS, loadColumns, measured, ownerOf, pathColumn } from "./columns";
import type { HotFile, Load, Mount, UserLoad } from "./documents";

const MEASURES: Option[] = [
  ["bytes", "Bytes"],
  ["metadata", "Metadata calls"],
];
const MOST_NAMED = 3;

function shareColumn(mount: Mount, byCalls: boolean): Column<Load> {
  const weight = (load: Load) =>
    byCalls ? load.metadata_calls : format.sum([load.read_bytes, load.write_bytes]);
  const value = (load: Load) => format.ratio(weight(load), weight(mount));
  const cell = (load: Load) => <Gauge share={value(load)} />;
  return { key: "share", title: "Share", value, format: format.percent, cell, optional: true };
}

/** It shows only where a row has a storm. */
function stormColumn(rows: readonly Load[]): Column<Load> {
  return {
    key: "storm_calls_per_second",
    title: rows.some((row) => row.storm_calls_per_second) ? "Storm" : undefined,
    cell: ({ storm_calls_per_second: calls }) =>
      calls ? <Badge tone="warning">{format.integer(calls)}/s</Badge> : format.UNKNOWN,
    optional: true,
  };
}

/** A storm is named even where its job or user is not among the heaviest. */
function withStorms<Row>(ranked: readonly Row[], storms: readonly Row[]): Row[] {
  return [...new Map([...ranked, ...storms].map((row) => [JSON.stringify(row), row])).values()];
}

function userColumns(scope: Query): Column<UserLoad>[] {
  const cell = (load: UserLoad) => (
    <Link href={jobsHref({ ...scope, user: ownerOf(load) })} title="This user's jobs">
      {format.user(load)}
    </Link>
  );
  return [
    { key: "user", title: "User", value: ownerOf, cell },
    { key: "job_count", title: "Jobs", format: format.integer },
  ];
}

export function LoadCards({ mount, scope }: { mount: Mount; scope: Query }) {
  const byCalls = useChoice("by", MEASURES) === "metadata";
  const jobs = withStorms(byCalls ? mount.jobs_by_metadata : mount.jobs_by_bytes, mount.jobs_in_storms);
  const users = withStorms(byCalls ? mount.users_by_metadata : mount.users_by_bytes, mount.users_in_storms);
  const figures = (rows: readonly Load[]) => [
    shareColumn(mount, byCalls),
    ...loadColumns(byCalls),
    stormColumn(rows),
  ];
  const stormy = [...new Set([...mount.jobs_in_storms, ...mount.users_in_storms].map(format.user))];
  const empty = <Empty title="No such load in this time">Choose a longer time, or the other measure.</Empty>;
  return (
    <>
      <Card
        title="Load by job"
        note={`The heaviest of ${format.count(mount.job_count, "job")}. Calls that a cache answered count too.`}
        actions={<Choice name="by" label="Measure" options={MEASURES} />}
      >
        {!byCalls && stormy.length > 0 && (
          <Notice tone="warning">
            A storm of metadata calls came from {stormy.join(", ")}.{" "}
            <a href={hrefWith({ by: "metadata" })}>Rank by those</a>
          </Notice>
        )}
        <Table
          name="load-by-job"
          rows={jobs}
          columns={[...JOB_COLUMNS, ...figures(jobs), pathColumn(byCalls)]}
          first={10}
          empty={empty}
        />
      </Card>
      {users.length > 0 && (
        <Card title="Load by user" note={`The heaviest of ${format.count(mount.user_count, "user")}.`}>
          <Table
            name="load-by-user"
            rows={users}
            columns={[...userColumns(scope), ...figures(users)]}
            first={10}
          />
        </Card>
      )}
    </>
  );
}

function hotColumns({ cluster, shared }: Mount): Column<HotFile>[] {
  const jobsCell = ({ jobs, job_count }: HotFile) => {
    const named = jobs?.slice(0, MOST_NAMED) ?? [];
    const more = (job_count ?? 0) - named.length;
    return (
      <span class="readers">
        {named.map((id) => (
          <JobLink key={id} job={{ cluster, id }} />
        ))}
        {more > 0 && <span class="faint">+{format.integer(more)}</span>}
      </span>
    );
  };
  return [
    { key: "path", title: "Path", kind: "code" },
    { key: "node", title: shared ? undefined : "Node" },
    measured("read_bytes", "Read", format.bytes),
    { key: "size_bytes", title: "Size", format: format.bytes, optional: true },
    { key: "jobs_at_once", title: "Jobs at once", format: format.integer },
    { key: "job_count" },
    { key: "jobs", title: "Jobs", value: ({ jobs }) => jobs?.join(" "), cell: jobsCell, optional: true },
    { key: "users", title: "Users", value: ({ users }) => users?.join(" "), kind: "clip", optional: true },
    { key: "estimated" },
  ];
}

export function HotFiles({ mount, complete }: { mount: Mount; complete: boolean }) {
  const empty = <Empty title="No file is hot">Nothing here was read by many at once in this time.</Empty>;
  const cut = complete ? "" : " There were too many files to follow, so some may be missing.";
  return (
    <Card title="Hot files" note={`Files that many jobs, or many nodes of one, read at once.${cut}`}>
      <Table name="hot-files" rows={mount.hot_files} columns={hotColumns(mount)} first={10} empty={empty} />
    </Card>
  );
}

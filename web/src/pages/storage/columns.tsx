/** What the page's tables share. */
import * as format from "../../frame/format";
import { jobLabel, JobLink } from "../../frame/jobs";
import { Badge, type Tone } from "../../frame/layout";
import type { Column } from "../../frame/table";
import type { JobLoad, Load, MountState, Owner } from "./documents";

export const STATE_TONES = {
  ok: "good",
  slow: "warning",
  hung: "bad",
  failing: "bad",
} satisfies Record<MountState, Tone>;

export function stateName(state: MountState): string {
  return state === "ok" ? "Healthy" : format.capital(state);
}

export function HealthBadge({ state }: { state: MountState | null | undefined }) {
  if (!state) return <span class="faint">not probed</span>;
  return <Badge tone={STATE_TONES[state]}>{stateName(state)}</Badge>;
}

/** A figure that has a ~ where its row is an estimate. */
export function measured<
  Key extends string,
  Row extends Record<Key, number | null> & Pick<Load, "estimated">,
>(key: Key, title: string, write: format.Format, optional = false): Column<Row> {
  return {
    key,
    title,
    format: write,
    optional,
    cell: (row) => format.estimate(write(row[key]), row.estimated),
  };
}

/** A narrow screen keeps the bytes, or else the calls. */
export function loadColumns(byCalls: boolean): Column<Load>[] {
  return [
    measured("read_bytes", "Read", format.bytes, byCalls),
    measured("write_bytes", "Written", format.bytes, byCalls),
    measured("metadata_calls", "Metadata calls", format.integer, !byCalls),
    ...["reads", "writes", "estimated"].map((key) => ({ key })),
  ];
}

export const ownerOf = ({ user, uid }: Owner) => user ?? uid?.toString();

export const JOB_COLUMNS: Column<JobLoad>[] = [
  { key: "id", title: "Job", value: jobLabel, cell: (job) => <JobLink job={job} /> },
  { key: "cluster" },
  { key: "name", title: "Name", kind: "clip", optional: true },
  { key: "user", title: "User", value: ownerOf },
  { key: "account" },
];

export function pathColumn(byCalls: boolean): Column<JobLoad> {
  return { key: byCalls ? "metadata_path" : "file", title: "Mostly on", kind: "code", optional: true };
}

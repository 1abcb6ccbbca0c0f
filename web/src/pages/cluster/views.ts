/** What the pages of use, failures and waste each show. */
import { capital, type Format, integer, words } from "../../frame/format";
import type { Query } from "../../frame/route";
import * as software from "../software/figures";
import type { Group, Measure, Row } from "./documents";

const hours: Format = (value) => (value === 0 ? "0" : software.hours(value));

export const MEASURES: Record<Measure, { title: string; format: Format }> = {
  jobs: { title: "Jobs", format: integer },
  failed_jobs: { title: "Failed jobs", format: integer },
  wasteful_jobs: { title: "Wasteful jobs", format: integer },
  core_hours: { title: "Core hours", format: hours },
  failed_core_hours: { title: "Failed core hours", format: hours },
  wasted_core_hours: { title: "Idle core hours", format: hours },
  wasted_gpu_hours: { title: "Idle GPU hours", format: hours },
};

export interface View {
  title: string;
  /** The API's `report`, and the `finding` that lists its jobs. */
  report?: "failures" | "waste";
  finding?: "failure" | "waste";
  /** What the chart can show, and what it stacks. */
  measures: readonly [Measure, ...Measure[]];
  stack: Group;
  /** The ranking's columns. The first is what it is ordered by. */
  columns: readonly [Measure, ...Measure[]];
  /** A share in the ranking: of the row's figure `whole`, or else of the total's `part`. */
  share: { title: string; part: Measure; whole?: Measure };
  commonest?: "top_failure" | "top_waste";
  groups: readonly Group[];
  empty: string;
}

export const USE: View = {
  title: "Use",
  measures: ["core_hours", "jobs"],
  stack: "partition",
  columns: ["core_hours", "jobs", "failed_jobs", "wasted_core_hours"],
  share: { title: "Share", part: "core_hours" },
  groups: ["account", "user", "partition"],
  empty: "No job ended in this time",
};

export const VIEWS: Record<string, View> = {
  use: USE,
  failures: {
    title: "Failures",
    report: "failures",
    finding: "failure",
    measures: ["failed_jobs", "failed_core_hours"],
    stack: "code",
    columns: ["failed_jobs", "jobs", "failed_core_hours"],
    share: { title: "Failed", part: "failed_jobs", whole: "jobs" },
    commonest: "top_failure",
    groups: ["user", "account", "partition", "software", "node"],
    empty: "No job failed in this time",
  },
  waste: {
    title: "Waste",
    report: "waste",
    finding: "waste",
    measures: ["wasted_core_hours", "wasted_gpu_hours"],
    stack: "code",
    columns: ["wasted_core_hours", "wasteful_jobs", "core_hours", "wasted_gpu_hours"],
    share: { title: "Idle", part: "wasted_core_hours", whole: "core_hours" },
    commonest: "top_waste",
    groups: ["user", "account", "partition", "software"],
    empty: "No waste was found in this time",
  },
};

/** What tells the row from its group's others, or null for the jobs that have no such thing. */
export function keyOf(row: Row, group: Group): string | null {
  return row[group] ?? (group === "user" ? row.uid?.toString() : null) ?? null;
}

export function labelOf(key: string | null, group: Group): string {
  if (key === null) return group === "node" ? "Several, or unknown" : "Unknown";
  return group === "code" ? capital(words(key)) : key;
}

/** The Jobs page's filter for a row. */
export function filterOf(key: string, group: Group): Query {
  return { [group === "code" ? "finding" : group]: key };
}

/** The kind of finding that the jobs behind a figure have. */
export function findingOf(measure: Measure): View["finding"] {
  return measure.startsWith("failed") ? "failure" : measure.startsWith("waste") ? "waste" : undefined;
}

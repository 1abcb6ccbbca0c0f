/** The API's /findings and /status. */
export type Measure =
  | "jobs"
  | "failed_jobs"
  | "wasteful_jobs"
  | "core_hours"
  | "failed_core_hours"
  | "wasted_core_hours"
  | "wasted_gpu_hours";

export type Group = "cluster" | "account" | "user" | "partition" | "software" | "node" | "code";

export type Row = Record<Measure, number | null> &
  Partial<Record<Group | "period" | "top_failure" | "top_waste", string | null>> & { uid?: number | null };

export interface Findings {
  total: Row;
  rows: Row[];
  unassessed_jobs: number;
}

export interface SilentNode {
  cluster: string | null;
  node: string;
  last_heard: string | null;
}

export interface Agents {
  known: number;
  silent: number;
  silent_after_seconds: number;
  silent_nodes: SilentNode[];
}

export interface Sink {
  name: string;
  lag_bytes: number | null;
  lag_seconds: number | null;
  failing: boolean | null;
}

export interface Status {
  agents: Agents | null;
  sinks: Sink[] | null;
}

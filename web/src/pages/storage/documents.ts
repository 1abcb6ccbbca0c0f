/** The parts of the API's /storage that the page shows. docs/storage.md describes them. */
import type { JobName } from "../../frame/jobs";

type Figures<Name extends string> = Record<Name, number | null>;
type Texts<Name extends string> = Record<Name, string | null>;

export type MountState = "ok" | "slow" | "hung" | "failing";

export type Load = Figures<"read_bytes" | "write_bytes" | "metadata_calls" | "storm_calls_per_second"> & {
  estimated: boolean | null;
};
export type Owner = Texts<"user"> & Figures<"uid">;
export type UserLoad = Load & Owner & Figures<"job_count">;
export type JobLoad = Load & Owner & JobName & Texts<"name" | "file" | "metadata_path">;

export type Demand = Figures<"bytes_per_second" | "metadata_calls_per_second">;
export type Culprit = JobLoad & Record<"during" | "before", Demand>;

export interface HotFile
  extends Texts<"path" | "node">, Figures<"job_count" | "jobs_at_once" | "read_bytes" | "size_bytes"> {
  estimated: boolean | null;
  jobs: string[] | null;
  users: string[] | null;
}

type Probes = Record<"state" | "worst_state", MountState | null> &
  Figures<"latency_seconds" | "worst_latency_seconds">;

export type TroubledNode = Probes & Texts<"node" | "since" | "error"> & Figures<"troubled_seconds">;

export interface Health extends Probes, Figures<"node_count"> {
  nodes_by_state: Figures<MountState>;
  troubled_nodes: TroubledNode[];
}

export interface Verdict extends Texts<"load" | "since" | "until">, Figures<"job_count"> {
  state: MountState | null;
  summary: string;
  evidence: string[] | null;
  nodes: string[] | null;
  jobs: Culprit[];
}

export interface Mount
  extends Load, Texts<"cluster" | "storage" | "device">, Figures<"job_count" | "user_count"> {
  path: string;
  other_paths: string[] | null;
  shared: boolean | null;
  health: Health | null;
  verdict: Verdict | null;
  jobs_by_bytes: JobLoad[];
  jobs_by_metadata: JobLoad[];
  jobs_in_storms: JobLoad[];
  users_by_bytes: UserLoad[];
  users_by_metadata: UserLoad[];
  users_in_storms: UserLoad[];
  hot_files: HotFile[];
}

export interface Storage {
  since: string;
  until: string;
  all_jobs: boolean;
  hot_files_complete: boolean;
  mounts: Mount[];
}

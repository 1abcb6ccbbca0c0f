/** What the API says of a job, as far as the pages read it. src/api/openapi/ is the reference. */
import type { JobName, JobState } from "../../frame/jobs";

type Maybe<T> = { [Field in keyof T]: T[Field] | null };
type Texts<Field extends string> = Record<Field, string | null>;
type Figures<Field extends string> = Record<Field, number | null>;

export type Used = Figures<
  | "seconds"
  | "cpu_seconds"
  | "unattributed_cpu_seconds"
  | "peak_memory_bytes"
  | "read_bytes"
  | "write_bytes"
  | "all_read_bytes"
  | "all_write_bytes"
  | "processes"
  | "oom_kills"
>;

export interface Job
  extends
    JobName,
    Texts<"name" | "user" | "account" | "partition" | "qos" | "scheduler" | "reason" | "app">,
    Texts<"submitted" | "started" | "ended" | "directory" | "stdout_path" | "stderr_path">,
    Figures<"uid" | "exit_code" | "signal"> {
  state: JobState | null;
  nodes: string[] | null;
  command: string[] | null;
  requested: Figures<"nodes" | "cpus" | "memory_bytes" | "gpus" | "seconds">;
  used: Used;
}

export interface Finding extends Texts<"summary" | "evidence" | "advice" | "request"> {
  code: string;
  kind: "failure" | "waste" | "note";
}

export interface Host extends Texts<"node" | "kernel" | "processor" | "capture" | "started" | "ended"> {
  memory_limit_bytes: number | null;
  used: Used;
}

export type Gpu = Texts<"node" | "uuid" | "model"> &
  Figures<"gpu_percent" | "peak_memory_bytes" | "capacity_bytes" | "energy_joules"> &
  Maybe<{ allocated: boolean; shared: boolean }>;

export type Gap = Texts<"cause" | "detail" | "node"> & Figures<"count">;

export type Named = Texts<"software" | "version"> & Maybe<{ user_compiled: boolean }>;

export type Executable = Named &
  Texts<"path"> &
  Figures<"runs" | "failures" | "cpu_seconds" | "peak_memory_bytes"> &
  Maybe<Record<"libraries" | "containers" | "environments" | "scripts", string[]>>;

export type Package = Texts<"language" | "name" | "version">;

export type FileUse = Texts<"path" | "mount" | "storage"> &
  Figures<"read_bytes" | "write_bytes" | "opens" | "metadata_calls" | "errors" | "mean_read_bytes"> &
  Maybe<{ estimated: boolean; shared: boolean }>;

export interface WholeJob extends Job {
  findings: Finding[];
  gaps: Gap[];
  hosts: Host[];
  gpus: Gpu[];
  energy: Figures<"whole_node_joules" | "estimated_job_joules">;
  executables: Executable[];
  modules: string[] | null;
  packages: Package[];
  mounts: FileUse[];
}

export interface Process
  extends
    Texts<"node" | "step" | "executable" | "directory" | "started" | "ended" | "outcome">,
    Figures<
      | "stay"
      | "number"
      | "parent_number"
      | "pid"
      | "exit_code"
      | "signal"
      | "cpu_seconds"
      | "peak_memory_bytes"
    > {
  arguments: string[] | null;
  killed_by: Texts<"kind" | "executable"> | null;
}

type Values = (number | null)[];

/** Only the whole has a spread, and a part has values only where there are few parts. */
export type Curve = Figures<"min" | "mean" | "max"> &
  Partial<Record<"values" | "lowest" | "median" | "highest", Values>>;

export type Curves = Record<string, Curve | undefined>;

export type Part = Texts<"node" | "step" | "subject"> & Figures<"task"> & { figures: Curves };

export interface Timeline
  extends Texts<"started" | "ended" | "covers" | "source">, Figures<"samples" | "every_seconds"> {
  nodes: string[] | null;
  figures: Curves;
  parts?: Part[];
}

export interface Paged<Item> {
  items: Item[];
  next: string | null;
}

/** Which charts a job can have, by the source of their samples. */
import { bytes, compact, decimal, type Format, integer, percent, rate, ratio } from "../../frame/format";
import type { WholeJob } from "./documents";
import { memoryLimit, nodeCount } from "./use";

export interface ChartKind {
  title: string;
  figure: string;
  format: Format;
  binary?: boolean;
  tick?: Format;
  /** What the whole job asked for, or what it has on one node: the one named, or any. */
  limit?: (job: WholeJob, perNode: boolean, node?: string) => number | null;
}

export interface ChartSet {
  title: string;
  /** The API's. The job's processes have none. */
  source?: string;
  /** What it can be taken apart by, besides nodes. */
  parts: readonly (readonly [by: string, label: string])[];
  kinds: readonly ChartKind[];
}

const size = { format: bytes, binary: true };
const flow = { format: rate, binary: true };
const READ = { title: "Read", figure: "read_bytes_per_second", ...flow };
const WRITTEN = { title: "Written", figure: "write_bytes_per_second", ...flow };
const METADATA = { title: "Metadata calls per second", figure: "metadata_calls_per_second", format: decimal };
const RECEIVED = { title: "Received", figure: "received_bytes_per_second", ...flow };
const SENT = { title: "Sent", figure: "sent_bytes_per_second", ...flow };
const OF_PROCESSES = [
  ["step", "Step"],
  ["task", "Task"],
] as const;

export const ESTIMATED = "estimated_seconds_per_second";

export const USUAL_SET: ChartSet = {
  title: "CPU, memory and I/O",
  parts: OF_PROCESSES,
  kinds: [
    {
      title: "CPU cores",
      figure: "cpu_cores",
      format: decimal,
      limit: (job, perNode) => ratio(job.requested.cpus, perNode ? nodeCount(job) : 1),
    },
    {
      title: "Memory",
      figure: "memory_bytes",
      ...size,
      limit: (job, perNode, node) => (perNode ? memoryLimit(job, node) : job.requested.memory_bytes),
    },
    READ,
    WRITTEN,
    { ...READ, title: "Read, with pipes and sockets", figure: "all_read_bytes_per_second" },
    { ...WRITTEN, title: "Written, with pipes and sockets", figure: "all_write_bytes_per_second" },
  ],
};

export const CHART_SETS: Record<string, ChartSet> = {
  "": USUAL_SET,
  waits: {
    title: "Threads and waits",
    parts: OF_PROCESSES,
    kinds: [
      { title: "Processes", figure: "processes", format: decimal },
      { title: "Threads", figure: "threads", format: decimal },
      { title: "Threads waiting for a CPU", figure: "cpu_wait_seconds_per_second", format: decimal },
      { title: "Threads waiting for block I/O", figure: "io_wait_seconds_per_second", format: decimal },
      { title: "Major page faults per second", figure: "major_faults_per_second", format: decimal },
      { title: "Page cache", figure: "cache_bytes", ...size },
    ],
  },
  gpu: {
    title: "GPUs",
    source: "gpu",
    parts: [["subject", "GPU"]],
    kinds: [
      { title: "GPU busy", figure: "gpu_percent", format: percent, tick: (value) => `${compact(value)}%` },
      { title: "GPU memory", figure: "gpu_memory_bytes", ...size },
      { title: "GPU power in watts", figure: "power_watts", format: integer },
    ],
  },
  mount: {
    title: "Mounts",
    source: "mount",
    parts: [["subject", "Mount"]],
    kinds: [
      READ,
      WRITTEN,
      METADATA,
      { title: "Failed calls per second", figure: "errors_per_second", format: decimal },
    ],
  },
  energy: {
    title: "Power",
    source: "energy",
    parts: [],
    kinds: [
      { title: "Power of the nodes in watts", figure: "mean_power_watts", format: integer },
      { title: "The job's share in watts, estimated", figure: "estimated_job_power_watts", format: integer },
    ],
  },
  infiniband: {
    title: "InfiniBand",
    source: "infiniband",
    parts: [["subject", "Port"]],
    kinds: [RECEIVED, SENT],
  },
  lustre: {
    title: "Lustre",
    source: "lustre",
    parts: [["subject", "Mount"]],
    kinds: [READ, WRITTEN, METADATA],
  },
  nfs: { title: "NFS", source: "nfs", parts: [["subject", "Mount"]], kinds: [READ, WRITTEN, METADATA] },
};

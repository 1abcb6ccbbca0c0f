/** What a job used beside what it asked for, reckoned as `jobtrail show` does. */
import { duration, ratio, seconds, sum } from "../../frame/format";
import type { Host, Job, WholeJob } from "./documents";

/** Schedulers count whole seconds. */
export function runTime({ used }: Job): string {
  return used.seconds === 0 ? "<1 s" : duration(used.seconds);
}

/** A scheduler's seconds may be up to one too few, which would make a short job seem to use more cores than
 * it had. The nodes know better. */
export function usedCores({ used }: Job, hosts: readonly Host[] = []): number | null {
  if (used.seconds === null) return null;
  const stayed = ({ started, ended }: Host) => (seconds(ended) ?? 0) - (seconds(started) ?? Infinity);
  const longest = hosts.reduce((most, host) => Math.max(most, stayed(host)), used.seconds);
  return ratio(used.cpu_seconds, Math.min(longest, used.seconds + 1));
}

/** Of that node, or else of the one with the job's peak. */
export function memoryLimit({ hosts, used, requested }: WholeJob, node?: string): number | null {
  const isIt = (host: Host) =>
    node ? host.node === node : host.used.peak_memory_bytes === used.peak_memory_bytes;
  const limit = hosts.find((host) => isIt(host) && host.memory_limit_bytes)?.memory_limit_bytes;
  return (
    limit ?? (requested.memory_bytes ? requested.memory_bytes / Math.max(requested.nodes ?? 1, 1) : null)
  );
}

export function nodeCount({ requested, nodes }: Job): number {
  return Math.max(nodes?.length ?? 0, requested.nodes ?? 0, 1);
}

export function busyGpus({ gpus }: WholeJob): number | null {
  return ratio(sum(gpus.map(({ gpu_percent }) => gpu_percent)), 100);
}

/** How every page names a job, and leads to it. */
import { capital, words } from "./format";
import { Badge, Link, type Tone } from "./layout";
import { href, type Query } from "./route";

export interface JobName {
  cluster: string | null;
  id: string;
  alias?: string | null;
  attempt?: number | null;
  attempts?: number | null;
}

const STATE_TONES = {
  pending: "plain",
  running: "accent",
  completed: "good",
  failed: "bad",
  timeout: "bad",
  out_of_memory: "bad",
  node_failure: "bad",
  cancelled: "warning",
  preempted: "warning",
  unknown: "plain",
} satisfies Record<string, Tone>;

export type JobState = keyof typeof STATE_TONES;

export const JOB_STATES = Object.keys(STATE_TONES) as JobState[];

export function jobLabel(job: JobName): string {
  return job.alias ?? job.id;
}

function attemptOf(job: JobName): number | null | undefined {
  return (job.attempts ?? 1) > 1 ? job.attempt : null;
}

export function jobHref(job: JobName, query: Query = {}): string {
  return href(["jobs", job.id], { cluster: job.cluster, attempt: attemptOf(job), ...query });
}

/** The Jobs page. It takes the parameters of the API's /jobs. */
export function jobsHref(filters: Query): string {
  return href(["jobs"], filters);
}

export function JobLink({ job }: { job: JobName }) {
  return <Link href={jobHref(job)}>{jobLabel(job)}</Link>;
}

export function StateBadge({ state }: { state: JobState | null }) {
  return <Badge tone={STATE_TONES[state ?? "unknown"]}>{capital(words(state ?? "unknown"))}</Badge>;
}

/** The Compare page. With no `base`, the server chooses one. */
export function compareHref(job: JobName, base?: JobName): string {
  const named = base && {
    base: base.id,
    "base-cluster": base.cluster !== job.cluster && base.cluster,
    "base-attempt": attemptOf(base),
  };
  return href(["compare"], { job: job.id, cluster: job.cluster, attempt: attemptOf(job), ...named });
}

import { type Answer, useAnswer } from "../../frame/answer";
import type { Query } from "../../frame/route";
import type { Job } from "./documents";

export const REFRESH_MS = 5000;

export function isActive({ state }: Pick<Job, "state">): boolean {
  return state === "running" || state === "pending";
}

/** A question below /jobs/JOB, which follows the job while it runs. A null one asks nothing. */
export function useJobAnswer<T>(job: Job, question: string | null, parameters: Query = {}): Answer<T> {
  const path = question && `jobs/${encodeURIComponent(job.id)}/${question}`;
  const selector = { cluster: job.cluster, attempt: job.attempt };
  return useAnswer<T>(path, { ...selector, ...parameters }, { refreshMs: isSettling(job) && 2 * REFRESH_MS });
}

/** The nodes' last reports come a little after the scheduler's word that the job has ended. */
export function isSettling(job: Pick<Job, "state" | "ended">): boolean {
  return isActive(job) || (job.ended !== null && Date.now() - Date.parse(job.ended) < 60_000);
}

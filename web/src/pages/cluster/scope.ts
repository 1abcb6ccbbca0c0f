import { useSpan } from "../../frame/controls";
import { pick, type Query, useRoute } from "../../frame/route";

/** The jobs that the page is about, as the API's parameters. */
export type Scope = Readonly<Record<string, string | undefined>>;

export const USUAL_SPAN = "30d";

export function useScope(): Scope {
  return { ...pick(useRoute().query, ["cluster", "account", "user", "partition"]), ...useSpan(USUAL_SPAN) };
}

/** The same for the Jobs page. Each attempt is a job in these figures. */
export function scopeJobs(scope: Scope): Query {
  return { ...scope, "all-attempts": true };
}

/** The span of time that a job's charts and processes show: `since` and `until` in the URL. */
import { rfc3339, seconds } from "../../frame/format";
import { setQuery, useRoute } from "../../frame/route";
import type { Span } from "../../frame/time-chart";

const SHORTEST_SECONDS = 1;

export function useZoom(): Span | null {
  const { query } = useRoute();
  const [since, until] = [seconds(query.since), seconds(query.until)];
  return since !== null && until !== null && since >= 0 && since < until ? [since, until] : null;
}

/** A span that covers `whole` is no zoom. */
export function setZoom(span: Span | null, whole: Span): void {
  const since = Math.max(span?.[0] ?? 0, whole[0]);
  const until = Math.min(Math.max(span?.[1] ?? Infinity, since + SHORTEST_SECONDS), whole[1]);
  const all = since >= until || (since === whole[0] && until === whole[1]);
  setQuery({ since: !all && rfc3339(since), until: !all && rfc3339(until) });
}

/** Which jobs the software pages count. The filters stay as one goes from page to page. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";

import { type Answer, useAnswer } from "../../frame/answer";
import { Filters, type Option, SelectFilter, TextFilter } from "../../frame/controls";
import { jobsHref } from "../../frame/jobs";
import { href, pick, type Query, setQuery, useRoute } from "../../frame/route";
import { useSite } from "../../frame/site";
import { dateOf, DAY_SECONDS, dayOf, type Period, periodStart } from "./days";
import { joinWhere, type Label, type Report, type Row } from "./rows";

/** What a single file holds. */
export interface Extent {
  firstDay?: number;
  lastDay: number;
  clusters: string[];
  note: string;
}

export const ExtentContext = createContext<Extent | undefined>(undefined);

const OWNERS = ["cluster", "account", "partition", "user"];
const KEPT = [...OWNERS, "span", "since", "until", "measure", "period"];
const SPANS: Option[] = [
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
  ["12m", "Last 12 months"],
  ["all", "All time"],
  ["dates", "Between…"],
];
const ANY_PROGRAM = "user_compiled=true,user_compiled=false";

export interface Scope {
  /** The API's parameters. Their times are dates. */
  parameters: Query;
  /** Days; `until` is the first that is left out. */
  since?: number;
  until?: number;
  today: number;
  period: Period;
  /** Another software page, with the same filters. */
  pageHref: (path: readonly string[], query?: Query) => string;
  /** The jobs that rows with that `where` count, within a row's group or some days. Null if no filter gives them. */
  jobsHref: (where: string | undefined, group?: Label, days?: readonly [number, number]) => string | null;
}

function useUsualSpan(): string {
  return useContext(ExtentContext) ? "all" : "12m";
}

function spanStart(span: string, today: number): string | undefined {
  const days = /^(\d{1,4})d$/.exec(span)?.[1];
  if (days) return dateOf(today + 1 - Number(days));
  return span === "12m" ? dateOf(periodStart("month", periodStart("month", today) - 11 * 30)) : undefined;
}

function dayOrNone(text: string | undefined): number | undefined {
  const day = dayOf(text ?? "");
  return Number.isNaN(day) ? undefined : day;
}

function groupFilters({ user, uid, account, size, nodes }: Label): Query | null {
  if (account === null || (user === null && uid === null)) return null;
  return {
    ...(account && { account }),
    ...(user !== undefined && { user: uid ?? user }),
    cpus: size === null ? "unknown" : size,
    nodes: nodes === null ? "unknown" : nodes,
  };
}

export function useScope(): Scope {
  const { query } = useRoute();
  const extent = useContext(ExtentContext);
  const usual = useUsualSpan();
  const today = extent?.lastDay ?? Math.floor(Date.now() / 1000 / DAY_SECONDS);
  const dated = query.since ?? query.until;
  const dates = dated ? pick(query, ["since", "until"]) : { since: spanStart(query.span ?? usual, today) };
  const [since, until] = [dayOrNone(dates.since), dayOrNone(dates.until)];
  const length =
    Math.min(until ?? today, today) - Math.max(since ?? -Infinity, extent?.firstDay ?? -Infinity);
  const chosen = (["day", "week", "month"] as const).find((each) => each === query.period);
  const midnight = (day: number) => (Number.isFinite(day) ? `${dateOf(day)}T00:00:00Z` : null);
  return {
    parameters: { ...pick(query, OWNERS), ...dates },
    since,
    until,
    today,
    period: chosen ?? (length <= 62 ? "day" : length <= 200 ? "week" : "month"),
    pageHref: (path, more) => href(["software", ...path], { ...pick(query, KEPT), ...more }),
    jobsHref(where, group = {}, [first, end] = [-Infinity, Infinity]) {
      const filters = groupFilters(group);
      const before = Math.min(end, until ?? Infinity);
      return (
        filters &&
        jobsHref({
          ...pick(query, OWNERS),
          ...filters,
          where: joinWhere(where) || ANY_PROGRAM,
          since: midnight(Math.max(first, since ?? -Infinity)),
          // A job that still runs counts today.
          "ended-before": before <= today && midnight(before),
          "all-attempts": true,
        })
      );
    },
  };
}

export function useReport(report: Report, more: Query = {}): Answer<Row[]> {
  return useAnswer<Row[]>("report", { ...useScope().parameters, report, ...more });
}

/** Browsers report a change at each digit typed, so it applies when the field is left. */
function DateFilter({ name, label }: { name: string; label: string }) {
  const shown = useRoute().query[name] ?? "";
  const choose = (text: string) => text !== shown && setQuery({ span: "dates", [name]: text });
  return (
    <label class="control">
      <span>{label}</span>
      <input
        key={shown}
        type="date"
        defaultValue={shown}
        onBlur={({ currentTarget }) => choose(currentTarget.value)}
        onKeyDown={({ key, currentTarget }) => key === "Enter" && choose(currentTarget.value)}
      />
    </label>
  );
}

export function ScopeFilters() {
  const { query } = useRoute();
  const { session } = useSite();
  const clusters = useContext(ExtentContext)?.clusters ?? session?.clusters ?? [];
  const usual = useUsualSpan();
  const dated = query.span === "dates" || Boolean(query.since ?? query.until);
  const unnamed = dated && !query.span ? "dates" : usual;
  const spans = SPANS.map(([value, label]): Option => [
    value === (query.span ?? unnamed) ? (query.span ?? "") : value,
    label,
  ]);
  return (
    <Filters>
      <SelectFilter name="span" label="Time" options={spans} also={{ since: null, until: null }} />
      {dated && <DateFilter name="since" label="From" />}
      {dated && <DateFilter name="until" label="Before" />}
      {(clusters.length > 1 || query.cluster) && (
        <SelectFilter
          name="cluster"
          label="Cluster"
          options={[["", "All"], ...clusters.map((name): Option => [name, name])]}
        />
      )}
      <TextFilter name="user" label="User" />
      <TextFilter name="account" label="Account" />
      <TextFilter name="partition" label="Partition" />
    </Filters>
  );
}

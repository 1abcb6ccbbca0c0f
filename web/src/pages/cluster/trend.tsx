import { useAnswer } from "../../frame/answer";
import { Choice, type Option, spanSeconds, useChoice } from "../../frame/controls";
import { rfc3339, sum } from "../../frame/format";
import { jobsHref } from "../../frame/jobs";
import { Card } from "../../frame/layout";
import { Empty, Loaded } from "../../frame/states";
import { SERIES_COLOURS } from "../../frame/theme";
import { type Series, TimeChart } from "../../frame/time-chart";
import { DAY_SECONDS, dayOf, type Period, periodAfter, periodName, periodsOf } from "../software/days";
import type { Findings, Measure, Row } from "./documents";
import { type Scope, scopeJobs } from "./scope";
import { filterOf, keyOf, labelOf, MEASURES, type View } from "./views";

const MOST_PERIODS = 1200;

const startOf = ({ period }: Row) => dayOf(period ?? "");

/** The span's first and last day. `earliest` stands for a start that is not given. */
function daysOf({ since, until }: Scope, earliest: number): [number, number] {
  const now = Date.now() / 1000;
  const first = spanSeconds(since ?? "") / DAY_SECONDS;
  const last = Math.min(spanSeconds(until ?? "") - 1 || now, now) / DAY_SECONDS;
  return [Math.floor(first) || earliest, Math.floor(last)];
}

function periodOf(scope: Scope): Period {
  const [first, last] = daysOf(scope, 0);
  return last - first <= 100 ? "day" : last - first <= 750 ? "week" : "month";
}

/** The first day of every period in the span, also of those with no row. */
function axisOf(rows: readonly Row[], period: Period, scope: Scope): number[] {
  const starts = [...new Set(rows.map(startOf))];
  const [first, last] = daysOf(scope, Math.min(...starts));
  return periodsOf(period, first, Math.max(last, ...starts)).slice(-MOST_PERIODS);
}

/** The largest groups have a series each, and the rest share one. */
function seriesOf(
  rows: readonly Row[],
  days: number[],
  view: View,
  measure: Measure,
  scope: Scope,
): Series[] {
  const places = new Map(days.map((time, place) => [time, place]));
  const groups = new Map<string | null, number[]>();
  for (const row of rows) {
    const [key, place] = [keyOf(row, view.stack), places.get(startOf(row))];
    const values = groups.get(key) ?? days.map(() => 0);
    if (place !== undefined) values[place] = (values[place] ?? 0) + (row[measure] ?? 0);
    groups.set(key, values);
  }
  const ranked = [...groups].sort(([, a], [, b]) => (sum(b) ?? 0) - (sum(a) ?? 0));
  const rest = ranked.splice(SERIES_COLOURS);
  const series = ranked.map(([key, values]): Series => ({
    label: labelOf(key, view.stack),
    values,
    href: key === null ? undefined : jobsHref({ ...scopeJobs(scope), ...filterOf(key, view.stack) }),
  }));
  const others = days.map((_, place) => sum(rest.map(([, values]) => values[place])));
  return rest.length ? [...series, { label: "Others", values: others, colour: "other" }] : series;
}

interface Props {
  view: View;
  scope: Scope;
}

function Drawn({ view, scope, rows, measure }: Props & { rows: readonly Row[]; measure: Measure }) {
  const { title, format } = MEASURES[measure];
  const period = periodOf(scope);
  const days = axisOf(rows, period, scope);
  const openJobs = (index: number) => {
    const start = days[index] ?? 0;
    const span = {
      since: rfc3339(start * DAY_SECONDS),
      until: rfc3339(periodAfter(period, start) * DAY_SECONDS),
    };
    location.hash = jobsHref({ ...scopeJobs(scope), ...span, finding: view.finding });
  };
  const when = (start: number) =>
    (period === "week" ? "Week of " : "") + periodName(period, start / DAY_SECONDS);
  return (
    <TimeChart
      name={measure}
      note={`${title} in each ${period}, in UTC. Click one for its jobs.`}
      look="bars"
      utc
      height={240}
      times={days.map((day) => day * DAY_SECONDS)}
      series={seriesOf(rows, days, view, measure, scope)}
      format={format}
      when={when}
      onPick={openJobs}
    />
  );
}

/** Its key must change with the period, since the rows of one cannot be drawn as another's. */
function Bars({ view, scope, measure }: Props & { measure: Measure }) {
  const by = `${periodOf(scope)},${view.stack}`;
  const answer = useAnswer<Findings>("findings", { ...scope, report: view.report, by });
  return (
    <Loaded answer={answer}>
      {(findings) => {
        const rows = findings.rows.filter((row) => row[measure]);
        return rows.length ? (
          <Drawn view={view} scope={scope} rows={rows} measure={measure} />
        ) : (
          <Empty title="Nothing to draw">Choose the other measure, or a longer time.</Empty>
        );
      }}
    </Loaded>
  );
}

export function Trend({ view, scope }: Props) {
  const options = view.measures.map((name): Option => [name, MEASURES[name].title]);
  const measure = useChoice("measure", options) as Measure;
  const period = periodOf(scope);
  const stack = view.stack !== "code" ? view.stack : view.report === "failures" ? "root cause" : "finding";
  return (
    <Card
      title={`${view.title} over time`}
      note={`By ${stack}. A job counts when it ends.`}
      actions={<Choice name="measure" label="Measure" options={options} />}
    >
      <Bars key={period} view={view} scope={scope} measure={measure} />
    </Card>
  );
}

/** The leaders of a ranking over time. */
import { useRef } from "preact/hooks";

import { type Answer, useAnswer } from "../../frame/answer";
import { Choice, type Option } from "../../frame/controls";
import { sum } from "../../frame/format";
import { Card } from "../../frame/layout";
import type { Query } from "../../frame/route";
import { useSite } from "../../frame/site";
import { Loaded } from "../../frame/states";
import { SERIES_COLOURS } from "../../frame/theme";
import { type Series, TimeChart } from "../../frame/time-chart";
import { DAY_SECONDS, dayOf, periodAfter, periodName, periodsOf } from "./days";
import { MeasureChoice, MEASURES, NothingCounted, useMeasure, useRanked } from "./figures";
import { FIELDS, joinWhere, type Label, type Measure, type Report, type Row, whereOf } from "./rows";
import { type Scope, useScope } from "./scope";

const PERIODS: Option[] = [
  ["", "Auto"],
  ["day", "Days"],
  ["week", "Weeks"],
  ["month", "Months"],
];
const MOST_PERIODS = 4000;

interface TrendProps {
  title: string;
  /** Of the rows, in the plural. */
  what: string;
  report: Report;
  /** What the ranking is confined to. */
  where?: string;
  ranking: Answer<Row[]>;
  /** Whether each hour counts for one row alone. */
  adds: boolean;
  name: (label: Label) => string;
  href: (label: Label) => string | null;
  advice?: string;
}

/** The questions wait for the ranking, and until then the earlier ones stand. */
function useLeaders({ report, where, ranking, adds }: TrendProps, scope: Scope, measure: Measure) {
  const held = useRef<{ leaders: Row[]; own: string; query: Query; stacked: boolean; rest: boolean }>();
  const ranked = useRanked(ranking.data, measure);
  if (ranking.data && !ranking.loading) {
    const leaders = ranked.slice(0, SERIES_COLOURS);
    const stacked = leaders.length === 1 || (adds && measure.endsWith("hours"));
    const own = joinWhere(...leaders.map((row) => whereOf(row, FIELDS[report])));
    const query = { ...scope.parameters, by: scope.period };
    held.current = { leaders, own, query, stacked, rest: stacked && ranking.data.length > leaders.length };
  }
  const { leaders = [], own, query, stacked = false, rest } = held.current ?? {};
  const chosen = joinWhere(where, own);
  const rows = useAnswer<Row[]>(own ? "report" : null, { ...query, report, where: chosen });
  const totals = useAnswer<Row[]>(rest ? "report" : null, { ...query, report: "total", where });
  return { leaders, rows, totals: rest ? totals : undefined, stacked, where: rest ? where : chosen };
}

function axisOf(scope: Scope, rows: readonly Row[]): number[] {
  const days = rows.map((row) => dayOf(String(row.period)));
  const last = Math.min(scope.until === undefined ? scope.today : scope.until - 1, scope.today);
  const first = scope.since ?? days.reduce((least, day) => Math.min(least, day), last);
  const latest = days.reduce((most, day) => Math.max(most, day), last);
  return periodsOf(scope.period, first, latest).slice(-MOST_PERIODS);
}

export function Trend(props: TrendProps) {
  const { title, what, report, ranking, name, href, advice } = props;
  const [scope, measure] = [useScope(), useMeasure()];
  const { period } = scope;
  const { leaders, rows, totals, stacked, where } = useLeaders(props, scope, measure);
  const hasJobs = useSite().sections.some((section) => section.name === "jobs");

  const chart = (counted: Row[], all: Row[] = []) => {
    const starts = axisOf(scope, [...counted, ...all]);
    const valuesOf = (some: Row[]) => {
      const figures = new Map(some.map((row) => [row.period, row[measure]]));
      const names = starts.map((start) => periodName(period, start));
      return names.map((each) => (figures.has(each) ? figures.get(each) : 0));
    };
    const keys = counted.map((row) => whereOf(row, FIELDS[report]));
    const series = leaders.map((leader): Series => {
      const key = whereOf(leader, FIELDS[report]);
      const values = valuesOf(counted.filter((_, place) => keys[place] === key));
      return { label: name(leader), values, href: href(leader) ?? undefined };
    });
    if (totals) {
      const named = starts.map((_, place) => sum(series.map(({ values }) => values[place])) ?? 0);
      const rest = (total: number, place: number) =>
        Math.max(Math.round((total - named[place]!) * 1e6) / 1e6, 0);
      const values = valuesOf(all).map((total, place) => (total == null ? null : rest(total, place)));
      series.push({ label: "All others", values, colour: "other" });
    }
    const openJobs = (place: number) => {
      const start = starts[place]!;
      location.hash = scope.jobsHref(where, {}, [start, periodAfter(period, start)]) ?? location.hash;
    };
    return (
      <TimeChart
        name={`${what} over time`}
        note={`${MEASURES[measure].title} in each ${period}${hasJobs ? ". Click one for its jobs." : ""}`}
        times={starts.map((start) => start * DAY_SECONDS)}
        series={series}
        format={MEASURES[measure].format}
        look={stacked ? "bars" : "lines"}
        when={(time) => (period === "week" ? "Week of " : "") + periodName(period, time / DAY_SECONDS)}
        onPick={hasJobs ? openJobs : undefined}
        height={260}
        utc
      />
    );
  };

  const actions = (
    <>
      <MeasureChoice />
      <Choice name="period" label="Period" options={PERIODS} />
    </>
  );
  const charted = (counted: Row[]) =>
    totals ? <Loaded answer={totals}>{(all) => chart(counted, all)}</Loaded> : chart(counted);
  return (
    <Card title={title} actions={actions}>
      <Loaded answer={ranking}>
        {() =>
          leaders.length === 0 ? (
            <NothingCounted what={what} advice={advice} />
          ) : (
            <Loaded answer={rows}>{charted}</Loaded>
          )
        }
      </Loaded>
    </Card>
  );
}

/** The figures of a row, as a table's columns, headlines and bars. Each leads to its jobs. */
import { useMemo } from "preact/hooks";

import type { Answer } from "../../frame/answer";
import { BarChart } from "../../frame/bar-chart";
import { Choice, type Option, useChoice } from "../../frame/controls";
import * as format from "../../frame/format";
import { Card, Link, Meter, Stat } from "../../frame/layout";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import type { Measure, Report, Row } from "./rows";
import { type Scope, useReport, useScope } from "./scope";

/** A short job still shows as more than none. */
export const hours: format.Format = (value) => (value && value < 0.005 ? "<0.01" : format.decimal(value));

export const MEASURES: Record<Measure, { title: string; format: format.Format }> = {
  core_hours: { title: "Core hours", format: hours },
  cpu_hours: { title: "CPU hours", format: hours },
  jobs: { title: "Jobs", format: format.integer },
  users: { title: "Users", format: format.integer },
};

const MEASURE_OPTIONS = Object.entries(MEASURES).map(([key, { title }]): Option => [key, title]);

export const useMeasure = () => useChoice("measure", MEASURE_OPTIONS) as Measure;

export function MeasureChoice() {
  return <Choice name="measure" label="Measure" options={MEASURE_OPTIONS} />;
}

/** The largest first. Sorting many rows is slow, so that is done once for an answer. */
export function useRanked(rows: readonly Row[] | undefined, measure: Measure): Row[] {
  const order = (a: Row, b: Row) => (b[measure] ?? -1) - (a[measure] ?? -1) || b.jobs - a.jobs;
  return useMemo(() => [...(rows ?? [])].sort(order), [rows, measure]);
}

export function NothingCounted({ what, advice = "" }: { what: string; advice?: string }) {
  return <Empty title={`No ${what} to show`}>Clear a filter, or choose a longer time. {advice}</Empty>;
}

/** `whereOfRow` names a row to the API. The meter is of the measure that is chosen. */
export function figureColumns(
  scope: Scope,
  rows: readonly Row[],
  measure: Measure,
  whereOfRow: (row: Row) => string | undefined,
): Column<Row>[] {
  const most = rows.reduce((largest, row) => Math.max(largest, row[measure] ?? 0), 0);
  const column = (key: Measure): Column<Row> => ({
    key,
    ...MEASURES[key],
    value: (row) => row[key],
    optional: key !== measure && key !== "jobs",
    cell(row) {
      const text = MEASURES[key].format(row[key]);
      const target = key === "jobs" && scope.jobsHref(whereOfRow(row), row);
      const figure = target ? <Link href={target}>{text}</Link> : text;
      if (key !== measure) return figure;
      return (
        <span class="ranked">
          {figure}
          <Meter share={format.ratio(row[key], most) ?? 0} />
        </span>
      );
    },
  });
  return [
    ...(["jobs", "users", "cpu_hours", "core_hours"] as const).map(column),
    { key: "last_used", title: "Last used", value: (row) => row.last_used?.slice(0, 10), optional: true },
  ];
}

/** A billion and more would not fit a phone. */
const headline: format.Format = (value) => (value && value >= 1e9 ? format.compact(value) : hours(value));

/** For Stats. With no row, nothing was counted. */
export function Headlines({ row, where }: { row: Row | undefined; where?: string }) {
  const href = useScope().jobsHref(where) ?? undefined;
  return (
    <>
      <Stat label="Core hours" value={headline(row ? row.core_hours : 0)} note="allocated" href={href} />
      <Stat label="CPU hours" value={headline(row ? row.cpu_hours : 0)} note="used" href={href} />
      <Stat label="Jobs" value={format.integer(row?.jobs ?? 0)} href={href} />
      <Stat label="Users" value={format.integer(row?.users ?? 0)} href={href} />
    </>
  );
}

interface RankingProps {
  name: string;
  answer: Answer<Row[]>;
  /** Those before the figures. */
  columns: Column<Row>[];
  whereOfRow: (row: Row) => string | undefined;
  /** These figures are in CSV alone, unless one is the measure. */
  brief?: readonly string[];
  first?: number;
}

export function Ranking({ name, answer, columns, whereOfRow, brief = [], first = 10 }: RankingProps) {
  const [scope, chosen] = [useScope(), useMeasure()];
  // In a table of users, each row has one.
  const measure = chosen === "users" && brief.includes(chosen) ? "jobs" : chosen;
  const rows = useRanked(answer.data, measure);
  const shorten = (column: Column<Row>) =>
    brief.includes(column.key) && column.key !== measure ? { ...column, title: undefined } : column;
  return (
    <Loaded answer={answer}>
      {() => (
        <Table
          name={name}
          rows={rows}
          columns={[...columns, ...figureColumns(scope, rows, measure, whereOfRow).map(shorten)]}
          sort={`-${measure}`}
          first={first}
          empty={<NothingCounted what={name} />}
        />
      )}
    </Loaded>
  );
}

interface GroupProps {
  report: Report;
  where: string;
}

const OWNER_COLUMNS: Record<"user" | "account", Column<Row>[]> = {
  user: [{ key: "user", title: "User", kind: "clip", value: (row) => row.user ?? row.uid }],
  account: [{ key: "account", title: "Account", kind: "clip" }],
};

export function Owners({ by, report, where }: GroupProps & { by: "user" | "account" }) {
  return (
    <Card title={`${format.capital(by)}s`}>
      <Ranking
        name={`${by}s`}
        answer={useReport(report, { where, by })}
        columns={OWNER_COLUMNS[by]}
        whereOfRow={() => where}
        brief={["cpu_hours", "last_used", ...(by === "user" ? ["users"] : [])]}
      />
    </Card>
  );
}

export function Sizes({ by, report, where }: GroupProps & { by: "nodes" | "size" }) {
  const [scope, measure] = [useScope(), useMeasure()];
  const answer = useReport(report, { where, by });
  const noun = by === "nodes" ? "node" : "CPU";
  const least = (row: Row) => parseInt(String(row[by])) || Number.MAX_VALUE;
  const bar = (row: Row) => ({
    label: row[by] ? `${String(row[by]).replace("-", "–")} ${noun}${row[by] === "1" ? "" : "s"}` : "Unknown",
    values: [row[measure]],
    href: scope.jobsHref(where, row) ?? undefined,
    note: measure === "jobs" ? undefined : format.count(row.jobs, "job"),
  });
  return (
    <Card title={`${MEASURES[measure].title} by ${noun} count`}>
      <Loaded answer={answer}>
        {(rows) =>
          rows.length === 0 ? (
            <NothingCounted what="jobs" />
          ) : (
            <BarChart
              name={`by ${noun} count`}
              bars={[...rows].sort((a, b) => least(a) - least(b)).map(bar)}
              parts={[{ label: measure }]}
              format={MEASURES[measure].format}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

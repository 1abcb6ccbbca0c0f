/** Reports count in whole days of UTC. A day here is a number since 1970. */
export type Period = "day" | "week" | "month";

export const DAY_SECONDS = 86400;
const DAY_MS = 1000 * DAY_SECONDS;
const FIRST_WEEKDAY = 3; // a Thursday, counted from Monday

/** Of a date, a month such as 2026-01, or RFC 3339. NaN for anything else. */
export function dayOf(text: string): number {
  return /^\d{4}-\d\d(-\d\d(T.*)?)?$/.test(text) ? Math.floor(Date.parse(text) / DAY_MS) : NaN;
}

export function dateOf(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}

export function periodStart(period: Period, day: number): number {
  if (period === "week") return day - ((((day + FIRST_WEEKDAY) % 7) + 7) % 7);
  return period === "month" ? day - new Date(day * DAY_MS).getUTCDate() + 1 : day;
}

export function periodAfter(period: Period, start: number): number {
  return periodStart(period, start + { day: 1, week: 7, month: 31 }[period]);
}

/** As a report's field `period` has it. */
export function periodName(period: Period, start: number): string {
  return dateOf(start).slice(0, period === "month" ? 7 : 10);
}

/** The first days of the periods that hold any day from `first` to `last`. */
export function periodsOf(period: Period, first: number, last: number): number[] {
  const starts = [];
  for (let start = periodStart(period, first); start <= last; start = periodAfter(period, start))
    starts.push(start);
  return starts;
}

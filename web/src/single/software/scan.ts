/** Adds up a report's rows, as src/store/tally.c does. Every filter's time is spent here. */
import { type Lists, type Rollups } from "./rollups";

export interface Plan {
  labels: number;
  /** The labels of each set. */
  sets: Lists;
  programSets: Int32Array;
  groups: number;
  /** Each cohort's group, or -1 to leave it out. */
  groupOf: Int32Array;
  periods: number;
  /** The period of each day from the first on, or -1 to leave it out. */
  periodOf: Int32Array;
}

/** There is a cell for each period, group and label, in that order. */
export interface Cells {
  /** CPU time and core time. */
  ms: Float64Array;
  /** COUNTS for each. */
  counts: Int32Array;
}

export const JOBS = 0;
export const USERS = 1;
export const LAST_DAY = 2;
const LAST_TURN = 3;
const LAST_PERSON = 4;
export const COUNTS = 5;

/** A sum is minus zero only if all its terms are, so it is unknown only if they all are, at no cost. */
export const UNKNOWN = -0;

function isAnyKnown(known: Uint8Array, first: number, last: number, width: number): boolean {
  for (let part = first; part <= last; part += 2 * width) if (known[part]) return true;
  return false;
}

/** Adds a run's terms `from` up to `to` to the cells of one period and group. The jobs count once for a label,
 * however many of their programs have it, and so does a person. */
function add(data: Rollups, plan: Plan, cells: Cells, run: number, from: number, to: number, place: number) {
  const { runs, terms } = data;
  const { known, sums, totals } = data.parts;
  const { starts, items } = plan.sets;
  const { ms, counts } = cells;
  const firstProgram = runs.programs[run]!;
  const width = runs.programs[run + 1]! - firstProgram;
  const skipped = from - runs.terms[run]!;
  const whole = skipped === 0 && to === runs.terms[run + 1];
  const person = runs.people[run]!;
  const day = terms.days[to - 1]!;
  const firstCell = place * plan.labels;
  let jobs = 0;
  for (let term = from; term < to; term++) jobs += terms.jobs[term]!;

  for (let program = 0; program < width; program++) {
    const set = plan.programSets[firstProgram + program]!;
    const end = starts[set + 1]!;
    if (starts[set] === end) continue;
    const first = 2 * (runs.parts[run]! + skipped * width + program);
    const last = first + 2 * (to - 1 - from) * width;
    let cpuMs = whole ? totals[2 * (firstProgram + program)]! : sums[last]!;
    let coreMs = whole ? totals[2 * (firstProgram + program) + 1]! : sums[last + 1]!;
    if (skipped > 0) {
      cpuMs -= sums[first - 2 * width]!;
      coreMs -= sums[first - 2 * width + 1]!;
    }
    if (cpuMs === 0 && !isAnyKnown(known, first, last, width)) cpuMs = UNKNOWN;
    if (coreMs === 0 && !isAnyKnown(known, first + 1, last + 1, width)) coreMs = UNKNOWN;
    for (let at = starts[set]!; at < end; at++) {
      const label = firstCell + items[at]!;
      ms[2 * label]! += cpuMs;
      ms[2 * label + 1]! += coreMs;
      const cell = label * COUNTS;
      if (counts[cell + LAST_TURN] === to) continue;
      counts[cell + LAST_TURN] = to;
      counts[cell + JOBS]! += jobs;
      if (day > counts[cell + LAST_DAY]!) counts[cell + LAST_DAY] = day;
      if (person === 0 || counts[cell + LAST_PERSON] === person) continue;
      counts[cell + LAST_PERSON] = person;
      counts[cell + USERS]!++;
    }
  }
}

function hasLabels({ runs }: Rollups, { programSets, sets }: Plan, run: number): boolean {
  for (let at = runs.programs[run]!, end = runs.programs[run + 1]!; at < end; at++) {
    if (sets.starts[programSets[at]!] !== sets.starts[programSets[at]! + 1]) return true;
  }
  return false;
}

function addRun(data: Rollups, plan: Plan, cells: Cells, run: number): void {
  const { days, cohorts } = data.terms;
  const { periodOf, groupOf, groups } = plan;
  const end = data.runs.terms[run + 1]!;
  let from = data.runs.terms[run]!;
  let place = -1;
  for (let term = from; term < end; term++) {
    const period = periodOf[days[term]! - data.firstDay]!;
    const group = groupOf[cohorts[term]!]!;
    const next = (period | group) < 0 ? -1 : period * groups + group;
    if (next === place) continue;
    if (place >= 0) add(data, plan, cells, run, from, term, place);
    from = term;
    place = next;
  }
  if (place >= 0) add(data, plan, cells, run, from, end, place);
}

export function scan(data: Rollups, plan: Plan): Cells {
  const size = plan.periods * plan.groups * plan.labels;
  const cells = { ms: new Float64Array(2 * size).fill(UNKNOWN), counts: new Int32Array(COUNTS * size) };
  for (let run = 0; run < data.runs.people.length; run++) {
    if (hasLabels(data, plan, run)) addRun(data, plan, cells, run);
  }
  return cells;
}

/** Reads the answer to the API's /rollups. docs/single-files.md has the layout of its numbers. */
import type { Label } from "../../pages/software/rows";

export const FACETS = ["versions", "modules", "libraries", "library_modules", "packages"] as const;
export const TRAITS = ["people", "users", "clusters", "accounts", "partitions", "sizes", "nodes"] as const;

export type Facet = (typeof FACETS)[number];
export type Trait = (typeof TRAITS)[number];

export type RollupsDocument = Record<Facet | Trait | "site_modules", Label[]> & {
  written: string;
  since: string | null;
  until: string | null;
  all_jobs: boolean;
  anonymous: boolean;
};

/** Each has a pair of figures in milliseconds: CPU time, then core time. */
export interface Parts {
  /** For each part, whether its own are known. */
  known: Uint8Array;
  /** For each part, those of its program in its run so far. */
  sums: Float64Array;
  /** For each program of each run, the last of those again. Most scans need no others, and memory is slow. */
  totals: Float64Array;
}

/** List number n is `items` from `starts[n]` up to `starts[n + 1]`. */
export interface Lists {
  starts: Int32Array;
  items: Int32Array;
}

export interface Rollups {
  document: RollupsDocument;
  sets: Record<Facet, Lists>;
  /** For each cohort, its value of each trait. */
  cohorts: Int32Array;
  /** A person's runs are next to each other. The others say where each run's programs, terms and parts start. */
  runs: { people: Int32Array; programs: Int32Array; terms: Int32Array; parts: Int32Array };
  /** The set of each of the runs' programs. They are spelt out, so that a scan reads memory in order. */
  programSets: Record<Facet, Int32Array>;
  terms: { days: Int32Array; cohorts: Int32Array; jobs: Int32Array };
  parts: Parts;
  firstDay: number;
  lastDay: number;
}

class Columns {
  private at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  /** Shifts would cut the numbers to 32 bits. */
  private fill<T extends Int32Array | Float64Array>(numbers: T, first = 0, step = 1): T {
    const { bytes } = this;
    let { at } = this;
    for (let index = first, count = numbers.length; index < count; index += step) {
      let byte = bytes[at++]!;
      let number = byte & 127;
      for (let scale = 128; byte > 127; scale *= 128) number += ((byte = bytes[at++]!) & 127) * scale;
      numbers[index] = number;
    }
    if (at > bytes.length) throw new Error("the numbers end early");
    this.at = at;
    return numbers;
  }

  private count = () => this.fill(new Int32Array(1))[0]!;
  small = () => this.fill(new Int32Array(this.count()));

  into(numbers: Float64Array, first: number, step: number): void {
    if (this.count() * step !== numbers.length) throw new Error("a column has the wrong length");
    this.fill(numbers, first, step);
  }
}

export function startsOf(sizes: Int32Array): Int32Array {
  const starts = new Int32Array(sizes.length + 1);
  sizes.forEach((size, index) => (starts[index + 1] = starts[index]! + size));
  return starts;
}

function readSets(columns: Columns): Rollups["sets"] {
  const [counts, starts, items] = [startsOf(columns.small()), startsOf(columns.small()), columns.small()];
  for (let set = 0; set + 1 < starts.length; set++) {
    for (let at = starts[set]! + 1; at < starts[set + 1]!; at++) items[at]! += items[at - 1]!;
  }
  const listsOf = (place: number) => ({
    starts: starts.subarray(counts[place], counts[place + 1]! + 1),
    items,
  });
  return Object.fromEntries(FACETS.map((facet, place) => [facet, listsOf(place)])) as Rollups["sets"];
}

function spellOut(
  programs: Int32Array,
  mixes: Lists,
  runMixes: Int32Array,
  size: number,
): Rollups["programSets"] {
  const sets = FACETS.map(() => new Int32Array(size));
  let at = 0;
  for (const mix of runMixes) {
    for (let item = mixes.starts[mix]!; item < mixes.starts[mix + 1]!; item++, at++) {
      const first = mixes.items[item]! * FACETS.length;
      for (let facet = 0; facet < FACETS.length; facet++) sets[facet]![at] = programs[first + facet]!;
    }
  }
  return Object.fromEntries(FACETS.map((facet, place) => [facet, sets[place]])) as Rollups["programSets"];
}

function readDifferences(columns: Columns): Int32Array {
  const numbers = columns.small();
  for (let at = 0, sum = 0; at < numbers.length; at++)
    numbers[at] = sum += (numbers[at]! >>> 1) ^ -(numbers[at]! & 1);
  return numbers;
}

/** `sums` comes with each part's own figures. */
export function partsOf(runs: Rollups["runs"], sums: Float64Array, known: Uint8Array): Parts {
  const totals = new Float64Array(2 * runs.programs.at(-1)!);
  for (let run = 0; run < runs.people.length; run++) {
    const width = 2 * (runs.programs[run + 1]! - runs.programs[run]!);
    const end = 2 * runs.parts[run + 1]!;
    for (let at = 2 * runs.parts[run]! + width; at < end; at++) sums[at]! += sums[at - width]!;
    for (let at = 0; at < width; at++) totals[2 * runs.programs[run]! + at] = sums[end - width + at]!;
  }
  return { known, sums, totals };
}

function readParts(columns: Columns, runs: Rollups["runs"]): Parts {
  const sums = new Float64Array(2 * runs.parts.at(-1)!);
  const known = new Uint8Array(sums.length);
  for (const place of [0, 1]) columns.into(sums, place, 2);
  for (let at = 0; at < sums.length; at++) sums[at]! -= known[at] = sums[at]! > 0 ? 1 : 0;
  return partsOf(runs, sums, known);
}

export function readRollups(document: RollupsDocument, bytes: Uint8Array): Rollups {
  const columns = new Columns(bytes);
  const sets = readSets(columns);
  const programs = columns.small();
  const mixes = { starts: startsOf(columns.small()), items: columns.small() };
  const cohorts = columns.small();
  const [runMixes, sizes] = [columns.small(), columns.small()];
  const terms = { days: readDifferences(columns), cohorts: readDifferences(columns), jobs: columns.small() };
  const widths = runMixes.map((mix) => mixes.starts[mix + 1]! - mixes.starts[mix]!);
  const starts = startsOf(sizes);
  const runs = {
    people: sizes.map((_, run) => cohorts[terms.cohorts[starts[run]!]! * TRAITS.length]!),
    programs: startsOf(widths),
    terms: starts,
    parts: startsOf(sizes.map((size, run) => size * widths[run]!)),
  };
  const programSets = spellOut(programs, mixes, runMixes, runs.programs.at(-1)!);
  const parts = readParts(columns, runs);
  const firstDay = terms.days.reduce((least, day) => Math.min(least, day), terms.days[0] ?? 0);
  const lastDay = terms.days.reduce((most, day) => Math.max(most, day), firstDay);
  return { document, sets, cohorts, runs, programSets, terms, parts, firstDay, lastDay };
}

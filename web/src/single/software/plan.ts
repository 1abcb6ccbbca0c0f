/** Turns a question's parameters into the tables that a scan looks things up in. */
import { Refusal } from "../../frame/source";
import { dayOf, type Period, periodName, periodStart } from "../../pages/software/days";
import { fieldsOf, type Label, valueOf, whereOf } from "../../pages/software/rows";
import { type Facet, type Lists, type Rollups, type Trait, TRAITS } from "./rollups";

export type Parameters = Readonly<Record<string, string | undefined>>;

/** Numbers the keys from 0 up, and keeps the fields that each has in a row. */
class Numbering {
  readonly fields: Label[] = [];
  private readonly numbers = new Map<string | number, number>();

  add(key: string | number, fields: () => Label): number {
    let number = this.numbers.get(key);
    if (number === undefined) this.numbers.set(key, (number = this.fields.push(fields()) - 1));
    return number;
  }
}

function wanted(where: string): (label: Label) => boolean {
  const values = new Map<string, Set<string>>();
  for (const pair of where.split(",").filter(Boolean)) {
    const [field = "", ...rest] = pair.split("=");
    values.set(field, (values.get(field) ?? new Set<string>()).add(rest.join("=")));
  }
  const tests = [...values];
  return (label) => tests.every(([field, allowed]) => allowed.has(valueOf(label, field)));
}

/** Without those that become -1, and without repeats. */
function renumber({ starts, items }: Lists, numbers: Int32Array): Lists {
  const lists = { starts: new Int32Array(starts.length), items: new Int32Array(starts.at(-1)! - starts[0]!) };
  const lastList = new Int32Array(numbers.length).fill(-1);
  let size = 0;
  for (let list = 0; list + 1 < starts.length; list++) {
    for (let at = starts[list]!; at < starts[list + 1]!; at++) {
      const number = numbers[items[at]!]!;
      if (number < 0 || lastList[number] === list) continue;
      lastList[number] = list;
      lists.items[size++] = number;
    }
    lists.starts[list + 1] = size;
  }
  return lists;
}

export function planLabels(data: Rollups, facet: Facet, fields: readonly string[], where: string) {
  const labels = new Numbering();
  const isWanted = wanted(where);
  const numbers = Int32Array.from(data.document[facet], (label) =>
    isWanted(label) ? labels.add(whereOf(label, fields), () => fieldsOf(label, fields)) : -1,
  );
  return {
    fields: labels.fields,
    sets: renumber(data.sets[facet], numbers),
    programSets: data.programSets[facet],
  };
}

/** The words of `by` and the filters. A user is a person, as in a store, and not a name. */
const WORDS: Record<string, Trait | undefined> = {
  cluster: "clusters",
  account: "accounts",
  user: "people",
  partition: "partitions",
  size: "sizes",
  nodes: "nodes",
};

function cohortTests({ document }: Rollups, parameters: Parameters) {
  const filters: [Trait, string, string | undefined][] = [
    ["clusters", "cluster", parameters.cluster],
    ["accounts", "account", parameters.account],
    ["partitions", "partition", parameters.partition],
    /^\d+$/.test(parameters.user ?? "")
      ? ["people", "uid", parameters.user]
      : ["users", "user", parameters.user],
  ];
  return filters
    .filter(([, , text]) => text)
    .map(([trait, field, text]) => ({
      place: TRAITS.indexOf(trait),
      passes: document[trait].map((value) => value[field]?.toString() === text),
    }));
}

/** For each cohort, a number that those of its group share, or -1 if a filter leaves it out. */
function keyCohorts(data: Rollups, parameters: Parameters, traits: readonly Trait[]): Float64Array {
  const { document, cohorts } = data;
  const keys = new Float64Array(cohorts.length / TRAITS.length);
  for (const trait of traits) {
    const [place, values] = [TRAITS.indexOf(trait), document[trait].length];
    for (let at = 0; at < keys.length; at++)
      keys[at] = keys[at]! * values + cohorts[at * TRAITS.length + place]!;
  }
  for (const { place, passes } of cohortTests(data, parameters)) {
    for (let at = 0; at < keys.length; at++) if (!passes[cohorts[at * TRAITS.length + place]!]) keys[at] = -1;
  }
  return keys;
}

export function planGroups(data: Rollups, parameters: Parameters, by: readonly string[]) {
  const traits = by.flatMap((word) => WORDS[word] ?? []);
  const keys = keyCohorts(data, parameters, traits);
  const named = traits.includes("people");
  const groups = new Numbering();
  const groupOf = new Int32Array(keys.length).fill(-1);
  let cohort = 0;
  const value = (trait: Trait) =>
    data.document[trait][data.cohorts[cohort * TRAITS.length + TRAITS.indexOf(trait)]!]!;
  const fields = () => Object.assign({}, ...traits.map(value), named && value("users")) as Label;
  for (; cohort < keys.length; cohort++) {
    if (keys[cohort]! < 0) continue;
    const group = (groupOf[cohort] = groups.add(keys[cohort]!, fields));
    // Of the names that a uid had, the last in the alphabet stands for it.
    if (named && (value("users").user ?? "") > (groups.fields[group]!.user ?? ""))
      groups.fields[group] = fields();
  }
  return { fields: groups.fields, groupOf };
}

function boundOf(text: string | undefined, otherwise: number): number {
  const day = text ? dayOf(text) : otherwise;
  if (Number.isNaN(day))
    throw new Refusal("bad-request", `"${text}" is no date, and this file has whole days`);
  return day;
}

export function planPeriods({ firstDay, lastDay }: Rollups, parameters: Parameters, by: readonly string[]) {
  const period = by.find((word): word is Period => /^(day|week|month)$/.test(word));
  const [since, until] = [boundOf(parameters.since, -Infinity), boundOf(parameters.until, Infinity)];
  if (since > until) throw new Refusal("bad-request", "the span ends before it starts");
  const periods = new Numbering();
  const periodOf = Int32Array.from({ length: lastDay - firstDay + 1 }, (_, place) => {
    const day = firstDay + place;
    if (day < since || day >= until) return -1;
    const start = period ? periodStart(period, day) : 0;
    return periods.add(start, () => (period ? { period: periodName(period, start) } : {}));
  });
  return { fields: periods.fields, periodOf };
}

/** Half of the pages' questions ask only whether a program is user-compiled. They scan these smaller roll-ups. */
import { partsOf, type Rollups, startsOf } from "./rollups";

/** Sets, and bits too. A set of versions has one label or none. */
const SITE = 1;
const OWN = 2;

/** The same jobs, with a run's programs merged by origin. Only the facet of versions is of use. */
export function byOrigin(data: Rollups): Rollups {
  const { document, runs, parts } = data;
  const { starts, items } = data.sets.versions;
  const originOf = (set: number) =>
    starts[set] === starts[set + 1] ? 0 : document.versions[items[starts[set]!]!]!.user_compiled ? OWN : SITE;
  const setOrigins = starts.subarray(1).map((_, set) => originOf(set));
  const origins = data.programSets.versions.map((set) => setOrigins[set]!);
  const found = new Int32Array(runs.people.length);
  for (let run = 0; run < found.length; run++) {
    for (let at = runs.programs[run]!; at < runs.programs[run + 1]!; at++) found[run]! |= origins[at]!;
  }
  const widths = found.map((bits) => (bits === SITE + OWN ? 2 : 1));
  const sizes = widths.map((width, run) => width * (runs.terms[run + 1]! - runs.terms[run]!));
  const merged = { ...runs, programs: startsOf(widths), parts: startsOf(sizes) };
  const versions = new Int32Array(merged.programs.at(-1)!);
  const sums = new Float64Array(2 * merged.parts.at(-1)!);
  const known = new Uint8Array(sums.length);

  function merge(run: number, program: number, origin: number): void {
    const step = 2 * (runs.programs[run + 1]! - runs.programs[run]!);
    const place = origin === OWN ? widths[run]! - 1 : 0;
    versions[merged.programs[run]! + place] = origin;
    for (let figure = 0; figure < 2; figure++) {
      let to = 2 * (merged.parts[run]! + place) + figure;
      let before = 0;
      for (
        let from = 2 * (runs.parts[run]! + program) + figure;
        from < 2 * runs.parts[run + 1]!;
        from += step
      ) {
        sums[to]! += parts.sums[from]! - before;
        known[to]! |= parts.known[from]!;
        before = parts.sums[from]!;
        to += 2 * widths[run]!;
      }
    }
  }

  for (let run = 0; run < found.length; run++) {
    for (let at = runs.programs[run]!; at < runs.programs[run + 1]!; at++) {
      if (origins[at]) merge(run, at - runs.programs[run]!, origins[at]!);
    }
  }
  return {
    ...data,
    document: { ...document, versions: [{ user_compiled: false }, { user_compiled: true }] },
    sets: { ...data.sets, versions: { starts: Int32Array.of(0, 0, 1, 2), items: Int32Array.of(0, 1) } },
    programSets: { ...data.programSets, versions },
    runs: merged,
    parts: partsOf(merged, sums, known),
  };
}

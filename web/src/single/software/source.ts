/** Answers the API's /report in the browser. */
import { type Query, queryText } from "../../frame/route";
import { Refusal, type Source } from "../../frame/source";
import { dateOf } from "../../pages/software/days";
import { FIELDS, type Label, type Report, type Row, valueOf } from "../../pages/software/rows";
import { byOrigin } from "./origins";
import { type Parameters, planGroups, planLabels, planPeriods } from "./plan";
import type { Facet, Rollups } from "./rollups";
import { type Cells, COUNTS, JOBS, LAST_DAY, scan, UNKNOWN, USERS } from "./scan";

const HOUR_MS = 3_600_000;
const KEPT = 12;
const dates = new Map<number, string>();

/** Keeps the latest few results. */
function remembering<T>(): (key: string, make: () => T) => T {
  const kept = new Map<string, T>();
  return (key, make) => {
    const result = kept.get(key) ?? make();
    kept.delete(key);
    kept.set(key, result);
    if (kept.size > KEPT) kept.delete(kept.keys().next().value!);
    return result;
  };
}

/** To six decimals, as the API gives them. */
const hours = (ms: number) => (Object.is(ms, UNKNOWN) ? null : Math.round((ms / HOUR_MS) * 1e6) / 1e6);

function rowsOf({ ms, counts }: Cells, periods: Label[], groups: Label[], labels: Label[]): Row[] {
  const rows: Row[] = [];
  let cell = -1;
  for (const period of periods) {
    for (const group of groups) {
      for (const label of labels) {
        cell++;
        if (counts[cell * COUNTS + JOBS] === 0) continue;
        const day = counts[cell * COUNTS + LAST_DAY]!;
        const figures = {
          jobs: counts[cell * COUNTS + JOBS]!,
          users: counts[cell * COUNTS + USERS]!,
          cpu_hours: hours(ms[2 * cell]!),
          core_hours: hours(ms[2 * cell + 1]!),
          last_used: dates.get(day) ?? dates.set(day, dateOf(day)).get(day)!,
        };
        rows.push(Object.assign(figures, period, group, label));
      }
    }
  }
  return rows;
}

export function rollupsSource(data: Rollups): Source {
  const labelPlans = remembering<ReturnType<typeof planLabels>>();
  const groupPlans = remembering<ReturnType<typeof planGroups>>();

  const origins = byOrigin(data);

  function count(facet: Facet, fields: readonly string[], parameters: Parameters): Row[] {
    const { where = "", cluster, account, partition, user } = parameters;
    const coarse = facet === "versions" && !/software|version/.test([...fields, where].join());
    const scanned = coarse ? origins : data;
    const by = parameters.by?.split(",") ?? [];
    const labels = labelPlans([facet, ...fields, where].join(" "), () =>
      planLabels(scanned, facet, fields, where),
    );
    const groups = groupPlans(queryText({ cluster, account, partition, user, by: parameters.by }), () =>
      planGroups(data, parameters, by),
    );
    const periods = planPeriods(data, parameters, by);
    const cells = scan(scanned, {
      sets: labels.sets,
      programSets: labels.programSets,
      labels: labels.fields.length,
      groups: groups.fields.length,
      groupOf: groups.groupOf,
      periods: periods.fields.length,
      periodOf: periods.periodOf,
    });
    return rowsOf(cells, periods.fields, groups.fields, labels.fields);
  }

  function listUnused(parameters: Parameters): Label[] {
    const installed = data.document.site_modules;
    const rows = [
      ...count("modules", FIELDS.modules, parameters),
      ...count("library_modules", FIELDS.modules, parameters),
    ];
    const used = new Set(rows.map((row) => valueOf(row, "module")));
    return installed.filter((label) => !used.has(valueOf(label, "module")));
  }

  function answer(path: string, query: Query): Label[] {
    const parameters = Object.fromEntries(new URLSearchParams(queryText(query)));
    if (path === "report" && parameters.report === "site-modules") return data.document.site_modules;
    if (path === "report" && parameters.report === "unused-modules") return listUnused(parameters);
    if (path !== "report" || !Object.hasOwn(FIELDS, parameters.report ?? ""))
      throw new Refusal("not-embedded", "This file does not hold that view.");
    const report = parameters.report as Report;
    const facet =
      report === "modules" || report === "libraries" || report === "packages" ? report : "versions";
    return count(facet, FIELDS[report], parameters);
  }

  return { live: false, ask: (path, query) => new Promise((resolve) => resolve(answer(path, query))) };
}

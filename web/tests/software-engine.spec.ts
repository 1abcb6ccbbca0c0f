/** A single file's sums against a store's, on the varied jobs of tests/e2e/software_history.py. */
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";

import { FIELDS, type Row, whereOf } from "../src/pages/software/rows";
import { readRollups, type RollupsDocument } from "../src/single/software/rollups";
import { rollupsSource } from "../src/single/software/source";
import { column, expect, expectMarkupAsText, exported, settled, site, test, visit } from "./site";

const HISTORY = fileURLToPath(new URL("../../tests/e2e/software_history.py", import.meta.url));

const WAYS: Record<string, string>[] = [
  {},
  { by: "day" },
  { by: "week,user", cluster: "north" },
  { by: "month,account,partition", since: "2025-01-17", until: "2025-03-02" },
  { by: "size,nodes,cluster", user: "7002" },
  { user: "victor" },
  { account: "plasma", until: "2025-03-15" },
  { user: "xavier", partition: "main", since: "2025-02-01" },
];

let folder = "";
let store = "";

function jobtrail(...words: string[]): string {
  const place = ["--data", store, "--config", `${folder}/jobtrail.conf`];
  return execFileSync(site.jobtrail, [...place, "report", ...words], { env: {}, encoding: "utf8" });
}

function stored({ report = "", ...more }: Record<string, string>): Row[] {
  const options = Object.entries(more).map(([name, value]) => `--${name}=${value}`);
  return JSON.parse(jobtrail(report, "--json", ...options)) as Row[];
}

/** A file knows only the day of the last use. */
function comparable(rows: Row[]): string[] {
  const text = (row: Row) =>
    JSON.stringify({ ...row, last_used: row.last_used?.slice(0, 10) }, Object.keys(row).sort());
  return rows.map(text).sort();
}

test.beforeAll(() => {
  folder = test.info().outputPath("history");
  mkdirSync(folder, { recursive: true });
  store = execFileSync("/usr/bin/python3", [HISTORY, folder], { encoding: "utf8" }).trim();
  jobtrail("software", "--html", `${folder}/software.html`);
});

test("every report has the store's rows, under any filter and grouping", async () => {
  const html = readFileSync(`${folder}/software.html`, "utf8");
  const part = (id: string) =>
    gunzipSync(Buffer.from(new RegExp(`id="${id}">([^<]*)`).exec(html)?.[1] ?? "", "base64"));
  const source = rollupsSource(
    readRollups(JSON.parse(part("document").toString()) as RollupsDocument, part("numbers")),
  );
  const compare = async (query: Record<string, string>) => {
    const wanted = stored(query);
    const given = (await source.ask("report", query, new AbortController().signal)) as Row[];
    expect(wanted.length, JSON.stringify(query)).toBeGreaterThan(0);
    expect(comparable(given), JSON.stringify(query)).toEqual(comparable(wanted));
    return wanted;
  };
  for (const report of Object.keys(FIELDS)) for (const way of WAYS) await compare({ report, ...way });
  for (const report of ["versions", "libraries", "packages"] as const) {
    for (const row of await compare({ report })) {
      const where = whereOf(row, FIELDS[report]);
      await compare({ report: report === "versions" ? "total" : report, where, by: "user" });
    }
  }
  expect(await compare({ report: "unused-modules" })).toEqual([{ module: "idle/1" }]);
  await compare({ report: "site-modules" });
  await compare({ report: "unused-modules", until: "2024-12-01" });
});

test("a chart has each period's figures, and the filters change the page", async ({ page }) => {
  await page.goto(`${pathToFileURL(`${folder}/software.html`).href}#/software/user-compiled`);
  await page.getByLabel("Time", { exact: true }).selectOption("Between…");
  for (const [label, date] of [
    ["From", "2025-02-01"],
    ["Before", "2025-04-01"],
  ] as const) {
    await page.getByLabel(label).fill(date);
    await page.getByLabel(label).press("Enter");
  }
  await page.getByLabel("Cluster").selectOption("south");
  await page.getByRole("link", { name: "Months" }).click();
  await settled(page);
  const [header = [], ...lines] = (await exported(page, "programs over time"))
    .trim()
    .split("\r\n")
    .map((line) => line.split(","));
  const rows = stored({ report: "total", where: "user_compiled=true", by: "month", cluster: "south" }).slice(
    1,
    3,
  );
  expect(lines.map((line) => [line[0], Number(line[header.indexOf("User-compiled")])])).toEqual(
    rows.map((row) => [`${row.period}-01T00:00:00Z`, row.core_hours]),
  );
  await visit(page, "/software/unused-modules");
  await expect(await column(page, "unused modules", "Module")).toHaveText(["idle/1"]);
  await visit(page, "/software/modules?find=SCRIPT");
  await expect(await column(page, "modules", "Module")).toHaveCount(1);
  await expectMarkupAsText(page.getByRole("figure"));
});

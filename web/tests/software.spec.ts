/** The software pages and their single file, on the recorded jobs. */
import { pathToFileURL } from "node:url";
import { writeFileSync } from "node:fs";

import type { Page } from "@playwright/test";

import { csvText } from "../src/frame/csv";
import type { Row } from "../src/pages/software/rows";
import {
  ask,
  cli,
  column,
  expect,
  expectMarkupAsText,
  exported,
  settled,
  signIn,
  site,
  test,
  visit,
} from "./site";

const FIGURES = ["jobs", "users", "cpu_hours", "core_hours"];

/** Of these jobs none runs, so their figures stand still. */
const STILL = "account=physics";

const report = (...words: string[]) => ask<Row[]>("root", "report", ...words, `--${STILL}`);

async function expectTable(page: Page, name: string, rows: Row[], fields: string[]): Promise<void> {
  await settled(page);
  const values = rows.map((row) => [
    ...[...fields, ...FIGURES].map((key) => row[key]),
    row.last_used?.slice(0, 10),
  ]);
  const wanted = csvText([[...fields, ...FIGURES, "last_used"], ...values]);
  expect(rows.length).toBeGreaterThan(0);
  const lines = (text: string) => text.split("\r\n").sort();
  await expect.poll(async () => lines(await exported(page, name))).toEqual(lines(wanted));
}

async function expectViews(page: Page): Promise<void> {
  await visit(page, `/software?${STILL}`);
  await expectTable(page, "programs", report("software"), ["software"]);
  await page
    .getByRole("table", { name: "programs" })
    .getByRole("link", { name: "Python", exact: true })
    .click();
  const python = "--where=software=Python";
  await expectTable(page, "versions", report("versions", python), ["software", "version", "user_compiled"]);
  await expectTable(page, "users", report("software", python, "--by=user"), ["user"]);
  const [onTwo] = report("software", python, "--by=nodes");
  expect(await exported(page, "by node count")).toBe(`name,core_hours\r\n2–4 nodes,${onTwo?.core_hours}\r\n`);
  const [month] = report("software", python, "--by=month");
  await page.getByRole("link", { name: "Months" }).click();
  await expect
    .poll(() => exported(page, "versions over time"))
    .toContain(`${month?.period}-01T00:00:00Z,${month?.core_hours}\r\n`);

  for (const [name, fields] of [
    ["modules", ["module"]],
    ["libraries", ["library"]],
    ["packages", ["name", "version", "language"]],
  ] as const) {
    await page.getByRole("link", { name: new RegExp(`^${name}$`, "i") }).click();
    await expectTable(page, name, report(name), [...fields]);
  }
  await page.getByRole("link", { name: "Unused modules" }).click();
  await expect(page.getByText("lmod_reverse_map")).toBeVisible();

  await visit(page, "/software/modules");
  await page.getByRole("table", { name: "modules" }).getByRole("link", { name: site.markup }).click();
  await expectMarkupAsText(page.getByRole("heading", { level: 1 }));
  await expect(await column(page, "users", "User")).toHaveText(["alice"]);
  await visit(page, "/software?user=nobody");
  await expect(page.getByText("No programs to show").first()).toBeVisible();
}

async function expectJobs(page: Page, ids: string[]): Promise<void> {
  await expect(await column(page, "jobs", "Job")).toHaveText(ids);
  await page.goBack();
}

test("the pages have the command line's figures", async ({ page }) => {
  await signIn(page, "root", `/software?${STILL}`);
  await expectViews(page);
});

test("the single file has them too, offline", async ({ page, context }, info) => {
  const file = info.outputPath("software.html");
  writeFileSync(file, cli("root", "report", "software", "--html", "-"));
  await context.setOffline(true);
  await page.goto(pathToFileURL(file).href);
  await expectViews(page);
  await expect(page.locator('a[href^="#/jobs"]')).toHaveCount(0);
});

test("figures lead to their jobs", async ({ page }) => {
  await signIn(page, "root", "/software/program?software=Python&span=all");
  await page.getByRole("link", { name: "2–4 nodes" }).click();
  await expect(page.getByRole("searchbox", { name: "Nodes" })).toHaveValue("2-4");
  await expectJobs(page, [site.jobs.wide]);
  const chart = page.getByRole("application", { name: /versions over time/ });
  await chart.press("Home");
  await chart.press("Enter");
  await expectJobs(page, [site.jobs.wide]);

  await visit(page, "/software/program?software=coreutils");
  await page.getByRole("row", { name: /^bob/ }).getByRole("link").click();
  await expectJobs(page, [site.jobs.bobs]);
  await visit(page, "/software/user-compiled");
  await page
    .getByRole("row", { name: /^alice/ })
    .getByRole("link")
    .click();
  await expectJobs(page, [site.jobs.markup]);
});

test("a user's pages count their own jobs, and say what is wrong with a filter", async ({
  page,
  refusals,
}) => {
  await signIn(page, "bob", "/software/program?software=coreutils");
  await expect(await column(page, "users", "User")).toHaveText(["bob"]);
  refusals.push(400);
  await visit(page, "/software?since=2026-02-01&until=2026-01-01");
  await expect(page.getByRole("alert").first()).toContainText("Change the filters");
});

import type { Page } from "@playwright/test";

import type { Findings, Row, Status } from "../src/pages/cluster/documents";
import {
  ask,
  column,
  expect,
  expectExport,
  expectMarkupAsText,
  expectNarrowFit,
  exported,
  signIn,
  site,
  stat,
  test,
  visit,
} from "./site";

const failures = (by: string) => ask<Row[]>("root", "report", "failures", `--by=${by}`, "--since=30d");
const choose = (page: Page, among: string, name: string) =>
  page.getByRole("navigation", { name: among }).getByRole("link", { name, exact: true }).click();

async function sumOfChart(page: Page, name: string): Promise<number> {
  const [, ...lines] = (await exported(page, name)).trimEnd().split("\r\n");
  expect(lines).toHaveLength(31);
  return lines.flatMap((line) => line.split(",").slice(1)).reduce((sum, value) => sum + Number(value), 0);
}

test("use and failures are the command line's, and lead to their jobs", async ({ page }) => {
  await signIn(page, "root", "/cluster?user=alice&measure=jobs");
  const [alice] = failures("user");
  await expect(stat(page, "Jobs").locator(".value")).toHaveText(`${alice?.jobs}`);
  await expect(stat(page, "Failed jobs").locator(".value")).toHaveText(`${alice?.failed_jobs}`);
  expect(await sumOfChart(page, "jobs")).toBe(alice?.jobs);
  await choose(page, "Group", "User");
  await expectExport(page, "ranking", [alice ?? {}], ["user", "jobs", "core_hours"]);

  await visit(page, "/cluster?view=failures&by=node");
  await expectExport(page, "causes", failures("code"), ["code", "failed_jobs", "failed_core_hours"]);
  await expectExport(page, "ranking", failures("node"), ["node", "failed_jobs", "jobs", "top_failure"]);
  expect(await sumOfChart(page, "failed_jobs")).toBe(alice?.failed_jobs);
  await expectNarrowFit(page);
  await page.getByRole("table", { name: "causes" }).getByRole("link", { name: "Missing file" }).click();
  const listed = ask<{ id: string }[]>("root", "jobs", "--all-attempts", "--finding=missing-file").map(
    ({ id }) => id,
  );
  expect(listed).toContain(site.jobs.failed);
  await expect(await column(page, "jobs", "Job")).toHaveText(listed);

  await page.goBack();
  await page.getByRole("application").press("Home");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/#\/jobs\?.*finding=failure&since=.*T00%3A00%3A00Z&until=/);
  await expect(page.getByRole("main")).toContainText("No job matches");
});

test("a user's figures are of their own jobs, with no word of agents", async ({ page }) => {
  await signIn(page, "bob", "/cluster?by=user");
  await expect(stat(page, "Jobs").locator(".value")).toHaveText("1");
  await expect(await column(page, "ranking", "User")).toHaveText(["bob"]);
  await expect(page.getByRole("navigation", { name: "Views" }).getByRole("link")).toHaveText([
    "Use",
    "Failures",
    "Waste",
  ]);
  await choose(page, "Views", "Failures");
  await expect(page.getByRole("main")).toContainText("No job failed in this time");
  await visit(page, "/cluster?user=alice");
  await expect(page.getByRole("main")).toContainText("No job ended in this time");
});

test("administrators see agents and sinks, and are warned of trouble beside the waste", async ({ page }) => {
  await signIn(page, "root", "/cluster?view=status");
  await expect(page.getByRole("region", { name: "Silent agents" })).toContainText(
    /0 of \d agents.*Every agent is reporting/,
  );
  await expect(await column(page, "sinks", "Sink")).toHaveText(["store"]);

  const sink = { lag_bytes: 3 << 20, lag_seconds: 90, failing: false };
  const silent = [{ cluster: "test", node: site.markup, last_heard: "2026-01-05T10:00:00Z" }];
  const status: Status = {
    agents: { known: 3, silent: 1, silent_after_seconds: 300, silent_nodes: silent },
    sinks: [
      { ...sink, name: "a" },
      { ...sink, name: "b", failing: true },
      { ...sink, name: "c", lag_seconds: 2 },
    ],
  };
  await page.route(/\/api\/v1\/status/, (route) => route.fulfill({ json: status }));
  // These jobs are too short to waste anything, so their failures stand in.
  await page.route(/\/api\/v1\/findings/, async (route) => {
    const url = route.request().url().replace("report=waste", "report=failures");
    const findings = (await (await route.fetch({ url })).json()) as Findings;
    for (const row of [findings.total, ...findings.rows]) row.wasted_core_hours = 10 * (row.failed_jobs ?? 0);
    await route.fulfill({ json: findings });
  });
  await choose(page, "Views", "Waste");
  await page.reload();
  const idle = 10 * (failures("user")[0]?.failed_jobs ?? NaN);
  await expect(await column(page, "ranking", "Idle core hours")).toHaveText([idle.toFixed(1)]);
  expect(await sumOfChart(page, "wasted_core_hours")).toBe(idle);
  await expect(page.getByRole("main")).toContainText("1 agent is silent, and 2 sinks are behind");
  await page.getByRole("link", { name: "See which" }).click();
  await expect(await column(page, "sinks", "State")).toHaveText(["Lagging", "Failing", "Keeping up"]);
  await expectMarkupAsText(page.getByRole("table", { name: "silent-agents" }));

  Object.assign(status, { agents: null, sinks: null });
  await page.reload();
  await expect(page.getByRole("main")).toContainText("No server is behind this dashboard");
});

import type { Page } from "@playwright/test";

import { FINDING_CODES } from "../src/pages/jobs/finding-codes";
import {
  ask,
  cli,
  column,
  expect,
  expectMarkupAsText,
  saved,
  inCluster,
  signIn,
  site,
  test,
  visit,
} from "./site";

interface Job {
  id: string;
}

const ids = (jobs: Job[]) => jobs.map(({ id }) => id);
const links = (page: Page, table = "jobs") =>
  page.getByRole("table", { name: table }).locator("td:first-child a");

test("the list, its filters and its pages are the command line's", async ({ page }) => {
  await signIn(page, "root");
  const all = ids(ask("root", "jobs"));
  await expect(links(page)).toHaveText(all);
  await expectMarkupAsText(page.getByRole("table"));

  await page.getByLabel("State").selectOption("Failed");
  await expect(links(page)).toHaveText(ids(ask("root", "jobs", "--state", "failed")));
  await page.getByLabel("Search").fill("olv");
  await page.keyboard.press("Enter");
  await expect(links(page)).toHaveText([site.jobs.failed]);
  await page.reload();
  await expect(page.getByLabel("Search")).toHaveValue("olv");
  await expect(links(page)).toHaveText([site.jobs.failed]);
  await page.getByLabel("User", { exact: true }).fill("bob");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("main")).toContainText("No job matches");

  await page.getByRole("link", { name: "Clear" }).click();
  await page.getByRole("button", { name: "More filters" }).click();
  await page.getByLabel("Module").fill("openmpi");
  await page.keyboard.press("Enter");
  await expect(links(page)).toHaveText([site.jobs.wide]);

  await visit(page, "/jobs?limit=4");
  await expect(links(page)).toHaveText(all.slice(0, 4));
  await page.getByRole("link", { name: "Older" }).click();
  await expect(links(page)).toHaveText(all.slice(4, 8));
  await page.goBack();
  await expect(links(page)).toHaveText(all.slice(0, 4));

  await page.getByLabel("Time").selectOption("Between…");
  await page.getByLabel("From").fill("2000-01-01T00:00");
  await page.getByLabel("To", { exact: true }).fill("2001-01-01T00:00");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("main")).toContainText("No job matches");
  expect(decodeURIComponent(page.url())).toContain("since=2000-01-01T00:00:00Z&until=2001-01-01T00:00:00Z");

  await visit(page, "/jobs?view=scripts&search=SOLVER_MODE");
  await expect(links(page, "script-lines")).toHaveText([site.jobs.failed, site.jobs.good]);
});

test("a finding leads to its jobs, and the filter knows every code", async ({ page, refusals }) => {
  refusals.push(400);
  const codes = () =>
    ask<{ finding_codes: string[] | null }[]>("alice", "jobs", site.jobs.failed)[0]?.finding_codes;
  await expect.poll(codes).toContain("missing-file");
  await signIn(page, "alice", `/jobs?search=${site.jobs.failed}`);
  await (await column(page, "jobs", "Findings")).getByRole("link", { name: "missing file" }).click();
  await expect(page.getByLabel("Finding")).toHaveValue("missing-file");
  await expect(links(page)).toHaveText([site.jobs.failed]);

  await visit(page, "/jobs?finding=nonsense");
  await expect(page.getByRole("alert")).toContainText("Change the filters");
  const offered = /note, (.*)\)/.exec((await page.getByRole("alert").textContent()) ?? "")?.[1];
  expect(offered?.split(", ").sort()).toEqual([...FINDING_CODES].sort());
});

test("the export has the command line's figures, in the order shown, and no formula", async ({ page }) => {
  await signIn(page, "alice", "/jobs?state=completed,failed");
  await page.getByRole("button", { name: "Memory" }).click();
  await expect(page.getByRole("columnheader", { name: "Memory" })).toHaveAttribute("aria-sort", "descending");
  const jobs = ask<(Job & { used: { peak_memory_bytes: number | null; cpu_seconds: number } })[]>(
    "alice",
    "jobs",
    "--state",
    "completed,failed",
  );
  jobs.sort((a, b) => (b.used.peak_memory_bytes ?? -1) - (a.used.peak_memory_bytes ?? -1));
  await expect(links(page)).toHaveText(ids(jobs));

  const csv = await saved(page.getByRole("button", { name: "Export jobs as CSV" }));
  const [header = [], ...rows] = csv
    .trimEnd()
    .split("\r\n")
    .map((line) => line.split(","));
  const field = (name: string) => rows.map((row) => row[header.indexOf(name)]);
  expect(field("id")).toEqual(ids(jobs));
  expect(field("used.cpu_seconds").map(Number)).toEqual(jobs.map(({ used }) => used.cpu_seconds));
  const name = `"'=${site.markup.replaceAll('"', '""')}"`;
  expect(csv).toContain(name);
  expect(cli("alice", "--csv", "jobs")).toContain(name);
});

test("the lists follow running jobs, and say when they no longer can", async ({
  page,
  context,
  refusals,
}) => {
  refusals.push(401);
  await page.clock.install();
  const eventually = (check: () => Promise<void>) =>
    expect(async () => {
      await page.clock.runFor(60_000);
      await check();
    }).toPass({ intervals: [100] });
  const soon = { timeout: 500 };

  await signIn(page, "alice", "/jobs?view=running");
  await expect(links(page, "running")).toHaveText([site.jobs.running]);
  const job = inCluster("sbatch", "--parsable", "--hold", "--job-name=late", "--wrap=true");
  try {
    await visit(page, `/jobs?search=${job}`);
    await eventually(() => expect(page.getByRole("table")).toContainText("Pending", soon));
  } finally {
    inCluster("scancel", job);
  }
  await eventually(() => expect(page.getByRole("table")).toContainText("Cancelled", soon));

  await context.clearCookies();
  await eventually(() =>
    expect(page.getByRole("alert")).toContainText("no longer live. Run jobtrail web", soon),
  );
});

test("the keyboard reaches the search and a job", async ({ page }) => {
  await signIn(page, "alice");
  await expect(links(page).first()).toBeVisible();
  await page.keyboard.press("Tab");
  await expect(page.getByRole("button", { name: "Skip to the content" })).toBeFocused();
  await page.keyboard.press("/");
  await page.keyboard.type(`${site.jobs.wide}\n`);
  await expect(links(page)).toHaveText([site.jobs.wide]);
  for (let presses = 0; presses < 40 && !(await links(page).and(page.locator(":focus")).count()); presses++)
    await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(`Job ${site.jobs.wide} · relax`);
  await expect(page.getByRole("main")).toBeFocused();
});

test("one user cannot reach another's job", async ({ page, refusals }) => {
  refusals.push(404);
  await signIn(page, "bob");
  await expect(links(page)).toHaveText([site.jobs.bobs]);
  for (const [query, text] of [
    ["user=alice", "No job matches"],
    ["view=running", "No such job is running"],
    ["view=scripts&search=SOLVER_MODE", "No script has that text"],
  ] as const) {
    await visit(page, `/jobs?${query}`);
    await expect(page.getByRole("main")).toContainText(text);
  }

  const refusal = async (job: string) => {
    await visit(page, `/jobs/${job}?tab=script`);
    await expect(page.getByRole("alert")).toContainText(new RegExp(`Not found.*\\b${job}\\b`));
    return (await page.getByRole("main").innerText()).replaceAll(job, "JOB");
  };
  expect(await refusal(site.jobs.wide)).toBe(await refusal("987654"));
  const statuses = (job: string) =>
    page.evaluate((id) => {
      const parts = ["script", "env", "procs", "files", "timeline"];
      return Promise.all(parts.map(async (part) => (await fetch(`api/v1/jobs/${id}/${part}`)).status));
    }, job);
  expect(await statuses(site.jobs.wide)).toEqual([404, 404, 404, 404, 404]);
  expect(await statuses(site.jobs.bobs)).toEqual([200, 200, 200, 200, 200]);
});

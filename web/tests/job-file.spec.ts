/** `jobtrail show --html`. */
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import type { Page } from "@playwright/test";

import type { Process, WholeJob } from "../src/pages/job/documents";
import { ask, cli, column, expect, expectMarkupAsText, openTab, site, test, visit } from "./site";

const { wide, markup } = site.jobs;

async function open(page: Page, job: string): Promise<void> {
  const file = test.info().outputPath("job.html");
  writeFileSync(file, cli("alice", "show", job, "--html", "-"));
  await page.context().setOffline(true);
  await page.goto(pathToFileURL(file).href);
}

test("the file has every part of the job's page, and says what it holds", async ({ page }) => {
  await open(page, wide);
  await expect(page.getByRole("main")).toContainText("script exactly as submitted");
  await expect(page.locator('a[href^="#/jobs"], a[href^="#/compare"]')).toHaveCount(0);

  const memory = page.getByRole("figure", { name: "Memory", exact: true });
  const [, highest] =
    /^ *Memory .* (\S+ \S+)\s*$/m.exec(cli("alice", "metrics", wide).replace(/[▁-█]/g, "")) ?? [];
  await expect(memory).toContainText(`highest ${highest}`);
  await memory.getByRole("application").press("+");
  await expect(memory).toContainText(`over the whole time`);
  for (const [by, part] of [
    ["node", "node2"],
    ["step", "step 1"],
    ["task", "task 1 of step 1"],
  ]) {
    await visit(page, `/?by=${by}`);
    await memory.getByRole("link", { name: part, exact: true }).click();
    await expect(page.getByRole("main")).toContainText("One part of the job");
  }
  await visit(page, "/?by=task&node=node2");
  await expect(page.getByRole("alert")).toContainText("Not in this file");
  await visit(page, "/?charts=mount&by=subject");
  await expect(page.getByRole("figure", { name: "Metadata calls per second" })).toBeVisible();
  await visit(page, "/?charts=gpu&by=subject");
  await expect(page.getByRole("main")).toContainText("No samples");

  await openTab(page, "Processes");
  await expect(page.locator(".life")).toHaveCount(ask<Process[]>("alice", "procs", wide).length);
  await openTab(page, "Software");
  const { executables } = ask<WholeJob>("alice", "show", wide);
  await expect(await column(page, "programs", "Path")).toHaveText(executables.map(({ path }) => path ?? ""));
  await visit(page, "/?tab=files&find=/home/out.");
  await expect(await column(page, "files", "Written")).toHaveText(["3.0 MiB", "3.0 MiB"]);
  await visit(page, "/?tab=files&level=directory&find=/home");
  await expect(await column(page, "files", "Written")).toContainText(["6.0 MiB"]);
  await openTab(page, "Script");
  expect(await page.locator("pre").textContent()).toBe(cli("alice", "script", wide));
  await openTab(page, "Environment");
  await expect(await column(page, "environment", "Name")).toHaveText(Object.keys(ask("alice", "env", wide)));
  await page.getByLabel("Environment of").selectOption("hostname in step 0 on node2");
  await page.getByRole("link", { name: "Changed" }).click();
  await page.getByRole("searchbox").fill("slurm_procid");
  await expect(await column(page, "environment", "At run time")).toHaveText(["1"]);
});

test("markup stays text in the file, and another user gets none", async ({ page }) => {
  expect(() => cli("bob", "show", markup, "--html", "-")).toThrow(`no job ${markup}`);
  await open(page, markup);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(`Job ${markup} · =${site.markup}`);
  await expectMarkupAsText(page.locator(".error-output pre"));
  for (const view of [
    "processes",
    "software",
    "files&find=img",
    "files&level=failed",
    "script",
    "environment",
  ]) {
    await visit(page, `/?tab=${view}`);
    await expectMarkupAsText(page.locator("table, .listing").filter({ hasText: "onerror" }).first());
  }
});

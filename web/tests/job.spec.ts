import type { Page } from "@playwright/test";

import type { Process, Timeline, WholeJob } from "../src/pages/job/documents";
import {
  ask,
  cli,
  column,
  expect,
  expectMarkupAsText,
  exported,
  openTab,
  saved,
  settled,
  signIn,
  site,
  stat,
  test,
  visit,
} from "./site";

const { wide } = site.jobs;
const TABS = ["Overview", "Processes", "Software", "Files", "Script", "Environment"];

const chart = (page: Page, name: string) => page.getByRole("figure", { name, exact: true });

test("findings come first, in the command line's words", async ({ page }) => {
  await signIn(page, "alice", `/jobs/${site.jobs.failed}`);
  const { findings } = ask<WholeJob>("alice", "why", site.jobs.failed);
  const first = page.getByRole("region").first();
  expect(findings).not.toEqual([]);
  const plain = (text: string | null) => text?.replaceAll("`", "") ?? "";
  await expect(first.getByRole("heading", { level: 3 })).toHaveText(
    findings.map(({ summary }) => plain(summary)),
  );
  for (const { evidence, advice } of findings)
    await expect(first).toContainText(plain(`${evidence}What to do. ${advice}`));
  await first.getByText("The end of its error output").click();
  await expect(first.locator("pre")).toHaveText("sort: cannot read: absent: No such file or directory");
  await page.getByRole("link", { name: "Compare…" }).click();
  await expect(page.getByRole("link", { name: "Compare", exact: true })).toHaveAttribute(
    "aria-current",
    "page",
  );
});

test("each part of a job has the command line's figures, and fits a narrow screen", async ({ page }) => {
  await signIn(page, "alice", `/jobs/${wide}`);
  const text = cli("alice", "show", wide);
  for (const [label, row] of [
    ["Time", "Time"],
    ["CPU", "CPU"],
    ["Peak memory per node", "Memory/node"],
  ] as const) {
    const [used, requested, share] = new RegExp(`^  ${row}  +(.*)`, "m").exec(text)?.[1]?.split(/  +/) ?? [];
    await expect(stat(page, label)).toHaveText(`${label}${used}${share} of ${requested}`);
  }
  await expect(stat(page, "Written").locator(".value")).toHaveText(
    /^ {2}Written +(\S+ \S+)/m.exec(text)?.[1] ?? "?",
  );
  await expect(await column(page, "nodes", "Node")).toHaveText(["node1", "node2"]);

  const shown = ask<WholeJob>("alice", "show", wide);
  await openTab(page, "Processes");
  await expect(page.locator(".life")).toHaveCount(ask<Process[]>("alice", "procs", wide).length);
  await page.getByRole("searchbox").fill("python3");
  await page.getByLabel("Node").selectOption("node2");
  await expect((await column(page, "processes", "Command")).last()).toContainText(
    "/usr/bin/python3 work.py out.1",
  );

  await openTab(page, "Software");
  await expect(await column(page, "programs", "Path")).toHaveText(
    shown.executables.map(({ path }) => path ?? ""),
  );
  await expect(await column(page, "modules", "Module")).toHaveText(["openmpi/4.1.6", "python/3.11"]);
  await expect(page.getByRole("table", { name: "packages" })).toContainText(/yaml/i);

  await openTab(page, "Files");
  await expect(await column(page, "mounts", "Mount")).toHaveText(shown.mounts.map(({ path }) => path ?? ""));
  await page.getByRole("searchbox").fill("/home/out.");
  await expect(await column(page, "files", "Written")).toHaveText(["3.0 MiB", "3.0 MiB"]);

  await openTab(page, "Script");
  expect(await page.locator("pre").textContent()).toBe(cli("alice", "script", wide));
  expect(await saved(page.getByRole("button", { name: "Download" }))).toBe(cli("alice", "script", wide));

  await openTab(page, "Environment");
  await expect(await column(page, "environment", "Name")).toHaveText(Object.keys(ask("alice", "env", wide)));
  await page.getByLabel("Environment of").selectOption("hostname in step 0 on node2");
  await page.getByRole("link", { name: "Changed" }).click();
  await page.getByRole("searchbox").fill("slurm_procid");
  await expect(await column(page, "environment", "At run time")).toHaveText(["1"]);

  await page.setViewportSize({ width: 360, height: 700 });
  for (const name of TABS) {
    await openTab(page, name);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBeLessThanOrEqual(360);
  }
});

test("charts share a cursor, zoom, show the limits, and come by node, step and task", async ({ page }) => {
  await signIn(page, "alice", `/jobs/${wide}`);
  const [cpu, memory] = [chart(page, "CPU cores"), chart(page, "Memory")];
  await expect(memory.locator(".legend")).toHaveText("requested 200 MiB");
  const [, highest] =
    /^ *Memory .* (\S+ \S+)\s*$/m.exec(cli("alice", "metrics", wide).replace(/[▁-█]/g, "")) ?? [];
  await expect(memory).toContainText(`highest ${highest}`);

  await cpu.getByRole("application").press("End");
  await expect(memory.getByRole("status")).toContainText(/:\d\dMemory/);
  await expect(memory.locator(".readout li").first()).toHaveText(
    (await cpu.locator(".readout li").first().textContent()) ?? "",
  );

  const step = async () => {
    const [, first = 0, second = 0] = (await exported(page, "cpu_cores"))
      .split("\r\n")
      .map((line) => Date.parse(line.split(",")[0] ?? ""));
    return second - first;
  };
  const coarse = await step();
  await cpu.getByRole("application").press("End");
  await page.keyboard.press("+");
  await expect.poll(step).toBeLessThan(coarse);
  await cpu.getByRole("application").press("0");
  await expect(page).not.toHaveURL(/since=/);
  await settled(page);
  const { x = 0, y = 0, width = 0 } = (await cpu.locator(".u-over").boundingBox()) ?? {};
  await page.mouse.move(x + 0.2 * width, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + 0.8 * width, y + 20, { steps: 3 });
  await page.mouse.up();
  await page.getByRole("link", { name: "Show the whole job" }).click();

  const by = (name: string) =>
    page.getByRole("navigation", { name: "Lines" }).getByRole("link", { name }).click();
  await by("Node");
  await expect(memory.locator(".legend li")).toHaveText(["node1", "node2", "requested per node 100 MiB"]);
  await by("Step");
  await expect(cpu.locator(".legend")).toContainText("step 1");
  await by("Task");
  const narrowed = page.waitForResponse(/timeline\?.*step=1&task=1/);
  await cpu.getByRole("link", { name: "task 1 of step 1" }).click();
  expect(((await (await narrowed).json()) as Timeline).nodes).toEqual(["node2"]);

  await visit(page, `/jobs/${wide}?charts=mount&by=subject`);
  await expect(chart(page, "Metadata calls per second")).toBeVisible();
  await visit(page, `/jobs/${wide}?charts=gpu`);
  await expect(page.getByRole("main")).toContainText("No samples");
});

test("gaps, estimates and the spread of many nodes are visible", async ({ page }) => {
  await page.route(new RegExp(`/jobs/${wide}$`), async (route) => {
    const job = (await (await route.fetch()).json()) as WholeJob;
    job.gaps = ["node1", "node2"].map((node) => ({
      cause: "events-lost",
      detail: "a full ring",
      node,
      count: 2,
    }));
    for (const mount of job.mounts) mount.estimated = true;
    await route.fulfill({ json: job });
  });
  await page.route(/\/timeline\?/, async (route) => {
    const timeline = (await (await route.fetch()).json()) as Timeline;
    for (const curve of timeline.parts?.flatMap(({ figures }) => Object.values(figures)) ?? [])
      delete curve?.values;
    timeline.figures.estimated_seconds_per_second = { min: 0, mean: 0, max: 1, values: [1] };
    await route.fulfill({ json: { ...timeline, every_seconds: 2048 } });
  });
  await signIn(page, "alice", `/jobs/${wide}?by=node&charts=mount`);
  await expect(page.getByRole("region", { name: "Gaps" })).toContainText(
    "events-lost (4) on node[1-2]: a full ring",
  );
  await expect(stat(page, "Written")).toContainText(/~.*estimated/);
  await expect(chart(page, "Written").locator(".legend li")).toHaveText([
    "highest",
    "median",
    "lowest",
    "estimated",
  ]);
  await expect(page.getByRole("main")).toContainText("thinned to one in 34m08s");
});

test("each attempt of a requeued job has its own page", async ({ page }) => {
  await signIn(page, "alice", `/jobs/${site.jobs.requeued}?tab=processes`);
  await expect(page.getByRole("table")).not.toContainText("touch requeue-me");
  await page.getByLabel("Attempt").selectOption("0");
  await expect(page.getByRole("table")).toContainText("touch requeue-me");
});

test("markup in a name, script, arguments, paths and variables stays text", async ({ page }) => {
  await signIn(page, "alice", `/jobs/${site.jobs.markup}`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(
    `Job ${site.jobs.markup} · =${site.markup}`,
  );
  await expectMarkupAsText(page.getByRole("region", { name: "Findings" }));
  for (const name of TABS.slice(1)) {
    await openTab(page, name);
    if (name === "Files") await page.getByRole("searchbox").fill("img");
    await expectMarkupAsText(page.locator("table, .listing").filter({ hasText: "onerror" }).first());
  }
});

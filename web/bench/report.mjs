// Usage: node report.mjs FILE JOBS ROUNDS
// For bench/report_html.py. Opens a single file of the software pages, changes its filters and views, and
// prints what each step took until it was drawn, as lines of JSON.
/* global addEventListener, document, location, MutationObserver, performance, requestAnimationFrame, setTimeout */
import process from "node:process";
import { pathToFileURL } from "node:url";

import { chromium } from "@playwright/test";

import { launchOptions } from "../tests/browser.mjs";

const VIEWS = [
  "",
  "/program?software=Python",
  "/user-compiled",
  "/modules",
  "/libraries",
  "/packages",
  "/unused-modules",
];
const FILTERS = ["span=12m", "cluster=north", "span=30d", "account=project7", "partition=main", "span=all"];

/** In the page. Gives the time since it was opened or last changed, once nothing is loading and a frame is drawn. */
function drawn(hash) {
  const began = hash ? performance.now() : 0;
  return new Promise((resolve, reject) => {
    let version = 0;
    const watcher = new MutationObserver(() => look());
    const look = () => {
      const seen = ++version;
      if (document.querySelector('[role="alert"]'))
        reject(new Error(document.querySelector("main").innerText));
      if (!document.querySelector("tbody tr") || document.querySelector('[aria-busy="true"]')) return;
      const finish = () => seen === version && (watcher.disconnect(), resolve(performance.now() - began));
      requestAnimationFrame(() => setTimeout(finish));
    };
    watcher.observe(document, { subtree: true, childList: true, attributes: true });
    if (!hash) return look();
    addEventListener("hashchange", () => setTimeout(look), { once: true });
    location.hash = hash;
  });
}

async function measure(browser, file, jobs) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    (await tools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const step = async (kind, view, filter, hash) => {
    const before = hash ? await busy() : 0;
    const seconds = (await page.evaluate(drawn, hash)) / 1000;
    process.stdout.write(
      `${JSON.stringify({ kind, view, filter, seconds, cpu_seconds: (await busy()) - before })}\n`,
    );
  };
  await page.goto(pathToFileURL(file).href);
  await step("open", "", "");
  const shown = await page.locator(".stat", { hasText: "Jobs" }).locator(".value").innerText();
  if (shown.replaceAll(",", "") !== jobs) throw new Error(`the file shows ${shown} jobs, not ${jobs}`);
  for (const view of VIEWS) {
    if (view) await step("view", view, "", `#/software${view}`);
    for (const filter of FILTERS)
      await step("filter", view, filter, `#/software${view}${view.includes("?") ? "&" : "?"}${filter}`);
  }
  await page.close();
}

const [file, jobs, rounds] = process.argv.slice(2);
const browser = await chromium.launch(launchOptions);
for (let round = 0; round < Number(rounds); round++) await measure(browser, file, jobs);
await browser.close();

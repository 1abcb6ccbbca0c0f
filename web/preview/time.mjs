// Usage: node time.mjs LINK ROUTE...
// Loads each job's page anew, and prints a line of JSON with the time until its totals and its charts show.
import { performance } from "node:perf_hooks";
import process from "node:process";
import { URL } from "node:url";

import { chromium } from "@playwright/test";

import { launchOptions } from "../tests/browser.mjs";

const [link, ...routes] = process.argv.slice(2);
const browser = await chromium.launch(launchOptions);
const page = await browser.newPage();
page.setDefaultTimeout(120_000);
await page.goto(link);
await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: "Jobs" }).waitFor();
const home = page.url();

for (const route of routes) {
  await page.goto("about:blank");
  const began = performance.now();
  const until = async (selector) => {
    await page.waitForFunction((wanted) => globalThis.document.querySelector(wanted), selector);
    return (performance.now() - began) / 1000;
  };
  const timeline = page.waitForResponse(/\/timeline\?/);
  await page.goto(new URL(`#${route}`, home).href);
  const row = {
    totals_seconds: await until(".stats"),
    charts_seconds: await until("canvas"),
    timeline_bytes: (await (await timeline).body()).length,
    note: (await page.getByText(/samples from/).textContent()).split(". ")[0],
  };
  process.stdout.write(`${JSON.stringify(row)}\n`);
}
await browser.close();

/** The tests' side of tests/e2e/dashboard_site.py, which records the jobs and starts the server. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { csvText, type Value } from "../src/frame/csv";

export { expect };

export type User = "alice" | "bob" | "root";

interface Site {
  /** All but `bobs` are alice's. `good` and `failed` differ in one file and one variable. `wide` has two nodes,
   * two steps, modules and a Python package. `markup` has it in its name, script, arguments, paths and modules. */
  jobs: Record<"wide" | "good" | "failed" | "markup" | "requeued" | "running" | "bobs", string>;
  /** When all that was recorded. Figures up to then stand still. */
  recorded: string;
  markup: string;
  uids: Record<User, number>;
  jobtrail: string;
  server: string;
  store: string;
  inCluster: string[];
  asAlice: string;
}

if (!process.env.JOBTRAIL_SITE) throw new Error("these tests need their site (run npm test)");
export const site = JSON.parse(process.env.JOBTRAIL_SITE) as Site;

function run([program = "", ...words]: string[]): string {
  const env = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", LANG: "C.UTF-8", TZ: "UTC" };
  return execFileSync(program, words, {
    env,
    cwd: "/",
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: Infinity,
  });
}

/** What the command line prints for that user. */
export function cli(user: User, ...words: string[]): string {
  const become = ["setpriv", `--reuid=${site.uids[user]}`, `--regid=${site.uids[user]}`, "--clear-groups"];
  return run([...become, site.jobtrail, "--server", site.server, ...words]);
}

export function ask<T>(user: User, ...words: string[]): T {
  return JSON.parse(cli(user, "--json", ...words)) as T;
}

/** Runs a command, such as sbatch, as alice in the cluster. */
export function inCluster(...words: string[]): string {
  return run([...site.inCluster, site.asAlice, ...words]).trim();
}

/** Signs in by a real link, and goes to a route such as "/jobs/12". */
export async function signIn(page: Page, user: User, route = "/"): Promise<void> {
  await page.goto(ask<{ url: string }>(user, "web").url);
  await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
  await visit(page, route);
}

export async function visit(page: Page, route: string): Promise<void> {
  await page.goto(new URL(`#${route}`, page.url()).href);
}

/** Waits until nothing is loading. */
export async function settled(page: Page): Promise<void> {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  await expect(page.locator('[aria-busy="true"]')).toHaveCount(0);
}

/** The text of the file that the button saves, without a byte order mark. */
export async function saved(button: Locator): Promise<string> {
  const [download] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
  return readFileSync(await download.path(), "utf8").replace(/^\uFEFF/, "");
}

/** The CSV of the table or chart with that name. It is caught on its way out, since a download is costly. */
export function exported(page: Page, name: string): Promise<string> {
  return page.getByRole("button", { name: `Export ${name} as CSV` }).evaluate((button: HTMLElement) => {
    const caught: Blob[] = [];
    const create = URL.createObjectURL.bind(URL);
    URL.createObjectURL = (blob: Blob) => (caught.push(blob), "");
    HTMLAnchorElement.prototype.click = () => undefined;
    button.click();
    Reflect.deleteProperty(HTMLAnchorElement.prototype, "click");
    URL.createObjectURL = create;
    return caught[0]?.text() ?? "";
  });
}

/** The cells below a heading of the table with that name. */
export async function column(page: Page, table: string, heading: string): Promise<Locator> {
  const found = page.getByRole("table", { name: table, exact: true });
  await expect(found.getByRole("columnheader", { name: heading, exact: true })).toBeVisible();
  const place = (await found.locator("th").allTextContents()).indexOf(heading);
  return found.locator(`td:nth-child(${place + 1})`);
}

export function stat(page: Page, label: string): Locator {
  return page.locator(".stat").filter({ has: page.getByText(label, { exact: true }) });
}

export async function openTab(page: Page, name: string): Promise<void> {
  const tab = page.getByRole("navigation", { name: "Parts of the record" }).getByRole("link", { name });
  await tab.click();
  await expect(tab).toHaveAttribute("aria-current", "true");
  await settled(page);
}

/** Checks that the table's CSV has these rows' values in these columns, which may be paths such as health.state. */
export async function expectExport(
  page: Page,
  name: string,
  rows: readonly object[],
  keys: string[],
): Promise<void> {
  await settled(page);
  const fields = (line: string) =>
    [...`${line},`.matchAll(/("(?:[^"]|"")*"|[^,]*),/g)].map(([, field]) => field);
  const lines = (text: string) => text.trimEnd().split("\r\n").map(fields);
  const [header = [], ...got] = lines(await exported(page, name));
  const follow = (held: unknown, part: string) => (held as Record<string, unknown> | null)?.[part];
  const wanted = rows.map((row) => keys.map((key) => key.split(".").reduce(follow, row) as Value));
  expect(rows.length).toBeGreaterThan(0);
  expect(got.map((row) => keys.map((key) => row[header.indexOf(key)]))).toEqual(lines(csvText(wanted)));
}

export async function expectNarrowFit(page: Page): Promise<void> {
  await page.setViewportSize({ width: 360, height: 700 });
  await settled(page);
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
}

/** Checks that the site's markup is on the page as text, and has made no element. */
export async function expectMarkupAsText(within: Locator): Promise<void> {
  await expect(within).toContainText("<img src=x onerror=alert(1)>");
  await expect(within.page().locator("img")).toHaveCount(0);
}

interface Fixtures {
  /** A test adds the HTTP statuses that it provokes, since the browser logs them as errors. */
  refusals: number[];
}

/** Every test fails on a console error, an uncaught exception, a dialog, or a request to another host. */
export const test = base.extend<Fixtures>({
  refusals: [
    async ({ context }, use) => {
      const statuses: number[] = [];
      const faults: string[] = [];
      const hosts = new Set<string>();
      context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
      context.on("weberror", (fault) => faults.push(fault.error().message));
      context.on("dialog", (dialog) => {
        faults.push(`a dialog: ${dialog.message()}`);
        void dialog.dismiss();
      });
      context.on("request", (request) => {
        const { host } = new URL(request.url());
        const own =
          request.isNavigationRequest() &&
          !request.frame().parentFrame() &&
          /^(localhost|127\.0\.0\.1):/.test(host);
        if (own) hosts.add(host);
        if (host && !hosts.has(host)) faults.push(`a request to ${request.url()}`);
      });
      await use(statuses);
      const expected = (fault: string) => statuses.some((status) => fault.includes(`a status of ${status} `));
      expect(faults.filter((fault) => !expected(fault))).toEqual([]);
    },
    { auto: true },
  ],
});

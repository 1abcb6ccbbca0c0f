// Usage: node shoot.mjs LINK BUNDLE OUTDIR LOOKS ROUTE...
import { basename, join } from "node:path";
import process from "node:process";
import { URL } from "node:url";

import { chromium } from "@playwright/test";

import { launchOptions } from "../tests/browser.mjs";

const LOOKS = {
  light: { colorScheme: "light", width: 1360 },
  dark: { colorScheme: "dark", width: 1360 },
  narrow: { colorScheme: "light", width: 390 },
  manual: { colorScheme: "light", width: 1360, height: 1096 },
};

const [link, bundle, folder, looks, ...routes] = process.argv.slice(2);
const browser = await chromium.launch(launchOptions);
const page = await browser.newPage();
const complain = (text) => process.stderr.write(`${text}\n`);
page.on("console", (message) => message.type() === "error" && complain(message.text()));
page.on("pageerror", (error) => complain(error.stack));
await page.route(/\/(app\.(js|css))(\?|$)/, (route) =>
  route.fulfill({ path: join(bundle, basename(new URL(route.request().url()).pathname)) }),
);
await page.goto(link);
await page.getByRole("button", { name: "Sign out" }).waitFor();

for (const route of routes) {
  await page.goto(new URL(`#${route}`, page.url()).href);
  for (const look of looks.split(",")) {
    const { colorScheme, width, height } = LOOKS[look];
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize({ width, height: height ?? 800 });
    await page.waitForTimeout(200);
    await page.waitForFunction(() => !globalThis.document.querySelector('[aria-busy="true"]'));
    const path = join(folder, `${route.replace(/\W+/g, "-").replace(/^-/, "")}-${look}.png`);
    await page.screenshot({ path, fullPage: !height });
    process.stdout.write(`${path}\n`);
  }
}
await browser.close();

import { defineConfig } from "@playwright/test";

import { launchOptions } from "./tests/browser.mjs";

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: process.env.CI === "true",
  reporter: "list",
  // These only end a test that has failed, so they allow for a loaded machine.
  timeout: 180_000,
  expect: { timeout: 45_000 },
  use: {
    launchOptions,
    // A spinner would keep the software renderer busy.
    contextOptions: { reducedMotion: "reduce" },
    timezoneId: "UTC",
    locale: "en-GB",
    viewport: { width: 1280, height: 900 },
  },
});

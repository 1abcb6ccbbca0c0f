import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";

const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
if (!executablePath) throw new Error("chromium is not on PATH (install Debian's package chromium)");

const UNWANTED = [
  // Each would start a renderer for every test.
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
  // This list replaces Playwright's, which turns off the browser's own services and what upsets automation.
  "DialMediaRouteProvider,GlobalMediaControls,HttpsUpgrades,LensOverlay,MediaRouter,OptimizationHints,Translate",
  "AvoidUnnecessaryBeforeUnloadCheckSync,BoundaryEventDispatchTracksNodeRemoval,DestroyProfileOnBrowserClose",
  "PaintHolding,RenderDocument",
];

export const launchOptions = {
  executablePath,
  args: [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-quic",
    `--disable-features=${UNWANTED.join()}`,
  ],
};

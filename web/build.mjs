// Usage: node build.mjs OUTDIR
// Writes index.html, app.js and app.css, and single-NAME.js and .css for each src/single/NAME.tsx.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));

function entryPoints() {
  const folder = join(here, "src", "single");
  const singles = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".tsx")) : [];
  return [
    { in: join(here, "src", "app.tsx"), out: "app" },
    ...singles.map((name) => ({ in: join(folder, name), out: `single-${basename(name, ".tsx")}` })),
  ];
}

/** The licences of the bundled packages ask to travel with them. */
function licences() {
  const texts = ["preact", "uplot", "@fontsource-variable/inter"].map(
    (name) => `${name}\n\n${readFileSync(join(here, "node_modules", name, "LICENSE"), "utf8")}`,
  );
  return `/*!\n${texts.join("\n").replaceAll("*/", "* /")}*/`;
}

if (process.argv.length !== 3) {
  process.stderr.write("usage: node build.mjs OUTDIR\n");
  process.exit(2);
}
const outdir = resolve(process.argv[2]);
mkdirSync(outdir, { recursive: true });
await build({
  entryPoints: entryPoints(),
  outdir,
  bundle: true,
  minify: true,
  format: "iife",
  target: ["chrome117", "firefox121", "safari16.4"],
  loader: { ".woff2": "binary" },
  footer: { js: licences() },
  logLevel: "warning",
}).catch(() => process.exit(1));
copyFileSync(join(here, "src", "index.html"), join(outdir, "index.html"));

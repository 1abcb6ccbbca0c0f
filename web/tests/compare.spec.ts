import type { Diff } from "../src/pages/compare/documents";
import { ask, cli, expect, expectMarkupAsText, exported, signIn, site, test, visit } from "./site";

const { good, failed, markup, bobs } = site.jobs;

test("a failed job leads to the command line's comparison with its last success", async ({ page }) => {
  await signIn(page, "alice", `/jobs/${failed}`);
  await page.getByRole("link", { name: `What changed since job ${good}` }).click();
  const { likeness, script, differences } = ask<Diff>("alice", "diff", failed);
  const card = (name: string) => page.getByRole("region", { name, exact: true });
  await expect(card("Before")).toContainText(`with ${likeness}.`);
  await expect(card("Before").getByRole("link")).toHaveText(good);
  expect(await card("Script").locator("pre").textContent()).toBe(script?.diff.replace(/^.*\n.*\n/, ""));
  await expect(card("Script").locator(".good").first()).toHaveText("+export SOLVER_MODE=fast");
  await expect(card("Input files")).toContainText(/input.*4 B, modified/);
  await expect(page.locator(".differences .name")).toHaveText(differences.slice(1).map(({ name }) => name));
  expect(await exported(page, "differences")).toBe(cli("alice", "diff", failed, "--csv"));

  await page.getByRole("link", { name: "Swap" }).click();
  await expect(card("Before").getByRole("link")).toHaveText(failed);
  await page.reload();
  await expect(card("Script").locator(".good").first()).toHaveText("+export SOLVER_MODE=safe");
});

test("markup stays text, each state says what to do, and another's job is not found", async ({
  page,
  refusals,
}) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await signIn(page, "alice", "/compare");
  await expect(page.getByText("Choose a job")).toBeVisible();
  const type = async (label: string, id: string) => {
    await page.getByRole("searchbox", { name: label }).fill(id);
    await page.keyboard.press("Enter");
  };
  await type("After", markup);
  await expect(page.getByText(`No earlier job like ${markup} succeeded`)).toBeVisible();
  await type("Before", good);
  for (const name of ["After", "Script", "Environment", "Executables"])
    await expectMarkupAsText(page.getByRole("region", { name, exact: true }));
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);

  refusals.push(404);
  for (const query of [`base=${bobs}&job=${good}`, `base=${good}&job=${bobs}`, `job=${bobs}`]) {
    await visit(page, `/compare?${query}`);
    await expect(page.getByRole("alert")).toContainText(`No job ${bobs}`);
    await expect(page.getByRole("main")).not.toContainText("private");
  }
});

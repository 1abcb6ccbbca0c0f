import { expect, signIn, test, visit } from "./site";

test("the bar names the user, and signing out ends the session", async ({ page, refusals }) => {
  refusals.push(401);
  await signIn(page, "alice");
  await expect(page.getByRole("banner")).toContainText("alice");
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("main")).toContainText("You are signed out");
  await page.reload();
  await expect(page.locator("body")).toContainText("jobtrail web");
});

test("the theme is the system's until it is switched, and then lasts", async ({ page }) => {
  const root = page.locator("html");
  await page.emulateMedia({ colorScheme: "dark" });
  await signIn(page, "alice");
  await expect(root).toHaveCSS("color-scheme", "dark");
  await page.emulateMedia({ colorScheme: "light" });
  await expect(root).toHaveCSS("color-scheme", "light");
  await page.getByRole("button", { name: "Switch to the dark theme" }).click();
  await page.reload();
  await expect(root).toHaveCSS("color-scheme", "dark");

  await visit(page, "/nowhere/%zz");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("No such page");
});

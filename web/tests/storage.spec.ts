import type { Storage } from "../src/pages/storage/documents";
import {
  ask,
  column,
  expect,
  expectExport,
  expectMarkupAsText,
  expectNarrowFit,
  settled,
  signIn,
  site,
  test,
  type User,
  visit,
} from "./site";

const ROUTE = `/storage?since=2h&until=${site.recorded}`;

const report = (user: User) =>
  ask<Storage>(user, "report", "storage", "--since=2h", `--until=${site.recorded}`, "--limit=50");

/** The mount of the users' homes, to which `wide` wrote. */
function home({ mounts }: Storage) {
  const wrote = ({ id, write_bytes }: { id: string; write_bytes: number | null }) =>
    id === site.jobs.wide && (write_bytes ?? 0) > 1 << 20;
  const mount = mounts.find(({ jobs_by_bytes }) => jobs_by_bytes.some(wrote));
  if (!mount) throw new Error("the report has no mount with the job's writes");
  return mount;
}

test("a mount's verdict, health and load are the command line's", async ({ page }) => {
  await signIn(page, "root", ROUTE);
  const storage = report("root");
  const [hung] = storage.mounts;
  expect(hung?.path).toBe(`/mnt/${site.markup}`);
  await expectExport(page, "mounts", storage.mounts, ["path", "health.worst_state", "verdict.cause"]);
  await expectMarkupAsText(page.getByRole("table", { name: "mounts" }));
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText(hung?.verdict?.summary ?? "?", {
    ignoreCase: true,
  });
  await expectExport(page, "troubled-nodes", hung?.health?.troubled_nodes ?? [], ["node", "worst_state"]);
  await expectNarrowFit(page);

  const mount = home(storage);
  await page
    .getByRole("table", { name: "mounts" })
    .getByRole("link", { name: mount.path, exact: true })
    .click();
  await expectExport(page, "load-by-job", mount.jobs_by_bytes, [
    "id",
    "user",
    "read_bytes",
    "write_bytes",
    "file",
  ]);
  await expectExport(page, "load-by-user", mount.users_by_bytes, ["user", "job_count", "write_bytes"]);
  await page.getByRole("link", { name: "Metadata calls" }).click();
  await page.reload();
  await expectExport(page, "load-by-job", mount.jobs_by_metadata, ["id", "metadata_calls", "metadata_path"]);
  await expectNarrowFit(page);
  await page
    .getByRole("table", { name: "load-by-job" })
    .getByRole("link", { name: site.jobs.wide, exact: true })
    .click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(`Job ${site.jobs.wide} · relax`);

  await visit(page, "/storage?since=2020-01-01&until=2020-01-02");
  await expect(page.getByRole("main")).toContainText("No mount was used or probed in this time");
});

test("a user sees their own load and no verdict", async ({ page, refusals }) => {
  const { path = "" } = report("bob").mounts.find(({ jobs_by_bytes }) => jobs_by_bytes.length) ?? {};
  await signIn(page, "bob", `${ROUTE}&mount=${encodeURIComponent(path)}`);
  await expect(await column(page, "load-by-job", "Job")).toHaveText([site.jobs.bobs]);
  await expect(await column(page, "load-by-user", "User")).toHaveText(["bob"]);
  await visit(page, `${ROUTE}&mount=${encodeURIComponent(`/mnt/${site.markup}`)}`);
  await expect(page.getByRole("region", { name: "Health across nodes" })).toContainText("node1");
  await expect(page.getByRole("region", { name: "Verdict" })).toHaveCount(0);

  refusals.push(400);
  await visit(page, "/storage?since=never");
  await expect(page.getByRole("alert")).toContainText("That cannot be asked");
});

test("hot files, storms and the jobs to blame are shown", async ({ page }) => {
  const storage = report("root");
  const mount = home(storage);
  const job = { ...mount.jobs_by_bytes[0]!, storm_calls_per_second: 4200, estimated: true };
  const demand = (bytes: number) => ({ bytes_per_second: bytes, metadata_calls_per_second: 0 });
  const jobs = [{ ...job, during: demand(3 << 20), before: demand(0) }];
  const readers = { job_count: 5, jobs_at_once: 4, jobs: ["7", "8", "9", "10"], users: ["alice"] };
  mount.verdict = { ...storage.mounts[0]!.verdict!, load: "bytes", job_count: 1, jobs };
  mount.jobs_in_storms = [job];
  mount.hot_files = [
    { ...readers, path: site.markup, node: null, read_bytes: 5 << 20, size_bytes: 1, estimated: true },
  ];
  await page.route(/\/api\/v1\/storage/, (route) => route.fulfill({ json: { ...storage, mounts: [mount] } }));
  await signIn(page, "root", "/storage");
  await settled(page);
  await expect(await column(page, "jobs-to-blame", "During")).toHaveText(["~3.0 MiB/s"]);
  await expect(page.getByRole("main")).toContainText("A storm of metadata calls came from alice");
  await expect(await column(page, "hot-files", "Read")).toHaveText(["~5.0 MiB"]);
  await expect(await column(page, "hot-files", "Jobs")).toHaveText(["789+2"]);
  await expectMarkupAsText(page.getByRole("table", { name: "hot-files" }));
});

import { Choice, Filters, type Option, SelectFilter, TextFilter, useChoice } from "../../frame/controls";
import * as format from "../../frame/format";
import { Card } from "../../frame/layout";
import { hrefWith, useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { useJobAnswer } from "./ask";
import type { FileUse, WholeJob } from "./documents";

interface FailedCall {
  time: string | null;
  path: string | null;
}

const LEVELS: Option[] = [
  ["file", "Files"],
  ["directory", "Directories"],
  ["failed", "Failed calls"],
];

function counted(
  key: "read_bytes" | "write_bytes" | "opens" | "metadata_calls",
  title: string,
): Column<FileUse> {
  const isBytes = key.endsWith("_bytes");
  const write = isBytes ? format.bytes : format.integer;
  return {
    key,
    title,
    format: write,
    optional: !isBytes,
    cell: (row) => format.estimate(write(row[key]), row.estimated),
  };
}

const CALLS: Column<FileUse>[] = [
  counted("read_bytes", "Read"),
  counted("write_bytes", "Written"),
  { key: "mean_read_bytes", title: "Mean read", format: format.bytes, optional: true },
  counted("opens", "Opens"),
  counted("metadata_calls", "Metadata calls"),
  { key: "errors", title: "Errors", format: format.integer, optional: true },
  { key: "estimated" },
];

const MOUNTS: Column<FileUse>[] = [
  {
    key: "path",
    title: "Mount",
    kind: "code",
    cell: ({ path }) => <a href={hrefWith({ mount: path })}>{path}</a>,
  },
  { key: "storage", title: "Storage", optional: true },
  ...CALLS,
];

const FILES: Column<FileUse>[] = [{ key: "path", title: "Path", kind: "code" }, { key: "mount" }, ...CALLS];

const FAILED: Column<FailedCall>[] = [
  { key: "time", title: "Time", cell: ({ time }) => format.time(time), optional: true },
  { key: "call", title: "Call" },
  { key: "path", title: "Path", kind: "code" },
  { key: "error", title: "Error" },
  { key: "count", title: "Times", format: format.integer },
  { key: "executable", title: "Program", kind: "clip", optional: true },
  { key: "node", title: "Node", optional: true },
];

function useMatch(): (row: { path: string | null }) => boolean {
  const text = useRoute().query.find?.toLowerCase() ?? "";
  return ({ path }) => (path ?? "").toLowerCase().includes(text);
}

function Used({ job, level }: { job: WholeJob; level: string }) {
  const answer = useJobAnswer<FileUse[]>(job, "files", { by: level });
  const { mount } = useRoute().query;
  const matches = useMatch();
  const empty = (
    <Empty title="Nothing matches">Clear the filters. Single files may also be past retention.</Empty>
  );
  return (
    <Loaded answer={answer}>
      {(rows) => (
        <Table
          name="files"
          columns={FILES}
          empty={empty}
          rows={rows.filter((row) => matches(row) && (!mount || row.mount === mount))}
        />
      )}
    </Loaded>
  );
}

function Failed({ job }: { job: WholeJob }) {
  const answer = useJobAnswer<FailedCall[]>(job, "files", { failed: true });
  const matches = useMatch();
  const empty = <Empty title="No such call is recorded" />;
  return (
    <Loaded answer={answer}>
      {(rows) => <Table name="failed-calls" rows={rows.filter(matches)} columns={FAILED} empty={empty} />}
    </Loaded>
  );
}

export function Files({ job }: { job: WholeJob }) {
  const level = useChoice("level", LEVELS);
  const mounts = job.mounts.flatMap(({ path }): Option[] => (path ? [[path, path]] : []));
  const empty = (
    <Empty title="No use of files is recorded">
      The job has not started, or its nodes do not count calls on files.
    </Empty>
  );
  return (
    <>
      <Card
        title="Mounts"
        note={job.mounts.some(({ estimated }) => estimated) && "A figure with ~ is an estimate."}
      >
        <Table name="mounts" rows={job.mounts} columns={MOUNTS} first={10} empty={empty} />
      </Card>
      <Card>
        <Filters>
          <TextFilter name="find" label="Find" placeholder="Part of a path" main eager />
          {level !== "failed" && (
            <SelectFilter name="mount" label="Mount" options={[["", "All"], ...mounts]} />
          )}
          <Choice name="level" label="What to list" options={LEVELS} />
        </Filters>
        {level === "failed" ? <Failed job={job} /> : <Used job={job} level={level} />}
      </Card>
    </>
  );
}

import * as format from "../../frame/format";
import { jobsHref } from "../../frame/jobs";
import { Card, Columns, Link } from "../../frame/layout";
import { Empty } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import type { Executable, Named, Package, WholeJob } from "./documents";

/** Less unattributed CPU time than either is only what starting a job costs. */
const NOTABLE_SECONDS = 0.1;
const NOTABLE_SHARE = 0.01;

function Others({ filter, name, version }: { filter: string; name: string | null; version?: string | null }) {
  if (!name) return <span class="faint">{format.UNKNOWN}</span>;
  return (
    <Link href={jobsHref({ [filter]: version ? `${name}/${version}` : name })} title="Jobs that used it">
      {name}
    </Link>
  );
}

function nameCell({ software, version, user_compiled }: Named) {
  return (
    <>
      {(software ?? !user_compiled) && <Others filter="software" name={software} version={version} />}{" "}
      {version}
      {user_compiled && <span class="faint"> user compiled</span>}
    </>
  );
}

const PROGRAMS: Column<Executable>[] = [
  { key: "software", title: "Software", cell: nameCell },
  { key: "version" },
  { key: "user_compiled" },
  { key: "path", title: "Path", kind: "code" },
  { key: "cpu_seconds", title: "CPU time", format: format.duration },
  { key: "runs", title: "Runs", format: format.integer },
  { key: "failures", title: "Failed", format: format.integer, optional: true },
  { key: "peak_memory_bytes", title: "Memory", format: format.bytes, optional: true },
];

const PACKAGES: Column<Package>[] = [
  { key: "name", title: "Package", kind: "text", cell: (row) => <Others filter="package" {...row} /> },
  { key: "version", title: "Version" },
  { key: "language", title: "Language" },
];

interface Loaded {
  path: string;
  kind: string;
  programs: string;
}

const LOADED: Column<Loaded>[] = [
  {
    key: "path",
    title: "Path",
    kind: "code",
    cell: ({ path, kind }) => (kind === "library" ? <Others filter="library" name={path} /> : path),
  },
  { key: "kind", title: "Kind", optional: true },
  { key: "programs", title: "Used by", kind: "clip" },
];

const KINDS = {
  containers: "container",
  environments: "environment",
  scripts: "script",
  libraries: "library",
};

function loadedBy(executables: readonly Executable[]): Loaded[] {
  return Object.entries(KINDS).flatMap(([field, kind]) => {
    const users = new Map<string, Set<string>>();
    for (const executable of executables) {
      for (const path of executable[field as keyof typeof KINDS] ?? [])
        users.set(path, (users.get(path) ?? new Set<string>()).add(executable.path?.split("/").at(-1) ?? ""));
    }
    return [...users].map(([path, names]) => ({ path, kind, programs: [...names].join(", ") }));
  });
}

export function Software({ job }: { job: WholeJob }) {
  const { executables, packages, used } = job;
  if (executables.length === 0) {
    return (
      <Card>
        <Empty title="No program is recorded">The job has not started, or no agent ran on its nodes.</Empty>
      </Card>
    );
  }
  const unattributed = used.unattributed_cpu_seconds ?? 0;
  const notable = unattributed > Math.max(NOTABLE_SECONDS, NOTABLE_SHARE * (used.cpu_seconds ?? 0));
  const modules: Column<string>[] = [
    {
      key: "module",
      title: "Module",
      kind: "text",
      value: (name) => name,
      cell: (name) => <Others filter="module" name={name} />,
    },
  ];
  return (
    <>
      <Card
        title="Programs"
        note={notable && `${format.duration(unattributed)} of the CPU time belongs to no known program.`}
      >
        <Table name="programs" rows={executables} columns={PROGRAMS} first={15} />
      </Card>
      <Columns>
        <Card title="Modules">
          <Table
            name="modules"
            rows={job.modules ?? []}
            columns={modules}
            first={10}
            empty={<Empty title="No module was loaded" />}
          />
        </Card>
        <Card title="Packages">
          <Table
            name="packages"
            rows={packages}
            columns={PACKAGES}
            first={10}
            empty={<Empty title="No interpreter loaded a package" />}
          />
        </Card>
      </Columns>
      <Card title="Libraries, scripts and containers">
        <Table
          name="libraries"
          rows={loadedBy(executables)}
          columns={LOADED}
          first={15}
          empty={<Empty title="None is recorded" />}
        />
      </Card>
    </>
  );
}

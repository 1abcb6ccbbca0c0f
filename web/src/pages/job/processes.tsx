import { Choice, Filters, TextFilter } from "../../frame/controls";
import * as format from "../../frame/format";
import { Badge, Card, type Tone } from "../../frame/layout";
import { hrefWith, useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import type { Span } from "../../frame/time-chart";
import { useJobAnswer } from "./ask";
import type { Process, WholeJob } from "./documents";
import { NodeFilter } from "./node-filter";
import { useZoom } from "./zoom";

type Row = Process & { depth: number; line: string };

const DEEPEST = 8;
const KILLERS: Record<string, string | undefined> = {
  out_of_memory: "for lack of memory",
  scheduler: "by the scheduler",
  outside: "from outside the job",
  job: "by the job",
  self: "by itself",
};

/** Each process follows its parent. Numbers count within one stay on a node, and a parent's is the lower. */
function asTree(processes: readonly Process[]): Row[] {
  const key = ({ node, stay }: Process, number: number | null) => `${node} ${stay} ${number}`;
  const children = new Map(processes.map((process) => [key(process, process.number), [] as Process[]]));
  const roots: Process[] = [];
  for (const process of processes) {
    const hasParent = (process.parent_number ?? Infinity) < (process.number ?? 0);
    ((hasParent ? children.get(key(process, process.parent_number)) : null) ?? roots).push(process);
  }
  const rows: Row[] = [];
  const waiting = roots.reverse().map((process) => ({ process, depth: 0 }));
  for (let next; (next = waiting.pop());) {
    const { process, depth } = next;
    rows.push({ ...process, depth, line: format.command(process.arguments) || (process.executable ?? "") });
    const own = children.get(key(process, process.number))?.splice(0) ?? [];
    for (const child of own.reverse()) waiting.push({ process: child, depth: depth + 1 });
  }
  return rows;
}

function toneOf({ outcome, exit_code }: Process): Tone {
  if (outcome === "killed" || (outcome === "exited" && exit_code)) return "bad";
  return outcome === "gone" ? "plain" : "accent";
}

function ending({ outcome, exit_code, signal, killed_by }: Process): string {
  if (outcome === "killed") return [format.signal(signal), KILLERS[killed_by?.kind ?? ""]].join(" ").trim();
  if (outcome === "exited") return `exit ${exit_code ?? "unknown"}`;
  return outcome === "replaced" ? "exec" : outcome === "gone" ? "end not seen" : (outcome ?? format.UNKNOWN);
}

function spanOf(job: WholeJob, processes: readonly Process[]): Span {
  const times = processes.flatMap(({ started, ended }) =>
    [started, ended].flatMap((time) => format.seconds(time) ?? []),
  );
  const since = times.reduce((a, b) => Math.min(a, b), Infinity);
  const open = processes.some(({ ended }) => ended === null);
  const end = open ? (format.seconds(job.ended) ?? Date.now() / 1000) : 0;
  return times.length
    ? [since, times.reduce((a, b) => Math.max(a, b), Math.max(end, since + 0.001))]
    : [0, 1];
}

function lifeOf({ started, ended }: Process, [since, until]: Span): Span {
  return [format.seconds(started) ?? since, format.seconds(ended) ?? until];
}

function Life({ process, span }: { process: Process; span: Span }) {
  const place = (time: number) => Math.min(Math.max((100 * (time - span[0])) / (span[1] - span[0]), 0), 100);
  const [from, to] = lifeOf(process, span);
  return (
    <span
      class={`life ${toneOf(process)}`}
      title={`${format.time(process.started)} to ${format.time(process.ended)}`}
    >
      <span style={{ left: `${place(from)}%`, width: `${place(to) - place(from)}%` }} />
    </span>
  );
}

function columnsOf(span: Span, indented: boolean, manyNodes: boolean): Column<Row>[] {
  const lasted = ({ started, ended }: Process) =>
    started && ended ? (Date.parse(ended) - Date.parse(started)) / 1000 : null;
  const commandCell = ({ line, depth, executable, directory, pid }: Row) => (
    <details class="command" style={{ marginLeft: `${indented ? Math.min(depth, DEEPEST) : 0}em` }}>
      <summary>
        <code>{line}</code>
      </summary>
      <p class="note">
        <code>{executable}</code> with pid {pid}
        {directory && (
          <>
            {" "}
            in <code>{directory}</code>
          </>
        )}
      </p>
    </details>
  );
  const endingCell = (row: Row) =>
    toneOf(row) === "bad" ? (
      <Badge tone="bad">{ending(row)}</Badge>
    ) : (
      <span class="faint">{ending(row)}</span>
    );
  return [
    { key: "arguments", title: "Command", value: ({ line }) => line, cell: commandCell },
    { key: "started", title: "Timeline", cell: (row) => <Life process={row} span={span} /> },
    { key: "seconds", title: "Time", value: lasted, format: format.duration, optional: true },
    { key: "cpu_seconds", title: "CPU time", format: format.duration, optional: true },
    { key: "peak_memory_bytes", title: "Memory", format: format.bytes, optional: true },
    { key: "outcome", title: "Ending", value: ending, cell: endingCell },
    { key: "node", title: manyNodes ? "Node" : undefined, optional: true },
    { key: "step", title: "Step", optional: true },
    ...["ended", "pid", "parent_pid", "executable", "directory", "exit_code", "signal"].map((key) => ({
      key,
    })),
  ];
}

function Listed({ job, processes }: { job: WholeJob; processes: readonly Process[] }) {
  const { query } = useRoute();
  const zoom = useZoom();
  const span = zoom ?? spanOf(job, processes);
  const text = query.find?.toLowerCase() ?? "";
  const isWanted = (row: Row) => {
    const [from, to] = lifeOf(row, span);
    const found = `${row.line} ${row.executable}`.toLowerCase().includes(text);
    return (
      found &&
      from <= span[1] &&
      to >= span[0] &&
      (!query.only || toneOf(row) === "bad") &&
      (!query.node || row.node === query.node)
    );
  };
  const rows = asTree(processes).filter(isWanted);
  const empty = processes.length ? (
    <Empty title="No process matches">Clear the filters.</Empty>
  ) : (
    <Empty title="No process is recorded">
      The job has not started, no agent saw it, or its processes are past retention.
    </Empty>
  );
  return (
    <>
      {rows.length > 0 && (
        <p class="note">
          The timeline runs from {format.time(span[0])} for {format.duration(span[1] - span[0])}
          {zoom && (
            <>
              , as zoomed in the charts (<a href={hrefWith({ since: null, until: null })}>show all</a>)
            </>
          )}
          .
          {(job.used.processes ?? 0) > processes.length &&
            ` The record keeps ${format.integer(processes.length)} of ${format.count(job.used.processes, "process", "processes")}.`}
        </p>
      )}
      <Table
        name="processes"
        rows={rows}
        first={100}
        empty={empty}
        rowKey={(row) => `${row.node} ${row.stay} ${row.number}`}
        columns={columnsOf(span, !query["processes.sort"], job.hosts.length > 1)}
      />
    </>
  );
}

export function Processes({ job }: { job: WholeJob }) {
  const answer = useJobAnswer<Process[]>(job, "procs");
  return (
    <Card>
      <Filters>
        <TextFilter name="find" label="Find" placeholder="A program or an argument" main eager />
        <NodeFilter job={job} />
        <Choice
          name="only"
          label="Which processes"
          options={[
            ["", "All"],
            ["failed", "Failed"],
          ]}
        />
      </Filters>
      <Loaded answer={answer}>{(processes) => <Listed job={job} processes={processes} />}</Loaded>
    </Card>
  );
}

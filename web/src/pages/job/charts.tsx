import { Choice, Filters, type Option, SelectFilter, TextFilter } from "../../frame/controls";
import { count, duration, estimate, rfc3339, seconds, time } from "../../frame/format";
import { Card } from "../../frame/layout";
import { hrefWith, pick, type Query, useRoute } from "../../frame/route";
import { useSite } from "../../frame/site";
import { Empty, Loaded, Loading } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { type Series, type Span, TimeChart } from "../../frame/time-chart";
import { useJobAnswer } from "./ask";
import { CHART_SETS, type ChartKind, type ChartSet, ESTIMATED, USUAL_SET } from "./chart-kinds";
import type { Part, Timeline, WholeJob } from "./documents";
import { NodeFilter } from "./node-filter";
import { nodeCount } from "./use";
import { setZoom, useZoom } from "./zoom";

const SLICES = 240;
/** A rate is known only at the sample after it, and tasks are sampled once a minute. */
const LOOK_AHEAD_SECONDS = 60;
const ON_FILES = /^(read|write)_bytes/;
/** A GPU is told from a job's others by the start of its UUID. */
const UUID_TAIL = /(?<=^(GPU|MIG)-[\da-f]{8})-[\da-f-]{27}$/;
const NARROWING = ["node", "step", "task", "subject"];

interface View {
  set: ChartSet;
  by?: string;
  only: Readonly<Record<string, string | undefined>>;
  zoom: Span | null;
}

function useView(): View {
  const { query } = useRoute();
  const set = (Object.hasOwn(CHART_SETS, query.charts ?? "") && CHART_SETS[query.charts ?? ""]) || USUAL_SET;
  const by = ["node", ...set.parts.map(([name]) => name)].find((name) => name === query.by);
  const only = pick(query, set.source ? ["node", "subject"] : ["node", "step", "task"]);
  return { set, by, only, zoom: useZoom() };
}

function parametersOf({ set, by, only, zoom }: View, live: boolean): Query {
  const figures = [...set.kinds.map(({ figure }) => figure), ...(set.source === "mount" ? [ESTIMATED] : [])];
  const each = by === "step" || by === "task" ? { [by]: "all" } : {};
  const span = zoom && live ? { since: rfc3339(zoom[0]), until: rfc3339(zoom[1] + LOOK_AHEAD_SECONDS) } : {};
  return { source: set.source, figures: figures.join(), slices: SLICES, by, ...each, ...only, ...span };
}

function partLabel({ node, step, task, subject }: Part): string {
  if (task !== null) return `task ${task} of step ${step}`;
  return step !== null ? `step ${step}` : (subject ?? node ?? "");
}

function partHref({ node, step, task, subject }: Part): string {
  const known = Object.entries({ node, step, task, subject }).filter(([, value]) => value !== null);
  return hrefWith({ ...Object.fromEntries(known), by: null });
}

function seriesOf({ figures, parts }: Timeline, { figure, title }: ChartKind): Series[] {
  const { values = [], lowest = [], median = [], highest = [] } = figures[figure] ?? {};
  if (!parts) return [{ label: title, values }];
  const each = parts.flatMap((part, colour) => {
    const own = part.figures[figure]?.values;
    const label = partLabel(part).replace(UUID_TAIL, "");
    return own ? { label, values: own, colour, href: partHref(part) } : [];
  });
  if (each.length > 0) return each;
  return [
    { label: "highest", values: highest, colour: 1 },
    { label: "median", values: median, colour: 0 },
    { label: "lowest", values: lowest, colour: 3 },
  ];
}

function limitOf(job: WholeJob, kind: ChartKind, { by, only }: View) {
  if (by === "task" || only.task) return undefined;
  const perNode = nodeCount(job) > 1 && (by === "node" || only.node !== undefined);
  const value = kind.limit?.(job, perNode, only.node);
  return value ? { value, label: perNode ? "requested per node" : "requested" } : undefined;
}

/** Bytes on any descriptor stand in only where those on files were not counted. */
function kindsWithSamples({ kinds }: ChartSet, { figures }: Timeline): ChartKind[] {
  return kinds.filter(
    ({ figure }) => figures[figure] && !(figure.startsWith("all_") && figures[figure.slice(4)]),
  );
}

function PartsTable({ parts, kinds }: { parts: readonly Part[]; kinds: readonly ChartKind[] }) {
  const columns: Column<Part>[] = [
    {
      key: "part",
      title: "Mean of",
      value: partLabel,
      cell: (part) => <a href={partHref(part)}>{partLabel(part)}</a>,
    },
    ...(parts[0]?.task == null ? [] : [{ key: "node", title: "Node" }]),
    ...kinds.map(({ title, figure, format }) => ({ key: `figures.${figure}.mean`, title, format })),
  ];
  return <Table name="parts" rows={parts} columns={columns} first={12} />;
}

function Drawn({ job, view, timeline }: { job: WholeJob; view: View; timeline: Timeline }) {
  const { live } = useSite().source;
  const kinds = kindsWithSamples(view.set, timeline);
  const [started, ended] = [seconds(timeline.started), seconds(timeline.ended)];
  if (started === null || ended === null || kinds.length === 0) {
    return (
      <Empty title="No samples">
        {job.state === "pending"
          ? "The charts begin when the job does."
          : "Choose other charts or a longer time. A job that is very short, imported or past retention may have none."}
      </Empty>
    );
  }
  const slices = timeline.figures[kinds[0]?.figure ?? ""]?.values?.length ?? SLICES;
  const slice = (ended - started) / slices;
  const times = Array.from({ length: slices }, (_, index) => started + (index + 0.5) * slice);
  const hatched = times.flatMap((at, index): Span[] =>
    timeline.figures[ESTIMATED]?.values?.[index] ? [[at - slice / 2, at + slice / 2]] : [],
  );
  const whole: Span = [
    Math.min(started, seconds(job.started) ?? started),
    Math.max(ended, seconds(job.ended) ?? Date.now() / 1000),
  ];
  const summary = ({ figure, format }: ChartKind) => {
    const { mean, max } = timeline.figures[figure] ?? {};
    const estimated =
      ON_FILES.test(figure) && !timeline.source && job.mounts.some((mount) => mount.estimated);
    const text = `mean ${estimate(format(mean), estimated)}, highest ${estimate(format(max), estimated)}`;
    return view.zoom && !live ? `over the whole time: ${text}` : timeline.parts ? `in all: ${text}` : text;
  };
  return (
    <>
      <div class="job-charts">
        {kinds.map((kind) => (
          <TimeChart
            key={kind.figure}
            name={kind.figure}
            title={kind.title}
            note={summary(kind)}
            group="job"
            times={times}
            series={seriesOf(timeline, kind)}
            span={view.zoom ?? [started, ended]}
            hatched={hatched}
            format={kind.format}
            binary={kind.binary}
            tick={kind.tick}
            limit={limitOf(job, kind, view)}
            onZoom={(span) => setZoom(span, whole)}
          />
        ))}
      </div>
      <p class="note">
        {timeline.samples === null
          ? "One part of the job"
          : `${count(timeline.samples, "sample")} from ${count(timeline.nodes?.length, "node")}`}
        {timeline.every_seconds !== null && `, thinned to one in ${duration(timeline.every_seconds)}`}.
        {timeline.covers === "node" && <b> These figures are the whole nodes’, other jobs included.</b>} Drag
        to zoom, and double-click to go back. The keys are ← → + − and 0.
      </p>
      {timeline.parts && <PartsTable parts={timeline.parts} kinds={kinds} />}
    </>
  );
}

export function Charts({ job }: { job: WholeJob }) {
  const view = useView();
  const { set, only, zoom } = view;
  const answer = useJobAnswer<Timeline>(job, "timeline", parametersOf(view, useSite().source.live));
  const sets = Object.entries(CHART_SETS).map(([name, { title }]): Option => [name, title]);
  const ways: Option[] = [["", "Total"], ["node", "Node"], ...set.parts];
  const narrowed = Object.keys(only).length > 0 || zoom;
  return (
    <Card>
      <Filters>
        <SelectFilter name="charts" label="Charts" options={sets} also={{ subject: null }} />
        <div class="control">
          <span aria-hidden="true">Lines</span>
          <Choice name="by" label="Lines" options={ways} />
        </div>
        <NodeFilter job={job} />
        {only.step && <TextFilter name="step" label="Step" />}
        {only.task && <TextFilter name="task" label="Task" />}
        {only.subject && <TextFilter name="subject" label={set.parts[0]?.[1] ?? "Subject"} />}
        {zoom && (
          <span class="note zoomed">
            {time(zoom[0])}, for {duration(zoom[1] - zoom[0])}
          </span>
        )}
        {narrowed && (
          <a
            class="button"
            href={hrefWith(Object.fromEntries([...NARROWING, "since", "until"].map((name) => [name, null])))}
          >
            Show the whole job
          </a>
        )}
      </Filters>
      <Loaded answer={answer}>
        {(timeline) =>
          answer.loading && timeline.source !== (set.source ?? null) ? (
            <Loading />
          ) : (
            <Drawn job={job} view={view} timeline={timeline} />
          )
        }
      </Loaded>
    </Card>
  );
}

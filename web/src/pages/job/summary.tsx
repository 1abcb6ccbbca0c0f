/** The top of a job's page: its use, and the gaps in its record. */
import * as format from "../../frame/format";
import { Badge, Stat, Stats } from "../../frame/layout";
import type { Gap, WholeJob } from "./documents";
import { busyGpus, memoryLimit, nodeCount, runTime, usedCores } from "./use";

function GapLine({ cause, alike }: { cause: string; alike: readonly Gap[] }) {
  const count = format.sum(alike.map((gap) => gap.count)) ?? 0;
  const nodes = [...new Set(alike.flatMap(({ node }) => node ?? []))];
  const detail = alike[0]?.detail;
  return (
    <li>
      <b>{cause}</b>
      {count > 1 && ` (${format.integer(count)})`}
      {nodes.length > 0 && ` on ${format.nodes(nodes)}`}
      {detail && `: ${detail}`}
    </li>
  );
}

export function Gaps({ gaps }: { gaps: readonly Gap[] }) {
  if (gaps.length === 0) return null;
  const causes = [...new Set(gaps.map(({ cause }) => cause))];
  return (
    <section class="notice warning gaps" aria-label="Gaps in this record">
      <Badge tone="warning">Gaps in this record</Badge>
      <ul>
        {causes.map((cause) => (
          <GapLine key={cause} cause={cause ?? "unknown"} alike={gaps.filter((gap) => gap.cause === cause)} />
        ))}
      </ul>
    </section>
  );
}

function Share(props: { label: string; value: string; share: number | null; of: string; full?: boolean }) {
  const { label, value, share, of, full } = props;
  const whole =
    of !== format.UNKNOWN && (share === null ? `${of} requested` : `${format.percent(100 * share)} of ${of}`);
  return <Stat label={label} value={value} share={share} tone={full ? "bad" : "accent"} note={whole} />;
}

/** Bytes on files, or else those on any descriptor. */
function Transfer({
  job,
  label,
  field,
}: {
  job: WholeJob;
  label: string;
  field: "read_bytes" | "write_bytes";
}) {
  const [onFiles, onAny] = [job.used[field], job.used[`all_${field}`]];
  if (onFiles === null)
    return (
      <Stat label={label} value={format.bytes(onAny)} note={onAny !== null && "with pipes and sockets"} />
    );
  const estimated = job.mounts.some((mount) => mount.estimated);
  const note = estimated ? "on files, estimated" : "on files";
  return <Stat label={label} value={format.estimate(format.bytes(onFiles), estimated)} note={note} />;
}

export function Resources({ job }: { job: WholeJob }) {
  const { used, requested, state } = job;
  const [cores, limit, gpus] = [usedCores(job, job.hosts), memoryLimit(job), busyGpus(job)];
  const { whole_node_joules: whole, estimated_job_joules: share } = job.energy;
  const withUnit = (value: number | null, unit: string) =>
    value === null ? format.UNKNOWN : `${format.decimal(value)} ${unit}`;
  return (
    <Stats>
      <Share
        label="Time"
        value={runTime(job)}
        share={format.ratio(used.seconds, requested.seconds)}
        of={format.duration(requested.seconds)}
        full={state === "timeout"}
      />
      <Share
        label="CPU"
        value={withUnit(cores, "cores")}
        share={format.ratio(cores, requested.cpus)}
        of={format.count(requested.cpus, "core")}
      />
      <Share
        label={nodeCount(job) > 1 ? "Peak memory per node" : "Peak memory"}
        value={format.bytes(used.peak_memory_bytes)}
        share={format.ratio(used.peak_memory_bytes, limit)}
        of={format.bytes(limit)}
        full={state === "out_of_memory"}
      />
      {(gpus !== null || Boolean(requested.gpus)) && (
        <Share
          label="GPUs"
          value={withUnit(gpus, "busy")}
          share={format.ratio(gpus, requested.gpus)}
          of={format.count(requested.gpus, "GPU")}
        />
      )}
      <Transfer job={job} label="Read" field="read_bytes" />
      <Transfer job={job} label="Written" field="write_bytes" />
      {whole !== null && (
        <Stat
          label="Energy of its nodes"
          value={format.energy(whole)}
          note={share !== null && `this job's share: ~${format.energy(share)}`}
        />
      )}
    </Stats>
  );
}

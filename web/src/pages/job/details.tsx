import * as format from "../../frame/format";
import { jobsHref } from "../../frame/jobs";
import { Card, Columns, Facts, Link } from "../../frame/layout";
import { type Column, Table } from "../../frame/table";
import type { Gpu, Host, WholeJob } from "./documents";

const HOSTS: Column<Host>[] = [
  { key: "node", title: "Node" },
  { key: "used.cpu_seconds", title: "CPU time", format: format.duration },
  { key: "used.peak_memory_bytes", title: "Peak memory", format: format.bytes },
  { key: "memory_limit_bytes", title: "Limit", format: format.bytes, optional: true },
  { key: "used.read_bytes", title: "Read", format: format.bytes, optional: true },
  { key: "used.write_bytes", title: "Written", format: format.bytes, optional: true },
  { key: "used.processes", title: "Processes", format: format.integer, optional: true },
  { key: "processor", title: "Processor", kind: "clip", optional: true },
  { key: "kernel", title: "Kernel", kind: "clip", optional: true },
  { key: "capture", title: "Seen by", optional: true },
  { key: "started" },
  { key: "ended" },
];

const GPUS: Column<Gpu>[] = [
  { key: "node", title: "Node" },
  { key: "gpu_percent", title: "Busy", format: format.percent },
  { key: "peak_memory_bytes", title: "Peak memory", format: format.bytes },
  { key: "capacity_bytes", title: "Capacity", format: format.bytes, optional: true },
  { key: "energy_joules", title: "Energy", format: format.energy, optional: true },
  { key: "model", title: "Model", optional: true },
  { key: "uuid", title: "UUID", kind: "clip", optional: true },
  {
    key: "notes",
    title: "Notes",
    value: (gpu) =>
      [gpu.shared && "shared", gpu.allocated === false && "not allocated"].filter(Boolean).join(", "),
  },
];

export function Details({ job }: { job: WholeJob }) {
  const code = (text: string | null) => text && <code>{text}</code>;
  const when = (time: string | null) => time && format.time(time);
  const filter = (name: string, value: string | null) =>
    value && <Link href={jobsHref({ [name]: value })}>{value}</Link>;
  const waited = (format.seconds(job.started) ?? 0) - (format.seconds(job.submitted) ?? Infinity);
  return (
    <>
      <Columns>
        <Card title="Scheduling">
          <Facts
            facts={[
              ["Submitted", when(job.submitted)],
              [
                "Started",
                job.started &&
                  `${when(job.started)}${waited > 0 ? `, after waiting ${format.duration(waited)}` : ""}`,
              ],
              ["Ended", when(job.ended)],
              ["Reason", job.reason],
              ["Account", filter("account", job.account)],
              ["Partition", filter("partition", job.partition)],
              ["QOS", job.qos],
              ["Cluster", job.cluster],
              ["Id", job.alias && job.id],
            ]}
          />
        </Card>
        <Card title="Submission">
          <Facts
            facts={[
              ["User", filter("user", job.user ?? job.uid?.toString() ?? null)],
              ["Command", code(format.command(job.command))],
              ["Directory", code(job.directory)],
              ["Output", code(job.stdout_path)],
              ["Errors", code(job.stderr_path === job.stdout_path ? null : job.stderr_path)],
              ["App", job.app],
              ["Scheduler", job.scheduler],
            ]}
          />
        </Card>
      </Columns>
      {job.hosts.length > 0 && (
        <Card title="Nodes">
          <Table name="nodes" rows={job.hosts} columns={HOSTS} first={10} />
        </Card>
      )}
      {job.gpus.length > 0 && (
        <Card title="GPUs">
          <Table name="gpus" rows={job.gpus} columns={GPUS} first={10} />
        </Card>
      )}
    </>
  );
}

import * as format from "../../frame/format";
import { Card, WithCode } from "../../frame/layout";
import { type Column, Table } from "../../frame/table";
import { HealthBadge, JOB_COLUMNS, pathColumn } from "./columns";
import type { Culprit, Verdict } from "./documents";

function culpritColumns(byCalls: boolean): Column<Culprit>[] {
  const figure = byCalls ? "metadata_calls_per_second" : "bytes_per_second";
  const write = byCalls ? (calls: format.Figure) => `${format.integer(calls)} calls/s` : format.rate;
  const demand = (when: "during" | "before"): Column<Culprit> => ({
    key: `${when}.${figure}`,
    title: format.capital(when),
    format: write,
    optional: when === "before",
    cell: (job) => format.estimate(write(job[when][figure]), job.estimated),
  });
  return [...JOB_COLUMNS, demand("during"), demand("before"), pathColumn(byCalls), { key: "estimated" }];
}

export function VerdictCard({ verdict }: { verdict: Verdict }) {
  const { state, since, until, summary, evidence, jobs, job_count, load } = verdict;
  const when = until ? `From ${format.time(since)} to ${format.time(until)}` : `Since ${format.time(since)}`;
  const more = (job_count ?? 0) > jobs.length;
  return (
    <Card title="Verdict" note={`${when}, on ${format.count(verdict.nodes?.length, "node")}.`}>
      <div class="verdict">
        <HealthBadge state={state} />
        <div>
          <h3>
            <WithCode text={format.capital(summary)} />
          </h3>
          {evidence?.map((line) => (
            <p key={line}>
              <WithCode text={format.sentence(line)} />
            </p>
          ))}
        </div>
      </div>
      {jobs.length > 0 && (
        <Table
          name="jobs-to-blame"
          rows={jobs}
          columns={culpritColumns(load === "metadata")}
          first={5}
          footer={
            <span>
              {more && `${jobs.length} of `}
              {format.count(job_count, "job")} to blame
            </span>
          }
        />
      )}
    </Card>
  );
}

import { useAnswer } from "../../frame/answer";
import {
  Choice,
  ClusterFilter,
  Filters,
  type Option,
  SpanFilter,
  SPANS,
  TextFilter,
  useChoice,
} from "../../frame/controls";
import * as format from "../../frame/format";
import { jobsHref } from "../../frame/jobs";
import { Card, Notice, Page, Stat, Stats } from "../../frame/layout";
import { useSite } from "../../frame/site";
import { Empty, Loaded } from "../../frame/states";
import type { Findings, Measure, Row, Status } from "./documents";
import { Causes, Ranking } from "./rankings";
import { type Scope, scopeJobs, useScope, USUAL_SPAN } from "./scope";
import { StatusView, TroubleNotice } from "./status";
import { Trend } from "./trend";
import { findingOf, MEASURES, USE, type View, VIEWS } from "./views";

const OPTIONS = Object.entries(VIEWS).map(([name, { title }]): Option => [name, title]);
const STATUS: Option = ["status", "Agents and sinks"];
const STATUS_REFRESH_MS = 15_000;
const ANEW = { by: null, measure: null, "ranking.sort": null, "causes.sort": null };

function Totals({ total, scope }: { total: Row; scope: Scope }) {
  const stat = (measure: Measure, whole?: Measure) => {
    const { title, format: write } = MEASURES[measure];
    const finding = findingOf(measure);
    const share = whole && format.ratio(total[measure], total[whole]);
    return (
      <Stat
        label={title}
        value={write(total[measure])}
        href={jobsHref({
          ...scopeJobs(scope),
          finding: measure === "wasted_gpu_hours" ? "idle-gpu" : finding,
        })}
        share={share}
        tone={finding === "failure" ? "bad" : "warning"}
        note={
          share != null && `${format.percent(100 * share)} of ${whole === "jobs" ? "jobs" : "core hours"}`
        }
      />
    );
  };
  return (
    <Stats>
      {stat("jobs")}
      {stat("core_hours")}
      {stat("failed_jobs", "jobs")}
      {stat("failed_core_hours", "core_hours")}
      {stat("wasted_core_hours", "core_hours")}
      {stat("wasted_gpu_hours")}
    </Stats>
  );
}

function Figures({ view, scope, findings }: { view: View; scope: Scope; findings: Findings }) {
  const { total, rows, unassessed_jobs: waiting } = findings;
  return (
    <>
      {waiting > 0 && (
        <Notice>
          {format.count(waiting, "job has ended and is", "jobs have ended and are")} not counted yet.
        </Notice>
      )}
      {Boolean(total.jobs) && <Totals total={total} scope={scope} />}
      {total.jobs && (!view.report || rows.length > 0) ? (
        <>
          <Trend view={view} scope={scope} />
          {view.report && <Causes view={view} scope={scope} findings={findings} />}
          <Ranking view={view} scope={scope} />
        </>
      ) : (
        <Card>
          <Empty title={total.jobs ? view.empty : USE.empty}>
            Choose a longer time, or clear a filter. Running jobs are not counted here.
          </Empty>
        </Card>
      )}
    </>
  );
}

function Report({ view }: { view: View }) {
  const scope = useScope();
  const answer = useAnswer<Findings>("findings", {
    ...scope,
    report: view.report,
    by: view.report && "code",
  });
  const content = (
    <Loaded answer={answer}>{(findings) => <Figures view={view} scope={scope} findings={findings} />}</Loaded>
  );
  return (
    <>
      <Filters>
        <SpanFilter usual={USUAL_SPAN} spans={SPANS.filter(([span]) => !span.endsWith("h"))} />
        <ClusterFilter />
        <TextFilter name="account" label="Account" />
        <TextFilter name="user" label="User" />
        <TextFilter name="partition" label="Partition" />
      </Filters>
      {answer.data ? content : <Card>{content}</Card>}
    </>
  );
}

export function ClusterPage() {
  const administrator = useSite().session?.administrator;
  const status = useAnswer<Status>(administrator ? "status" : null, {}, { refreshMs: STATUS_REFRESH_MS });
  const options = administrator ? [...OPTIONS, STATUS] : OPTIONS;
  const name = useChoice("view", options);
  const view = VIEWS[name];
  return (
    <Page
      title="Cluster"
      lead={
        !administrator && "These figures cover your own jobs, and those of any account that you coordinate."
      }
      actions={<Choice name="view" label="Views" options={options} also={ANEW} />}
    >
      {view && status.data && <TroubleNotice status={status.data} />}
      {view ? <Report key={name} view={view} /> : <StatusView answer={status} />}
    </Page>
  );
}

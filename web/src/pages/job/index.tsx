import "./job.css";

import type { ComponentType } from "preact";

import { useAnswer } from "../../frame/answer";
import { Choice, type Option, SelectFilter, useChoice } from "../../frame/controls";
import * as format from "../../frame/format";
import { compareHref, jobLabel, StateBadge } from "../../frame/jobs";
import { Card, Page } from "../../frame/layout";
import { pick, useRoute } from "../../frame/route";
import { useSite } from "../../frame/site";
import { Loaded } from "../../frame/states";
import { isSettling, REFRESH_MS } from "./ask";
import { Charts } from "./charts";
import { Details } from "./details";
import type { WholeJob } from "./documents";
import { Environment } from "./environment";
import { Files } from "./files";
import { Findings } from "./findings";
import { Processes } from "./processes";
import { Script } from "./script";
import { Software } from "./software";
import { Gaps, Resources } from "./summary";

function Overview({ job }: { job: WholeJob }) {
  return (
    <>
      <Charts job={job} />
      <Details job={job} />
    </>
  );
}

const TABS: Record<string, ComponentType<{ job: WholeJob }>> = {
  overview: Overview,
  processes: Processes,
  software: Software,
  files: Files,
  script: Script,
  environment: Environment,
};
const TAB_OPTIONS = Object.keys(TABS).map((name): Option => [name, format.capital(name)]);

function describe(job: WholeJob): string {
  const [main] = job.executables;
  return [
    format.user(job),
    main?.software ? [main.software, main.version].join(" ").trim() : main?.path?.split("/").at(-1),
    job.nodes?.length &&
      (job.nodes.length > 16 ? format.count(job.nodes.length, "node") : format.nodes(job.nodes)),
    job.started
      ? `started ${format.time(job.started)}`
      : job.submitted && `submitted ${format.time(job.submitted)}`,
    job.signal ? `killed by ${format.signal(job.signal)}` : job.exit_code && `exit code ${job.exit_code}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function Actions({ job }: { job: WholeJob }) {
  const { sections, source } = useSite();
  const attempts = Array.from({ length: job.attempts ?? 1 }, (_, attempt): Option => [
    `${attempt}`,
    `${attempt}`,
  ]);
  const anew = { since: null, until: null, node: null, of: null };
  return (
    <>
      {attempts.length > 1 && source.live && (
        <SelectFilter name="attempt" label="Attempt" options={[["", "Latest"], ...attempts]} also={anew} />
      )}
      {sections.some(({ name }) => name === "compare") && (
        <a class="button" href={compareHref(job)}>
          Compare…
        </a>
      )}
    </>
  );
}

function Shown({ job }: { job: WholeJob }) {
  const Tab = TABS[useChoice("tab", TAB_OPTIONS)] ?? Overview;
  const title = `Job ${jobLabel(job)}${job.name ? ` · ${job.name}` : ""}`;
  return (
    <Page
      title={title}
      badge={<StateBadge state={job.state} />}
      lead={describe(job)}
      actions={<Actions job={job} />}
    >
      <Findings job={job} />
      <Resources job={job} />
      <Gaps gaps={job.gaps} />
      <Choice
        name="tab"
        label="Parts of the record"
        look="tabs"
        options={TAB_OPTIONS}
        also={{ find: null, only: null }}
      />
      <Tab job={job} />
    </Page>
  );
}

/** `id` is an id, an alias or "last". */
export function JobPage({ id }: { id: string }) {
  const selector = pick(useRoute().query, ["cluster", "attempt"]);
  const answer = useAnswer<WholeJob>(`jobs/${encodeURIComponent(id)}`, selector, {
    refreshMs: (job) => isSettling(job) && REFRESH_MS,
  });
  const content = <Loaded answer={answer}>{(job) => <Shown job={job} />}</Loaded>;
  if (answer.data) return content;
  return (
    <Page title={`Job ${id}`}>
      <Card>{content}</Card>
    </Page>
  );
}

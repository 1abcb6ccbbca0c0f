import "./compare.css";

import { useAnswer } from "../../frame/answer";
import { ClusterFilter, Filters, TextFilter } from "../../frame/controls";
import type { Value } from "../../frame/csv";
import { bytes, duration, sentence, time } from "../../frame/format";
import { compareHref, jobHref, jobLabel, StateBadge } from "../../frame/jobs";
import { Card, Columns, CsvButton, Facts, Link, Page } from "../../frame/layout";
import { pick, useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { isSettling, REFRESH_MS } from "../job/ask";
import type { Job } from "../job/documents";
import { SectionCard } from "./differences";
import { type Diff, type Section, SECTIONS } from "./documents";
import { ScriptCard } from "./script";

const PARAMETERS = ["cluster", "attempt", "base", "base-cluster", "base-attempt"];

/** As `jobtrail diff --csv` has them. */
function csvRows({ script, differences, not_known }: Diff): Value[][] {
  return [
    ["section", "change", "name", "before", "after", "detail"],
    ...differences.map(({ section, change, name, before, after, detail }) => [
      ...[section, change, name, before, after],
      section === "script" ? script?.diff : detail,
    ]),
    ...not_known.map(({ section, detail }) => [section, "not-known", null, null, null, detail]),
  ];
}

function JobCard({ title, job, other, note }: { title: string; job: Job; other: Job; note?: string }) {
  return (
    <Card title={title} actions={<StateBadge state={job.state} />}>
      <Facts
        facts={[
          ["Job", <Link href={jobHref(job)}>{jobLabel(job)}</Link>],
          ["Name", job.name],
          ["Attempt", (job.attempts ?? 1) > 1 && job.attempt],
          ["Cluster", job.cluster !== other.cluster && job.cluster],
          ["Submitted", time(job.submitted)],
          ["Run time", duration(job.used.seconds)],
          ["Peak memory", bytes(job.used.peak_memory_bytes)],
        ]}
      />
      {note && <p class="note chosen">{note}</p>}
    </Card>
  );
}

function Comparison({ diff, base }: { diff: Diff; base: Job }) {
  const { job, likeness, script, differences, not_known: doubts } = diff;
  const chosen = likeness ? `The last to succeed before it with ${likeness}.` : undefined;
  return (
    <>
      <Columns>
        <JobCard title="Before" job={base} other={job} note={chosen} />
        <JobCard title="After" job={job} other={base} />
      </Columns>
      {differences.length === 0 && (
        <Card>
          <Empty title={doubts.length > 0 ? "Nothing that is known of both differs" : "Nothing differs"}>
            Job ids, temporary names and the like are left out, and the contents of files are not recorded.
          </Empty>
        </Card>
      )}
      {(Object.keys(SECTIONS) as Section[]).map((section) => {
        const rows = differences.filter((row) => row.section === section);
        if (!rows[0]) return null;
        if (section === "script" && script)
          return (
            <ScriptCard key={section} script={script} name={`${base.id}-${job.id}`} note={rows[0].detail} />
          );
        return <SectionCard key={section} section={section} rows={rows} base={base} job={job} />;
      })}
      {doubts.length > 0 && (
        <Card title="Not known" note="These could not be compared.">
          <ul class="doubts">
            {doubts.map(({ section, detail }, index) => (
              <li key={index}>
                <b>{SECTIONS[section]}.</b> {sentence(detail)}
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

export function ComparePage() {
  const { query } = useRoute();
  const answer = useAnswer<Diff>(
    query.job ? `jobs/${encodeURIComponent(query.job)}/diff` : null,
    pick(query, PARAMETERS),
    {
      refreshMs: ({ base, job }) =>
        (isSettling(job) || (base !== null && isSettling(base))) && 2 * REFRESH_MS,
    },
  );
  const diff = answer.data;
  const actions = diff?.base && (
    <div class="compare-actions">
      <a class="button" href={compareHref(diff.base, diff.job)}>
        Swap
      </a>
      <CsvButton name="differences" rows={() => csvRows(diff)} />
    </div>
  );
  return (
    <Page
      title="Compare"
      lead="What changed between two jobs, without what changes in every run."
      actions={actions}
    >
      <Filters>
        <TextFilter
          name="base"
          label="Before"
          placeholder="Its last success"
          also={{ "base-attempt": null, "base-cluster": null }}
        />
        <TextFilter name="job" label="After" placeholder="A job’s id, or last" also={{ attempt: null }} />
        <ClusterFilter />
      </Filters>
      {!query.job ? (
        <Card>
          <Empty title="Choose a job">
            Type its id under After, or <a href="#/compare?job=last">take your latest</a>. Unless you name
            another, it is compared with the last one like it that succeeded.
          </Empty>
        </Card>
      ) : diff?.base ? (
        <Loaded answer={answer}>{() => diff.base && <Comparison diff={diff} base={diff.base} />}</Loaded>
      ) : (
        <Card>
          <Loaded answer={answer}>
            {({ job }) => (
              <Empty title={`No earlier job like ${jobLabel(job)} succeeded`}>
                Type the id of the one to compare it with under Before.
              </Empty>
            )}
          </Loaded>
        </Card>
      )}
    </Page>
  );
}

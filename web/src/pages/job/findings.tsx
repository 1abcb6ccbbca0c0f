import { capital, words } from "../../frame/format";
import { compareHref, jobLabel, type JobName } from "../../frame/jobs";
import { Badge, Card, Link, type Tone, WithCode } from "../../frame/layout";
import { useJobAnswer } from "./ask";
import type { Finding, WholeJob } from "./documents";

type ErrorOutput = Record<"node" | "path" | "tail", string | null>;

interface Why {
  comparison: { base: JobName; summary: string } | null;
  error_outputs: ErrorOutput[];
}

const KIND_TONES: Record<Finding["kind"], Tone> = { failure: "bad", waste: "warning", note: "plain" };

/** The options that would have fitted are set apart, to be copied. */
function Advice({ advice, request }: { advice: string; request: string | null }) {
  const marked = request && !advice.includes("`") ? advice.replace(request, () => `\`${request}\``) : advice;
  return (
    <p>
      <b>What to do.</b> <WithCode text={marked} />
    </p>
  );
}

export function Findings({ job }: { job: WholeJob }) {
  const failed = job.findings.some(({ kind }) => kind === "failure");
  const why = useJobAnswer<Why>(job, failed ? "why" : null);
  const comparison = why.data?.comparison;
  if (job.findings.length === 0) return null;
  return (
    <Card title="Findings">
      <ul class="findings">
        {job.findings.map(({ code, kind, summary, evidence, advice, request }, index) => (
          <li key={index}>
            <div>
              <Badge tone={KIND_TONES[kind]}>{capital(words(code))}</Badge>
            </div>
            <div>
              <h3>
                <WithCode text={summary} />
              </h3>
              <p class="evidence">
                <WithCode text={evidence} />
              </p>
              {advice && <Advice advice={advice} request={request} />}
            </div>
          </li>
        ))}
      </ul>
      {comparison && (
        <p class="since">
          <Link href={compareHref(job)}>What changed since job {jobLabel(comparison.base)}</Link>, which
          succeeded: {comparison.summary}.
        </p>
      )}
      {why.data?.error_outputs.map(({ node, path, tail }) => (
        <details key={`${node} ${path}`} class="error-output">
          <summary>
            The end of its error output, <code>{path}</code>
          </summary>
          <pre>{tail}</pre>
        </details>
      ))}
    </Card>
  );
}

import { download, exactBytes } from "../../frame/csv";
import { Icon } from "../../frame/icons";
import { Card, Notice } from "../../frame/layout";
import { Empty, Loaded } from "../../frame/states";
import { useJobAnswer } from "./ask";
import type { Job } from "./documents";

interface Kept {
  script: string | null;
  script_base64?: string;
}

const MOST_LINES = 5000;

function Listing({ text }: { text: string }) {
  const lines = text.replace(/\n$/, "").split("\n");
  const look = (line: string) =>
    /^#(SBATCH|PBS|BSUB|\$)/.test(line) ? "directive" : /^\s*#/.test(line) ? "faint" : undefined;
  return (
    <>
      <pre class="listing">
        {lines.slice(0, MOST_LINES).map((line, index) => (
          <span key={index} class={look(line)}>
            {line.replaceAll("\r", "␍")}
            {"\n"}
          </span>
        ))}
      </pre>
      {lines.length > MOST_LINES && (
        <Notice>These are the first {MOST_LINES} lines. The download has all.</Notice>
      )}
    </>
  );
}

export function Script({ job }: { job: Job }) {
  const answer = useJobAnswer<Kept>(job, "script");
  const { script, script_base64: exact } = answer.data ?? {};
  const save = () =>
    download(`job-${job.id}.sh`, exactBytes(script ?? "", exact), "application/octet-stream");
  const button = answer.data && (
    <button class="quiet" onClick={save}>
      <Icon name="download" />
      Download
    </button>
  );
  return (
    <Card title="Script" note="As it was submitted." actions={button}>
      {answer.error?.code === "not-found" ? (
        <Empty title="This job has no script">
          It was started without one, or no agent saw it. Its processes show what it ran.
        </Empty>
      ) : (
        <Loaded answer={answer}>{() => <Listing text={script ?? ""} />}</Loaded>
      )}
    </Card>
  );
}

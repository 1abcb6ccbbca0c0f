import { Card } from "../../frame/layout";
import { DownloadButton, Listing } from "../../frame/listing";
import { Empty, Loaded } from "../../frame/states";
import { useJobAnswer } from "./ask";
import type { Job } from "./documents";

interface Kept {
  script: string | null;
  script_base64?: string;
}

const MOST_LINES = 5000;

const look = (line: string) =>
  /^#(SBATCH|PBS|BSUB|\$)/.test(line) ? "directive" : /^\s*#/.test(line) ? "faint" : undefined;

export function Script({ job }: { job: Job }) {
  const answer = useJobAnswer<Kept>(job, "script");
  const text = answer.data?.script ?? "";
  const lines = text.replace(/\n$/, "").split("\n");
  const button = answer.data && (
    <DownloadButton name={`job-${job.id}.sh`} text={text} base64={answer.data.script_base64} />
  );
  return (
    <Card title="Script" note="As it was submitted." actions={button}>
      {answer.error?.code === "not-found" ? (
        <Empty title="This job has no script">
          It was started without one, or no agent saw it. Its processes show what it ran.
        </Empty>
      ) : (
        <Loaded answer={answer}>
          {() => <Listing class="listing" lines={lines} most={MOST_LINES} look={look} />}
        </Loaded>
      )}
    </Card>
  );
}

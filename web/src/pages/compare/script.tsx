import { Card, Notice } from "../../frame/layout";
import { DownloadButton, Listing } from "../../frame/listing";
import type { ScriptDiff } from "./documents";

const MOST_LINES = 3000;
const LOOKS: Record<string, string | undefined> = { "+": "good", "-": "bad", "@": "accent" };

export function ScriptCard({
  script,
  name,
  note,
}: {
  script: ScriptDiff;
  name: string;
  note: string | null;
}) {
  // The first two name the jobs, as the page does above.
  const lines = script.diff.replace(/\n$/, "").split("\n").slice(2);
  const button = <DownloadButton name={`${name}.diff`} text={script.diff} base64={script.diff_base64} />;
  return (
    <Card title="Script" note={note} actions={button}>
      <Listing class="unified" lines={lines} most={MOST_LINES} look={(line) => LOOKS[line.charAt(0)]} />
      {script.cut && (
        <Notice tone="warning">The diff is cut at 1 MiB. Each job’s page has its whole script.</Notice>
      )}
    </Card>
  );
}

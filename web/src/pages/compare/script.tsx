import { download, exactBytes } from "../../frame/csv";
import { Icon } from "../../frame/icons";
import { Card, Notice } from "../../frame/layout";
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
  const save = () =>
    download(`${name}.diff`, exactBytes(script.diff, script.diff_base64), "application/octet-stream");
  const button = (
    <button class="quiet" onClick={save}>
      <Icon name="download" />
      Download
    </button>
  );
  return (
    <Card title="Script" note={note} actions={button}>
      <pre class="unified">
        {lines.slice(0, MOST_LINES).map((line, index) => (
          <span key={index} class={LOOKS[line.charAt(0)]}>
            {line.replaceAll("\r", "␍")}
            {"\n"}
          </span>
        ))}
      </pre>
      {lines.length > MOST_LINES && (
        <Notice>These are the first {MOST_LINES} lines. The download has more.</Notice>
      )}
      {script.cut && (
        <Notice tone="warning">The diff is cut at 1 MiB. Each job’s page has its whole script.</Notice>
      )}
    </Card>
  );
}

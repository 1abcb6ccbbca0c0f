/** A user's text, line by line, and the button that saves its exact bytes. */
import { download, exactBytes } from "./csv";
import { Icon } from "./icons";
import { Notice } from "./layout";

interface Lines {
  class: string;
  lines: readonly string[];
  most: number;
  look: (line: string) => string | undefined;
}

export function Listing({ class: kind, lines, most, look }: Lines) {
  return (
    <>
      <pre class={kind}>
        {lines.slice(0, most).map((line, index) => (
          <span key={index} class={look(line)}>
            {line.replaceAll("\r", "␍")}
            {"\n"}
          </span>
        ))}
      </pre>
      {lines.length > most && <Notice>These are the first {most} lines. The download has more.</Notice>}
    </>
  );
}

export function DownloadButton({ name, text, base64 }: { name: string; text: string; base64?: string }) {
  const save = () => download(name, exactBytes(text, base64), "application/octet-stream");
  return (
    <button class="quiet" onClick={save}>
      <Icon name="download" />
      Download
    </button>
  );
}

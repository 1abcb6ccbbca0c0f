import { useState } from "preact/hooks";

import { capital, integer, nodes, UNKNOWN } from "../../frame/format";
import { Card } from "../../frame/layout";
import type { Job } from "../job/documents";
import { type Difference, type Section, SECTIONS } from "./documents";

const FIRST_ROWS = 12;
const MARKS = { added: ["+", "good"], removed: ["−", "bad"], changed: ["~", "warning"] } as const;
const NONE = <span class="note">none</span>;

interface Sides {
  base: Job;
  job: Job;
}

/** Sets apart what lies between the two texts' common start and common end, in whole words. */
function Value({ text, other, tone }: { text: string | null; other: string | null; tone: string }) {
  if (text === null) return <span class="faint">{UNKNOWN}</span>;
  const [own, theirs] = [text, other ?? ""].map((each) => each.split(/([/:\s,])/)) as [string[], string[]];
  const most = Math.min(own.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < most && own[start] === theirs[start]) start++;
  while (start + end < most && own.at(-1 - end) === theirs.at(-1 - end)) end++;
  return (
    <>
      {own.slice(0, start).join("")}
      <mark class={tone}>{text ? own.slice(start, own.length - end).join("") : '""'}</mark>
      {own.slice(own.length - end).join("")}
    </>
  );
}

function isBare({ before, after }: Difference): boolean {
  return before === null && after === null;
}

function Row({ row, base, job }: Sides & { row: Difference }) {
  const [mark, tone] = MARKS[row.change];
  const isNodeList = row.section === "nodes" && row.name === "nodes";
  const [before, after] = isNodeList ? [nodes(base.nodes), nodes(job.nodes)] : [row.before, row.after];
  return (
    <tr>
      <th scope="row" colSpan={isBare(row) ? 3 : 1}>
        <span class={`change ${tone}`} role="img" aria-label={row.change} title={capital(row.change)}>
          {mark}
        </span>
        <span class="name">{row.name}</span>
        {row.detail && <span class="note">{row.detail}</span>}
      </th>
      {!isBare(row) && (
        <>
          <td data-side="Before">
            {row.change === "added" ? NONE : <Value text={before} other={after} tone="bad" />}
          </td>
          <td data-side="After">
            {row.change === "removed" ? NONE : <Value text={after} other={before} tone="good" />}
          </td>
        </>
      )}
    </tr>
  );
}

export function SectionCard({ section, rows, ...sides }: Sides & { section: Section; rows: Difference[] }) {
  const [all, setAll] = useState(false);
  const shown = all ? rows : rows.slice(0, FIRST_ROWS);
  return (
    <Card title={SECTIONS[section]}>
      <table class="differences">
        <thead hidden={rows.every(isBare)}>
          <tr>
            <th scope="col">What</th>
            <th scope="col">Before</th>
            <th scope="col">After</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((row, index) => (
            <Row key={index} row={row} {...sides} />
          ))}
        </tbody>
      </table>
      {shown.length < rows.length && (
        <button class="quiet" onClick={() => setAll(true)}>
          Show all {integer(rows.length)}
        </button>
      )}
    </Card>
  );
}

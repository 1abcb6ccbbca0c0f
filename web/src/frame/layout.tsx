/** The pieces that every page is laid out with. */
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

import { downloadCsv, type Value } from "./csv";
import { percent, UNKNOWN } from "./format";
import { Icon } from "./icons";
import { useSite } from "./site";

export type Tone = "good" | "bad" | "warning" | "accent" | "plain";

interface Parent {
  children?: ComponentChildren;
}

interface PageProps extends Parent {
  title: string;
  /** Stands beside the title. */
  badge?: ComponentChildren;
  lead?: ComponentChildren;
  actions?: ComponentChildren;
}

export function Page({ title, badge, lead, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · jobtrail`;
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          <div class="page-title">
            <h1>{title}</h1>
            {badge}
          </div>
          {lead && <p class="lead">{lead}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </>
  );
}

interface CardProps extends Parent {
  title?: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
}

/** With a title, it is a region of that name. */
export function Card({ title, note, actions, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <div>
            <h2>{title}</h2>
            {note && <p class="note">{note}</p>}
          </div>
          {actions && <div class="actions">{actions}</div>}
        </header>
      )}
      {children}
    </section>
  );
}

/** Two cards abreast, where there is room. */
export function Columns({ children }: Parent) {
  return <div class="columns">{children}</div>;
}

export function Stats({ children }: Parent) {
  return <dl class="stats">{children}</dl>;
}

/** `share` is from 0 to 1. */
export function Meter({ share, tone = "accent" }: { share: number; tone?: Tone }) {
  return (
    <span class={`meter ${tone}`} aria-hidden="true">
      <span style={{ width: `${100 * Math.min(Math.max(share, 0), 1)}%` }} />
    </span>
  );
}

/** A share from 0 to 1, for a table's cell. */
export function Gauge({ share }: { share: number | null }) {
  if (share === null) return <span class="faint">{UNKNOWN}</span>;
  return (
    <span class="gauge">
      {percent(100 * share)}
      <Meter share={share} />
    </span>
  );
}

interface StatProps {
  label: string;
  value: string;
  note?: ComponentChildren;
  share?: number | null;
  tone?: Tone;
  href?: string;
}

/** A headline figure, in Stats. */
export function Stat({ label, value, note, share, tone, href }: StatProps) {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd>
        <span class="value">{href ? <Link href={href}>{value}</Link> : value}</span>
        {share != null && <Meter share={share} tone={tone} />}
        {note && <span class="note">{note}</span>}
      </dd>
    </div>
  );
}

/** Leaves out those with no value. */
export function Facts({ facts }: { facts: readonly (readonly [string, ComponentChildren])[] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value != null && value !== "" && value !== false)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Each tone has a shape too, so that colour is never the only sign. */
export function Badge({ tone, children }: Parent & { tone: Tone }) {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={tone} />
      {children}
    </span>
  );
}

export function Notice({ tone = "plain", children }: Parent & { tone?: Tone }) {
  return <p class={`notice ${tone}`}>{children}</p>;
}

/** The API's sentences put commands between backticks. */
export function WithCode({ text }: { text: string | null }) {
  return (
    <>
      {(text ?? "")
        .split(/`([^`]+)`/)
        .map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece))}
    </>
  );
}

/** Plain text where the site lacks that section, as a single file may. */
export function Link({ href, title, children }: Parent & { href: string; title?: string }) {
  const section = /^#\/([^/?]*)/.exec(href)?.[1];
  const exists = useSite().sections.some(({ name }) => name === section);
  return exists ? (
    <a href={href} title={title}>
      {children}
    </a>
  ) : (
    <span title={title}>{children}</span>
  );
}

/** The first of `rows` is the header. */
export function CsvButton({ name, rows }: { name: string; rows: () => readonly (readonly Value[])[] }) {
  return (
    <button class="quiet" aria-label={`Export ${name} as CSV`} onClick={() => downloadCsv(name, rows())}>
      <Icon name="download" />
      CSV
    </button>
  );
}

/** Controls whose state is one name in the URL's query. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

import { rfc3339, time } from "./format";
import { hrefWith, type Query, setQuery, useRoute } from "./route";
import { useSite } from "./site";

export type Option = readonly [value: string, label: string];

interface Control {
  name: string;
  label: string;
  /** What else a change sets or clears, such as a page's cursor. */
  also?: Query;
}

export function Filters({ children }: { children: ComponentChildren }) {
  return (
    <div class="filters" role="search">
      {children}
    </div>
  );
}

interface TextProps extends Control {
  placeholder?: string;
  /** The page's main search: it is wide, and the key / leads to it. */
  main?: boolean;
  /** Applies with each key, for what is filtered in the browser. */
  eager?: boolean;
}

/** Applies on Enter, on leaving, and when emptied. */
export function TextFilter({ name, label, also, placeholder, main, eager }: TextProps) {
  const applied = useRoute().query[name] ?? "";
  const [draft, setDraft] = useState(applied);
  useLayoutEffect(() => setDraft((typed) => (typed.trim() === applied ? typed : applied)), [applied]);
  const apply = (text: string) => setQuery({ ...also, [name]: text.trim() }, { replace: eager });
  return (
    <label class={main ? "control main" : "control"}>
      <span>{label}</span>
      <input
        type="search"
        value={draft}
        placeholder={placeholder}
        spellcheck={false}
        autocomplete="off"
        onInput={({ currentTarget: { value } }) => {
          setDraft(value);
          if (eager ?? !value) apply(value);
        }}
        onChange={({ currentTarget: { value } }) => value.trim() !== applied && apply(value)}
      />
    </label>
  );
}

interface SelectProps {
  label: string;
  value: string;
  options: readonly Option[];
  onChoose: (value: string) => void;
}

/** A value that is not among the options, as from a typed URL, is added to them. */
function Select({ label, value, options, onChoose }: SelectProps) {
  const all: readonly Option[] = options.some(([each]) => each === value)
    ? options
    : [...options, [value, value]];
  return (
    <label class="control">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChoose(event.currentTarget.value)}>
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The option "" is the one that leaves the name out of the URL. */
export function SelectFilter({ name, label, also, options }: Control & { options: readonly Option[] }) {
  const value = useRoute().query[name] ?? "";
  return (
    <Select
      label={label}
      value={value}
      options={options}
      onChoose={(to) => setQuery({ ...also, [name]: to })}
    />
  );
}

/** Shows only to someone with several clusters. */
export function ClusterFilter({ also }: { also?: Query }) {
  const clusters = useSite().session?.clusters ?? [];
  const options = clusters.map((name): Option => [name, name]);
  if (clusters.length < 2) return null;
  return <SelectFilter name="cluster" label="Cluster" also={also} options={[["", "All"], ...options]} />;
}

/** A row of links, of which the first is the default: "tabs" for a page's parts, "segments" within a card. */
export function Choice(props: Control & { options: readonly Option[]; look?: "tabs" | "segments" }) {
  const { name, label, also, options, look = "segments" } = props;
  const chosen = useChoice(name, options);
  return (
    <nav class={look} aria-label={label}>
      {options.map(([value, text], index) => (
        <a
          key={value}
          href={hrefWith({ ...also, [name]: index ? value : null })}
          aria-current={value === chosen}
        >
          {text}
        </a>
      ))}
    </nav>
  );
}

export function useChoice(name: string, options: readonly Option[]): string {
  const wanted = useRoute().query[name];
  return (options.find(([value]) => value === wanted) ?? options[0])?.[0] ?? "";
}

const ALL = "all";
const CUSTOM = "custom";

export const SPANS: readonly Option[] = [
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
  ["365d", "Last year"],
  [ALL, "All time"],
];

/** The API's `since` and `until`. `usual` is the value in SPANS that holds until one is chosen. */
export function useSpan(usual: string): { since?: string; until?: string } {
  const { query } = useRoute();
  const since = query.since ?? (query.until ? ALL : usual);
  return { since: since === ALL ? undefined : since, until: query.until };
}

/** Seconds since 1970 of an age such as 7d, a date or RFC 3339. NaN for anything else. */
export function spanSeconds(text: string, now = Date.now() / 1000): number {
  const [, amount, unit = ""] = /^(\d+)([smhd])$/.exec(text) ?? [];
  const length = { s: 1, m: 60, h: 3600, d: 86400 }[unit];
  return length ? now - Number(amount) * length : Date.parse(text) / 1000;
}

function Moment({ name, label, also, value }: Control & { value?: string }) {
  const at = spanSeconds(value ?? "");
  const choose = (text: string) => {
    const chosen = Date.parse(text) / 1000;
    setQuery({ ...also, [name]: chosen >= 0 ? rfc3339(chosen) : name === "since" && ALL });
  };
  const shown = Number.isNaN(at) ? "" : time(at).slice(0, 16).replace(" ", "T");
  // Browsers report a change at each digit typed, so it applies when the field is left.
  return (
    <label class="control">
      <span>{label}</span>
      <input
        key={shown}
        type="datetime-local"
        defaultValue={shown}
        onBlur={({ currentTarget }) => currentTarget.value !== shown && choose(currentTarget.value)}
        onKeyDown={({ key, currentTarget }) => key === "Enter" && choose(currentTarget.value)}
      />
    </label>
  );
}

export function SpanFilter({
  usual,
  also,
  spans = SPANS,
}: {
  usual: string;
  also?: Query;
  spans?: readonly Option[];
}) {
  const { since = ALL, until } = useSpan(usual);
  const custom = until !== undefined || !spans.some(([value]) => value === since);
  const choose = (value: string) => {
    const start = Math.floor(spanSeconds(since === ALL ? "30d" : since) / 60) * 60;
    setQuery({ ...also, until: null, since: value === CUSTOM ? rfc3339(start) : value !== usual && value });
  };
  return (
    <>
      <Select
        label="Time"
        value={custom ? CUSTOM : since}
        options={[...spans, [CUSTOM, "Between…"]]}
        onChoose={choose}
      />
      {custom && <Moment name="since" label="From" also={also} value={since} />}
      {custom && <Moment name="until" label="To" also={also} value={until} />}
    </>
  );
}

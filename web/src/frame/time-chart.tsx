import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { date, rfc3339, time } from "./format";
import { CsvButton, Link } from "./layout";
import { isDashed, type Plot, plotData, plotOptions, plotSpan, type Span } from "./plot";
import { type Colour, cssColour, useTheme } from "./theme";

export type { Series, Span } from "./plot";

export interface TimeChartProps extends Plot {
  /** Names the figure and its CSV file. */
  name: string;
  title?: string;
  /** Stands beside the title. */
  note?: ComponentChildren;
  /** Writes the cursor's time. */
  when?: (time: number) => string;
  /** Called with a span that was dragged or chosen by + and -, and with null for a double click or 0. */
  onZoom?: (span: Span | null) => void;
  /** Called with the index of a time, for a click or Enter. */
  onPick?: (index: number) => void;
}

const LEAST_DRAG = 6;
const READOUT_GAP = 12;

/** A negative place hides it. The third argument, which uPlot's types lack, tells the group's other charts. */
function moveCursor(plot: uPlot, left: number): void {
  (plot.setCursor as (...all: unknown[]) => void)({ left, top: left < 0 ? left : 1 }, true, true);
}

function onKey(event: KeyboardEvent, plot: uPlot, chart: TimeChartProps): void {
  const { times, onZoom, onPick } = chart;
  const index = plot.cursor.idx ?? null;
  const [since, until] = plotSpan(chart);
  const middle = times[index ?? -1] ?? (since + until) / 2;
  const stride = event.shiftKey ? 10 : 1;
  const moveTo = (to: number) =>
    moveCursor(plot, plot.valToPos(times[Math.min(Math.max(to, 0), times.length - 1)] ?? since, "x"));
  const zoom = (by: number) => onZoom?.([middle - (middle - since) * by, middle + (until - middle) * by]);
  const action = {
    ArrowLeft: () => moveTo((index ?? times.length) - stride),
    ArrowRight: () => moveTo((index ?? -1) + stride),
    Home: () => moveTo(0),
    End: () => moveTo(times.length),
    Enter: () => index !== null && onPick?.(index),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    "0": () => onZoom?.(null),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function createPlot(
  holder: HTMLElement,
  current: () => TimeChartProps,
  onCursor: (index: number | null) => void,
) {
  const options = plotOptions(current, holder.clientWidth);
  const onSelect = (plot: uPlot) => {
    const { left, width } = plot.select;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width >= LEAST_DRAG) current().onZoom?.([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
  };
  options.hooks = {
    ...options.hooks,
    setSelect: [onSelect],
    setCursor: [(plot) => onCursor(plot.cursor.idx ?? null)],
  };
  options.cursor = { ...options.cursor, drag: { ...options.cursor?.drag, x: Boolean(current().onZoom) } };
  const plot = new uPlot(options, plotData(current()), holder);
  plot.over.addEventListener("dblclick", () => current().onZoom?.(null));
  plot.over.addEventListener("click", () => plot.cursor.idx != null && current().onPick?.(plot.cursor.idx));
  return plot;
}

function Swatch({ colour }: { colour: Colour }) {
  const paint = cssColour(colour);
  return isDashed(colour) ? (
    <span class="swatch hollow" style={{ color: paint }} />
  ) : (
    <span class="swatch" style={{ background: paint }} />
  );
}

/** The figures at the cursor. It floats, so that nothing moves when it appears. */
function Readout({ chart, index, plot }: { chart: TimeChartProps; index: number; plot: uPlot }) {
  const { times, series, format, utc, look } = chart;
  const at = times[index];
  if (at === undefined) return null;
  const when =
    chart.when ?? (utc ? (day: number) => rfc3339(day).slice(0, 10) : look === "bars" ? date : time);
  const x = plot.over.offsetLeft + plot.valToPos(at, "x");
  const side = x < plot.width / 2 ? { left: x + READOUT_GAP } : { right: plot.width - x + READOUT_GAP };
  return (
    <ul class="readout" style={side}>
      <li class="faint">{when(at)}</li>
      {series.map(
        ({ label, values, colour }, place) =>
          (series.length === 1 || values[index] != null) && (
            <li key={label}>
              <Swatch colour={colour ?? place} />
              <span class="label">{label}</span> <b>{format(values[index])}</b>
            </li>
          ),
      )}
    </ul>
  );
}

function Legend({ series, format, limit, hatched, title }: TimeChartProps) {
  const named = series.length === 1 && series[0]?.label === title ? [] : series;
  return (
    <ul class="legend">
      {named.map(({ label, colour, href }, place) => (
        <li key={label}>
          <Swatch colour={colour ?? place} />
          {href ? <Link href={href}>{label}</Link> : <span>{label}</span>}
        </li>
      ))}
      {limit && (
        <li>
          <span class="swatch dashed" />
          {limit.label} <b>{format(limit.value)}</b>
        </li>
      )}
      {Boolean(hatched?.length) && (
        <li>
          <span class="swatch hatched" />
          estimated
        </li>
      )}
    </ul>
  );
}

export function TimeChart(chart: TimeChartProps) {
  const { name, title, note, times, series, look, utc, group, height, onPick } = chart;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useRef(chart);
  latest.current = chart;
  const [index, setIndex] = useState<number | null>(null);
  const shape = JSON.stringify([
    useTheme(),
    series.map(({ colour }) => colour),
    look,
    utc,
    group,
    height,
    chart.binary,
  ]);

  useLayoutEffect(() => {
    const element = holder.current;
    if (!element) return;
    const made = (plot.current = createPlot(element, () => latest.current, setIndex));
    const resizing = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: made.height }),
    );
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [shape]);
  useLayoutEffect(() => plot.current?.setData(plotData(chart)), [chart]);

  const exported = () => [
    ["time", ...series.map(({ label }) => label)],
    ...times.map((each, row) => [rfc3339(each), ...series.map(({ values }) => values[row])]),
  ];
  return (
    <figure class="chart" aria-label={title ?? name}>
      <figcaption>
        {title && <h3>{title}</h3>}
        <span class="note">{note}</span>
        <CsvButton name={name} rows={exported} />
      </figcaption>
      <div
        ref={holder}
        class={onPick ? "plot pickable" : "plot"}
        tabIndex={0}
        role="application"
        aria-label={`Chart of ${title ?? name}. The arrow keys move the cursor.`}
        onBlur={() => plot.current && moveCursor(plot.current, -10)}
        onKeyDown={(event) => plot.current && onKey(event, plot.current, chart)}
      />
      <div role="status">
        {index !== null && plot.current && <Readout chart={chart} index={index} plot={plot.current} />}
      </div>
      <Legend {...chart} />
    </figure>
  );
}

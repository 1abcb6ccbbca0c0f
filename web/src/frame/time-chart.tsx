import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { date, rfc3339, time } from "./format";
import { CsvButton, Link } from "./layout";
import { type Plot, plotData, plotOptions, plotSpan, type Span } from "./plot";
import { cssColour, useTheme } from "./theme";

export type { Series, Span } from "./plot";

export interface TimeChartProps extends Plot {
  /** Names the figure and its CSV file. */
  name: string;
  title?: string;
  /** Stands beside the title while the cursor is elsewhere. */
  note?: ComponentChildren;
  /** Writes the cursor's time. */
  when?: (time: number) => string;
  /** Called with a span that was dragged or chosen by + and -, and with null for a double click or 0. */
  onZoom?: (span: Span | null) => void;
  /** Called with the index of a time, for a click or Enter. */
  onPick?: (index: number) => void;
}

const LEAST_DRAG = 6;

function onKey(event: KeyboardEvent, plot: uPlot, chart: TimeChartProps): void {
  const { times, onZoom, onPick } = chart;
  const index = plot.cursor.idx ?? null;
  const [since, until] = plotSpan(chart);
  const middle = times[index ?? -1] ?? (since + until) / 2;
  const stride = event.shiftKey ? 10 : 1;
  const moveTo = (to: number) => {
    const left = plot.valToPos(times[Math.min(Math.max(to, 0), times.length - 1)] ?? since, "x");
    // The third argument, which uPlot's types lack, tells the group's other charts.
    (plot.setCursor as (...all: unknown[]) => void)({ left, top: 1 }, true, true);
  };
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

function Legend({ chart: { series, format, limit, hatched }, index }: { chart: Plot; index: number | null }) {
  return (
    <ul class="legend">
      {series.map(({ label, values, colour, href }, place) => (
        <li key={label}>
          <span class="swatch" style={{ background: cssColour(colour ?? place) }} />
          {href ? <Link href={href}>{label}</Link> : <span>{label}</span>}
          {index !== null && <b>{format(values[index])}</b>}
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

  const at = times[index ?? -1];
  const when =
    chart.when ?? (utc ? (day: number) => rfc3339(day).slice(0, 10) : look === "bars" ? date : time);
  const exported = () => [
    ["time", ...series.map(({ label }) => label)],
    ...times.map((each, row) => [rfc3339(each), ...series.map(({ values }) => values[row])]),
  ];
  return (
    <figure class="chart" aria-label={title ?? name}>
      <figcaption>
        {title && <h3>{title}</h3>}
        <span class="note">{at === undefined ? note : when(at)}</span>
        <CsvButton name={name} rows={exported} />
      </figcaption>
      <div
        ref={holder}
        class={onPick ? "plot pickable" : "plot"}
        tabIndex={0}
        role="application"
        aria-label={`Chart of ${title ?? name}. The arrow keys move the cursor.`}
        onKeyDown={(event) => plot.current && onKey(event, plot.current, chart)}
      />
      <Legend chart={chart} index={at === undefined ? null : index} />
    </figure>
  );
}

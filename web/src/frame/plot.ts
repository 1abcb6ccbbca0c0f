/** Turns a chart's description into uPlot's options and data. */
import uPlot from "uplot";

import { compact, type Figure, type Format } from "./format";
import { type Colour, colourVariable, resolve, SERIES_COLOURS } from "./theme";

export type Span = readonly [since: number, until: number];

export interface Series {
  label: string;
  /** One for each time. Null leaves a hole. */
  values: readonly Figure[];
  /** The default is its place among the series. */
  colour?: Colour;
  /** Where its name in the legend leads. */
  href?: string;
}

export interface Plot {
  /** Seconds since 1970, rising. */
  times: readonly number[];
  series: readonly Series[];
  format: Format;
  /** "bars" are stacked, one for each time. The default is "lines". */
  look?: "lines" | "bars";
  /** Puts the axis's ticks at powers of 1,024, and writes them with `format`. */
  binary?: boolean;
  /** Writes the axis's ticks. The default is `compact`. */
  tick?: Format;
  /** A dashed line, such as what the job asked for. */
  limit?: { value: number; label: string };
  /** Hatched, for times whose figures are estimated or missing. */
  hatched?: readonly Span[];
  /** The default is that of `times`. */
  span?: Span;
  /** The times are days or months in UTC. */
  utc?: boolean;
  height?: number;
  /** The charts of one group share a cursor. */
  group?: string;
}

const FONT = '11px "Inter Variable", system-ui, sans-serif';
const BINARY_STEPS = Array.from({ length: 60 }, (_, power) => 2 ** power);
const DAY = 86400;
const TIME_TICKS = [
  [365 * DAY, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * DAY, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [DAY, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, ":{ss}.{fff}", "\n{HH}:{mm}", null, null, null, "\n{HH}:{mm}", null, 1],
];

/** Lines past the palette's end take its colours again. */
export function isDashed(colour: Colour): boolean {
  return typeof colour === "number" && colour >= SERIES_COLOURS;
}

/** Stacked bars are running sums, drawn from the tallest down. */
export function plotData({ times, series, look }: Plot): uPlot.AlignedData {
  if (look !== "bars")
    return [[...times], ...series.map(({ values }) => values.map((value) => value ?? null))];
  let below = times.map(() => 0);
  const sums = series.map(({ values }) => (below = below.map((sum, index) => sum + (values[index] ?? 0))));
  return [[...times], ...sums.reverse()];
}

function plotSeries({ series, look }: Plot): uPlot.Series[] {
  const all = series.map(({ colour }, index): uPlot.Series => {
    const stroke = resolve(colourVariable(colour ?? index));
    if (look === "bars")
      return {
        fill: stroke,
        width: 0,
        points: { show: false },
        paths: uPlot.paths.bars?.({ size: [0.78, 56] }),
      };
    return {
      stroke,
      width: 1.5,
      dash: isDashed(colour ?? index) ? [5, 3] : undefined,
      fill: series.length === 1 ? `${stroke}1f` : undefined,
      points: { size: 4, fill: stroke, show: false, filter: lonePoints },
    };
  });
  return [{}, ...(look === "bars" ? all.reverse() : all)];
}

/** A value between two holes makes no line, so it gets a dot. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values = Array.from<Figure>(plot.data[series] ?? []);
  return values.flatMap((value, at) =>
    value != null && values[at - 1] == null && values[at + 1] == null ? [at] : [],
  );
}

function drawLimit(plot: uPlot, value: number): void {
  const { ctx, bbox } = plot;
  const y = Math.round(plot.valToPos(value, "y", true));
  ctx.save();
  ctx.strokeStyle = resolve("--text-soft");
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([5 * devicePixelRatio, 4 * devicePixelRatio]);
  ctx.beginPath();
  ctx.moveTo(bbox.left, y);
  ctx.lineTo(bbox.left + bbox.width, y);
  ctx.stroke();
  ctx.restore();
}

function drawHatching(plot: uPlot, spans: readonly Span[]): void {
  const { ctx, bbox } = plot;
  const place = (time: number) =>
    Math.min(Math.max(plot.valToPos(time, "x", true), bbox.left), bbox.left + bbox.width);
  ctx.save();
  ctx.beginPath();
  for (const [since, until] of spans)
    ctx.rect(place(since), bbox.top, place(until) - place(since), bbox.height);
  ctx.clip();
  ctx.beginPath();
  for (let x = bbox.left - bbox.height; x < bbox.left + bbox.width; x += 7 * devicePixelRatio) {
    ctx.moveTo(x, bbox.top + bbox.height);
    ctx.lineTo(x + bbox.height, bbox.top);
  }
  ctx.strokeStyle = `${resolve("--warning-fill")}66`;
  ctx.lineWidth = devicePixelRatio;
  ctx.stroke();
  ctx.restore();
}

export function plotSpan({ times, span, look }: Plot): Span {
  if (span) return span;
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const step = times.length > 1 ? (last - first) / (times.length - 1) : DAY;
  const margin = look === "bars" || times.length === 1 ? step / 2 : 0;
  return [first - margin, last + margin];
}

function plotAxes(current: () => Plot): uPlot.Axis[] {
  const { binary, look, times } = current();
  const axis = { stroke: resolve("--text-faint"), font: FONT, ticks: { show: false } };
  const tick = (value: number) => (current().tick ?? (binary ? current().format : compact))(value);
  const [since, until] = plotSpan(current());
  // A bar stands for a whole period, so no tick may fall between two.
  const space = (_: uPlot, _axis: number, _min: number, _max: number, width: number) =>
    look === "bars" && until > since ? Math.max(72, (0.9 * width) / times.length) : 72;
  return [
    { ...axis, grid: { show: false }, values: TIME_TICKS, space, size: 36, gap: 4 },
    {
      ...axis,
      grid: { stroke: resolve("--line"), width: 1 },
      values: (_, ticks) => ticks.map((value) => (value === 0 ? "0" : tick(value))),
      incrs: binary ? BINARY_STEPS : undefined,
      space: 32,
      size: 66,
    },
  ];
}

/** `current` gives the latest description, so that new data needs no new plot. */
export function plotOptions(current: () => Plot, width: number): uPlot.Options {
  const { height = 180, group, utc, look } = current();
  const top = (most: number | null) => 1.08 * Math.max(most ?? 0, current().limit?.value ?? 0) || 1;
  const decorate = (plot: uPlot) => {
    const { limit, hatched } = current();
    if (hatched?.length) drawHatching(plot, hatched);
    if (limit) drawLimit(plot, limit.value);
  };
  return {
    width,
    height,
    padding: [8, 24, 0, 0],
    legend: { show: false },
    tzDate: utc ? (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC") : undefined,
    series: plotSeries(current()),
    axes: plotAxes(current),
    scales: {
      x: { range: () => [...plotSpan(current())] },
      y: { range: (_, _least, most) => [0, top(most)] },
    },
    cursor: {
      y: false,
      points: look === "bars" ? { show: false } : { size: 7 },
      drag: { x: false, y: false, setScale: false },
      sync: group
        ? { key: group, filters: { pub: (type) => !["mousedown", "mouseup", "dblclick"].includes(type) } }
        : undefined,
    },
    hooks: { draw: [decorate] },
  };
}

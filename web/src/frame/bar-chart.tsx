import { type Figure, type Format, sum } from "./format";
import { CsvButton, Link } from "./layout";
import { type Colour, cssColour } from "./theme";

export interface Bar {
  label: string;
  /** One for each part. */
  values: readonly Figure[];
  href?: string;
  /** Stands faintly behind the figure. */
  note?: string;
}

export interface BarChartProps {
  /** Names the figure and its CSV file. */
  name: string;
  bars: readonly Bar[];
  /** What each bar is stacked from. A legend shows if there are several. */
  parts: readonly { label: string; colour?: Colour }[];
  format: Format;
}

/** Horizontal bars, in the order given. */
export function BarChart({ name, bars, parts, format }: BarChartProps) {
  const longest = Math.max(...bars.map(({ values }) => sum(values) ?? 0)) || 1;
  const colourOf = (part: number) => cssColour(parts[part]?.colour ?? part);
  const exported = () => [
    ["name", ...parts.map(({ label }) => label)],
    ...bars.map(({ label, values }) => [label, ...values]),
  ];
  return (
    <figure class="bars" aria-label={name}>
      <ul>
        {bars.map(({ label, values, href, note }) => (
          <li key={label}>
            <span class="label" title={label}>
              {href ? <Link href={href}>{label}</Link> : label}
            </span>
            <span class="track">
              {values.map((value, part) =>
                value ? (
                  <span
                    key={part}
                    title={`${parts[part]?.label}: ${format(value)}`}
                    style={{ width: `${(100 * value) / longest}%`, background: colourOf(part) }}
                  />
                ) : null,
              )}
            </span>
            <span class="figure">{format(sum(values))}</span>
            <span class="figure faint">{note}</span>
          </li>
        ))}
      </ul>
      <figcaption>
        <ul class="legend">
          {parts.length > 1 &&
            parts.map(({ label }, part) => (
              <li key={label}>
                <span class="swatch" style={{ background: colourOf(part) }} />
                {label}
              </li>
            ))}
        </ul>
        <CsvButton name={name} rows={exported} />
      </figcaption>
    </figure>
  );
}

/** Figures as the command line writes them. What is unknown is a dash. */
export type Figure = number | null | undefined;
export type Format = (value: Figure) => string;

export const UNKNOWN = "–";

export function isKnown(value: Figure): value is number {
  return value != null && Number.isFinite(value);
}

function known(format: (value: number) => string): Format {
  return (value) => (isKnown(value) ? format(value) : UNKNOWN);
}

/** As printf does, it rounds an exact half to the even digit. */
function fixed(value: number, digits: number): string {
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalf ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}

function grouped(digits: string): string {
  return digits.replace(/^-?\d{4,}/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

const two = (value: number) => String(Math.floor(value)).padStart(2, "0");

export const bytes = known((count) => {
  const names = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let [value, unit] = [Math.round(count), 0];
  for (; Math.abs(value) >= 999.5 && unit < names.length - 1; unit++) value /= 1024;
  return `${fixed(value, unit > 0 && Math.abs(value) < 9.95 ? 1 : 0)} ${names[unit]}`;
});

export const rate = known((value) => `${bytes(value)}/s`);

export const duration = known((seconds) => {
  if (seconds < 0.9995) return `${fixed(seconds * 1000, seconds > 0 && seconds < 0.00995 ? 1 : 0)} ms`;
  if (seconds < 59.95) return `${fixed(seconds, 1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)}m${two(whole % 60)}s`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h${two((whole / 60) % 60)}m`;
  return `${Math.floor(whole / 86400)}d${two((whole / 3600) % 24)}h`;
});

/** Three figures, or all before the point. */
export const decimal = known((value) => grouped(fixed(value, Number(value < 9.995) + Number(value < 99.95))));

export const integer = known((value) => grouped(fixed(value, 0)));

/** Of a figure from 0 to 100. */
export const percent = known((value) => `${fixed(value, 0)}%`);

/** For axes and headlines: 1.2k, 34M. */
export const compact = known((value) => {
  const unit = Math.min(Math.max(Math.floor(Math.log10(Math.abs(value) * 1.0005) / 3), 0), 4);
  return `${Number((value / 1000 ** unit).toPrecision(3))}${["", "k", "M", "G", "T"][unit]}`;
});

export const energy = known((joules) => {
  const unit = Math.min(Math.max(Math.floor(Math.log10(joules) / 3), 0), 3);
  return `${decimal(joules / 1000 ** unit)} ${["J", "kJ", "MJ", "GJ"][unit]}`;
});

export function count(value: Figure, one: string, many = `${one}s`): string {
  return isKnown(value) ? `${integer(value)} ${value === 1 ? one : many}` : UNKNOWN;
}

/** Null unless both are known and the divisor is not 0. */
export function ratio(part: Figure, whole: Figure): number | null {
  return isKnown(part) && isKnown(whole) && whole > 0 ? part / whole : null;
}

/** Null if none is known. */
export function sum(values: readonly Figure[]): number | null {
  return values.reduce<number | null>(
    (total, value) => (isKnown(value) ? (total ?? 0) + value : total),
    null,
  );
}

export function estimate(text: string, estimated: boolean | null | undefined): string {
  return estimated && text !== UNKNOWN ? `~${text}` : text;
}

/** Of an RFC 3339 time, since 1970. */
export function seconds(time: string | null | undefined): number | null {
  return time ? Date.parse(time) / 1000 : null;
}

export function rfc3339(secondsSince1970: number): string {
  return new Date(Math.round(secondsSince1970 * 1000)).toISOString().replace(".000Z", "Z");
}

/** Of RFC 3339, or of seconds since 1970, in the browser's zone. */
export function time(when: string | Figure): string {
  if (when == null) return UNKNOWN;
  const at = new Date(typeof when === "string" ? when : when * 1000);
  const day = `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
  return `${day} ${two(at.getHours())}:${two(at.getMinutes())}:${two(at.getSeconds())}`;
}

export function date(when: string | Figure): string {
  return time(when).slice(0, 10);
}

const SIGNALS =
  "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM         XCPU XFSZ VTALRM PROF  IO PWR SYS";

export const signal = known((number) => {
  const name = SIGNALS.split(" ")[number - 1];
  return name ? `SIG${name}` : `signal ${number}`;
});

/** Quoted for a shell. */
export function command(words: readonly string[] | null | undefined): string {
  const quote = (word: string) =>
    /^[\w%+,\-./:=@\u0080-\uffff]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return (words ?? []).map(quote).join(" ");
}

function ranges(numbers: readonly string[]): string {
  const follows = (index: number) => {
    const before = numbers[index - 1];
    return before !== undefined && String(Number(before) + 1).padStart(before.length, "0") === numbers[index];
  };
  return numbers
    .map((number, index) => (!follows(index) ? `,${number}` : follows(index + 1) ? "" : `-${number}`))
    .join("")
    .slice(1);
}

/** As in node[1-3,7]. */
export function nodes(names: readonly string[] | null | undefined): string {
  const runs: { stem: string; numbers: string[] }[] = [];
  for (const name of names ?? []) {
    const [, stem = "", number = ""] = /^(.*?)(\d*)$/s.exec(name) ?? [];
    const last = runs.at(-1);
    if (number && last?.stem === stem && last.numbers[0]) last.numbers.push(number);
    else runs.push({ stem, numbers: [number] });
  }
  const texts = runs.map(
    ({ stem, numbers }) => stem + (numbers[1] ? `[${ranges(numbers)}]` : numbers.join("")),
  );
  return texts.join(",") || UNKNOWN;
}

export function user(owner: { user?: string | null; uid?: Figure }): string {
  return owner.user ?? owner.uid?.toString() ?? UNKNOWN;
}

/** Of a state or code, as in "out_of_memory". */
export function words(name: string): string {
  return name.replace(/[-_]/g, " ").replace(/\b(cpu|gpu|io)(?=s?\b)/g, (word) => word.toUpperCase());
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function sentence(text: string): string {
  return capital(text) + (/[.!?]$/.test(text) ? "" : ".");
}

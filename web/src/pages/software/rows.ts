/** The rows of the API's /report, and how its `where` names them. */
export type Label = Readonly<Record<string, string | number | boolean | null | undefined>>;

export interface Figures {
  jobs: number;
  users: number;
  cpu_hours: number | null;
  core_hours: number | null;
  last_used: string | null;
}

export type Row = Label & Figures;
export type Measure = Exclude<keyof Figures, "last_used">;

/** The fields of each report's rows. */
export const FIELDS = {
  software: ["software"],
  versions: ["software", "version", "user_compiled"],
  origins: ["user_compiled"],
  total: [],
  modules: ["module"],
  libraries: ["library"],
  packages: ["language", "name", "version"],
} as const;

export type Report = keyof typeof FIELDS;

const escaped = (character: string) => `%${character.charCodeAt(0).toString(16).padStart(2, "0")}`;

/** A field's exact value, as `where` takes it. */
export function valueOf(label: Label, field: string): string {
  const exact = label[`${field}_base64`];
  if (typeof exact === "string") return atob(exact).replace(/[^\w./-]/g, escaped);
  return String(label[field] ?? "").replace(/[%,]/g, escaped);
}

export function whereOf(label: Label, fields: readonly string[]): string {
  return fields.map((field) => `${field}=${valueOf(label, field)}`).join(",");
}

/** Each field may then have any of the values that are given for it. */
export function joinWhere(...parts: (string | undefined)[]): string {
  return [...new Set(parts.flatMap((part) => (part ? part.split(",") : [])))].join(",");
}

/** Those fields, with the exact bytes of any that is not UTF-8. */
export function fieldsOf(label: Label, fields: readonly string[]): Label {
  const kept: Record<string, Label[string]> = {};
  for (const field of fields) {
    kept[field] = label[field] ?? null;
    if (label[`${field}_base64`]) kept[`${field}_base64`] = label[`${field}_base64`];
  }
  return kept;
}

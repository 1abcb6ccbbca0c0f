/** CSV by the command line's rules: RFC 4180, and nothing that a spreadsheet would run. */
export type Value = string | number | boolean | null | undefined;

function field(value: Value): string {
  if (typeof value !== "string") return value == null || Number.isNaN(value) ? "" : String(value);
  // Spreadsheets take these as the start of a formula, even in quotes or behind spaces.
  const text = /^ *[=+\-@\t\r\n]/.test(value) ? `'${value}` : value;
  // In some locales they also split at semicolons and tabs.
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function csvText(rows: readonly (readonly Value[])[]): string {
  return rows.map((row) => `${row.map(field).join(",")}\r\n`).join("");
}

/** A text of the API's, or its exact bytes where it comes with FIELD_base64. */
export function exactBytes(text: string, base64: string | undefined): BlobPart {
  return base64 ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : text;
}

export function download(name: string, content: BlobPart, type: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name.replace(/[^\w.+-]+/g, "-");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The first row is the header. Without the byte order mark, Excel would not read UTF-8. */
export function downloadCsv(name: string, rows: readonly (readonly Value[])[]): void {
  download(`jobtrail-${name}.csv`, `\uFEFF${csvText(rows)}`, "text/csv");
}

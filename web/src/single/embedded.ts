/** The data that src/cli/single_file.c puts into a single file. */

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const quick = (Uint8Array as { fromBase64?: typeof fromBase64 }).fromBase64?.(text);
  if (quick) return quick;
  const raw = atob(text);
  const bytes = new Uint8Array(raw.length);
  for (let index = 0; index < raw.length; index++) bytes[index] = raw.charCodeAt(index);
  return bytes;
}

/** The element goes, to free its text. */
function unpack(id: string): Response {
  const element = document.getElementById(id);
  const packed = new Response(fromBase64(element?.textContent ?? ""));
  element?.remove();
  return new Response(packed.body?.pipeThrough(new DecompressionStream("gzip")));
}

export async function embeddedDocument<T>(): Promise<T> {
  return (await unpack("document").json()) as T;
}

export async function embeddedNumbers(): Promise<Uint8Array> {
  return new Uint8Array(await unpack("numbers").arrayBuffer());
}

/** For when either of those fails. */
export function reportDamage(): void {
  document.body.append("This file is damaged, or this browser is too old for it. Ask for a new copy.");
}

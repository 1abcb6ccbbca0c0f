/** Where answers come from: the API, or the data inside a single file. */
import { type Query, queryText } from "./route";

export interface Source {
  /** `path` is below api/v1/, as in "jobs/12/procs". It rejects with a Refusal. */
  ask(path: string, parameters: Query, signal: AbortSignal): Promise<unknown>;
  /** Whether asking again can give another answer. */
  live: boolean;
}

/** `code` is the API's, or "unreachable", or "not-embedded". */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The server refuses a user more than eight at once, and they may have a second tab. */
const MOST_OPEN = 4;
const RETRY_MS = [300, 1000, 3000];

let open = 0;
const waiting: (() => void)[] = [];

async function inTurn<T>(work: () => Promise<T>): Promise<T> {
  if (open < MOST_OPEN) open++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else open--;
  }
}

async function refusalOf(response: Response): Promise<Refusal> {
  const body = (await response.json().catch(() => null)) as { error?: Refusal } | null;
  const code = response.status === 401 ? "unauthenticated" : (body?.error?.code ?? "unreachable");
  return new Refusal(code, body?.error?.message ?? `The answer had the status ${response.status}.`);
}

export async function callApi(target: string, options: RequestInit): Promise<Response> {
  for (let tries = 0; ; tries++) {
    const response = await fetch(`api/v1/${target}`, options).catch(() => {
      throw new Refusal("unreachable", "The server did not answer.");
    });
    if (response.ok) return response;
    const pause = response.status === 429 || response.status === 503 ? RETRY_MS[tries] : undefined;
    if (pause === undefined) throw await refusalOf(response);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

export const apiSource: Source = {
  live: true,
  ask: (path, parameters, signal) =>
    inTurn(async () => (await callApi(path + queryText(parameters), { signal })).json() as Promise<unknown>),
};

/** Answers by their path and query, as in "jobs/12/files?by=mount", with the names in order. */
export function embeddedSource(answers: Readonly<Record<string, unknown>>): Source {
  return {
    live: false,
    ask(path, parameters) {
      const key = path + queryText(parameters);
      return Object.hasOwn(answers, key)
        ? Promise.resolve(answers[key])
        : Promise.reject(new Refusal("not-embedded", "This file does not hold that view."));
    },
  };
}

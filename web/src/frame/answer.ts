import { useEffect, useLayoutEffect, useState } from "preact/hooks";

import { type Query, queryText } from "./route";
import { useSite } from "./site";
import { Refusal } from "./source";

export interface Answer<T> {
  /** While other parameters of the same path load, this is still the answer to the earlier ones. */
  data: T | undefined;
  /** With `data`, it is a refresh that failed. */
  error: Refusal | undefined;
  loading: boolean;
  reload: () => void;
}

export interface AskOptions<T> {
  /** Asks again so long after each answer, or later after a slow one, while the tab is visible. */
  refreshMs?: number | false | ((data: T) => number | false);
}

interface Held<T> {
  path?: string;
  key?: string;
  data?: T;
  error?: Refusal;
  tookMs?: number;
}

/** A page that is left open keeps the server at work for a tenth of the time at most. */
const REST_PER_WORK = 9;

function afterVisiblePause(ms: number, signal: AbortSignal, then: () => void): void {
  const timer = setTimeout(() => {
    if (document.hidden) document.addEventListener("visibilitychange", then, { once: true, signal });
    else then();
  }, ms);
  signal.addEventListener("abort", () => clearTimeout(timer));
}

/** Asks the site's source. A null path asks nothing, and stays loading. */
export function useAnswer<T>(
  path: string | null,
  parameters: Query = {},
  options: AskOptions<T> = {},
): Answer<T> {
  const { source } = useSite();
  const [held, setHeld] = useState<Held<T>>({});
  const [round, setRound] = useState(0);
  const key = `${path}${queryText(parameters)}`;
  const reload = () => setRound((before) => before + 1);

  // A plain effect would wait for a frame to be drawn.
  useLayoutEffect(() => {
    if (path === null) return;
    const asking = new AbortController();
    const began = performance.now();
    const tookMs = () => performance.now() - began;
    source.ask(path, parameters, asking.signal).then(
      (data) => asking.signal.aborted || setHeld({ path, key, data: data as T, tookMs: tookMs() }),
      (cause: unknown) => {
        if (asking.signal.aborted) return;
        const error = cause instanceof Refusal ? cause : new Refusal("failed", String(cause));
        setHeld((before) => ({
          path,
          key,
          error,
          tookMs: tookMs(),
          data: before.key === key ? before.data : undefined,
        }));
      },
    );
    return () => asking.abort();
  }, [source, key, round]);

  const current = held.key === key;
  const data = held.path === path ? held.data : undefined;
  const { refreshMs } = options;
  const pause = data !== undefined && (typeof refreshMs === "function" ? refreshMs(data) : refreshMs);
  useEffect(() => {
    if (!pause || !current || !source.live || held.error?.code === "unauthenticated") return;
    const waiting = new AbortController();
    afterVisiblePause(Math.max(pause, REST_PER_WORK * (held.tookMs ?? 0)), waiting.signal, reload);
    return () => waiting.abort();
  }, [held, current, pause]);

  return { data, error: current ? held.error : undefined, loading: !current, reload };
}

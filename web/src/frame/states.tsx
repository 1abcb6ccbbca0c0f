/** Loading, empty and error states. Each says what to do next. */
import type { ComponentChildren } from "preact";

import type { Answer } from "./answer";
import { sentence } from "./format";
import { WithCode } from "./layout";
import type { Refusal } from "./source";

export function Loading() {
  return (
    <div class="state loading" role="status" aria-busy="true">
      <span class="spinner" />
      Loading…
    </div>
  );
}

/** The children say what to do. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="state">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function SignInAdvice() {
  return (
    <>
      Run <code>jobtrail web</code> on the cluster, and open the link that it prints.
    </>
  );
}

const CURES: Record<string, [title: string, advice: ComponentChildren] | undefined> = {
  unauthenticated: ["You are not signed in", <SignInAdvice />],
  unreachable: ["The server cannot be reached", "Check your connection, and that the server is running."],
  "not-found": [
    "Not found",
    "Check the address. You see only your own jobs, unless you are an administrator.",
  ],
  "not-embedded": ["Not in this file", "The dashboard has every view."],
  "bad-request": ["That cannot be asked", "Change the filters."],
  "answer-too-large": ["The answer is too large", "Choose a shorter time span, or add a filter."],
  "query-timeout": ["That took too long", "Choose a shorter time span, or add a filter."],
  busy: ["The server is busy", "Wait a moment."],
  "too-many-queries": ["You have too many questions open", "Close other tabs of the dashboard."],
};

const FINAL = ["not-found", "not-embedded", "bad-request", "answer-too-large", "unauthenticated"];

export function Failure({ error, retry }: { error: Refusal; retry?: () => void }) {
  const [title, advice] = CURES[error.code] ?? ["The server failed", "If it lasts, tell an administrator."];
  return (
    <div class="state failure" role="alert">
      <strong>{title}</strong>
      {error.code !== "unauthenticated" && (
        <p>
          <WithCode text={sentence(error.message)} />
        </p>
      )}
      <p>{advice}</p>
      {retry && !FINAL.includes(error.code) && <button onClick={retry}>Try again</button>}
    </div>
  );
}

/** Gives the data to its child once there is some, and dims it while a newer answer loads. */
export function Loaded<T>({
  answer,
  children,
}: {
  answer: Answer<T>;
  children: (data: T) => ComponentChildren;
}) {
  const { data, error, loading, reload } = answer;
  if (data === undefined) return error ? <Failure error={error} retry={reload} /> : <Loading />;
  return (
    <div class="loaded" aria-busy={loading}>
      {error && (
        <p class="notice warning" role="alert">
          This is no longer live.{" "}
          {error.code === "unauthenticated" ? <SignInAdvice /> : sentence(error.message)}
        </p>
      )}
      {children(data)}
    </div>
  );
}

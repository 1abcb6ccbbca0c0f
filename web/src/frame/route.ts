/** All of a view's state is in the URL's fragment, as in #/jobs/12?tab=files. */
import { useLayoutEffect, useState } from "preact/hooks";

export type Query = Readonly<Record<string, string | number | boolean | null | undefined>>;

export interface Route {
  path: string[];
  query: Readonly<Record<string, string | undefined>>;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function currentRoute(): Route {
  const [, path = "", query = ""] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return {
    path: path.split("/").filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** "?a=1&b=2" in the order of the names, without what is empty, null or false. */
export function queryText(query: Query): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "" && value !== false) parameters.set(name, String(value));
  }
  parameters.sort();
  const text = parameters.toString();
  return text && `?${text}`;
}

export function href(path: readonly string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join("/")}${queryText(query)}`;
}

/** The present view with some of its query changed. Null removes a name. */
export function hrefWith(changes: Query): string {
  const { path, query } = currentRoute();
  return href(path, { ...query, ...changes });
}

/** With `replace`, the Back button skips the view that is left. */
export function setQuery(changes: Query, { replace = false } = {}): void {
  if (replace) location.replace(hrefWith(changes));
  else location.hash = hrefWith(changes);
}

let shown: Route | undefined;
const followers = new Set<(route: Route) => void>();

function followHash(): void {
  const route = (shown = currentRoute());
  followers.forEach((follow) => follow(route));
}

/** All learn of a change together. Else a page that is being left would ask questions from the next one's URL. */
export function useRoute(): Route {
  const [, follow] = useState(shown);
  useLayoutEffect(() => {
    followers.add(follow);
    return () => followers.delete(follow);
  }, []);
  if (!shown) addEventListener("hashchange", followHash);
  return (shown ??= currentRoute());
}

/** Those of the query's values that have one of these names. */
export function pick(query: Route["query"], names: readonly string[]): Route["query"] {
  return Object.fromEntries(names.filter((name) => query[name]).map((name) => [name, query[name]]));
}

/** What every page may know of where it is shown. */
import { type ComponentType, createContext } from "preact";
import { useContext } from "preact/hooks";

import { apiSource, type Source } from "./source";

export interface Session {
  user: string | null;
  uid: number | null;
  administrator: boolean;
  clusters: string[] | null;
  version: string;
  can_sign_out: boolean;
}

/** Takes every route that starts with its name. */
export interface Section {
  name: string;
  title: string;
  Page: ComponentType;
}

export interface Site {
  source: Source;
  /** The first is the home page. */
  sections: readonly Section[];
  /** A single file has none. */
  session?: Session;
  /** Stands in the header of a single file, as in "Written 2026-01-05". */
  caption?: string;
}

export const SiteContext = createContext<Site>({ source: apiSource, sections: [] });

export function useSite(): Site {
  return useContext(SiteContext);
}

/** Light or dark: the system's, unless the reader has switched. The colours are in styles/tokens.css. */
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const KEY = "jobtrail-theme";
const CHANGED = "jobtrail-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

const systemTheme = (): Theme => (system.matches ? "dark" : "light");
const shownTheme = () => document.documentElement.dataset.theme as Theme;

/** A browser may forbid storage. The choice then lasts as long as the page. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function show(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event(CHANGED));
}

export function startTheme(): void {
  const follow = () => {
    const kept = withStorage((storage) => storage.getItem(KEY));
    show(kept === "light" || kept === "dark" ? kept : systemTheme());
  };
  system.addEventListener("change", follow);
  follow();
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const theme = shownTheme() === "dark" ? "light" : "dark";
  withStorage((storage) => (theme === systemTheme() ? storage.removeItem(KEY) : storage.setItem(KEY, theme)));
  show(theme);
}

export function useTheme(): Theme {
  const [theme, setTheme] = useState(shownTheme);
  useEffect(() => {
    const follow = () => setTheme(shownTheme());
    addEventListener(CHANGED, follow);
    return () => removeEventListener(CHANGED, follow);
  }, []);
  return theme;
}

export const SERIES_COLOURS = 7;

/** A number is a place in the palette for series. "other" is for the rest, taken together. */
export type Colour = number | "other" | "good" | "bad" | "warning" | "accent";

export function colourVariable(colour: Colour): string {
  return typeof colour === "number" ? `--series-${colour % SERIES_COLOURS}` : `--${colour}-fill`;
}

export function cssColour(colour: Colour): string {
  return `var(${colourVariable(colour)})`;
}

/** For a canvas, which knows no variables. */
export function resolve(variable: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
}

import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";

import { user } from "./format";
import { Icon } from "./icons";
import { Card, Page } from "./layout";
import { href, useRoute } from "./route";
import { useSite } from "./site";
import { Empty } from "./states";
import { switchTheme, useTheme } from "./theme";

function ThemeSwitch() {
  const dark = useTheme() === "dark";
  const label = `Switch to the ${dark ? "light" : "dark"} theme`;
  return (
    <button class="quiet" aria-label={label} title={label} onClick={switchTheme}>
      <Icon name={dark ? "sun" : "moon"} />
    </button>
  );
}

function focusSearch(event: KeyboardEvent): void {
  const search = document.querySelector<HTMLElement>(".control.main input");
  const typing = event.target instanceof Element && event.target.matches("input, select, textarea");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || typing || !search) return;
  event.preventDefault();
  search.focus();
}

/** Keeps a fault in one page from blanking the whole dashboard. */
function Guarded({ children }: { children: ComponentChildren }) {
  const [fault] = useErrorBoundary((error) => console.error(error)) as [unknown, unknown];
  if (!fault) return <>{children}</>;
  return (
    <Card>
      <Empty title="This page could not be drawn">
        Reload it. If that does not help, report its address as a bug.
      </Empty>
    </Card>
  );
}

function NoSuchPage() {
  return (
    <Page title="No such page">
      <Card>
        <Empty title="Nothing is at this address">Choose a page from the bar above.</Empty>
      </Card>
    </Page>
  );
}

/** `children`, if any, stand in place of the route's page. */
export function Shell({ onSignOut, children }: { onSignOut?: () => void; children?: ComponentChildren }) {
  const { sections, session, caption } = useSite();
  const { path } = useRoute();
  const section = path[0] ? sections.find(({ name }) => name === path[0]) : sections[0];
  const Shown = section?.Page ?? NoSuchPage;
  const main = useRef<HTMLElement>(null);
  const place = path.join("/");
  const firstPlace = useRef<string | null>(place);

  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);
  useEffect(() => {
    if (firstPlace.current === place) return;
    firstPlace.current = null;
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  return (
    <>
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header class="bar">
        <a class="brand" href="#/">
          <Icon name="trail" />
          jobtrail
        </a>
        <nav aria-label="Pages">
          {sections.length > 1 &&
            sections.map(({ name, title }) => (
              <a key={name} href={href([name])} aria-current={name === section?.name ? "page" : undefined}>
                {title}
              </a>
            ))}
        </nav>
        <div class="who">
          {caption}
          {session && (
            <span title={`jobtrail ${session.version}`}>
              {user(session)}
              {session.administrator && <span class="faint optional"> · administrator</span>}
            </span>
          )}
          {session?.can_sign_out && (
            <button class="quiet" onClick={onSignOut}>
              Sign out
            </button>
          )}
          <ThemeSwitch />
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {children ?? (
          <Guarded key={place}>
            <Shown />
          </Guarded>
        )}
      </main>
    </>
  );
}

/** The software pages. They ask only the API's /report, which a single file answers in the browser. */
import "./software.css";

import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";

import { capital } from "../../frame/format";
import { Card, Page } from "../../frame/layout";
import { useRoute } from "../../frame/route";
import { Empty } from "../../frame/states";
import { All } from "./all";
import { One } from "./one";
import { ExtentContext, ScopeFilters, useScope } from "./scope";
import { PROGRAMS, TOPICS } from "./topics";
import { Unused } from "./unused";
import { UserCompiled } from "./user-compiled";

interface View {
  name: string;
  title: string;
  content: ComponentChildren;
}

const VIEWS: View[] = [
  ...TOPICS.map((topic) => ({ name: topic.all, title: capital(topic.all), content: <All topic={topic} /> })),
  { name: "user-compiled", title: "User-compiled", content: <UserCompiled /> },
  { name: "unused-modules", title: "Unused modules", content: <Unused /> },
];

const LEAD = "A job counts on the day that it ended, in UTC.";

export function SoftwarePage() {
  const { path, query } = useRoute();
  const scope = useScope();
  const note = useContext(ExtentContext)?.note;
  const place = path[1] ?? PROGRAMS.all;
  const topic = TOPICS.find(({ one }) => one === place);
  const view = VIEWS.find(({ name }) => name === (topic?.all ?? place));
  return (
    <Page title={topic ? topic.name(query) : "Software"} lead={note ? `${note} ${LEAD}` : LEAD}>
      <nav class="tabs" aria-label="Software">
        {VIEWS.map(({ name, title }, index) => (
          <a key={name} href={scope.pageHref(index ? [name] : [])} aria-current={name === view?.name}>
            {title}
          </a>
        ))}
      </nav>
      <ScopeFilters />
      {topic ? (
        <One topic={topic} />
      ) : (
        (view?.content ?? (
          <Card>
            <Empty title="Nothing is at this address">Choose one of the tabs above.</Empty>
          </Card>
        ))
      )}
    </Page>
  );
}

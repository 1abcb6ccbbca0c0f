/** All programs, modules, libraries or packages. */
import { useMemo } from "preact/hooks";

import type { Answer } from "../../frame/answer";
import { TextFilter } from "../../frame/controls";
import * as format from "../../frame/format";
import { Card, Link, Stat, Stats } from "../../frame/layout";
import { useRoute } from "../../frame/route";
import type { Column } from "../../frame/table";
import { Headlines, Ranking } from "./figures";
import { FIELDS, fieldsOf, type Label, type Row, whereOf } from "./rows";
import { type Scope, useReport, useScope } from "./scope";
import { PROGRAMS, type Topic } from "./topics";
import { Trend } from "./trend";

function oneHref(scope: Scope, topic: Topic, label: Label): string {
  return scope.pageHref([topic.one], fieldsOf(label, FIELDS[topic.report]));
}

export function nameColumn(scope: Scope, topic: Topic): Column<Row> {
  return {
    key: topic.report === "packages" ? "name" : (FIELDS[topic.report][0] ?? ""),
    title: format.capital(topic.one),
    kind: topic.report === "libraries" ? "code" : "text",
    cell: (row) => <Link href={oneHref(scope, topic, row)}>{topic.name(row)}</Link>,
  };
}

/** Of the core hours, from the rows of the report "origins". */
function ownShare(origins: readonly Row[]): number | null {
  const own = origins.find((row) => row.user_compiled);
  return format.ratio(own ? own.core_hours : 0, format.sum(origins.map((row) => row.core_hours)));
}

export function ShareStat({ origins, href }: { origins: readonly Row[]; href?: string }) {
  const share = ownShare(origins);
  return (
    <Stat
      label="User-compiled"
      value={format.percent(share && 100 * share)}
      note="of core hours"
      share={share}
      href={href}
    />
  );
}

function Totals() {
  const [total, origins] = [useReport("total"), useReport("origins")];
  const href = useScope().pageHref(["user-compiled"]);
  if (!total.data?.length) return null;
  return (
    <div class="loaded" aria-busy={total.loading || origins.loading}>
      <Stats>
        <Headlines row={total.data[0]} />
        <ShareStat origins={origins.data ?? []} href={href} />
      </Stats>
    </div>
  );
}

/** Those whose names hold the text in the search box. */
export function useFound<T extends Label>(answer: Answer<T[]>, name: (label: Label) => string): Answer<T[]> {
  const text = useRoute().query.find?.toLowerCase();
  const data = useMemo(
    () => (text ? answer.data?.filter((row) => name(row).toLowerCase().includes(text)) : answer.data),
    [answer.data, text],
  );
  return { ...answer, data };
}

export function Finder() {
  return <TextFilter name="find" label="Find" placeholder="Part of a name" main eager />;
}

export function All({ topic }: { topic: Topic }) {
  const scope = useScope();
  const all = useReport(topic.report);
  const ranking = useFound(all, topic.name);
  const searching = Boolean(useRoute().query.find);
  const columns = [nameColumn(scope, topic), ...topic.columns];
  const shared = topic.adds ? undefined : `A program's hours count in full for each of its ${topic.all}.`;
  return (
    <>
      {topic === PROGRAMS && <Totals />}
      <Trend
        title={`The top ${topic.all} over time`}
        what={topic.all}
        report={topic.report}
        ranking={ranking}
        adds={topic.adds && !searching}
        name={topic.name}
        href={(label) => oneHref(scope, topic, label)}
        advice={topic.advice}
      />
      {Boolean(all.data?.length) && (
        <Card title={`All ${topic.all}`} note={shared} actions={<Finder />}>
          <Ranking
            name={topic.all}
            answer={ranking}
            columns={columns}
            whereOfRow={(row) => whereOf(row, FIELDS[topic.report])}
            first={25}
          />
        </Card>
      )}
    </>
  );
}

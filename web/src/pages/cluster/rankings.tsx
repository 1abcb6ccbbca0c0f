import { useAnswer } from "../../frame/answer";
import { Choice, type Option, useChoice } from "../../frame/controls";
import * as format from "../../frame/format";
import { jobsHref } from "../../frame/jobs";
import { Card, Gauge, Link } from "../../frame/layout";
import type { Query } from "../../frame/route";
import { useSite } from "../../frame/site";
import { Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import type { Findings, Group, Measure, Row } from "./documents";
import { type Scope, scopeJobs } from "./scope";
import { filterOf, findingOf, keyOf, labelOf, MEASURES, type View } from "./views";

const RANKED = 500;

interface Props {
  view: View;
  scope: Scope;
}

/** Jobs that lack the group, such as those with no account, cannot be listed. */
function linked(text: string, row: Row, group: Group, scope: Scope, more: Query) {
  const key = keyOf(row, group);
  if (key === null) return <span class="faint">{text}</span>;
  return <Link href={jobsHref({ ...scopeJobs(scope), ...more, ...filterOf(key, group) })}>{text}</Link>;
}

function nameColumn({ view, scope }: Props, group: Group, title: string): Column<Row> {
  return {
    key: group,
    title,
    kind: "clip",
    value: (row) => keyOf(row, group),
    cell: (row) => linked(labelOf(keyOf(row, group), group), row, group, scope, { finding: view.finding }),
  };
}

function figureColumns(measures: readonly Measure[], group: Group, scope: Scope): Column<Row>[] {
  return measures.map((key, place) => {
    const { title, format: write } = MEASURES[key];
    const cell = (row: Row) => (
      <span class="plainly">
        {row[key] ? linked(write(row[key]), row, group, scope, { finding: findingOf(key) }) : write(row[key])}
      </span>
    );
    return { key, title, format: write, cell, optional: place > 0 };
  });
}

function shareColumn({ title, part, whole }: View["share"], total: Row): Column<Row> {
  const value = (row: Row) => format.ratio(row[part], whole ? row[whole] : total[part]);
  const cell = (row: Row) => <Gauge share={value(row)} />;
  return { key: "share", title, value, format: format.percent, cell };
}

function commonestColumn(key: "top_failure" | "top_waste", group: Group, scope: Scope): Column<Row> {
  const cell = (row: Row) => {
    const code = row[key];
    return code ? linked(labelOf(code, "code"), row, group, scope, { finding: code }) : format.UNKNOWN;
  };
  return { key, title: "Commonest", cell, optional: true };
}

function Ranked({ view, scope, group }: Props & { group: Group }) {
  const answer = useAnswer<Findings>("findings", { ...scope, report: view.report, by: group, limit: RANKED });
  const columns = (total: Row) => [
    nameColumn({ view, scope }, group, format.capital(group)),
    ...figureColumns(view.columns, group, scope),
    shareColumn(view.share, total),
    ...(view.commonest ? [commonestColumn(view.commonest, group, scope)] : []),
  ];
  return (
    <Loaded answer={answer}>
      {({ rows, total }) => (
        <Table
          name="ranking"
          rows={rows}
          columns={columns(total)}
          first={12}
          footer={
            rows.length === RANKED ? <span>The first {RANKED}. A filter finds others.</span> : undefined
          }
        />
      )}
    </Loaded>
  );
}

export function Ranking({ view, scope }: Props) {
  const several = (useSite().session?.clusters?.length ?? 0) > 1;
  const groups = several ? [...view.groups, "cluster"] : view.groups;
  const options = groups.map((group): Option => [group, format.capital(group)]);
  const group = useChoice("by", options) as Group;
  return (
    <Card title={`${view.title} by ${group}`} actions={<Choice name="by" label="Group" options={options} />}>
      <Ranked key={group} view={view} scope={scope} group={group} />
    </Card>
  );
}

/** `findings` is by code. */
export function Causes({ view, scope, findings }: Props & { findings: Findings }) {
  const failures = view.report === "failures";
  const measures = view.columns.filter(findingOf);
  return (
    <Card
      title={failures ? "Root causes" : "Kinds of waste"}
      note={
        failures
          ? "Each failed job counts once."
          : "A job may have several. Excess memory or time counts no idle hours."
      }
    >
      <Table
        name="causes"
        rows={findings.rows}
        columns={[
          nameColumn({ view, scope }, "code", "Finding"),
          ...figureColumns(measures, "code", scope),
          shareColumn(
            { title: failures ? "Share" : "Of idle core hours", part: view.columns[0] },
            findings.total,
          ),
        ]}
      />
    </Card>
  );
}

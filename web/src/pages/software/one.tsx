/** One program, module, library or package. The URL has its fields, and one that it lacks is unknown. */
import { Badge, Card, Columns, Notice, Stats } from "../../frame/layout";
import { useRoute } from "../../frame/route";
import { Loaded } from "../../frame/states";
import type { Column } from "../../frame/table";
import { Headlines, NothingCounted, Owners, Ranking, Sizes } from "./figures";
import { FIELDS, type Label, type Row, whereOf } from "./rows";
import { useReport, useScope } from "./scope";
import { PROGRAMS, type Topic } from "./topics";
import { Trend } from "./trend";

const VERSION_COLUMNS: Column<Row>[] = [
  { key: "software" },
  { key: "version", title: "Version", kind: "text" },
  {
    key: "user_compiled",
    title: "Built by",
    cell: (row) => (row.user_compiled ? <Badge tone="accent">A user</Badge> : "The site or system"),
  },
];

function versionName({ version, user_compiled }: Label): string {
  return `${version ?? "No version"}${user_compiled ? ", user-compiled" : ""}`;
}

function Versions({ where }: { where: string }) {
  const scope = useScope();
  const ranking = useReport("versions", { where });
  const whereOfRow = (row: Label) => whereOf(row, FIELDS.versions);
  return (
    <>
      <Trend
        title="Versions over time"
        what="versions"
        report="versions"
        where={where}
        ranking={ranking}
        adds
        name={versionName}
        href={(label) => scope.jobsHref(whereOfRow(label))}
      />
      <Card title="Versions">
        <Ranking name="versions" answer={ranking} columns={VERSION_COLUMNS} whereOfRow={whereOfRow} />
      </Card>
    </>
  );
}

export function One({ topic }: { topic: Topic }) {
  const { query } = useRoute();
  const { report } = topic;
  const where = whereOf(query, FIELDS[report]);
  const answer = useReport(report, { where });
  const jobs = useScope().jobsHref(where);
  if (!answer.data?.length) {
    return (
      <Card>
        <Loaded answer={answer}>{() => <NothingCounted what={`use of this ${topic.one}`} />}</Loaded>
      </Card>
    );
  }
  return (
    <>
      {topic === PROGRAMS && !query.software && (
        <Notice>
          No rule names these programs. Most are users' own. <code>jobtrail report user-compiled</code> lists
          their paths.
        </Notice>
      )}
      <Loaded answer={answer}>
        {([row]) => (
          <Stats>
            <Headlines row={row} where={where} />
          </Stats>
        )}
      </Loaded>
      {topic === PROGRAMS ? (
        <Versions where={where} />
      ) : (
        <Trend
          title="Use over time"
          what="use"
          report={report}
          ranking={answer}
          adds
          name={topic.name}
          href={() => jobs}
        />
      )}
      <Columns>
        <Sizes by="nodes" report={report} where={where} />
        <Sizes by="size" report={report} where={where} />
      </Columns>
      <Columns>
        <Owners by="user" report={report} where={where} />
        <Owners by="account" report={report} where={where} />
      </Columns>
    </>
  );
}

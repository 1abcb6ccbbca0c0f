/** What users built themselves, against what the site and the system provide. */
import { Card, Columns, Stats } from "../../frame/layout";
import { nameColumn, ShareStat } from "./all";
import { Headlines, Owners, Ranking } from "./figures";
import { FIELDS, joinWhere, whereOf } from "./rows";
import { useReport, useScope } from "./scope";
import { PROGRAMS } from "./topics";
import { Trend } from "./trend";

const OWN = "user_compiled=true";

function Builds() {
  const scope = useScope();
  const programs = useReport("software", { where: OWN });
  return (
    <>
      <Card title="What users built" note="A well-known code that many build may be worth installing.">
        <Ranking
          name="user-compiled programs"
          answer={programs}
          columns={[nameColumn(scope, PROGRAMS)]}
          whereOfRow={(row) => joinWhere(whereOf(row, FIELDS.software), OWN)}
        />
      </Card>
      <Columns>
        <Owners by="user" report="total" where={OWN} />
        <Owners by="account" report="total" where={OWN} />
      </Columns>
    </>
  );
}

export function UserCompiled() {
  const scope = useScope();
  const origins = useReport("origins");
  const own = origins.data?.find((row) => row.user_compiled);
  return (
    <>
      {origins.data && origins.data.length > 0 && (
        <div class="loaded" aria-busy={origins.loading}>
          <Stats>
            <ShareStat origins={origins.data} href={scope.jobsHref(OWN) ?? undefined} />
            <Headlines row={own} where={OWN} />
          </Stats>
        </div>
      )}
      <Trend
        title="Who built it, over time"
        what="programs"
        report="origins"
        ranking={origins}
        adds
        name={(label) => (label.user_compiled ? "User-compiled" : "The site or system")}
        href={(label) => scope.jobsHref(whereOf(label, FIELDS.origins))}
        advice={PROGRAMS.advice}
      />
      {own && <Builds />}
    </>
  );
}

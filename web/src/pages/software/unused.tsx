/** The site's modules that no job used. */
import { useAnswer } from "../../frame/answer";
import { count } from "../../frame/format";
import { Card, Link } from "../../frame/layout";
import { useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { Finder, useFound } from "./all";
import { fieldsOf, type Label } from "./rows";
import { useScope } from "./scope";
import { MODULES } from "./topics";

const ALL_TIME = { span: "all", since: null, until: null };

function UnusedOf({ installed }: { installed: number }) {
  const scope = useScope();
  const asked = useAnswer<Label[]>("report", { ...scope.parameters, report: "unused-modules" });
  const answer = useFound(asked, MODULES.name);
  const searching = Boolean(useRoute().query.find);
  const history = (row: Label) =>
    scope.pageHref([MODULES.one], { ...fieldsOf(row, ["module"]), ...ALL_TIME });
  const columns: Column<Label>[] = [
    {
      key: "module",
      title: "Module",
      kind: "text",
      cell: (row) => <Link href={history(row)}>{row.module}</Link>,
    },
  ];
  const empty = searching ? (
    <Empty title="No unused module matches">Clear the search.</Empty>
  ) : (
    <Empty title="Every module was used">
      Choose a shorter time to find those that are falling out of use.
    </Empty>
  );
  return (
    <Card
      title="Unused modules"
      note={`The site has ${count(installed, "module")}. None of the jobs that you see under these filters loaded these, or used a program or library from them.`}
      actions={<Finder />}
    >
      <Loaded answer={answer}>
        {(rows) => <Table name="unused modules" rows={rows} columns={columns} first={100} empty={empty} />}
      </Loaded>
    </Card>
  );
}

export function Unused() {
  const installed = useAnswer<Label[]>("report", { report: "site-modules" });
  if (installed.data?.length) return <UnusedOf installed={installed.data.length} />;
  return (
    <Card>
      <Loaded answer={installed}>
        {() => (
          <Empty title="The site's modules are not known">
            Name Lmod's reverse map as <code>lmod_reverse_map</code> in the configuration's{" "}
            <code>[software]</code> section.
          </Empty>
        )}
      </Loaded>
    </Card>
  );
}

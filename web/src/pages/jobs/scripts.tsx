import { useAnswer } from "../../frame/answer";
import { useSpan } from "../../frame/controls";
import * as format from "../../frame/format";
import { jobHref } from "../../frame/jobs";
import { Card } from "../../frame/layout";
import { pick, useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import type { Paged } from "../job/documents";
import { identity, type Listed, Moment } from "./columns";
import { JobFilters } from "./filters";
import { Pager } from "./pager";

type Line = Listed & { submitted: string | null; line_number: number | null };

const NAMES = "cluster user account partition since until limit".split(" ");
const PAGE = 50;

const COLUMNS: Column<Line>[] = [
  {
    key: "submitted",
    title: "Submitted",
    cell: ({ submitted }) => <Moment time={submitted} />,
    optional: true,
  },
  {
    key: "line_number",
    title: "Line",
    format: format.integer,
    cell: (line) => <a href={jobHref(line, { tab: "script" })}>{line.line_number}</a>,
  },
  { key: "line", title: "Text", kind: "code" },
];

export function ScriptSearch() {
  const { query } = useRoute();
  const parameters = {
    limit: PAGE,
    ...pick(query, [...NAMES, "cursor"]),
    ...useSpan("all"),
    text: query.search,
  };
  const answer = useAnswer<Paged<Line>>(query.search ? "search" : null, parameters);
  const empty = <Empty title="No script has that text">Try less of it, or a longer time.</Empty>;
  return (
    <>
      <JobFilters names={NAMES} placeholder="Text in a script, such as: module load gromacs" />
      <Card>
        {query.search ? (
          <Loaded answer={answer}>
            {(page) => (
              <Table
                name="script-lines"
                rows={page.items}
                columns={[...identity(page.items), ...COLUMNS]}
                first={200}
                empty={empty}
                footer={<Pager page={page} noun="line" />}
              />
            )}
          </Loaded>
        ) : (
          <Empty title="Search the submitted scripts">Type some text above, and press Enter.</Empty>
        )}
      </Card>
    </>
  );
}

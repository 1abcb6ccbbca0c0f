import { Choice, Filters, type Option, SelectFilter, TextFilter } from "../../frame/controls";
import { Card } from "../../frame/layout";
import { type Query, useRoute } from "../../frame/route";
import { Empty, Loaded } from "../../frame/states";
import { type Column, Table } from "../../frame/table";
import { useJobAnswer } from "./ask";
import type { Job } from "./documents";

type Kept = Record<"node" | "step" | "executable", string | null>;
type Variables = Record<string, string | null>;

interface Variable {
  name: string;
  value: string | null;
  submitted?: string | null;
}

const NAME: Column<Variable> = { key: "name", title: "Name", cell: ({ name }) => <code>{name}</code> };
const WHOLE: Column<Variable>[] = [NAME, { key: "value", title: "Value", kind: "code" }];
const CHANGES: Column<Variable>[] = [
  NAME,
  { key: "submitted", title: "As submitted", kind: "code" },
  { key: "value", title: "At run time", kind: "code" },
];

/** NAME_base64 beside NAME holds the exact bytes of a value that is not UTF-8. */
function variablesOf(answer: Variables | Variable[]): Variable[] {
  if (Array.isArray(answer)) return answer;
  const isExact = (name: string) => name.endsWith("_base64") && answer[name.slice(0, -7)]?.includes("\uFFFD");
  return Object.entries(answer).flatMap(([name, value]) => (isExact(name) ? [] : { name, value }));
}

/** An option's value is the query that chooses that environment. */
function optionsOf(kept: readonly Kept[]): Option[] {
  const options = kept.map(({ node, step, executable }): Option => {
    const known = Object.entries({ node, step, executable }).filter(
      (entry): entry is [string, string] => entry[1] !== null,
    );
    const label = [executable?.split("/").at(-1), step && `in step ${step}`, node && `on ${node}`];
    return [new URLSearchParams(known).toString(), label.filter(Boolean).join(" ")];
  });
  return [["", "The submission"], ...new Map(options)];
}

function parametersOf(of: string, changes: boolean): Query {
  const chosen = new URLSearchParams(of);
  return {
    node: chosen.get("node"),
    step: chosen.get("step"),
    executable: chosen.get("executable"),
    diff: changes,
  };
}

export function Environment({ job }: { job: Job }) {
  const { of = "", only, find = "" } = useRoute().query;
  const kept = useJobAnswer<Kept[]>(job, "env", { list: true });
  const answer = useJobAnswer<Variables | Variable[]>(job, "env", parametersOf(of, Boolean(of && only)));
  const matches = ({ name, value }: Variable) =>
    `${name}=${value}`.toLowerCase().includes(find.toLowerCase());
  const empty = <Empty title="No variable matches">Clear the search, or choose another environment.</Empty>;
  return (
    <Card>
      <Filters>
        <TextFilter name="find" label="Find" placeholder="A name or a value" main eager />
        <SelectFilter name="of" label="Environment of" options={optionsOf(kept.data ?? [])} />
        {of && (
          <Choice
            name="only"
            label="Which variables"
            options={[
              ["", "All"],
              ["changed", "Changed"],
            ]}
          />
        )}
      </Filters>
      {answer.error?.code === "not-found" ? (
        <Empty title="This environment was not kept">Choose another, if the list has one.</Empty>
      ) : (
        <Loaded answer={answer}>
          {(data) => (
            <Table
              name="environment"
              rows={variablesOf(data).filter(matches)}
              first={200}
              empty={empty}
              columns={Array.isArray(data) ? CHANGES : WHOLE}
            />
          )}
        </Loaded>
      )}
    </Card>
  );
}

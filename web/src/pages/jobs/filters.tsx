import { useState } from "preact/hooks";

import {
  ClusterFilter,
  type Option,
  SelectFilter,
  SpanFilter,
  TextFilter,
  Filters,
} from "../../frame/controls";
import { capital, words } from "../../frame/format";
import { JOB_STATES } from "../../frame/jobs";
import { href, pick, type Query, useRoute } from "../../frame/route";
import { FINDING_CODES } from "./finding-codes";

const FIRST_PAGE = { cursor: null };

const TEXTS: Record<string, string | undefined> = {
  account: "",
  partition: "",
  node: "",
  software: "GROMACS/2024*",
  module: "OpenMPI",
  library: "libfftw3",
  package: "numpy/1.*",
  cpus: "5-16",
  nodes: "2-4",
  "ended-before": "2026-01-05",
  where: "software=GROMACS",
  mount: "/scratch",
  name: "",
  job: "",
};

const labelled = (name: string): Option => [name, capital(words(name))];
const STATES: Option[] = [
  ["", "Any"],
  ["failed,timeout,out_of_memory,node_failure", "Any failure"],
  ...JOB_STATES.map(labelled),
];
const FINDINGS: Option[] = [
  ["", "All jobs"],
  ["failure", "Any failure"],
  ["waste", "Any waste"],
  ...FINDING_CODES.map(labelled),
];
const SIZES: Option[] = [
  ["", "50"],
  ["200", "200"],
  ["1000", "1,000"],
];

/** An id, as in 12, 12_3, 12+1, 12.0 or 12[3], finds that job. Other text is part of a name. */
export function searchParameters(search: string | undefined): Query {
  if (!search) return {};
  if (/^\d+([_+.]\d+|\[\d*\])?$/.test(search)) return { job: search };
  return { name: /[*?]/.test(search) ? search : `*${search}*` };
}

interface JobFiltersProps {
  /** The API's parameters that this view takes. */
  names: readonly string[];
  placeholder?: string;
}

export function JobFilters({ names, placeholder = "A job's id, or part of its name" }: JobFiltersProps) {
  const { query } = useRoute();
  const [opened, setOpened] = useState(false);
  const texts = Object.keys(TEXTS).filter((name) => names.includes(name));
  // The search stands for a name or an id, so those have fields only when a link has set them.
  const shown = texts.filter((name) => query[name] ?? (opened && name !== "name" && name !== "job"));
  const has = (name: string) => names.includes(name);
  const filtered = Object.keys(pick(query, [...names, "search"])).length > 0;
  return (
    <Filters>
      <TextFilter name="search" label="Search" placeholder={placeholder} also={FIRST_PAGE} main />
      {has("state") && <SelectFilter name="state" label="State" options={STATES} also={FIRST_PAGE} />}
      {has("finding") && <SelectFilter name="finding" label="Finding" options={FINDINGS} also={FIRST_PAGE} />}
      <TextFilter name="user" label="User" also={FIRST_PAGE} />
      {has("since") && <SpanFilter usual="all" also={FIRST_PAGE} />}
      <ClusterFilter also={FIRST_PAGE} />
      <button aria-expanded={opened} onClick={() => setOpened(!opened)}>
        {opened ? "Fewer filters" : "More filters"}
      </button>
      {filtered && (
        <a class="button" href={href(["jobs"], pick(query, ["view"]))}>
          Clear
        </a>
      )}
      {(opened || shown.length > 0) && <span class="break" />}
      {shown.map((name) => (
        <TextFilter
          key={name}
          name={name}
          label={name === "where" ? "Counted under" : capital(words(name))}
          placeholder={TEXTS[name]}
          also={FIRST_PAGE}
        />
      ))}
      {has("all-attempts") && (opened || query["all-attempts"]) && (
        <SelectFilter
          name="all-attempts"
          label="Attempts"
          options={[
            ["", "The latest"],
            ["true", "All"],
          ]}
          also={FIRST_PAGE}
        />
      )}
      {has("limit") && opened && <SelectFilter name="limit" label="On a page" options={SIZES} />}
    </Filters>
  );
}

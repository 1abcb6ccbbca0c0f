import "./jobs.css";

import { Choice, type Option, useChoice } from "../../frame/controls";
import { Page } from "../../frame/layout";
import { useRoute } from "../../frame/route";
import { JobPage } from "../job";
import { JobList } from "./list";
import { RunningJobs } from "./running";
import { ScriptSearch } from "./scripts";

const VIEWS: Option[] = [
  ["all", "All jobs"],
  ["running", "Running now"],
  ["scripts", "Scripts"],
];

export function JobsPage() {
  const [, id] = useRoute().path;
  const view = useChoice("view", VIEWS);
  if (id) return <JobPage id={id} />;
  return (
    <Page title="Jobs" actions={<Choice name="view" label="Lists" options={VIEWS} also={{ cursor: null }} />}>
      {view === "running" ? <RunningJobs /> : view === "scripts" ? <ScriptSearch /> : <JobList />}
    </Page>
  );
}

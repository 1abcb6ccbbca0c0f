import { type Option, SelectFilter } from "../../frame/controls";
import type { WholeJob } from "./documents";

export function NodeFilter({ job }: { job: WholeJob }) {
  const nodes = [...new Set(job.hosts.flatMap(({ node }) => node ?? []))].map((node): Option => [node, node]);
  return nodes.length > 1 ? (
    <SelectFilter name="node" label="Node" options={[["", "All"], ...nodes]} />
  ) : null;
}

/** The API's /jobs/JOB/diff. src/api/openapi/diff.yaml is the reference. */
import type { Job } from "../job/documents";

export const SECTIONS = {
  script: "Script",
  request: "Request",
  environment: "Environment",
  modules: "Modules",
  executables: "Executables",
  libraries: "Libraries",
  packages: "Packages",
  inputs: "Input files",
  nodes: "Nodes",
  kernel: "Kernel",
  use: "Resource use",
};

export type Section = keyof typeof SECTIONS;

export interface Difference extends Record<"before" | "after" | "detail", string | null> {
  section: Section;
  change: "added" | "removed" | "changed";
  name: string;
}

export interface ScriptDiff {
  diff: string;
  diff_base64?: string;
  cut: boolean;
}

export interface Diff {
  base: Job | null;
  job: Job;
  likeness: string | null;
  script: ScriptDiff | null;
  differences: Difference[];
  not_known: { section: Section; detail: string }[];
}

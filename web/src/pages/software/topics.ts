/** The kinds of thing that are ranked. Each has a page for all of them, and one for each. */
import type { Column } from "../../frame/table";
import type { Label, Report, Row } from "./rows";

export interface Topic {
  /** In the URL, of the page for all and of the page for one. */
  all: string;
  one: string;
  report: Report;
  /** The fields that are not in its name's cell. */
  columns: Column<Row>[];
  /** Whether each hour counts for one alone, so that they can be stacked. */
  adds: boolean;
  name: (label: Label) => string;
  /** What to do when none is recorded. */
  advice: string;
}

const UNNAMED = "Unnamed programs";

export const PROGRAMS: Topic = {
  all: "programs",
  one: "program",
  report: "software",
  columns: [],
  adds: true,
  name: ({ software }) => String(software ?? UNNAMED),
  advice: "Programs show here once jobtrail-agent has recorded a job.",
};

export const MODULES: Topic = {
  all: "modules",
  one: "module",
  report: "modules",
  columns: [],
  adds: false,
  name: ({ module }) => String(module),
  advice: "Modules show here once a job has run a program with one loaded.",
};

export const LIBRARIES: Topic = {
  all: "libraries",
  one: "library",
  report: "libraries",
  columns: [],
  adds: false,
  name: ({ library }) => String(library),
  advice: "Libraries show here once a job has run a dynamically linked program.",
};

export const PACKAGES: Topic = {
  all: "packages",
  one: "package",
  report: "packages",
  columns: [{ key: "version" }, { key: "language", title: "Language", optional: true }],
  adds: false,
  name: ({ name, version }) => [name, version].filter(Boolean).join(" "),
  advice: "Packages show here once a job has loaded one in Python, R, Julia, MATLAB or Octave.",
};

export const TOPICS = [PROGRAMS, MODULES, LIBRARIES, PACKAGES];

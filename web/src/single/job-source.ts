/** Answers a job's page from what src/cli/job_file.c gathered. */
import { type Query, queryText } from "../frame/route";
import { Refusal, type Source } from "../frame/source";
import type { Part, Timeline, WholeJob } from "../pages/job/documents";

interface Gathered {
  question: string;
  parameters: Record<string, string | undefined>;
  /** Null if the job has no such part. */
  answer: unknown;
}

export interface JobFile {
  written: string;
  job: WholeJob;
  answers: Gathered[];
  environments_left_out: number;
}

const PLACES = ["node", "step", "task", "subject"] as const;

/** Without what is the same for every answer of the file. */
function keyOf(question: string, parameters: Query): string {
  const telling = ([name]: [string, unknown]) => !/^(cluster|attempt|slices|figures)$|_base64$/.test(name);
  return question + queryText(Object.fromEntries(Object.entries(parameters).filter(telling)));
}

/** The whole, or one part that has lines of its own, out of the timelines in parts. */
function undivided(answers: readonly Gathered[], wanted: Query): Timeline | undefined {
  const timelines = answers
    .filter(({ question, parameters }) => question === "timeline" && parameters.source === wanted.source)
    .flatMap(({ answer }) => (answer as Timeline | null) ?? []);
  if (PLACES.every((name) => !wanted[name])) return timelines[0] && { ...timelines[0], parts: undefined };
  const isIt = (part: Part) =>
    PLACES.every((name) => part[name]?.toString() === wanted[name]) &&
    Object.values(part.figures).some((curve) => curve?.values);
  for (const timeline of timelines) {
    const part = timeline.parts?.find(isIt);
    if (part) return { ...timeline, figures: part.figures, samples: null, parts: undefined };
  }
  return undefined;
}

export function jobSource({ job, answers }: JobFile): Source {
  const held = new Map(
    answers.map(({ question, parameters, answer }) => [keyOf(question, parameters), answer]),
  );
  const find = (question: string | undefined, parameters: Query) => {
    if (question === undefined) return job;
    const exact = held.get(keyOf(question, parameters));
    if (question !== "timeline" || exact !== undefined) return exact;
    const whole = undivided(answers, parameters);
    // Where there are no samples, there is nothing to take apart either.
    return !parameters.by || whole?.samples === 0 ? whole : undefined;
  };
  return {
    live: false,
    ask(path, parameters) {
      const answer = find(path.split("/")[2], parameters);
      if (answer === null) return Promise.reject(new Refusal("not-found", "The job has no such record."));
      if (answer === undefined)
        return Promise.reject(new Refusal("not-embedded", "This file does not hold that view."));
      return Promise.resolve(answer);
    },
  };
}

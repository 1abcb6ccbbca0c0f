// The frame's styles come first, so that a page's can override them.
import { startSingle } from "../frame/start";

import { count, time } from "../frame/format";
import { Notice } from "../frame/layout";
import { isActive } from "../pages/job/ask";
import { JobPage } from "../pages/job";
import { embeddedDocument, reportDamage } from "./embedded";
import { type JobFile, jobSource } from "./job-source";

function Contents({ file: { job, environments_left_out: leftOut } }: { file: JobFile }) {
  return (
    <Notice>
      <b>Read this file before you share it.</b> It holds the job’s script exactly as submitted, with any
      secret in it, and the paths of its files. In its environments, command lines and error output, what
      looked like a secret is redacted.
      {leftOut > 0 && ` It leaves out ${count(leftOut, "environment")} from run time.`}
      {isActive(job) && " The job had not ended when it was written."}
    </Notice>
  );
}

embeddedDocument<JobFile>().then((file) => {
  const Page = () => (
    <>
      <Contents file={file} />
      <JobPage id={file.job.id} />
    </>
  );
  startSingle({
    source: jobSource(file),
    sections: [{ name: "", title: "Job", Page }],
    caption: `Written ${time(file.written)}`,
  });
}, reportDamage);

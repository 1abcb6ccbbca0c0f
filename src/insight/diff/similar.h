/* Whether an earlier job is a good one to compare a job with. */
#pragma once

#include "record/job.h"

#define SIMILAR_PARTS (JOB_PART_SUBMISSION | JOB_PART_FINDINGS)

/* If `candidate` came before `job`, succeeded and is like it, says in what, such as "the same name and
 * script". Else NULL. The candidate has SIMILAR_PARTS, and the job its submission. */
char *similar_success(const Job *job, const Job *candidate);

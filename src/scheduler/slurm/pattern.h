/* The name of a batch job's output file, which Slurm reports as the user wrote it. */
#pragma once

#include "record/record.h"

/* Makes the path absolute and fills in %j and its kin as slurmstepd does. What is not settled yet, such as
 * %N while the job waits, stays as it is. `host` runs the script, or is NULL. */
char *slurm_pattern_resolve(const char *pattern, const JobStateRecord *job, const char *host);

/* The job files in logdir/info. */
#pragma once

#include "scheduler/spool.h"

extern const SpoolLayout lsf_spool_layout;

/* The script and environment in a job file, whose bytes are followed by a NUL. NULL if it lacks its marks. */
SubmissionRecord *lsf_job_file_parse(GBytes *content);

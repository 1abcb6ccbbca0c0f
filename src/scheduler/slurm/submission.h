/* One job's directory in Slurm's spool, hash.<id mod 10>/job.<id>. Slurm writes `environment` and then
 * `script` in place, so a reader can meet either half done. */
#pragma once

#include "scheduler/spool.h"

/* `spool` is a descriptor of the spool. The first two results come with a record, which lacks a cluster. */
SpoolStatus slurm_submission_read(int spool, guint32 job, SubmissionRecord **record);

/* The time_us that the record would have, or UNKNOWN. */
gint64 slurm_submission_time(int spool, guint32 job);

/* The list in an environment file, or NULL if that is NULL or not whole. */
GBytes *slurm_submission_environment(GBytes *file);

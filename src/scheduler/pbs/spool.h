/* What the spools of Torque and OpenPBS share: a job is ID.SC, its script, and ID.JB. */
#pragma once

#include "scheduler/pbs/attributes.h"
#include "scheduler/spool.h"

/* The job that a path with that suffix is about, or NULL. An array's is the job with its number. */
char *pbs_spool_job(const char *path, const char *suffix);

/* NULL if the file is not whole. Sets `exists` if it is there. */
PbsAttributes *pbs_spool_read_job_file(int spool, const char *stem, const char *suffix, gboolean *exists);

/* Adds the submission of a script. `job` gets the attributes beside it, or NULL. */
SpoolStatus pbs_spool_read_script(int spool, const char *path, RecordBatch *records, PbsAttributes **job);

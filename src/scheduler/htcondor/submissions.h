/* Makes a job's submission record of its ad and its executable. */
#pragma once

#include "scheduler/htcondor/job_ad.h"
#include "scheduler/outbox.h"

typedef struct Submissions Submissions;

/* Borrows the spool's path and the outbox. */
Submissions *submissions_new(const char *spool, Outbox *outbox);
void submissions_free(Submissions *submissions);

/* Adds the record, and a gap if the script is lost, unless the job can share those of the one before it.
 * Returns the raw id that the record has, or NULL while the job's files are still on their way. */
char *submissions_add(Submissions *submissions, const ClassAd *ad, const JobStateRecord *job);

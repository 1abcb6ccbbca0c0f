/* The latest state of each job that a log may say more of, for a parser that counts attempts. When there are
 * too many, those that were put in longest ago are forgotten. */
#pragma once

#include "record/record.h"

/* The first four have the types that an AccountingFormat needs. */
void *recent_jobs_new(void);
void recent_jobs_free(void *jobs);
void recent_jobs_save(void *jobs, GString *text);
void recent_jobs_restore(void *jobs, const char *text);

typedef struct RecentJobs RecentJobs;

/* NULL if it has none. */
const JobStateRecord *recent_jobs_find(const RecentJobs *jobs, const char *job);

/* Takes its own reference, so it has what the caller adds to the state later. */
void recent_jobs_put(RecentJobs *jobs, const JobStateRecord *state);

void recent_jobs_forget(RecentJobs *jobs, const char *job);

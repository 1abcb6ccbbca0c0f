/* The latest state of each job that a log may say more of, for a parser that counts attempts. When there are
 * too many, those that were put in longest ago are forgotten. */
#pragma once

#include "record/record.h"

void *recent_jobs_new(void);
void recent_jobs_free(void *data);
void recent_jobs_save(void *data, GString *text);
void recent_jobs_restore(void *jobs, const char *text);

/* The members of an AccountingFormat whose parser is a RecentJobs. */
#define RECENT_JOBS_PARSER                                                                                   \
    .open = recent_jobs_new, .close = recent_jobs_free, .save = recent_jobs_save,                            \
    .restore = recent_jobs_restore

typedef struct RecentJobs RecentJobs;

/* NULL if it has none. */
const JobStateRecord *recent_jobs_find(const RecentJobs *jobs, const char *job);

/* Takes its own reference, so it has what the caller adds to the state later. */
void recent_jobs_put(RecentJobs *jobs, const JobStateRecord *state);

void recent_jobs_forget(RecentJobs *jobs, const char *job);

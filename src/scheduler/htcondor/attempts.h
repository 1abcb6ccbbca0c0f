/* Counts a job's attempts from the looks that are had at its ad. Each start is one, and ends when the job
 * exits, is evicted, held or removed. */
#pragma once

#include "scheduler/htcondor/job_ad.h"

/* Ledgers hold these numbers. */
typedef enum {
    PHASE_WAITING,
    PHASE_RUNNING,
    PHASE_HELD, /* a hold ended the attempt, and the next begins with the release */
    PHASE_OVER,
} Phase;

/* All zero for a job that has not been looked at. */
typedef struct {
    gint64 phase;
    gint64 attempt;
    gint64 started_us;
    gint64 runs; /* this and the next are the ad's counters, as far as they are accounted for */
    gint64 completions;
} Progress;

/* Adds to `states` what the ad says now, as copies of `job`, which is from job_ad_describe. Returns how many
 * attempts ended unseen. */
gint64 attempts_advance(Progress *progress, const ClassAd *ad, const JobStateRecord *job,
                        RecordBatch *states);

/* Grid Engine does not number a job's attempts, so they are counted from the accounting file. Only jobs that
 * had a reason to run again are remembered, and only the latest of those. Safe from any thread. */
#pragma once

#include "record/record.h"

typedef struct Attempts Attempts;

/* `directory` is where the counts outlast the program; NULL for nowhere. */
Attempts *attempts_new(const char *directory);
void attempts_free(Attempts *attempts);

/* Gives an ended state its number, the same again if it is repeated. Unless `requeued` is FALSE, another
 * attempt may follow. */
void attempts_number(Attempts *attempts, JobStateRecord *state);

/* For a state from qstat: how many attempts the job had before its present one, and when the last of them
 * started, which may be UNKNOWN. */
gint64 attempts_count(Attempts *attempts, const JobStateRecord *state, gint64 *last_started_us);

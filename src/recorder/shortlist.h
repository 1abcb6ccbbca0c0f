/* Of the processes beyond a job's first, those that are worth keeping: the latest to fail and the heaviest.
 * Holding them until the next report keeps a million processes from becoming a million records. */
#pragma once

#include "record/record.h"

typedef struct {
    GQueue failed; /* ProcessRecord */
    struct {
        gint64 cpu_us;
        ProcessRecord *unsent;
    } heaviest[KEEP_HEAVIEST_PROCESSES]; /* the heaviest first */
} Shortlist;

/* A Shortlist starts zeroed. */
void shortlist_clear(Shortlist *shortlist);

gboolean shortlist_is_heavy(const Shortlist *shortlist, gint64 cpu_us);

/* Keeps a copy of an ended process, if that is failed or heavy. */
void shortlist_offer(Shortlist *shortlist, const ProcessRecord *process);

/* Moves those that came since the last call into the batch. */
void shortlist_take(Shortlist *shortlist, RecordBatch *batch);

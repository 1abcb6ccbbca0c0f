/* Hands out stored history as the records that it was made from. */
#pragma once

#include "store/store.h"

typedef struct {
    gint64 jobs;      /* that were chosen */
    gint64 jobs_done; /* whose records have all been handed over, with this batch */
    gint64 next_us;   /* when the first of the others was submitted; UNKNOWN if there is none */
    gboolean whole;   /* the batch leaves no job half told */
} ReplayPlace;

typedef struct {
    const Viewer *viewer;
    const JobFilter *filter;       /* a job comes whole, with all its attempts, if it passes any of them */
    const char *scratch_directory; /* private, with room for about 100 bytes a job */
    gsize batch_bytes;

    /* No transaction is open meanwhile, so it may take its time. The last batch may be empty. */
    gboolean (*deliver)(void *context, const RecordBatch *batch, const ReplayPlace *place, GError **error);
    void *context;

    /* May be NULL. Gets each attempt, with its totals and software, before the batch that completes its job.
     */
    JobVisitor *visit;
} ReplayRequest;

/* The earliest job comes first. Each has its submission, its states without an end, its stays one by one,
 * and then its ends. A stay's samples come in order of time, and its totals last.
 *
 * What belongs to no job goes with the jobs that it bears on. If the filter asks only for a cluster or a span
 * of time, all of it from there comes ahead of the jobs. */
gboolean store_replay(Store *store, const ReplayRequest *request, GError **error);

/* Turns a sink's records into whole jobs, each offered at least once when it has ended and its nodes have
 * reported. The records are joined in the data directory's store. Which jobs are still owed is kept on disk,
 * so a restart loses none. */
#pragma once

#include "record/job.h"
#include "sink/sink.h"

/* Whether a scheduler has told of its end. */
gboolean job_is_finished(const Job *job);

typedef struct {
    guint most_jobs;                                 /* `send` is called when about this many were added */
    void (*add)(void *context, const Job *job);      /* it has its totals and its software */
    gboolean (*send)(void *context, GError **error); /* forgets the jobs, also when it fails */
    void *context;
    gint64 usual_interval_us;  /* where the section sets no `interval`; 0 for that key's fallback */
    gboolean wants_all_totals; /* mounts, GPUs and gaps too */
} JobConsumer;

typedef struct FinishedJobs FinishedJobs;

/* Takes `interval` and `wait` from the sink's section. */
FinishedJobs *finished_jobs_open(const SinkSettings *settings, const JobConsumer *consumer, GError **error);
void finished_jobs_close(FinishedJobs *jobs);

/* A sink's `deliver` and `idle`. */
SinkResult finished_jobs_deliver(FinishedJobs *jobs, const RecordBatch *batch, GError **error);
gboolean finished_jobs_idle(FinishedJobs *jobs, GError **error);

/* Remembers what was last said of each job, also across restarts, and sends on only what has changed. Belongs
 * to one thread.
 *
 * The queue shows a job's latest attempt alone, and forgets the job soon after its end. An attempt that
 * leaves it without saying how it ended is *unsettled* until another source says, or the tracker gives up. */
#pragma once

#include "scheduler/outbox.h"
#include "scheduler/scheduler.h"

typedef struct SlurmTracker SlurmTracker;

SlurmTracker *slurm_tracker_new(const SchedulerSettings *settings, const char *cluster);

/* Tries once more to hand over what it holds. */
void slurm_tracker_free(SlurmTracker *tracker);

/* Where its records wait. The caller flushes it. */
Outbox *slurm_tracker_outbox(SlurmTracker *tracker);

/* A round is one listing of the queue, as of `time_us`. It is ended only if the listing was whole. */
void slurm_tracker_begin_round(SlurmTracker *tracker, gint64 time_us);
void slurm_tracker_see(SlurmTracker *tracker, JobStateRecord *job);
void slurm_tracker_end_round(SlurmTracker *tracker);

gboolean slurm_tracker_has_unsettled(const SlurmTracker *tracker);

/* Offers an ended attempt from sacct or the completion log. It is used if it settles one, or if it ended
 * after `unseen_since_us`, when the queue was last seen before a time in which jobs could come and go. */
void slurm_tracker_recover(SlurmTracker *tracker, JobStateRecord *job, gint64 unseen_since_us);

/* Records that the attempts that have been unsettled for `patience_us` ended in an unknown way. */
void slurm_tracker_give_up(SlurmTracker *tracker, gint64 patience_us);

/* Forgets all jobs, because another controller's agent follows them. */
void slurm_tracker_forget(SlurmTracker *tracker);

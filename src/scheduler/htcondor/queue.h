/* A copy of a schedd's queue, kept by replaying the lines of its job_queue.log. A job's ad holds only what
 * differs from its cluster's, and only what job_ad_wants can be looked up in either. The other submitted
 * attributes are set aside. */
#pragma once

#include "scheduler/htcondor/job_ad.h"

typedef struct CondorQueue CondorQueue;

/* Told of a job whose ad has changed, never in the middle of a transaction, and always before it leaves. */
typedef void (*QueueListener)(void *data, const ClassAd *ad);

CondorQueue *condor_queue_new(QueueListener listener, void *data);
void condor_queue_free(CondorQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CondorQueue, condor_queue_free)

/* Changes the line. Returns FALSE if it is no entry of the log. */
gboolean condor_queue_apply(CondorQueue *queue, char *line);

/* Tells of the changes that were made outside a transaction. For when the log has no more lines. */
void condor_queue_settle(CondorQueue *queue);

/* Whether the listener has been told of all changes so far. */
gboolean condor_queue_is_settled(const CondorQueue *queue);

/* `number` is as from job_ad_number. */
gboolean condor_queue_has(const CondorQueue *queue, const char *number);

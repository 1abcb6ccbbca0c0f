/* Turns looks at one schedd's job ads into records, and remembers across restarts what it has told. It
 * belongs to one thread. */
#pragma once

#include "scheduler/htcondor/queue.h"
#include "scheduler/outbox.h"
#include "scheduler/scheduler.h"

typedef struct CondorTracker CondorTracker;

typedef struct {
    const char *cluster;
    const char *schedd;
    const char *spool;
    const char *ledger; /* a file name in the state directory */
} TrackerOptions;

/* How far the logs have been read. Each is one line of text, or NULL. */
typedef struct {
    char *queue;
    char *history;
} LogPlaces;

/* What the arguments point to must outlive the result. `places` gets those that were last saved. */
CondorTracker *condor_tracker_new(const SchedulerSettings *settings, TrackerOptions options,
                                  LogPlaces *places);
void condor_tracker_free(CondorTracker *tracker);

/* Where its records wait, and where the caller's own gaps go. */
Outbox *condor_tracker_outbox(CondorTracker *tracker);

/* For an ad from the queue or from the history. */
void condor_tracker_look(CondorTracker *tracker, const ClassAd *ad);

/* Forgets the jobs that the queue lacks now and lacked at the last call, and ends as unknown those of which
 * no end was seen. The history must have been read in between. */
void condor_tracker_sweep(CondorTracker *tracker, const CondorQueue *queue);

/* Only while the outbox is empty. */
void condor_tracker_save(CondorTracker *tracker, const LogPlaces *places);

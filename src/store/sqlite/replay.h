/* What the files of store_replay share. It reads in many short transactions, and delivers between them. */
#pragma once

#include "store/replay.h"
#include "store/sqlite/private.h"

typedef struct Replay Replay;

/* For a scratch store, which holds a few jobs at a time. Failures go to the replay's `error`. */
typedef struct {
    void (*choose)(Replay *replay);  /* calls replay_choose for each stretch of jobs */
    void (*jobless)(Replay *replay); /* calls replay_jobless for each portion of those records */

    /* Before each job. `following` gives began_us, cluster and job of those from that one on. */
    void (*fetch)(Replay *replay, sqlite3_stmt *following);
    void *context;
} ReplaySource;

struct Replay {
    Store *store;
    Database *database;
    Database *notes; /* a scratch file, with the chosen jobs and the shared rows that were sent */
    const ReplayRequest *request;
    RecordBatch *read; /* in the open transaction */
    RecordBatch *batch;
    gsize batch_bytes;
    ReplayPlace place;
    GError *error;
    const ReplaySource *source; /* NULL if the store holds everything */
};

gboolean replay_run(Store *store, const ReplayRequest *request, const ReplaySource *source, GError **error);

/* Notes the store's jobs that pass the filter. */
void replay_choose(Replay *replay, const JobFilter *filter);

/* Whether the filter asks for all the records that have no job. */
gboolean replay_takes_all_jobless(const Replay *replay);

/* Starts a transaction, unless the replay has failed. */
gboolean replay_begin(Replay *replay);

/* Ends it, if there is one, and passes on what was read. Returns whether the replay goes on. */
gboolean replay_end(Replay *replay);

/* Whether this is the first call for that row of that table. */
gboolean replay_is_first(Replay *replay, const char *table, gint64 row);

/* replay_job.c. One use of a raw id. */
void replay_job(Replay *replay, const char *cluster, const char *job, gint64 began_us);

/* replay_samples.c */
void replay_samples(Replay *replay, gint64 stay, const Record *head);

/* replay_shared.c. Of the records that need no job: all that the filter asks for, in transactions of its own;
 * and, in an open one, those that bear on an attempt. */
void replay_jobless(Replay *replay);
void replay_read_gaps(Replay *replay, gint64 attempt);
void replay_read_health(Replay *replay, gint64 attempt);
void replay_read_links(Replay *replay, gint64 stay);

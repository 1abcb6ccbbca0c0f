/* A thread that makes job states of an accounting log as it grows. It keeps its place across restarts. The
 * first time, it reads the last MiB too. A log of other things needs only tail.h. */
#pragma once

#include "scheduler/accounting.h"
#include "scheduler/scheduler.h"
#include "scheduler/tail.h"

typedef struct {
    const AccountingFormat *format;
    const char *path; /* it need not exist yet */
    TailNaming naming;
    const char *cluster;
    const char *progress; /* a file name in the state directory, which nothing else uses */

    /* Optional, in the follower's thread: may change each entry's state, or return FALSE to leave it out. */
    gboolean (*amend)(void *data, const AccountingEntry *entry);
    void *data;
} FollowerOptions;

typedef struct Follower Follower;

/* What the arguments point to must outlive the result. */
Follower *follower_start(const SchedulerSettings *settings, FollowerOptions options, GError **error);

/* Reads what has been written so far, and frees the follower. */
void follower_stop(Follower *follower);

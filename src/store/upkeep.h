/* Taking things out of a store, and copying it. docs/keeping.md has the rules.
 *
 * Each of these works in short transactions, beside other writers, and may be stopped and run again. */
#pragma once

#include "store/retention.h"
#include "store/store.h"

/* What is counted beside each DataKind. Samples count in chunks, and the rest in records. */
enum {
    COUNT_SOFTWARE = DATA_KIND_COUNT, /* executables, uses and packages */
    COUNT_UNPLACED,
    COUNT_ROLLUPS,
    COUNT_UNFINISHED,  /* those of the jobs that were still waiting or running */
    COUNT_SHARED_UIDS, /* those of an erased user that have had another name on the same cluster */
    COUNT_KINDS,
};

typedef struct {
    gboolean dry_run; /* only counts */

    /* Waits between transactions, and returns FALSE to stop, which fails the call. NULL just sleeps. */
    gboolean (*rest)(void *context, gint64 duration_us);
    void *context;

    gint64 counts[COUNT_KINDS]; /* grow by what is removed or changed */
} Upkeep;

/* Moves the store's own clock forward to `wall_us`, by at most `most_us`, and gives the earlier of the two.
 * With UNKNOWN it is simply set. It starts at the latest job. */
gboolean store_advance_clock(Store *store, gint64 wall_us, gint64 most_us, gint64 *now_us, GError **error);

/* Thins and removes what is too old. Reports stay as they are, and later records of a removed job are
 * ignored.
 */
gboolean store_expire(Store *store, const Retention *retention, gint64 now_us, Upkeep *upkeep,
                      GError **error);

/* Gets a whole stay, a submission or a link, and answers as filter_apply does. */
typedef void RecordJudge(void *context, const RecordBatch *batch, RecordBatch *kept, RecordBatch *added);

/* Leaves what the judge keeps or adds. Jobs that are running are passed over. */
gboolean store_prune(Store *store, RecordJudge *judge, void *context, Upkeep *upkeep, GError **error);

/* Removes the content that nothing refers to, and gives free space back to the disk. */
gboolean store_reclaim(Store *store, Upkeep *upkeep, GError **error);

/* By name or by uid. A NULL cluster is all of them. */
typedef struct {
    const char *name;
    gint64 uid;
    const char *cluster;
} ErasedUser;

/* Removes all that is the user's, and then rewrites the store, so that no byte of it is left. Other writers
 * wait for that last step. Fails with ERROR_USAGE if the uid has other names on other clusters. */
gboolean store_erase(Store *store, const ErasedUser *user, Upkeep *upkeep, GError **error);

/* Makes `directory`, which may be there if it is empty, a checked copy of the store at one moment, or leaves
 * it as it was. Root's copy belongs to the store's owner. */
gboolean store_back_up(Store *store, const char *directory, GError **error);

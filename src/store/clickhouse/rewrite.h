/* Retention, pruning and erasing are done to the scratch store. This makes the entries follow. */
#pragma once

#include "store/clickhouse/private.h"

typedef enum {
    REWRITE_EXPIRED, /* what can be hidden until its partition is dropped gets no tombstone */
    REWRITE_PRUNED,
    REWRITE_ERASED,
} Rewrite;

/* For the first `count` entries of the workspace. `parts` are those that were loaded for their ids, and
 * `added` has the records that were put into the scratch store, or is NULL. It leaves `jobs` to the caller.
 */
void rewrite_entries(House *house, Rewrite why, guint count, guint parts, const RecordBatch *added);

void insertion_add_removal(Insertion *insertion, const char *id, const Removal *removal);

/* What that row of an SQLite store's links has kept of its removed job, or NULL. */
JobStateRecord *link_removed_job(Database *database, gint64 link);

/* The counts that the scratch store is to add to, without rests. */
Upkeep upkeep_for_scratch(gboolean dry_run);
void upkeep_add_counts(Upkeep *upkeep, const Upkeep *part);

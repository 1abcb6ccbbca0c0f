/* A blob is an orphan if it is nobody's environment, and only serves as a base. */
#include "store/sqlite/reclaim.h"

#define NOT_SUBMITTED                                                                                        \
    "t.base IS NOT NULL AND NOT EXISTS (SELECT 1 FROM submissions WHERE environment = t.base)"

static gboolean is_orphan(Sweeper *sweeper, gint64 blob)
{
    void *verdict;
    if (g_hash_table_lookup_extended(sweeper->memo, GSIZE_TO_POINTER(blob), NULL, &verdict))
        return verdict != NULL;
    g_autoptr(GBytes) content = blobs_get(sweeper->blobs, blob);
    g_autoptr(GBytes) no_difference = blobs_subtract(sweeper->blobs, blob, content);
    gboolean orphan =
        database_run(sweeper->database, "SELECT 1 FROM environments WHERE base = ? AND environment = ?",
                     VALUES(NUMBER(blob), BYTES(no_difference))) == UNKNOWN;
    g_hash_table_insert(sweeper->memo, GSIZE_TO_POINTER(blob), GINT_TO_POINTER(orphan));
    return orphan;
}

static gint64 base_of_environment(Sweeper *sweeper, gint64 id)
{
    return database_run(sweeper->database, "SELECT base FROM environments WHERE id = ?", VALUES(NUMBER(id)));
}

static gint64 base_of_blob(Sweeper *sweeper, gint64 id)
{
    return database_run(sweeper->database, "SELECT base FROM blobs WHERE id = ?", VALUES(NUMBER(id)));
}

static gboolean environment_needs_orphan(Sweeper *sweeper, gint64 id)
{
    return is_orphan(sweeper, base_of_environment(sweeper, id));
}

static gboolean blob_needs_orphan(Sweeper *sweeper, gint64 id)
{
    return is_orphan(sweeper, base_of_blob(sweeper, id));
}

/* Keeps the content in a way that does without that base. */
static gint64 put_anew(Sweeper *sweeper, GBytes *content, gint64 base)
{
    database_run(sweeper->database, "UPDATE blobs SET family = NULL WHERE id = ? AND family IS NOT NULL",
                 VALUES(NUMBER(base)));
    gint64 id = blobs_put_environment(sweeper->blobs, content);
    g_hash_table_remove(sweeper->memo, GSIZE_TO_POINTER(id));
    return id;
}

static void rebase_environment(Sweeper *sweeper, gint64 id)
{
    Database *database = sweeper->database;
    gint64 base = base_of_environment(sweeper, id);
    sqlite3_stmt *query =
        database_query(database, "SELECT environment FROM environments WHERE id = ?", VALUES(NUMBER(id)));
    g_autoptr(GBytes) before = database_next(database, query) ? column_bytes(query, 0) : NULL;
    sqlite3_reset(query);
    g_autoptr(GBytes) content = blobs_restore(sweeper->blobs, base, before);
    base = put_anew(sweeper, content, base);
    g_autoptr(GBytes) after = blobs_subtract(sweeper->blobs, base, content);
    database_run(database, "UPDATE environments SET base = ?, environment = ? WHERE id = ?",
                 VALUES(NUMBER(base), BYTES(after), NUMBER(id)));
}

static void rebase_blob(Sweeper *sweeper, gint64 id)
{
    g_autoptr(GBytes) content = blobs_get(sweeper->blobs, id);
    Values ids = VALUES(NUMBER(put_anew(sweeper, content, base_of_blob(sweeper, id))), NUMBER(id));
    database_run(sweeper->database, "UPDATE submissions SET environment = ? WHERE environment = ?", ids);
    database_run(sweeper->database, "UPDATE environments SET base = ? WHERE base = ?", ids);
}

/* Differences that are orphans go before the last sweep, which would make new bases of them. One that it puts
 * on another orphan has a new id, and so comes up again. */
void reclaim_bases(Sweeper *sweeper)
{
    if (sweeper->upkeep->dry_run)
        return;
    sweep(sweeper, &(Sweep){ROWS_OF("environments", "id", NOT_SUBMITTED), environment_needs_orphan,
                            .change = rebase_environment});
    reclaim_blobs(sweeper);
    sweep(sweeper, &(Sweep){ROWS_OF("blobs", "id", NOT_SUBMITTED), blob_needs_orphan, .change = rebase_blob});
}

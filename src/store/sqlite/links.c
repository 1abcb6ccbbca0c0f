/* Link records, which belong to their builder and may have no job. */
#include "record/program.h"

#include "base/list.h"
#include "store/sqlite/private.h"

#define LATEST_FIRST                                                                                         \
    " ORDER BY t.time_us DESC, t.build_id, t.watermark, t.node, t.uid, t.output, t.cluster, t.job, "         \
    "t.first_seen_us"

/* A record that names no builder is shown with the job that made it. */
#define MADE_IN_JOB                                                                                          \
    "SELECT l.id FROM stays s JOIN links l USING (job, cluster, first_seen_us, node)"                        \
    " WHERE s.bound_to = ?2 AND (" LINK_VISIBLE("l") " OR l.uid IS NULL)"
#define WITH_BUILD_ID "SELECT id FROM links l WHERE build_id = ?2 AND " LINK_VISIBLE("l")

#define SAME_LINK "build_id IS ? AND output IS ? AND watermark IS ? AND node IS ? AND uid IS ?"

/* The wrapper notes a link's start and no job, and the agent its end and the job. Either may come first. */
void links_put(Database *database, const LinkRecord *link)
{
    Values same = VALUES(TEXT(link->build_id), TEXT(link->output), TEXT(link->watermark),
                         TEXT(link->head.node), NUMBER(link->uid), NUMBER(link->head.time_us));
    if (link->head.job)
        database_run(database, "DELETE FROM links WHERE " SAME_LINK " AND job IS NULL AND time_us <= ?",
                     same);
    else if (database_run(database,
                          "SELECT id FROM links WHERE " SAME_LINK " AND job IS NOT NULL AND time_us >= ?",
                          same) != UNKNOWN)
        return;
    table_put(database, TABLE_LINKS, link, NO_VALUES);
}

Value links_viewer(const Viewer *viewer)
{
    return viewer->administrator ? TEXT("all") : NUMBER(viewer->uid);
}

static void read_unseen(Database *database, const char *clauses, Values values, GHashTable *seen,
                        RecordBatch *batch)
{
    sqlite3_stmt *query = table_select(database, TABLE_LINKS, clauses, values);
    while (database_next(database, query)) {
        if (g_hash_table_add(seen, GSIZE_TO_POINTER(table_row(TABLE_LINKS, query))))
            g_ptr_array_add(batch, table_record(TABLE_LINKS, query));
    }
}

void links_load(Database *database, const Viewer *viewer, gint64 id, Job *job)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    read_unseen(database, "WHERE t.id IN (" MADE_IN_JOB ")" LATEST_FIRST,
                VALUES(links_viewer(viewer), NUMBER(id)), seen, job->links);
    g_autoptr(GBytes) build_ids = records_unite(job->uses, offsetof(UsesRecord, build_ids));
    for (const char *build_id = NULL; (build_id = list_next(build_ids, build_id));)
        read_unseen(database, "WHERE t.id IN (" WITH_BUILD_ID ")" LATEST_FIRST,
                    VALUES(links_viewer(viewer), TEXT(build_id)), seen, job->links);
}

GBytes *links_compilers(Database *database, const Viewer *viewer, GBytes *build_ids)
{
    GString *compilers = g_string_new(NULL);
    for (const char *build_id = NULL; (build_id = list_next(build_ids, build_id));) {
        sqlite3_stmt *query = database_query(
            database, "SELECT DISTINCT coalesce(compiler, '') FROM links WHERE id IN (" WITH_BUILD_ID ")",
            VALUES(links_viewer(viewer), TEXT(build_id)));
        while (database_next(database, query))
            list_append(compilers, column_text(query, 0));
    }
    return g_string_free_to_bytes(compilers);
}

RecordBatch *store_find_links(Store *store, const Viewer *viewer, const char *build_id, const char *watermark,
                              GError **error)
{
    g_autoptr(RecordBatch) links = record_batch_new();
    store_begin(store, STORE_READ);
    table_read_all(store->database, TABLE_LINKS,
                   "WHERE (t.build_id = ?2 OR t.watermark = ?3) AND " LINK_VISIBLE("t") LATEST_FIRST,
                   VALUES(links_viewer(viewer), TEXT(build_id), TEXT(watermark)), links);
    return database_end(store->database, error) ? g_steal_pointer(&links) : NULL;
}

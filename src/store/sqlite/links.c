/* Link records, which belong to their builder and may have no job. */
#include "record/program.h"

#include "base/list.h"
#include "store/sqlite/private.h"
#include "store/sqlite/visible.h"

#define LATEST_FIRST                                                                                         \
    " ORDER BY t.time_us DESC, t.build_id, t.watermark, t.node, t.uid, t.output, t.cluster, t.job, "         \
    "t.first_seen_us"

/* A record that names no builder is shown with the job that made it. */
#define MADE_IN_JOB                                                                                          \
    "t.id IN (SELECT l.id FROM stays s JOIN links l USING (job, cluster, first_seen_us, node) WHERE "        \
    "s.bound_to = ?2)"

#define SAME_LINK "build_id IS ? AND output IS ? AND watermark IS ? AND node IS ? AND uid IS ?"

/* The wrapper notes a link's start and no job, and the agent its end and the job. Either may come first. */
void links_put(Database *database, const LinkRecord *link)
{
    Values same =
        VALUES(TEXT(link->build_id), TEXT(link->output), TEXT(link->watermark), TEXT(link->head.node),
               NUMBER(link->uid), NUMBER(link->head.time_us), TEXT(link->head.cluster));
    if (link->head.job)
        database_run(database,
                     "DELETE FROM links WHERE " SAME_LINK
                     " AND job IS NULL AND time_us <= ? AND (cluster IS NULL OR cluster = ?)",
                     same);
    else if (database_run(database,
                          "SELECT id FROM links WHERE " SAME_LINK
                          " AND job IS NOT NULL AND time_us >= ? AND (?7 IS NULL OR cluster = ?7)",
                          same) != UNKNOWN)
        return;
    table_put(database, TABLE_LINKS, link, NO_VALUES);
}

/* Every query for links has these clauses, and the viewer's uid as its first value. */
static char *where_visible(const Viewer *viewer, const char *wanted, const char *also_visible,
                           const char *order)
{
    g_autofree char *visible = visible_condition(viewer, VISIBLE_LINKS);
    return g_strdup_printf("WHERE (%s) AND (%s OR %s)%s", wanted, visible, also_visible, order);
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
    if (database_run(database, "SELECT 1 FROM links", NO_VALUES) == UNKNOWN)
        return; /* as in most scratch stores */
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autofree char *made = where_visible(viewer, MADE_IN_JOB, "t.uid IS NULL", LATEST_FIRST);
    g_autofree char *run = where_visible(viewer, "t.build_id = ?2", "0", LATEST_FIRST);
    read_unseen(database, made, VALUES(NUMBER(viewer->uid), NUMBER(id)), seen, job->links);
    g_autoptr(GBytes) build_ids = records_unite(job->uses, offsetof(UsesRecord, build_ids));
    for (const char *build_id = NULL; (build_id = list_next(build_ids, build_id));)
        read_unseen(database, run, VALUES(NUMBER(viewer->uid), TEXT(build_id)), seen, job->links);
}

GBytes *links_compilers(Database *database, const Viewer *viewer, GBytes *build_ids)
{
    GString *compilers = g_string_new(NULL);
    g_autofree char *clauses = where_visible(viewer, "build_id = ?2", "0", "");
    g_autofree char *sql = g_strconcat("SELECT DISTINCT coalesce(compiler, '') FROM links ", clauses, NULL);
    for (const char *build_id = NULL; (build_id = list_next(build_ids, build_id));) {
        sqlite3_stmt *query = database_query(database, sql, VALUES(NUMBER(viewer->uid), TEXT(build_id)));
        while (database_next(database, query))
            list_append(compilers, column_text(query, 0));
    }
    return g_string_free_to_bytes(compilers);
}

RecordBatch *sqlite_find_links(Store *store, const Viewer *viewer, const char *build_id,
                               const char *watermark, GError **error)
{
    g_autoptr(RecordBatch) links = record_batch_new();
    g_autofree char *clauses =
        where_visible(viewer, "t.build_id = ?2 OR t.watermark = ?3", "0", LATEST_FIRST);
    store_begin(store, STORE_READ);
    table_read_all(store->database, TABLE_LINKS, clauses,
                   VALUES(NUMBER(viewer->uid), TEXT(build_id), TEXT(watermark)), links);
    return database_end(store->database, error) ? g_steal_pointer(&links) : NULL;
}

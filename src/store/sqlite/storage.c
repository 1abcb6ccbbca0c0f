#include "store/storage.h"

#include "store/sqlite/private.h"

typedef struct {
    Database *database;
    GHashTable *seen;
    RecordBatch *mounts;
} MountList;

static gboolean add_mounts(void *context, gint64 job)
{
    MountList *list = context;
    sqlite3_stmt *query =
        database_query(list->database,
                       "SELECT cluster, path, device, storage, shared, cluster || ' ' || path"
                       " FROM stays s JOIN mounts t ON t.stay = s.id"
                       " WHERE s.bound_to = ? AND path IS NOT NULL",
                       VALUES(NUMBER(job)));
    while (database_next(list->database, query)) {
        if (!g_hash_table_add(list->seen, g_strdup(column_text(query, 5))))
            continue;
        MountRecord *mount = record_new(RECORD_MOUNT);
        mount->head.cluster = g_strdup(column_text(query, 0));
        mount->path = g_strdup(column_text(query, 1));
        mount->device = g_strdup(column_text(query, 2));
        mount->storage = g_strdup(column_text(query, 3));
        mount->shared = column_number(query, 4);
        g_ptr_array_add(list->mounts, mount);
    }
    return TRUE;
}

RecordBatch *sqlite_list_mounts(Store *store, const Viewer *viewer, const JobFilter *filter, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(RecordBatch) mounts = record_batch_new();
    store_begin(store, STORE_READ);
    find_each(store->database, viewer, filter, add_mounts, &(MountList){store->database, seen, mounts});
    return database_end(store->database, error) ? g_steal_pointer(&mounts) : NULL;
}

gboolean sqlite_visit_used_files(Store *store, const Viewer *viewer, const JobFilter *filter,
                                 JobVisitor *visit, void *context, GError **error)
{
    Database *database = store->database;
    store_begin(store, STORE_READ);
    g_autoptr(GArray) ids = find_jobs(database, viewer, filter);
    for (guint i = 0; !database->error && i < ids->len; i++) {
        gint64 id = g_array_index(ids, gint64, i);
        g_autoptr(RecordBatch) files = record_batch_new();
        table_read_all(database, TABLE_FILES,
                       "WHERE s.bound_to = ? AND t.last_used_us >= ? AND coalesce(t.first_used_us, 0) <= ?",
                       VALUES(NUMBER(id), NUMBER(filter->since_us), NUMBER(filter->until_us)), files);
        g_autoptr(Job) job = files->len > 0 ? load_summary(database, id) : NULL;
        if (!job || database->error)
            continue;
        g_ptr_array_unref(job->files);
        job->files = g_steal_pointer(&files);
        visit(context, job, &database->error);
    }
    return database_end(database, error);
}

#define SPANS                                                                                                \
    "INDEXED BY mount_health_by_time WHERE time_us BETWEEN ?1 AND ?2 + ?3 AND since_us <= ?2"                \
    " AND cluster = coalesce(?4, cluster) AND path IS NOT NULL"

/* Reading all nodes' spans for each job that fails would cost a large cluster more than its records do. */
#define SPANS_OF_JOB                                                                                         \
    "INDEXED BY mount_health_by_key WHERE node IN (SELECT node FROM stays WHERE bound_to = ?6)"              \
    " AND since_us BETWEEN ?1 - ?3 AND ?2 AND time_us >= ?1 AND cluster = coalesce(?4, cluster) AND path "   \
    "IS NOT NULL"

#define IN_ORDER " ORDER BY cluster, path, node, since_us"

gboolean sqlite_visit_mount_health(Store *store, const char *cluster, gint64 since_us, gint64 until_us,
                                   gint64 most, HealthVisitor *visit, void *context, GError **error)
{
    store_begin(store, STORE_READ);
    Values values = VALUES(NUMBER(since_us), NUMBER(until_us), NUMBER(LONGEST_SPAN_US), TEXT(cluster),
                           NUMBER(most), NUMBER(store->assessed_job));
    if (most > 0 && database_run(store->database, "SELECT 1 FROM mount_health " SPANS " LIMIT 1 OFFSET ?5",
                                 values) != UNKNOWN)
        database_fail(store->database, ERROR_INVALID,
                      "that time has too many probes for the server (ask about a shorter one, or raise "
                      "max_answer_size in [server])");
    sqlite3_stmt *query =
        table_select(store->database, TABLE_MOUNT_HEALTH,
                     store->assessed_job == UNKNOWN ? SPANS IN_ORDER : SPANS_OF_JOB IN_ORDER, values);
    while (database_next(store->database, query)) {
        auto_record MountHealthRecord *span = table_record(TABLE_MOUNT_HEALTH, query);
        visit(context, span);
    }
    return database_end(store->database, error);
}

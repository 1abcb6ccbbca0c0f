#include "store/storage.h"

#include "base/list.h"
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

#define SPANS_OF_NODE                                                                                        \
    "INDEXED BY mount_health_by_key WHERE node = ?5 AND since_us BETWEEN ?1 - ?3 AND ?2 AND time_us >= ?1"   \
    " AND cluster = coalesce(?4, cluster) AND path IS NOT NULL"

#define SPAN_VALUES(filter, last)                                                                            \
    VALUES(NUMBER((filter)->since_us), NUMBER((filter)->until_us), NUMBER(LONGEST_SPAN_US),                  \
           TEXT((filter)->cluster), last)

static void visit_all_spans(Database *database, const HealthFilter *filter, HealthVisitor *visit,
                            void *context)
{
    Values values = SPAN_VALUES(filter, NUMBER(filter->most));
    if (filter->most > 0 &&
        database_run(database, "SELECT 1 FROM mount_health " SPANS " LIMIT 1 OFFSET ?5", values) != UNKNOWN)
        database_fail(database, ERROR_INVALID,
                      "that time has too many probes for the server (ask about a shorter one, or raise "
                      "max_answer_size in [server])");
    sqlite3_stmt *query =
        table_select(database, TABLE_MOUNT_HEALTH, SPANS " ORDER BY cluster, path, node, since_us", values);
    while (database_next(database, query)) {
        auto_record MountHealthRecord *span = table_record(TABLE_MOUNT_HEALTH, query);
        visit(context, span);
    }
}

static int order_spans(const void *first, const void *second)
{
    const MountHealthRecord *a = *(void *const *)first, *b = *(void *const *)second;
    int order = g_strcmp0(a->head.cluster, b->head.cluster);
    order = order ? order : g_strcmp0(a->path, b->path);
    order = order ? order : g_strcmp0(a->head.node, b->head.node);
    return order ? order : (a->since_us > b->since_us) - (a->since_us < b->since_us);
}

/* Reading all nodes' spans for each job that fails would cost a large cluster more than its records do. */
static void visit_spans_of_nodes(Database *database, const HealthFilter *filter, HealthVisitor *visit,
                                 void *context)
{
    g_autoptr(RecordBatch) spans = record_batch_new();
    for (const char *node = NULL; (node = list_next(filter->nodes, node));)
        table_read_all(database, TABLE_MOUNT_HEALTH, SPANS_OF_NODE, SPAN_VALUES(filter, TEXT(node)), spans);
    g_ptr_array_sort(spans, order_spans);
    for (guint i = 0; i < spans->len; i++)
        visit(context, spans->pdata[i]);
}

gboolean sqlite_visit_mount_health(Store *store, const HealthFilter *filter, HealthVisitor *visit,
                                   void *context, GError **error)
{
    store_begin(store, STORE_READ);
    (filter->nodes ? visit_spans_of_nodes : visit_all_spans)(store->database, filter, visit, context);
    return database_end(store->database, error);
}

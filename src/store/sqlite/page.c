#include "store/sqlite/find_page.h"

static gboolean append_job(void *jobs, gint64 job)
{
    g_array_append_val(jobs, job);
    return TRUE;
}

gboolean sqlite_visit_page(Store *store, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
                           JobParts parts, JobVisitor *visit, void *context, GError **error)
{
    Database *database = store->database;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    store_begin(store, STORE_READ);
    find_page(database, viewer, filter, cursor, append_job, ids);
    guint count = ids->len - (cursor && cursor->job);
    for (guint i = 0; !database->error && i < count; i++) {
        g_autoptr(Job) job = load_job(database, viewer, g_array_index(ids, gint64, i), parts);
        if (!database->error)
            visit(context, job, &database->error);
    }
    return database_end(database, error);
}

/* Questions about many jobs. Each is asked of the scratch store, stretch by stretch. */
#include "store/clickhouse/private.h"

typedef struct {
    const Viewer *viewer;
    JobParts parts;
    JobVisitor *visit;
    SeriesVisitor *visit_series;
    const SeriesFilter *series;
    void *context;
    GPtrArray *found;
} Listing;

static gboolean list(Store *store, Walk walk, Listing *listing, GError **error)
{
    House *house = house_begin(store);
    walk.viewer = listing->viewer;
    walk.context = listing;
    jobs_walk(house, &walk);
    return client_end(&house->client, error);
}

static void move_items(GPtrArray *to, GPtrArray *from)
{
    for (guint i = 0; from && i < from->len; i++)
        g_ptr_array_add(to, from->pdata[i]);
    if (from) {
        g_ptr_array_set_free_func(from, NULL);
        g_ptr_array_unref(from);
    }
}

static void ask_jobs(Store *scratch, const JobFilter *filter, G_GNUC_UNUSED JobCursor *cursor, void *context,
                     GError **error)
{
    Listing *listing = context;
    move_items(listing->found, store_list_jobs(scratch, listing->viewer, filter, error));
}

GPtrArray *clickhouse_list_jobs(Store *store, const Viewer *viewer, const JobFilter *filter, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    return list(store, (Walk){.filter = filter, .ask = ask_jobs}, &(Listing){viewer, .found = jobs}, error)
               ? g_steal_pointer(&jobs)
               : NULL;
}

static void ask_page(Store *scratch, const JobFilter *filter, JobCursor *cursor, void *context,
                     GError **error)
{
    Listing *listing = context;
    store_visit_page(scratch, listing->viewer, filter, cursor, listing->parts, listing->visit,
                     listing->context, error);
}

gboolean clickhouse_visit_page(Store *store, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
                               JobParts parts, JobVisitor *visit, void *context, GError **error)
{
    return list(store, (Walk){.filter = filter, cursor, {parts}, .ask = ask_page},
                &(Listing){viewer, parts, visit, .context = context}, error);
}

gboolean clickhouse_visit_jobs(Store *store, const Viewer *viewer, const JobFilter *filter, JobParts parts,
                               JobVisitor *visit, void *context, GError **error)
{
    return clickhouse_visit_page(store, viewer, filter, NULL, parts, visit, context, error);
}

static void ask_series(Store *scratch, const JobFilter *filter, G_GNUC_UNUSED JobCursor *cursor,
                       void *context, GError **error)
{
    Listing *listing = context;
    store_visit_series_of_jobs(scratch, listing->viewer, filter, listing->series, listing->visit_series,
                               listing->context, error);
}

gboolean clickhouse_visit_series_of_jobs(Store *store, const Viewer *viewer, const JobFilter *jobs,
                                         const SeriesFilter *filter, SeriesVisitor *visit, void *context,
                                         GError **error)
{
    return list(store, (Walk){.filter = jobs, .needs.series = filter, .ask = ask_series},
                &(Listing){viewer, .visit_series = visit, filter, context}, error);
}

static void ask_files(Store *scratch, const JobFilter *filter, G_GNUC_UNUSED JobCursor *cursor, void *context,
                      GError **error)
{
    Listing *listing = context;
    store_visit_used_files(scratch, listing->viewer, filter, listing->visit, listing->context, error);
}

gboolean clickhouse_visit_used_files(Store *store, const Viewer *viewer, const JobFilter *filter,
                                     JobVisitor *visit, void *context, GError **error)
{
    return list(store, (Walk){.filter = filter, .needs.job = JOB_PART_FILES, .ask = ask_files},
                &(Listing){viewer, .visit = visit, .context = context}, error);
}

static void ask_mounts(Store *scratch, const JobFilter *filter, G_GNUC_UNUSED JobCursor *cursor,
                       void *context, GError **error)
{
    Listing *listing = context;
    g_autoptr(RecordBatch) mounts = store_list_mounts(scratch, listing->viewer, filter, error);
    for (guint i = 0; mounts && i < mounts->len; i++) {
        const MountRecord *mount = mounts->pdata[i];
        if (g_hash_table_add(listing->context, g_strconcat(mount->head.cluster, " ", mount->path, NULL)))
            g_ptr_array_add(listing->found, record_ref(mount));
    }
}

RecordBatch *clickhouse_list_mounts(Store *store, const Viewer *viewer, const JobFilter *filter,
                                    GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(RecordBatch) mounts = record_batch_new();
    Walk walk = {.filter = filter, .needs.parts = PART(PART_TOTALS), .ask = ask_mounts};
    return list(store, walk, &(Listing){viewer, .context = seen, .found = mounts}, error)
               ? g_steal_pointer(&mounts)
               : NULL;
}

typedef struct {
    const char *text;
    gint64 lines_left;
    gboolean wants_next, done;
} Searching;

static void ask_scripts(Store *scratch, const JobFilter *filter, JobCursor *cursor, void *context,
                        GError **error)
{
    Listing *listing = context;
    Searching *search = listing->context;
    GPtrArray *matches = store_search_page(scratch, listing->viewer, filter, cursor, search->text,
                                           MAX(search->lines_left, 1), error);
    for (guint i = 0; matches && i < matches->len; i++)
        search->lines_left -= ((ScriptMatch *)matches->pdata[i])->lines->len;
    search->done =
        search->lines_left < 0 || (!search->wants_next && matches && matches->len == filter->limit);
    move_items(listing->found, matches);
}

/* It always has a cursor, by which the scratch store knows the matches of earlier stretches. */
GPtrArray *clickhouse_search_page(Store *store, const Viewer *viewer, const JobFilter *filter,
                                  JobCursor *cursor, const char *text, gint64 most_lines, GError **error)
{
    g_autoptr(GPtrArray) matches = g_ptr_array_new_with_free_func(script_match_free);
    g_auto(JobCursor) own = {0};
    Searching search = {text, most_lines > 0 ? most_lines : G_MAXINT64, cursor != NULL};
    Walk walk = {.filter = filter,
                 cursor ? cursor : &own,
                 {.parts = PART(DATA_SCRIPTS)},
                 text,
                 ask_scripts,
                 .done = &search.done};
    return list(store, walk, &(Listing){viewer, .context = &search, .found = matches}, error)
               ? g_steal_pointer(&matches)
               : NULL;
}

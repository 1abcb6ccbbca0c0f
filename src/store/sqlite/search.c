/* Searches the scripts of the jobs that find.c chooses. A script that many jobs have is read once. */
#include "store/script_lines.h"
#include "store/sqlite/find_page.h"

typedef struct {
    Database *database;
    Blobs *blobs;
    const char *text;
    GHashTable *submissions; /* the set of those that have matched */
    GHashTable *lines;       /* by script; NULL for one without a match */
    GPtrArray *matches;
    const Viewer *viewer;
    const JobFilter *filter;
    const JobCursor *cursor;
    gint64 lines_left;
} Searching;

static void lines_free(void *lines)
{
    if (lines)
        g_array_unref(lines);
}

static GArray *lines_of(Searching *work, gint64 script)
{
    void *lines;
    if (g_hash_table_lookup_extended(work->lines, GSIZE_TO_POINTER(script), NULL, &lines))
        return lines;
    g_autoptr(GBytes) content = blobs_get(work->blobs, script);
    g_autoptr(GArray) found = script_lines_with(content, work->text);
    lines = found->len > 0 ? g_array_ref(found) : NULL;
    g_hash_table_insert(work->lines, GSIZE_TO_POINTER(script), lines);
    return lines;
}

static gboolean take_job(void *context, gint64 job)
{
    Searching *work = context;
    if (work->lines_left < 0)
        return TRUE;
    sqlite3_stmt *query = database_query(work->database,
                                         "SELECT s.id, s.script FROM jobs j JOIN submissions s"
                                         " ON s.id = j.submission WHERE j.id = ? AND s.script IS NOT NULL",
                                         VALUES(NUMBER(job)));
    GArray *lines = database_next(work->database, query) ? lines_of(work, column_number(query, 1)) : NULL;
    if (!lines || !g_hash_table_add(work->submissions, GSIZE_TO_POINTER(column_number(query, 0))))
        return FALSE;
    if (work->cursor && work->cursor->job &&
        find_sibling_before(work->database, work->viewer, work->filter, work->cursor, job))
        return FALSE;
    if (work->matches->len == work->filter->limit)
        return TRUE; /* the next page's first */
    work->lines_left -= lines->len;
    ScriptMatch *match = g_new(ScriptMatch, 1);
    *match = (ScriptMatch){load_summary(work->database, job), g_array_ref(lines)};
    g_ptr_array_add(work->matches, match);
    return TRUE;
}

GPtrArray *sqlite_search_page(Store *store, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
                              const char *text, gint64 most_lines, GError **error)
{
    g_autoptr(Blobs) blobs = blobs_new(store->database);
    g_autoptr(GHashTable) submissions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(NULL, NULL, NULL, lines_free);
    g_autoptr(GPtrArray) matches = g_ptr_array_new_with_free_func(script_match_free);
    Searching work = {store->database, blobs,  text,   submissions, lines,
                      matches,         viewer, filter, cursor,      most_lines > 0 ? most_lines : G_MAXINT64};
    store_begin(store, STORE_READ);
    find_page(store->database, viewer, filter, cursor, take_job, &work);
    return database_end(store->database, error) ? g_steal_pointer(&matches) : NULL;
}

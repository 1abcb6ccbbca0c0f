/* Gaps, and the jobs that each belongs to. */
#include "store/binding.h"
#include "store/facts.h"
#include "store/open_stays.h"
#include "store/sqlite/removed.h"

/* A loss is reported as it happens, except by a journal whose sink is down. That one's first report counts
 * several, and its run is the time of the first. */
static gint64 loss_began(const GapRecord *gap)
{
    gboolean late = !gap->head.node && gap->count > 1 && gap->run != UNKNOWN;
    return late ? MIN(gap->run, gap->head.time_us) : gap->head.time_us;
}

void gaps_put(Database *database, const GapRecord *gap)
{
    table_put(database, TABLE_GAPS, gap, NO_VALUES);
    sqlite3_stmt *found = table_find(database, TABLE_GAPS, gap, NO_VALUES);
    gint64 row = found ? table_row(TABLE_GAPS, found) : UNKNOWN;
    sqlite3_reset(found);
    database_run(database,
                 "UPDATE gaps SET first_us = ?1, since_us = ?2"
                 " WHERE id = ?3 AND (first_us IS NULL OR (first_us, since_us) > (?1, ?2))",
                 VALUES(NUMBER(gap->head.time_us), NUMBER(loss_began(gap)), NUMBER(row)));
}

void gaps_put_of_stay(Database *database, gint64 stay, const char *cause, const char *detail)
{
    sqlite3_stmt *query = database_query(
        database, "SELECT cluster, job, node, first_seen_us FROM stays WHERE id = ?", VALUES(NUMBER(stay)));
    if (!database_next(database, query))
        return;
    auto_record GapRecord *gap = record_new(RECORD_GAP);
    gap->head.cluster = g_strdup(column_text(query, 0));
    gap->head.job = g_strdup(column_text(query, 1));
    gap->head.node = g_strdup(column_text(query, 2));
    gap->head.time_us = gap->head.first_seen_us = column_number(query, 3);
    gap->cause = g_strdup(cause);
    gap->detail = g_strdup(detail);
    sqlite3_reset(query);
    gaps_put(database, gap);
}

/* A silent node that has come back has sent totals since. */
static const char of_stays[] =
    "JOIN stays s ON s.job = t.job AND s.cluster = t.cluster AND s.node = t.node"
    " AND s.first_seen_us = t.first_seen_us WHERE s.bound_to = ?1"
    " AND (t.cause <> '" GAP_NODE_SILENT
    "' OR NOT EXISTS (SELECT 1 FROM node_totals n WHERE n.stay = s.id AND n.time_us > t.time_us))";

/* One that names an id belongs to the job with that id that was nearest in time. */
static const char of_the_id[] =
    "JOIN jobs j ON j.job = t.job AND j.cluster = coalesce(t.cluster, j.cluster) WHERE j.id = ?1"
    " AND (t.cluster IS NULL OR t.node IS NULL OR t.first_seen_us IS NULL)"
    " AND NOT EXISTS (SELECT 1 FROM jobs o WHERE o.job = j.job AND o.cluster = j.cluster"
    "  AND o.generation <> j.generation AND max(0, o.began_us - t.time_us, t.time_us - o.left_us)"
    "   < (SELECT min(max(0, m.began_us - t.time_us, t.time_us - m.left_us)) FROM jobs m"
    "      WHERE m.job = j.job AND m.cluster = j.cluster AND m.generation = j.generation))";

/* One that names no job belongs to those that were there while it was being reported, give or take ?2. */
static const char of_the_time[] =
    "INDEXED BY gaps_by_time JOIN jobs j ON j.id = ?1 WHERE t.job IS NULL"
    " AND t.time_us >= (SELECT queued_us FROM jobs WHERE id = ?1) - ?2 AND t.since_us - ?2 <= j.left_us"
    " AND j.cluster = coalesce(t.cluster, j.cluster)"
    " AND (t.node IS NULL OR t.time_us >= coalesce(j.started_us, j.queued_us) - ?2"
    "  AND (EXISTS (SELECT 1 FROM job_nodes n WHERE n.node = t.node AND n.job = j.id)"
    "   OR EXISTS (SELECT 1 FROM stays s WHERE s.bound_to = j.id AND s.node = t.node)))";

/* Its detail may speak of other users' jobs. */
static void load_shared(Database *database, const Viewer *viewer, gint64 job, RecordBatch *batch)
{
    guint first = batch->len;
    table_read_all(database, TABLE_GAPS, of_the_time, VALUES(NUMBER(job), NUMBER(BINDING_SLACK_US)), batch);
    for (guint i = first; i < batch->len; i++) {
        GapRecord *gap = batch->pdata[i];
        if (!viewer_administers(viewer, gap->head.cluster))
            g_clear_pointer(&gap->detail, g_free);
    }
}

static void load_own_cut(Database *database, gint64 job, RecordBatch *batch)
{
    sqlite3_stmt *query =
        database_query(database, "SELECT cluster, job FROM stays WHERE bound_to = ? AND environments_cut",
                       VALUES(NUMBER(job)));
    if (!database_next(database, query))
        return;
    GapRecord *gap = record_new(RECORD_GAP);
    gap->head.cluster = g_strdup(column_text(query, 0));
    gap->head.job = g_strdup(column_text(query, 1));
    gap->cause = g_strdup("environments-cut");
    gap->detail = g_strdup_printf("a job keeps %d environments over all its nodes", KEEP_ENVIRONMENTS);
    g_ptr_array_add(batch, gap);
}

static int by_cause_and_key(const void *first, const void *second)
{
    const GapRecord *a = *(void *const *)first, *b = *(void *const *)second;
    return FIRST_DIFFERENCE(g_strcmp0(a->cause, b->cause), g_strcmp0(a->head.node, b->head.node),
                            compare_numbers(a->head.first_seen_us, b->head.first_seen_us),
                            compare_numbers(a->run, b->run), g_strcmp0(a->head.job, b->head.job),
                            g_strcmp0(a->head.cluster, b->head.cluster));
}

void gaps_load(Database *database, const Viewer *viewer, gint64 job, RecordBatch *batch)
{
    table_read_all(database, TABLE_GAPS, of_stays, VALUES(NUMBER(job)), batch);
    table_read_all(database, TABLE_GAPS, of_the_id, VALUES(NUMBER(job)), batch);
    load_shared(database, viewer, job, batch);
    load_own_cut(database, job, batch);
    removed_load_gaps(database, job, batch);
    g_ptr_array_sort(batch, by_cause_and_key);
}

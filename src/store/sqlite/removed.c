#include "store/sqlite/removed.h"

#include "store/binding.h"
#include "store/facts.h"
#include "store/sqlite/assessments.h"
#include "store/sqlite/rollups.h"

/* The statements on one job take the same parameters, and use those that they need. */
#define SAME_ID "cluster = ?1 AND job = ?2"
#define ATTEMPTS "SELECT id FROM jobs WHERE " SAME_ID " AND generation = ?3"
#define OWN "coalesce(" NAMED_UID("uid") " = ?4, 1)"
#define IN_SPAN " BETWEEN ?5 AND ?6"
#define STAYS                                                                                                \
    "SELECT id FROM stays WHERE " SAME_ID " AND (bound_to IN (" ATTEMPTS ")"                                 \
    " OR bound_to IS NULL AND " OWN " AND first_seen_us" IN_SPAN ")"
#define SUBMISSIONS                                                                                          \
    "SELECT id FROM submissions s WHERE " SAME_ID " AND time_us" IN_SPAN " AND NOT EXISTS"                   \
    " (SELECT 1 FROM jobs WHERE " SAME_ID " AND generation <> ?3 AND submission = s.id)"

static const char *const removals[] = {
    "DELETE FROM gaps WHERE job = ?2 AND coalesce(cluster, ?1) = ?1 AND (coalesce(first_seen_us, "
    "time_us)" IN_SPAN
    " OR NOT EXISTS (SELECT 1 FROM jobs WHERE job = ?2 AND (cluster <> ?1 OR generation <> ?3)))",
    "DELETE FROM stays WHERE id IN (" STAYS ")",
    "UPDATE jobs SET submission = NULL WHERE cluster = ?1 AND submission IN (" SUBMISSIONS ") AND job IN"
    " (SELECT job FROM states WHERE submission_job = ?2 AND cluster = ?1 AND submission_job <> job)",
    "DELETE FROM submissions WHERE id IN (" SUBMISSIONS ")",
    "DELETE FROM states WHERE " SAME_ID " AND " OWN
    " AND coalesce(submitted_us, started_us, time_us)" IN_SPAN,
    "DELETE FROM jobs WHERE id IN (" ATTEMPTS ")",
    "INSERT OR IGNORE INTO removed (cluster, job, since_us, until_us) VALUES (?1, ?2, ?5, ?6)",
};

/* What a report takes from the job of a link. */
static const char keep_for_links[] =
    "UPDATE links SET user = coalesce(user, ?3), job_account = ?4, job_partition = ?5, job_cpus = ?6"
    " WHERE uid = ?2 AND id IN (SELECT l.id FROM stays s JOIN links l USING (job, cluster, first_seen_us, "
    "node)"
    " WHERE s.bound_to = ?1)";

static const char own_span[] =
    "SELECT min(began_us), min((SELECT time_us FROM submissions WHERE id = j.submission AND job = ?2)),"
    " max(max(queued_us, coalesce(nullif(left_us, 9223372036854775807), time_us, queued_us),"
    " coalesce((SELECT max(first_seen_us) FROM stays WHERE bound_to = j.id), queued_us)))"
    " FROM jobs j WHERE id IN (" ATTEMPTS ")";

/* The times that belong to this use of the id, and to no other. */
static void find_span(Database *database, Values job, gint64 *since_us, gint64 *until_us)
{
    sqlite3_stmt *query = database_query(database, own_span, job);
    if (!database_next(database, query))
        return;
    gint64 began_us = column_number(query, 0), spooled_us = column_number(query, 1);
    *since_us = time_bounded(spooled_us != UNKNOWN ? MIN(began_us, spooled_us) : began_us) - BINDING_SLACK_US;
    *until_us = time_bounded(column_number(query, 2)) + BINDING_SLACK_US;
    query = database_query(database,
                           "SELECT began_us, left_us FROM jobs WHERE " SAME_ID " AND generation <> ?3", job);
    while (database_next(database, query)) {
        if (column_number(query, 0) > began_us)
            *until_us = MIN(*until_us, column_number(query, 0) - 1);
        else
            *since_us = MAX(*since_us, MIN(column_number(query, 1), began_us - 1) + 1);
    }
}

void removed_clear_stay(Database *database, gint64 stay)
{
    static const char *const tables[] = {
        "node_totals", "executables", "uses",  "packages",  "processes", "environments", "block_chains",
        "chunks",      "gpus",        "files", "file_cuts", "mounts",    "failed_calls", "error_outputs"};
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *sql = g_strconcat("DELETE FROM ", tables[i], " WHERE stay = ?", NULL);
        database_run(database, sql, VALUES(NUMBER(stay)));
    }
}

static void release_attempts(Database *database, Values job)
{
    sqlite3_stmt *query = table_select(database, TABLE_JOBS, "WHERE " SAME_ID " AND generation = ?3", job);
    while (database_next(database, query)) {
        gint64 id = table_row(TABLE_JOBS, query);
        auto_record JobStateRecord *state = table_record(TABLE_JOBS, query);
        database_run(database, keep_for_links,
                     VALUES(NUMBER(id), NUMBER(state->uid), TEXT(state->user), TEXT(state->account),
                            TEXT(state->partition), NUMBER(state->cpus)));
        jobs_update_nodes(database, id, state->nodes, NULL);
        rollups_detach(database, id);
        assessments_detach(database, id);
    }
}

void removed_add(Sweeper *sweeper, gint64 job)
{
    Database *database = sweeper->database;
    sqlite3_stmt *query = database_query(
        database, "SELECT cluster, job, generation, uid FROM jobs WHERE id = ?", VALUES(NUMBER(job)));
    if (!database_next(database, query))
        return;
    g_autofree char *cluster = g_strdup(column_text(query, 0));
    g_autofree char *id = g_strdup(column_text(query, 1));
    Value items[6] = {TEXT(cluster), TEXT(id), NUMBER(column_number(query, 2)),
                      NUMBER(column_number(query, 3))};
    Values values = {items, G_N_ELEMENTS(items)};
    sqlite3_reset(query);
    find_span(database, values, &items[4].number, &items[5].number);
    release_attempts(database, values);
    for (query = database_query(database, STAYS, values); database_next(database, query);)
        removed_clear_stay(database, column_number(query, 0));
    for (gsize i = 0; i < G_N_ELEMENTS(removals); i++)
        database_run(database, removals[i], values);
    database_run(database, "UPDATE upkeep SET removed_until_us = max(coalesce(removed_until_us, ?1), ?1)",
                 VALUES(items[5]));
    g_autoptr(GArray) grown = g_array_new(FALSE, FALSE, sizeof(gint64));
    jobs_rebind(database, cluster, id, grown, sweeper->changed);
}

static gboolean is_removed(Database *database, const Record *record, gint64 until_us)
{
    gint64 anchor_us = fact_anchor(record);
    return anchor_us <= until_us && record->job &&
           database_run(database,
                        "SELECT 1 FROM removed WHERE " SAME_ID " AND ?3 BETWEEN since_us AND until_us",
                        VALUES(TEXT(record->cluster), TEXT(record->job), NUMBER(anchor_us))) != UNKNOWN;
}

static gboolean fares_alike(const Record *a, const Record *b)
{
    return fact_anchor(a) == fact_anchor(b) && g_strcmp0(a->job, b->job) == 0 &&
           g_strcmp0(a->cluster, b->cluster) == 0;
}

RecordBatch *removed_sift(Database *database, const RecordBatch *batch)
{
    gint64 until_us = database_run(database, "SELECT removed_until_us FROM upkeep", NO_VALUES);
    if (until_us == UNKNOWN)
        return NULL;
    g_autoptr(RecordBatch) left = g_ptr_array_sized_new(batch->len);
    gboolean removed = FALSE;
    for (guint i = 0; i < batch->len; i++) {
        if (i == 0 || !fares_alike(batch->pdata[i], batch->pdata[i - 1]))
            removed = is_removed(database, batch->pdata[i], until_us);
        if (!removed)
            g_ptr_array_add(left, batch->pdata[i]);
    }
    return left->len < batch->len ? g_steal_pointer(&left) : NULL;
}

static const struct {
    const char *cause;
    const char *detail;
} losses[] = {
    [DATA_FULL_SAMPLES] = {"samples-thinned",
                           "old samples were thinned; totals and each hour's peaks are exact"},
    [DATA_SAMPLES] = {"samples-expired", "the site keeps samples for a limited time"},
    [DATA_PROCESSES] = {"processes-expired", "the site keeps single processes for a limited time"},
    [DATA_FILES] = {"files-expired", "the site keeps files and failed calls for a limited time"},
    [DATA_ENVIRONMENTS] = {"environments-expired", "the site keeps environments for a limited time"},
    [DATA_SCRIPTS] = {"script-expired", "the site keeps scripts for a limited time"},
    [DATA_ERROR_OUTPUT] = {"error-output-expired", "the site keeps error output for a limited time"},
    [DATA_LINKS] = {"links-expired", "the site keeps link records for a limited time"},
};

void removed_load_gaps(Database *database, gint64 job, RecordBatch *batch)
{
    sqlite3_stmt *query = database_query(
        database,
        "SELECT cluster, job, expired FROM stays WHERE bound_to = ?1 AND expired UNION ALL"
        " SELECT j.cluster, j.job, expired FROM jobs j JOIN submissions s ON s.id = j.submission"
        " WHERE j.id = ?1 AND expired",
        VALUES(NUMBER(job)));
    for (gint64 told = 0; database_next(database, query); told |= column_number(query, 2)) {
        gint64 kinds = column_number(query, 2) & ~told;
        for (gsize kind = 0; kind < G_N_ELEMENTS(losses); kind++) {
            if (!(kinds >> kind & 1))
                continue;
            GapRecord *gap = record_new(RECORD_GAP);
            gap->head.cluster = g_strdup(column_text(query, 0));
            gap->head.job = g_strdup(column_text(query, 1));
            gap->cause = g_strdup(losses[kind].cause);
            gap->detail = g_strdup(losses[kind].detail);
            g_ptr_array_add(batch, gap);
        }
    }
}

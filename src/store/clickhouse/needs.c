/* Which entries a question about jobs needs. */
#include "base/list.h"
#include "store/binding.h"
#include "store/chunk.h"
#include "store/clickhouse/private.h"

/* The totals count the processes, and have the gaps for what the job's limits cut. */
static const struct {
    JobParts job;
    guint parts;
} sources[] = {
    {JOB_PART_SUBMISSION, PART(DATA_SCRIPTS) | PART(DATA_ENVIRONMENTS)},
    {JOB_PART_TOTALS, PART(PART_SOFTWARE) | PART(PART_TOTALS) | PART(DATA_PROCESSES) |
                          PART(DATA_ENVIRONMENTS) | PART(DATA_ERROR_OUTPUT)},
    {JOB_PART_PROCESSES, PART(DATA_PROCESSES)},
    {JOB_PART_ENVIRONMENTS, PART(DATA_ENVIRONMENTS)},
    {JOB_PART_SAMPLES, PARTS_SAMPLES},
    {JOB_PART_SOFTWARE, PART(PART_SOFTWARE) | PART(DATA_LINKS)},
    {JOB_PART_FILES, PART(DATA_FILES)},
    {JOB_PART_ERROR_OUTPUT, PART(DATA_ERROR_OUTPUT)},
};

guint needs_parts(const Needs *needs)
{
    guint parts = PARTS_CORE | needs->parts | (needs->series ? PARTS_SAMPLES : 0);
    for (gsize i = 0; i < G_N_ELEMENTS(sources); i++)
        parts |= needs->job & sources[i].job ? sources[i].parts : 0;
    return parts;
}

/* For each stay, the latest block whose sample of the whole job is old enough, or else its start. */
static gint64 find_recent_start(Workspace *workspace, const char *condition, gint64 recent_us)
{
    return client_ask_number(
        workspace->client,
        "SELECT min(older) FROM (SELECT max(job_us) AS newest, groupArray(job_us) AS times,"
        " arrayReduce('max', arrayMap(time -> if(time <= newest - " NUMERAL
        ", time, toInt64(0)), times)) AS reached,"
        " if(reached > 0, reached, min(first_us)) AS older FROM @records WHERE %s GROUP BY id, node, "
        "anchor_us)",
        time_bounded(recent_us), condition);
}

static void load_series(Workspace *workspace, const GPtrArray *ids, const SeriesFilter *filter)
{
    g_autofree char *all = entries_of(ids, PARTS_SAMPLES);
    g_autoptr(GString) condition = g_string_new(all);
    sql_require(condition, "node", filter->node);
    gint64 since_us = filter->without_rows ? UNKNOWN : filter->since_us;
    if (!filter->without_rows && filter->recent_us != UNKNOWN) {
        gint64 start_us = find_recent_start(workspace, condition->str, filter->recent_us);
        since_us = MAX(since_us, start_us > 0 ? start_us : UNKNOWN);
    } else if (!filter->without_rows && filter->until_us != UNKNOWN) {
        g_string_append_printf(condition, " AND first_us <= " NUMERAL, filter->until_us);
    }
    if (since_us != UNKNOWN)
        g_string_append_printf(condition, " AND last_us >= " NUMERAL, since_us);
    workspace_load_where(workspace, condition->str);
}

static void load_links_of_programs(Workspace *workspace)
{
    g_autoptr(GPtrArray) ids = ids_new();
    sqlite3_stmt *query =
        database_query(workspace->database,
                       "SELECT " LIST_CONTENT("t.build_ids") " FROM uses t GROUP BY build_ids", NO_VALUES);
    while (database_next(workspace->database, query)) {
        g_autoptr(GBytes) build_ids = column_bytes(query, 0);
        for (const char *build_id = NULL; (build_id = list_next(build_ids, build_id));)
            g_ptr_array_add(ids, g_strconcat(ID_OF_BUILD, build_id, NULL));
    }
    ids_sort_unique(ids);
    workspace_load(workspace, ids, PART(DATA_LINKS));
}

void workspace_load_related(Workspace *workspace, const Needs *needs)
{
    guint parts = needs_parts(needs);
    if (needs->job & (JOB_PART_SUBMISSION | JOB_PART_TOTALS) || parts & PART(DATA_SCRIPTS)) {
        g_autoptr(GPtrArray) lenders = workspace_missing_ids(
            workspace, "SELECT DISTINCT cluster, submission_job FROM states WHERE submission_job <> job");
        guint content = needs->job & JOB_PART_SUBMISSION ? sources[0].parts : parts & PART(DATA_SCRIPTS);
        workspace_load(workspace, lenders, PARTS_CORE | content);
    }
    if (needs->job & JOB_PART_TOTALS) {
        g_autoptr(GPtrArray) gaps = workspace_texts(
            workspace, ID_OF_GAPS, "SELECT '' UNION SELECT node FROM stays UNION SELECT node FROM job_nodes");
        workspace_load(workspace, gaps, PART(PART_SHARED_GAPS));
    }
    if (needs->job & JOB_PART_SOFTWARE || needs->compilers)
        load_links_of_programs(workspace);
}

void workspace_load_jobs(Workspace *workspace, const GPtrArray *ids, const Needs *needs)
{
    guint parts = needs_parts(needs);
    workspace_empty(workspace);
    workspace_load(workspace, ids, needs->series ? parts & ~PARTS_SAMPLES : parts);
    workspace_load_related(workspace, needs);
    if (needs->series && workspace->brought & PARTS_SAMPLES)
        load_series(workspace, ids, needs->series);
    if (needs->job & JOB_PART_FINDINGS)
        workspace_fill_assessments(workspace, ids);
    workspace_settle(workspace);
}

void workspace_hide_old_health(Workspace *workspace)
{
    if (database_run(workspace->database, "SELECT 1 FROM mount_health", NO_VALUES) != UNKNOWN)
        database_run(workspace->database, "DELETE FROM mount_health WHERE time_us < ?",
                     VALUES(NUMBER(setting_get(workspace->client, HEALTH_CUTOFF))));
    workspace_settle(workspace);
}

void workspace_load_health(Workspace *workspace, gint64 since_us, gint64 until_us)
{
    g_autofree char *first = id_of_health(since_us, "");
    g_autofree char *end = id_of_health(until_us, "");
    end[strlen(end) - 1]++;
    g_autofree char *condition =
        g_strdup_printf("part = %d AND id >= '%s' AND id < '%s'", DATA_MOUNT_HEALTH, first, end);
    workspace_load_where(workspace, condition);
    workspace_hide_old_health(workspace);
}

void workspace_load_health_of(Workspace *workspace, const char *sql)
{
    g_autoptr(GPtrArray) ids = ids_new();
    sqlite3_stmt *query = database_query(workspace->database, sql, NO_VALUES);
    while (database_next(workspace->database, query)) {
        gint64 first = chunk_hour(time_bounded(column_number(query, 1)));
        gint64 last = MIN(chunk_hour(time_bounded(column_number(query, 2))), first + 366L * 24);
        for (gint64 hour = first; hour <= last; hour++)
            g_ptr_array_add(ids, id_of_health(hour * HOUR_US, column_text(query, 0)));
    }
    ids_sort_unique(ids);
    workspace_load(workspace, ids, PART(DATA_MOUNT_HEALTH));
    workspace_hide_old_health(workspace);
}

void workspace_load_links(Workspace *workspace, const GPtrArray *ids, gboolean with_jobs)
{
    g_autofree char *links = entries_of(ids, PART(DATA_LINKS));
    g_autofree char *condition = g_strdup_printf("%s AND kind = %d", links, RECORD_LINK);
    workspace_empty(workspace);
    workspace_load_where(workspace, condition);
    if (!with_jobs)
        return;
    g_autoptr(GPtrArray) jobs = workspace_missing_ids(
        workspace, "SELECT DISTINCT cluster, job FROM links WHERE cluster IS NOT NULL AND job IS NOT NULL");
    workspace_load(workspace, jobs, PARTS_CORE);
}

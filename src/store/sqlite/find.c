/* Finds the jobs that a question is about, among those that the viewer may see. */
#include <string.h>

#include "store/alias.h"
#include "store/sqlite/private.h"

/* Up to this many jobs are sooner sorted than found by walking all jobs in order of time. */
#define FEW_JOBS 5000

#define LATEST_ID_FIRST "length(job) DESC, job DESC, cluster, generation DESC, attempt DESC"

/* Every query here takes the same parameters, and uses those that it needs. */
#define VIEWER "?1"
#define CLUSTER "?2"
#define JOB "?3"
#define USER "?4"
#define UID "?5"
#define ACCOUNT "?6"
#define PARTITION "?7"
#define NAME "?8"
#define NODE "?9"
#define STATES "?10"
#define SINCE "?11"
#define UNTIL "?12"

/* The ways of naming a job. "`", "," and "\" follow "_", "+" and "[", so each pair spans a prefix. */
#define BY_ID "SELECT id FROM jobs WHERE job = " JOB " UNION ALL SELECT id FROM jobs WHERE alias = " JOB
#define BY_ALIAS_BETWEEN(from, to) "SELECT id FROM jobs WHERE alias > " from " AND alias < " to
#define ARRAY "substr(" JOB ", 1, instr(" JOB ", '_'))"
#define BY_WAITING_TASK                                                                                      \
    BY_ALIAS_BETWEEN(ARRAY " || '['", ARRAY " || '\\'") " AND alias_covers(alias, " JOB ")"
#define BY_TASKS BY_ALIAS_BETWEEN(JOB " || '_'", JOB " || '`'")
#define BY_COMPONENTS BY_ALIAS_BETWEEN(JOB " || '+'", JOB " || ','")
#define BY_PARTS BY_TASKS " UNION ALL " BY_COMPONENTS
#define BY_NAME BY_ID " UNION ALL " BY_WAITING_TASK

/* Lists the wanted states, so that their index serves. */
#define WANTED_STATES                                                                                        \
    "SELECT column1 FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) WHERE " STATES            \
    " >> column1 & 1"
G_STATIC_ASSERT(JOB_NODE_FAILURE == 9);

#define BY_STATE_AND_END                                                                                     \
    "SELECT id FROM jobs INDEXED BY jobs_by_state WHERE state IN (" WANTED_STATES ") AND left_us >= " SINCE
#define BY_NODE "SELECT job FROM job_nodes WHERE node = " NODE

typedef struct {
    Database *database;
    const Viewer *viewer;
    const JobFilter *filter;
} Search;

/* The one rule of who sees what. A job with no owner has a uid of NULL, which equals nothing. */
const char *find_visible(const Viewer *viewer)
{
    return viewer->administrator ? "1" : "uid = " VIEWER;
}

static void call_alias_covers(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    const char *waiting = (const char *)sqlite3_value_text(values[0]);
    const char *task = (const char *)sqlite3_value_text(values[1]);
    sqlite3_result_int(context, waiting && task && alias_covers(waiting, task));
}

void find_prepare(Database *database)
{
    sqlite3_create_function(database->handle, "alias_covers", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                            call_alias_covers, NULL, NULL);
}

/* Only * and ? are special in a filter's pattern. */
static char *glob_from_pattern(const char *pattern)
{
    if (!pattern)
        return NULL;
    g_auto(GStrv) pieces = g_strsplit(pattern, "[", -1);
    return g_strjoinv("[[]", pieces);
}

static sqlite3_stmt *start(const Search *search, const char *sql)
{
    const JobFilter *filter = search->filter;
    g_autofree char *name = glob_from_pattern(filter->name);
    return database_query(search->database, sql,
                          VALUES(NUMBER(search->viewer->uid), TEXT(filter->cluster), TEXT(filter->job),
                                 TEXT(filter->user), NUMBER(filter->uid), TEXT(filter->account),
                                 TEXT(filter->partition), TEXT(name), TEXT(filter->node),
                                 NUMBER(filter->states ? filter->states : G_MAXUINT),
                                 NUMBER(MAX(filter->since_us, UNKNOWN + 1)), NUMBER(filter->until_us)));
}

static gboolean selects_few(const Search *search, const char *subquery)
{
    g_autofree char *sql = g_strdup_printf("SELECT count(*) FROM (%s LIMIT %d)", subquery, FEW_JOBS);
    sqlite3_stmt *query = start(search, sql);
    return database_next(search->database, query) && column_number(query, 0) < FEW_JOBS;
}

#define AMONG(subquery) "NOT INDEXED WHERE id IN (" subquery ")"

/* SQLite cannot know which condition is the narrowest, so the way in is chosen here. */
static const char *choose_source(const Search *search)
{
    const JobFilter *filter = search->filter;
    if (filter->job)
        return AMONG(BY_NAME " UNION ALL " BY_PARTS);
    if (!search->viewer->administrator || filter->uid != UNKNOWN)
        return "INDEXED BY jobs_by_uid WHERE 1";
    if (filter->user)
        return "INDEXED BY jobs_by_user WHERE 1";
    if ((filter->states || filter->since_us != UNKNOWN) && selects_few(search, BY_STATE_AND_END))
        return AMONG(BY_STATE_AND_END);
    if (filter->node && selects_few(search, BY_NODE))
        return AMONG(BY_NODE);
    return filter->account ? "INDEXED BY jobs_by_account WHERE 1" : "INDEXED BY jobs_by_time WHERE 1";
}

static void append_conditions(GString *sql, const JobFilter *filter)
{
    const struct {
        gboolean wanted;
        const char *condition;
    } conditions[] = {
        {filter->cluster != NULL, "cluster = " CLUSTER},
        {filter->user != NULL, "user = " USER},
        {filter->uid != UNKNOWN, "uid = " UID},
        {filter->account != NULL, "account = " ACCOUNT},
        {filter->partition != NULL, "\"partition\" = " PARTITION},
        {filter->name != NULL, "name GLOB " NAME},
        {filter->node != NULL,
         "EXISTS (SELECT 1 FROM job_nodes n WHERE n.node = " NODE " AND n.job = jobs.id)"},
        {filter->states != 0, STATES " >> state & 1"},
        {filter->since_us != UNKNOWN, "left_us >= " SINCE},
        {filter->until_us != UNKNOWN, "queued_us <= " UNTIL},
        {!filter->all_attempts, "attempt + 1 = attempts"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(conditions); i++) {
        if (conditions[i].wanted)
            g_string_append_printf(sql, " AND %s", conditions[i].condition);
    }
}

static gboolean passes_all(GPtrArray *tests, gint64 job)
{
    for (guint i = 0; i < tests->len; i++) {
        if (!use_test_passes(tests->pdata[i], job))
            return FALSE;
    }
    return TRUE;
}

void find_each(Database *database, const Viewer *viewer, const JobFilter *filter,
               gboolean (*take)(void *context, gint64 job), void *context)
{
    Search search = {database, viewer, filter};
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT id FROM jobs %s AND %s", choose_source(&search), find_visible(viewer));
    append_conditions(sql, filter);
    g_string_append(sql, " ORDER BY queued_us DESC, " LATEST_ID_FIRST);

    g_autoptr(GPtrArray) tests = g_ptr_array_new_with_free_func((GDestroyNotify)use_test_free);
    for (gsize i = 0; i < G_N_ELEMENTS(filter->used); i++) {
        if (filter->used[i])
            g_ptr_array_add(tests, use_test_new(database, viewer, filter->used[i]));
    }
    sqlite3_stmt *query = start(&search, sql->str);
    for (gint64 taken = 0; taken != filter->limit && database_next(database, query);) {
        gint64 job = column_number(query, 0);
        taken += passes_all(tests, job) && take(context, job);
    }
}

static gboolean append_job(void *jobs, gint64 job)
{
    g_array_append_val(jobs, job);
    return TRUE;
}

GArray *find_jobs(Database *database, const Viewer *viewer, const JobFilter *filter)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(gint64));
    find_each(database, viewer, filter, append_job, jobs);
    return jobs;
}

/* The session that a user asks from is not what they mean by their last job, unless they name its cluster. */
static gint64 find_first(Database *database, const Viewer *viewer, const JobFilter *filter)
{
    Search search = {database, viewer, filter};
    g_autofree char *sql =
        g_strdup_printf("SELECT id FROM jobs %s AND %s AND attempt + 1 = attempts"
                        " AND coalesce(cluster = " CLUSTER ", scheduler IS NOT '" LOGIN_SCHEDULER "')"
                        " ORDER BY queued_us DESC, " LATEST_ID_FIRST " LIMIT 1",
                        choose_source(&search), find_visible(viewer));
    sqlite3_stmt *query = start(&search, sql);
    gint64 job = database_next(database, query) ? column_number(query, 0) : UNKNOWN;
    sqlite3_reset(query);
    return job;
}

static gint64 find_last(Database *database, const Viewer *viewer, const char *cluster)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = cluster;
    filter.limit = 1;
    gint64 job = find_first(database, &(Viewer){.uid = viewer->uid}, &filter);
    return job == UNKNOWN && viewer->administrator ? find_first(database, viewer, &filter) : job;
}

/* The latest job among them. One that has the very name comes before the array that it was split from. */
static gint64 find_among(const Search *search, const char *source)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT id, cluster FROM jobs %s AND %s AND cluster = coalesce(" CLUSTER ", cluster)"
                        " ORDER BY began_us DESC, (job = " JOB " OR alias IS " JOB ") DESC, " LATEST_ID_FIRST,
                        source, find_visible(search->viewer));
    sqlite3_stmt *query = start(search, sql);
    if (!database_next(search->database, query))
        return UNKNOWN;
    gint64 job = column_number(query, 0);
    g_autofree char *cluster = g_strdup(column_text(query, 1));
    while (database_next(search->database, query)) {
        if (g_strcmp0(cluster, column_text(query, 1)) != 0)
            database_fail(search->database, ERROR_USAGE,
                          "there is a job %s on both %s and %s (choose one with --cluster)",
                          search->filter->job, cluster, column_text(query, 1));
    }
    return job;
}

static gint64 find_named(Database *database, const Viewer *viewer, const JobSelector *selector)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = selector->cluster;
    filter.job = selector->job;
    Search search = {database, viewer, &filter};
    gint64 job = find_among(&search, AMONG(BY_NAME));
    return job != UNKNOWN ? job : find_among(&search, AMONG(BY_PARTS));
}

/* All attempts of a job have one owner, so whoever sees one may see the others. */
static gint64 find_attempt(Database *database, gint64 job, const JobSelector *selector)
{
    gint64 found =
        database_run(database,
                     "SELECT a.id FROM jobs j JOIN jobs a ON a.job = j.job AND a.cluster = j.cluster"
                     " AND a.generation = j.generation"
                     " WHERE j.id = ? AND a.attempt = coalesce(?, j.attempts - 1)",
                     VALUES(NUMBER(job), NUMBER(selector->attempt)));
    if (found != UNKNOWN)
        return found;
    gint64 latest = database_run(database, "SELECT attempts - 1 FROM jobs WHERE id = ?", VALUES(NUMBER(job)));
    database_fail(database, ERROR_NOT_FOUND,
                  "job %s has no recorded attempt %" G_GINT64_FORMAT " (its latest is %" G_GINT64_FORMAT ")",
                  selector->job, selector->attempt, latest);
    return UNKNOWN;
}

gint64 find_job(Database *database, const Viewer *viewer, const JobSelector *selector)
{
    gboolean last = strcmp(selector->job, "last") == 0;
    gint64 job =
        last ? find_last(database, viewer, selector->cluster) : find_named(database, viewer, selector);
    if (database->error)
        return UNKNOWN;
    if (job != UNKNOWN)
        return find_attempt(database, job, selector);
    if (last)
        database_fail(database, ERROR_NOT_FOUND,
                      "no job of yours is recorded yet (try `jobtrail run -- COMMAND`)");
    else
        database_fail(database, ERROR_NOT_FOUND,
                      "no job %s%s%s (`jobtrail jobs` lists those that you may see)", selector->job,
                      selector->cluster ? " on " : "", selector->cluster ? selector->cluster : "");
    return UNKNOWN;
}

/* Lists the jobs that pass a filter, among those that the viewer may see. */
#include "store/facts.h"
#include "store/sqlite/assessments.h"
#include "store/sqlite/find_page.h"
#include "store/sqlite/find_query.h"
#include "store/sqlite/visible.h"

/* Up to this many jobs are sooner sorted than found by walking all jobs in order of time. */
#define FEW_JOBS 5000

/* A list's columns: the row, its place as a cursor has it, and the rest of its order. */
#define LISTED "id, queued_us, job, cluster, length(CAST(job AS BLOB)), generation, attempt"
#define FROM_CURSOR                                                                                          \
    "(queued_us <= " AT_TIME " AND (queued_us, length(CAST(job AS BLOB)), job, " AT_CLUSTER ") <= (" AT_TIME \
    ", length(CAST(" AT_JOB " AS BLOB)), " AT_JOB ", cluster))"

/* Lists the wanted states, so that their index serves. */
#define WANTED_STATES                                                                                        \
    "SELECT column1 FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) WHERE " STATES            \
    " >> column1 & 1"
G_STATIC_ASSERT(JOB_NODE_FAILURE == 9);

#define BY_STATE_AND_END                                                                                     \
    "SELECT id FROM jobs INDEXED BY jobs_by_state WHERE state IN (" WANTED_STATES ") AND left_us >= " SINCE
#define BY_NODE "SELECT job FROM job_nodes WHERE node = " NODE

/* Jobs have few different sets of codes, so this skips through the index from one to the next. */
#define WITH_CODES "FROM assessments INDEXED BY assessments_by_codes WHERE codes <> 0"
#define BY_FINDING                                                                                           \
    "SELECT job " WITH_CODES " AND job IS NOT NULL AND codes IN (WITH RECURSIVE sets (bits) AS (SELECT 0"    \
    " UNION ALL SELECT (SELECT min(codes) " WITH_CODES                                                       \
    " AND codes > bits) FROM sets WHERE bits IS NOT NULL)"                                                   \
    " SELECT bits FROM sets WHERE bits & " FINDINGS ")"

#define BY_SUBMISSION                                                                                        \
    "SELECT j.id FROM submissions s JOIN jobs j ON j.job IN (SELECT s.job UNION SELECT job FROM states"      \
    " WHERE submission_job = s.job AND submission_job <> job AND cluster = s.cluster)"                       \
    " AND j.cluster = s.cluster AND j.submission = s.id"                                                     \
    " WHERE s.id = (SELECT submission FROM jobs WHERE id = " ROW ") AND j.id <> " ROW

/* Only * and ? are special in a filter's pattern. */
static char *glob_from_pattern(const char *pattern)
{
    if (!pattern)
        return NULL;
    g_auto(GStrv) pieces = g_strsplit(pattern, "[", -1);
    return g_strjoinv("[[]", pieces);
}

sqlite3_stmt *search_start(const Search *search, const char *sql)
{
    const JobFilter *filter = search->filter;
    g_autofree char *name = glob_from_pattern(filter->name);
    return database_query(
        search->database, sql,
        VALUES(NUMBER(search->viewer->uid), TEXT(filter->cluster), TEXT(filter->job), TEXT(filter->user),
               NUMBER(filter->uid), TEXT(filter->account), TEXT(filter->partition), TEXT(name),
               TEXT(filter->node), NUMBER(filter->states ? filter->states : G_MAXUINT),
               NUMBER(MAX(filter->since_us, UNKNOWN + 1)), NUMBER(filter->until_us),
               NUMBER(search->from.queued_us), TEXT(search->from.job), TEXT(search->from.cluster),
               NUMBER(search->row), NUMBER(filter->findings), NUMBER(filter->ended_before_us),
               NUMBER(filter->cpus.least), NUMBER(filter->cpus.beyond), NUMBER(filter->nodes.least),
               NUMBER(filter->nodes.beyond)));
}

static gboolean selects_few(const Search *search, const char *subquery)
{
    g_autofree char *sql = g_strdup_printf("SELECT count(*) FROM (%s LIMIT %d)", subquery, FEW_JOBS);
    sqlite3_stmt *query = search_start(search, sql);
    return database_next(search->database, query) && column_number(query, 0) < FEW_JOBS;
}

/* SQLite cannot know which condition is the narrowest, so the way in is chosen here. */
static const char *choose_source(const Search *search)
{
    const JobFilter *filter = search->filter;
    if (filter->job)
        return AMONG(BY_NAME " UNION ALL " BY_PARTS);
    if (filter->uid != UNKNOWN)
        return "INDEXED BY jobs_by_uid WHERE 1";
    if (filter->user)
        return "INDEXED BY jobs_by_user WHERE 1";
    gboolean by_state = filter->states || filter->since_us != UNKNOWN;
    if (by_state && selects_few(search, BY_STATE_AND_END))
        return AMONG(BY_STATE_AND_END);
    if (filter->node && selects_few(search, BY_NODE))
        return AMONG(BY_NODE);
    if (filter->findings && selects_few(search, BY_FINDING))
        return AMONG(BY_FINDING);
    if (filter->account)
        return "INDEXED BY jobs_by_account WHERE 1";
    /* Only a limit ends the walk through time early. */
    return by_state && filter->limit == UNKNOWN ? AMONG(BY_STATE_AND_END) : "INDEXED BY jobs_by_time WHERE 1";
}

void search_append_select(GString *sql, const Viewer *viewer, const char *columns, const char *source)
{
    g_autofree char *visible = visible_condition(viewer, VISIBLE_JOBS);
    g_string_append_printf(sql, "SELECT %s FROM jobs %s AND %s", columns, source, visible);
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
        {filter->findings != 0, "EXISTS (SELECT 1 " ASSESSMENT_OF_JOB("jobs") " AND codes & " FINDINGS ")"},
        {filter->states != 0, STATES " >> state & 1"},
        {filter->since_us != UNKNOWN, "left_us >= " SINCE},
        {filter->until_us != UNKNOWN, "queued_us <= " UNTIL},
        {filter->ended_before_us != UNKNOWN, "left_us < " ENDED_BEFORE},
        {filter->cpus.beyond != 0, IN_CPUS},
        {filter->nodes.beyond != 0, IN_NODES},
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

/* SQLite merges the sources as it reads them, so a page costs no more for a coordinator of many jobs. */
sqlite3_stmt *search_start_list(const Search *search, const char *condition)
{
    g_autoptr(GPtrArray) sources = visible_sources(search->viewer);
    if (search->filter->job || search->filter->uid != UNKNOWN)
        g_ptr_array_set_size(sources, 0);
    if (sources->len == 0)
        g_ptr_array_add(sources, g_strdup(choose_source(search)));
    g_autoptr(GString) sql = g_string_new(NULL);
    for (guint i = 0; i < sources->len; i++) {
        search_append_select(g_string_append(sql, i > 0 ? " UNION " : ""), search->viewer, LISTED,
                             sources->pdata[i]);
        append_conditions(sql, search->filter);
        g_string_append_printf(sql, " AND %s", condition);
    }
    g_string_append(sql, " ORDER BY queued_us DESC, " LATEST_ID_FIRST);
    return search_start(search, sql->str);
}

static gboolean is_at(sqlite3_stmt *query, const JobCursor *place)
{
    return column_number(query, 1) == place->queued_us && g_strcmp0(column_text(query, 2), place->job) == 0 &&
           g_strcmp0(column_text(query, 3), place->cluster) == 0;
}

static void move_to(sqlite3_stmt *query, JobCursor *place)
{
    if (is_at(query, place)) {
        place->passed++;
        return;
    }
    job_cursor_clear(place);
    *place = (JobCursor){column_number(query, 1), g_strdup(column_text(query, 2)),
                         g_strdup(column_text(query, 3))};
}

static gboolean is_beyond(sqlite3_stmt *query, const JobCursor *place)
{
    const char *job = column_text(query, 2);
    return FIRST_DIFFERENCE(compare_numbers(place->queued_us, column_number(query, 1)),
                            compare_numbers((gint64)strlen(place->job), (gint64)strlen(job)),
                            strcmp(place->job, job), g_strcmp0(column_text(query, 3), place->cluster)) > 0;
}

void find_page(Database *database, const Viewer *viewer, const JobFilter *filter, JobCursor *cursor,
               gboolean (*take)(void *context, gint64 job), void *context)
{
    g_autoptr(GPtrArray) tests = g_ptr_array_new_with_free_func((GDestroyNotify)use_test_free);
    for (gsize i = 0; i < G_N_ELEMENTS(filter->used); i++) {
        if (filter->used[i])
            g_ptr_array_add(tests, use_test_new(database, viewer, filter->used[i]));
    }
    Search search = {database, viewer, filter, cursor ? *cursor : (JobCursor){0}};
    JobRange *range = database->range;
    if (range)
        search.from = range->first;
    sqlite3_stmt *query = search_start_list(&search, search.from.job ? FROM_CURSOR : "1");
    guint64 wanted = filter->limit == UNKNOWN ? G_MAXUINT64 : (guint64)filter->limit + (cursor != NULL);
    JobCursor place = {0};
    guint64 taken = 0;
    while (taken < wanted && database_next(database, query) && !(range && is_beyond(query, &range->last))) {
        gint64 job = column_number(query, 0);
        if (cursor)
            move_to(query, &place);
        if (place.passed >= search.from.passed || !is_at(query, &search.from))
            taken += passes_all(tests, job) && take(context, job);
    }
    if (range)
        range->taken += (gint64)taken;
    if (taken < wanted)
        job_cursor_clear(&place);
    if (cursor) {
        job_cursor_clear(cursor);
        *cursor = place;
    }
}

void find_each(Database *database, const Viewer *viewer, const JobFilter *filter,
               gboolean (*take)(void *context, gint64 job), void *context)
{
    find_page(database, viewer, filter, NULL, take, context);
}

gboolean find_sibling_before(Database *database, const Viewer *viewer, const JobFilter *filter,
                             const JobCursor *cursor, gint64 job)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    search_append_select(sql, viewer, "id", AMONG(BY_SUBMISSION) " AND NOT " FROM_CURSOR);
    append_conditions(sql, filter);
    return database_next(database, search_start(&(Search){database, viewer, filter, *cursor, job}, sql->str));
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

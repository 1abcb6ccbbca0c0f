/* Finds the one job that a name means to a viewer. */
#include <string.h>

#include "store/alias.h"
#include "store/sqlite/find_query.h"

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

/* The session that a user asks from is not what they mean by their last job, unless they name its cluster. */
static gint64 find_first(Database *database, const Viewer *viewer, const JobFilter *filter)
{
    Search search = {database, viewer, filter};
    sqlite3_stmt *query =
        search_start_list(&search, "coalesce(cluster = " CLUSTER ", scheduler IS NOT '" LOGIN_SCHEDULER "')");
    gint64 job = database_next(database, query) ? column_number(query, 0) : UNKNOWN;
    sqlite3_reset(query);
    return job;
}

static gint64 find_last(Database *database, const Viewer *viewer, const char *cluster)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = cluster;
    gint64 job = find_first(database, &(Viewer){.uid = viewer->uid, .clusters = viewer->clusters}, &filter);
    gboolean administers = viewer->administrator || viewer->cluster_administrator;
    return job == UNKNOWN && administers ? find_first(database, viewer, &filter) : job;
}

/* The latest job among them. One that has the very name comes before the array that it was split from. */
static gint64 find_among(const Search *search, const char *source)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    search_append_select(sql, search->viewer, "id, cluster", source);
    g_string_append(sql, " AND cluster = coalesce(" CLUSTER ", cluster) ORDER BY began_us DESC,"
                         " (job = " JOB " OR alias IS " JOB ") DESC, " LATEST_ID_FIRST);
    sqlite3_stmt *query = search_start(search, sql->str);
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

/* A job may change its account between attempts, so a coordinator may see only some of them. */
static gint64 find_attempt(Database *database, const Viewer *viewer, gint64 job, const JobSelector *selector)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    search_append_select(
        sql, viewer, "id, attempt",
        AMONG("SELECT a.id FROM jobs j JOIN jobs a USING (job, cluster, generation) WHERE j.id = ?2"));
    sqlite3_stmt *query = database_query(database, g_string_append(sql, " ORDER BY attempt DESC")->str,
                                         VALUES(NUMBER(viewer->uid), NUMBER(job)));
    gint64 latest = UNKNOWN;
    while (database_next(database, query)) {
        if (selector->attempt == UNKNOWN || selector->attempt == column_number(query, 1))
            return column_number(query, 0);
        latest = MAX(latest, column_number(query, 1));
    }
    database_fail(database, ERROR_NOT_FOUND,
                  "job %s has no recorded attempt %" G_GINT64_FORMAT " (its latest is %" G_GINT64_FORMAT ")",
                  selector->job, selector->attempt, latest);
    return UNKNOWN;
}

gint64 find_job(Store *store, const Viewer *viewer, const JobSelector *selector)
{
    if (store->assessed_job != UNKNOWN)
        return store->assessed_job;
    Database *database = store->database;
    gboolean last = strcmp(selector->job, "last") == 0;
    gint64 job =
        last ? find_last(database, viewer, selector->cluster) : find_named(database, viewer, selector);
    if (database->error)
        return UNKNOWN;
    if (job != UNKNOWN)
        return find_attempt(database, viewer, job, selector);
    if (last)
        database_fail(database, ERROR_NOT_FOUND,
                      "no job of yours is recorded yet (try `jobtrail run -- COMMAND`)");
    else
        database_fail(database, ERROR_NOT_FOUND,
                      "no job %s%s%s (`jobtrail jobs` lists those that you may see)", selector->job,
                      selector->cluster ? " on " : "", selector->cluster ? selector->cluster : "");
    return UNKNOWN;
}

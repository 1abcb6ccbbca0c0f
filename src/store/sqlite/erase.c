/* Erasing one user. In each sweep, ?3 is the uid, ?4 the name and ?5 the cluster. */
#include "store/sqlite/months.h"
#include "store/sqlite/reclaim.h"
#include "store/sqlite/removed.h"
#include "store/sqlite/rollups.h"
#include "store/sqlite/samples.h"
#include "store/sqlite/unplaced.h"

/* Some rows have only a uid and some only a name, so the pairs of the two are listed first. A uid that goes
 * with another name is someone else's, and where it has gone with both, it says nothing by itself. */
#define PAIRS_IN(table)                                                                                      \
    "SELECT cluster, uid, user FROM " table " WHERE (uid = ?3 OR user = ?4) AND uid IS NOT NULL"             \
    " AND user IS NOT NULL AND (?5 IS NULL OR cluster = ?5)"
static const char list_pairs[] = "INSERT INTO temp.pairs " PAIRS_IN("jobs") " UNION " PAIRS_IN(
    "rollups") " UNION " PAIRS_IN("links") " UNION " PAIRS_IN("assessments");

#define RIVALS_IN(table)                                                                                     \
    "SELECT cluster, uid FROM " table " WHERE uid IN (SELECT uid FROM temp.pairs)"                           \
    " AND user NOT IN (SELECT user FROM temp.pairs)"
static const char list_rivals[] = "INSERT INTO temp.rivals " RIVALS_IN("jobs") " UNION " RIVALS_IN(
    "rollups") " UNION " RIVALS_IN("links") " UNION " RIVALS_IN("assessments");

/* A row that names no cluster may be from any. A name that was seen on no cluster says nothing of one. */
#define HAS_OWN_UID(t)                                                                                       \
    "(EXISTS (SELECT 1 FROM temp.pairs p WHERE p.uid = " NAMED_UID(                                          \
        t ".uid") " AND (" t ".cluster IS NULL OR p.cluster = " t ".cluster))"                               \
                  " AND NOT EXISTS (SELECT 1 FROM temp.rivals r WHERE r.uid = " NAMED_UID(                   \
                      t ".uid") " AND (" t ".cluster IS NULL OR r.cluster = " t ".cluster)))"
#define HAS_OWN_NAME(t, user)                                                                                \
    "EXISTS (SELECT 1 FROM temp.pairs p WHERE p.user = " user " AND coalesce(p.cluster = " t ".cluster, 1))"
#define OWNED(t, user)                                                                                       \
    "((?5 IS NULL OR " t ".cluster = ?5) AND (" NAMED_UID(                                                   \
        t ".uid") " = ?3 OR " user " = ?4"                                                                   \
                  " OR " user " IS NULL AND " HAS_OWN_UID(t) " OR " t                                        \
                                                             ".uid IS NULL AND " HAS_OWN_NAME(t, user) "))"

/* A submission that no scheduler spoke of has only its environment's USER. */
#define SUBMITTED                                                                                            \
    "t.uid IS NULL AND t.user IS NULL AND (?5 IS NULL OR t.cluster = ?5) AND EXISTS"                         \
    " (SELECT 1 FROM submissions s JOIN blobs e ON e.id = s.environment JOIN blobs b"                        \
    " ON b.id = coalesce(e.base, e.id) WHERE s.id = t.submission"                                            \
    " AND (b.family = ?4 OR b.family IN (SELECT user FROM temp.pairs WHERE cluster = t.cluster)))"

/* One that only nodes saw has its owner on their word alone. */
#define CLAIMED                                                                                              \
    "t.uid IS NULL AND t.user IS NULL AND EXISTS (SELECT 1 FROM stays s WHERE s.bound_to = t.id AND " OWNED( \
        "s", "NULL") ")"
#define OWN_JOB "attempt + 1 = attempts AND (" OWNED("t", "t.user") " OR " SUBMITTED " OR " CLAIMED ")"

static gboolean is_own_line(Sweeper *sweeper, gint64 line)
{
    g_autoptr(json_t) fields = unplaced_read(sweeper, line);
    const Value *user = sweeper->bounds;
    return database_run(
               sweeper->database,
               "SELECT 1 FROM (SELECT ?1 AS cluster, ?6 AS uid, ?7 AS user UNION ALL"
               " SELECT cluster, uid, user FROM jobs WHERE job = ?2 AND cluster = coalesce(?1, cluster)) t"
               " WHERE " OWNED("t", "t.user"),
               VALUES(TEXT(json_string_value(json_object_get(fields, "cluster"))),
                      TEXT(json_string_value(json_object_get(fields, "job"))), user[0], user[1], user[2],
                      NUMBER(unplaced_number(fields, "uid")),
                      TEXT(json_string_value(json_object_get(fields, "user"))))) != UNKNOWN;
}

/* For what is the user's although it belongs to another's job, or to none: imported runs and log lines. */
static void rebind(Sweeper *sweeper, const char *select, const char *remove, gint64 id)
{
    Database *database = sweeper->database;
    sqlite3_stmt *query = database_query(database, select, VALUES(NUMBER(id)));
    if (!database_next(database, query))
        return;
    g_autofree char *cluster = g_strdup(column_text(query, 0));
    g_autofree char *job = g_strdup(column_text(query, 1));
    sqlite3_reset(query);
    database_run(database, remove, VALUES(NUMBER(id)));
    g_autoptr(GArray) grown = g_array_new(FALSE, FALSE, sizeof(gint64));
    jobs_rebind(database, cluster, job, grown, sweeper->changed);
}

static void remove_state(Sweeper *sweeper, gint64 id)
{
    rebind(sweeper, "SELECT cluster, job FROM states WHERE id = ?", "DELETE FROM states WHERE id = ?", id);
}

static void remove_stay(Sweeper *sweeper, gint64 id)
{
    removed_clear_stay(sweeper->database, id);
    rebind(sweeper, "SELECT cluster, job FROM stays WHERE id = ?", "DELETE FROM stays WHERE id = ?", id);
}

/* A job with no uid shares its roll-up with other people's, so its part is first taken out of that. */
static void remove_job(Sweeper *sweeper, gint64 job)
{
    Database *database = sweeper->database;
    g_autoptr(GArray) attempts = g_array_new(FALSE, FALSE, sizeof(gint64));
    sqlite3_stmt *query =
        database_query(database,
                       "SELECT s.id, a.id FROM jobs j JOIN jobs a USING (job, cluster, generation)"
                       " JOIN stays s ON s.bound_to = a.id WHERE j.id = ? AND j.uid IS NULL",
                       VALUES(NUMBER(job)));
    while (database_next(database, query)) {
        removed_clear_stay(database, column_number(query, 0));
        g_array_append_vals(attempts, &(gint64){column_number(query, 1)}, 1);
    }
    ids_make_unique(attempts);
    if (attempts->len > 0)
        rollups_update(database, attempts);
    database_run(database,
                 "DELETE FROM assessments WHERE job IN"
                 " (SELECT a.id FROM jobs j JOIN jobs a USING (job, cluster, generation) WHERE j.id = ?)",
                 VALUES(NUMBER(job)));
    removed_add(sweeper, job);
}

static void merge_blocks(Sweeper *sweeper, gint64 stay)
{
    samples_merge(sweeper->database, stay);
}

/* Roll-ups go last, so that a run that was stopped finds the same pairs again. */
static void remove_rows(Sweeper *sweeper)
{
    gint64 *counts = sweeper->upkeep->counts;
    counts[COUNT_UNPLACED] += sweep(sweeper, &(Sweep)UNPLACED_SWEEP(is_own_line));
    counts[DATA_LINKS] += sweep(
        sweeper,
        &(Sweep){
            ROWS_OF("links", "id",
                    OWNED("t", "t.user") " OR EXISTS (SELECT 1 FROM stays s JOIN jobs j"
                                         " ON j.id = s.bound_to WHERE s.job = t.job AND s.cluster = t.cluster"
                                         " AND s.first_seen_us = t.first_seen_us AND s.node = t.node"
                                         " AND coalesce(t.uid = j.uid, t.uid IS NULL) AND " OWNED(
                                             "j", "j.user") ")"),
            .statements = {"DELETE FROM links WHERE id = ?1"}});
    counts[COUNT_UNFINISHED] +=
        sweep(sweeper, &(Sweep){ROWS_OF("jobs", "id", "left_us = 9223372036854775807 AND " OWN_JOB)});
    counts[DATA_JOBS] += sweep(sweeper, &(Sweep){ROWS_OF("jobs", "id", OWN_JOB), .change = remove_job});
    sweep(sweeper, &(Sweep){ROWS_OF("stays", "id", "bound_to IS NULL AND " OWNED("t", "NULL")),
                            .change = remove_stay});
    sweep(sweeper, &(Sweep){ROWS_OF("states", "id", OWNED("t", "t.user")), .change = remove_state});
    sweep(sweeper, &(Sweep){ROWS_OF("assessments", "id", OWNED("t", "t.user")),
                            .statements = {"DELETE FROM assessments WHERE id = ?1"}});
    counts[COUNT_ROLLUPS] +=
        sweep(sweeper, &(Sweep){ROWS_OF("rollups", "id", OWNED("t", "t.user")), .change = months_open_swept,
                                .statements = {"DELETE FROM job_shares WHERE rollup = ?1",
                                               "DELETE FROM rollups WHERE id = ?1"}});
}

static void find_pairs(Sweeper *sweeper, const ErasedUser *user)
{
    Database *database = sweeper->database;
    database_script(database, "DROP TABLE IF EXISTS temp.pairs; CREATE TABLE temp.pairs (cluster, uid, user);"
                              "DROP TABLE IF EXISTS temp.rivals; CREATE TABLE temp.rivals (cluster, uid)");
    database_run(database, list_pairs,
                 VALUES(NUMBER(0), NUMBER(0), NUMBER(user->uid), TEXT(user->name), TEXT(user->cluster)));
    database_run(database, list_rivals, NO_VALUES);
    sweeper->upkeep->counts[COUNT_SHARED_UIDS] = database_run(
        database, "SELECT count(DISTINCT uid) FROM temp.pairs JOIN temp.rivals USING (cluster, uid)",
        NO_VALUES);
    sqlite3_stmt *query = database_query(
        database, "SELECT group_concat(user, ', '), count(*) FROM (SELECT DISTINCT user FROM temp.pairs)",
        NO_VALUES);
    if (database_next(database, query) && column_number(query, 1) > 1)
        database_fail(database, ERROR_USAGE,
                      "uid %" G_GINT64_FORMAT
                      " has several names: %s (give one of them, or choose with --cluster)",
                      user->uid, column_text(query, 0));
    sweeper_settle(sweeper);
}

/* The log of samples is only cut at its start, so all that it holds now must be merged. */
static void empty_log_of_samples(Sweeper *sweeper)
{
    sweeper->bounds[0] = NUMBER(database_run(sweeper->database, "SELECT max(id) FROM blocks", NO_VALUES));
    sweeper_settle(sweeper);
    sweep(sweeper, &(Sweep){ROWS_OF("block_chains", "stay", "oldest <= ?3"), .change = merge_blocks});
    if (sweeper->error)
        return;
    store_begin(sweeper->store, STORE_WRITE);
    samples_tidy(sweeper->database);
    sweeper_settle(sweeper);
}

/* SQLite leaves copies of rows in free pages, and in the unused parts of others. Only a rewrite is rid of
 * them. Its scratch file is made beside the store, where there is room and privacy. */
static void rewrite_file(Sweeper *sweeper)
{
    Database *database = sweeper->database;
    g_autofree char *directory = g_path_get_dirname(database->path);
    char *sql =
        sqlite3_mprintf("PRAGMA temp_store = FILE; PRAGMA temp_store_directory = %Q; VACUUM", directory);
    database_script(database, sql);
    sqlite3_free(sql);
    sweeper_settle(sweeper);
    database_script(database, "PRAGMA temp_store_directory = ''; PRAGMA temp_store = MEMORY");
    if (!sweeper->error && !reclaim_log(sweeper, DATABASE_PATIENCE_MS) && !sweeper->error)
        fail(&sweeper->error, ERROR_FAILED,
             "a long question or backup holds the store's log (wait until it ends)");
    if (sweeper->error)
        g_prefix_error(&sweeper->error,
                       "the user's rows are gone, but their bytes stay until erase is run again: ");
}

gboolean erase_rows(Store *store, const ErasedUser *user, Upkeep *upkeep, GError **error)
{
    Sweeper sweeper = sweeper_new(store, upkeep);
    sweeper.bounds[0] = NUMBER(user->uid);
    sweeper.bounds[1] = TEXT(user->name);
    sweeper.bounds[2] = TEXT(user->cluster);
    find_pairs(&sweeper, user);
    remove_rows(&sweeper);
    return sweeper_finish(&sweeper, error);
}

gboolean sqlite_erase(Store *store, const ErasedUser *user, Upkeep *upkeep, GError **error)
{
    if (!erase_rows(store, user, upkeep, error))
        return FALSE;
    if (upkeep->dry_run)
        return TRUE;
    Sweeper sweeper = sweeper_new(store, upkeep);
    empty_log_of_samples(&sweeper);
    reclaim_bases(&sweeper);
    reclaim_content(&sweeper);
    if (!sweeper.error)
        rewrite_file(&sweeper);
    return sweeper_finish(&sweeper, error);
}

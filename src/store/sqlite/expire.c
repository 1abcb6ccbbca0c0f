/* Retention. A job's parts are as old as its end. In each sweep, ?3 is the cutoff. */
#include "store/sqlite/removed.h"
#include "store/sqlite/samples.h"
#include "store/sqlite/unplaced.h"

/* The bits of the column `expired`. */
#define THINNED "1"
#define NO_SAMPLES "2"
#define NO_PROCESSES "4"
#define NO_FILES "8"
#define NO_ENVIRONMENTS "16"
#define NO_SCRIPT "32"
#define NO_ERROR_OUTPUT "64"
#define NO_LINKS "128"
G_STATIC_ASSERT(DATA_FULL_SAMPLES == 0 && DATA_LINKS == 7);

/* A job that was requeued ends with its last attempt. */
#define STAY_ENDED(stay)                                                                                     \
    "(SELECT coalesce(max(a.left_us), s.first_seen_us) FROM stays s LEFT JOIN jobs j ON j.id = s.bound_to"   \
    " LEFT JOIN jobs a ON a.job = j.job AND a.cluster = j.cluster AND a.generation = j.generation"           \
    " WHERE s.id = " stay ")"
#define MARK(bit, stays) "UPDATE stays SET expired = expired | " bit " WHERE id IN (" stays ")"
#define STAY_OF_CHUNK "SELECT stay FROM chunks WHERE id = ?1"

#define PARTS_OF_STAYS(table, bit)                                                                           \
    {                                                                                                        \
        SKIP_TO(table, "stay"),                                                                              \
            "SELECT t.id FROM stays t WHERE t.id BETWEEN ?1 AND ?2"                                          \
            " AND EXISTS (SELECT 1 FROM " table                                                              \
            " WHERE stay = t.id) AND " STAY_ENDED("t.id") " < ?3 ORDER BY 1",                                \
            .count = "SELECT count(*) FROM " table " WHERE stay = ?1",                                       \
            .statements = {"DELETE FROM " table " WHERE stay = ?1", MARK(bit, "?1")},                        \
    }

/* A submission that no scheduler spoke of would wait for ever. */
#define OUTLIVES(j)                                                                                          \
    j ".left_us >= ?3 AND (" j ".queued_us >= ?3 OR " j ".source IS NOT NULL"                                \
      " OR EXISTS (SELECT 1 FROM stays WHERE bound_to = " j ".id))"

#define IS_BORROWED(cluster, job, submission)                                                                \
    "EXISTS (SELECT 1 FROM states b CROSS JOIN jobs o ON o.job = b.job AND o.cluster = b.cluster"            \
    " WHERE b.submission_job = " job " AND b.cluster = " cluster " AND b.submission_job <> b.job"            \
    " AND o.submission = " submission " AND " OUTLIVES("o") ")"

#define PARTS_OF_SUBMISSIONS(column, bit)                                                                    \
    {                                                                                                        \
        ROWS_OF("submissions", "id",                                                                         \
                column " IS NOT NULL AND t.time_us < ?3 AND NOT EXISTS (SELECT 1 FROM jobs o"                \
                       " WHERE o.job = t.job AND o.cluster = t.cluster AND o.submission = t.id"              \
                       " AND " OUTLIVES("o") ") AND NOT " IS_BORROWED("t.cluster", "t.job", "t.id")),        \
            .statements = {"UPDATE submissions SET " column " = NULL, expired = expired | " bit              \
                           " WHERE id = ?1"},                                                                \
    }

static void merge_blocks(Sweeper *sweeper, gint64 stay)
{
    samples_merge(sweeper->database, stay);
    samples_tidy(sweeper->database);
}

static void thin_chunk(Sweeper *sweeper, gint64 chunk)
{
    samples_thin(sweeper->database, chunk, ((const Retention *)sweeper->context)->thinned_interval_us);
}

static gboolean is_old_line(Sweeper *sweeper, gint64 line)
{
    g_autoptr(json_t) fields = unplaced_read(sweeper, line);
    gint64 time_us = unplaced_number(fields, "time_us");
    return time_us != UNKNOWN && time_us < sweeper->bounds[0].number;
}

static const Sweep old_blocks = {ROWS_OF("block_chains", "stay", STAY_ENDED("t.stay") " < ?3"),
                                 .change = merge_blocks};

enum {
    UNCOUNTED = -1
};

/* A job goes after its parts, so that a wide one takes no long transaction. */
static const struct {
    DataKind kind;
    int counts_as;
    Sweep sweep;
} steps[] = {
    /* ?4 is the cutoff of samples. Only a dry run meets chunks that are older. */
    {DATA_SAMPLES,
     DATA_SAMPLES,
     {ROWS_OF("chunks", "id", STAY_ENDED("t.stay") " < ?3"),
      .statements = {MARK(NO_SAMPLES, STAY_OF_CHUNK), "DELETE FROM chunks WHERE id = ?1"}}},
    {DATA_FULL_SAMPLES,
     DATA_FULL_SAMPLES,
     {ROWS_OF("chunks", "id", "NOT thinned AND " STAY_ENDED("t.stay") " BETWEEN ?4 AND ?3 - 1"),
      .change = thin_chunk, .statements = {MARK(THINNED, STAY_OF_CHUNK)}}},
    {DATA_PROCESSES, DATA_PROCESSES, PARTS_OF_STAYS("processes", NO_PROCESSES)},
    {DATA_FILES, DATA_FILES, PARTS_OF_STAYS("files", NO_FILES)},
    {DATA_FILES, DATA_FILES, PARTS_OF_STAYS("failed_calls", NO_FILES)},
    {DATA_ENVIRONMENTS, DATA_ENVIRONMENTS, PARTS_OF_STAYS("environments", NO_ENVIRONMENTS)},
    {DATA_ENVIRONMENTS, DATA_ENVIRONMENTS, PARTS_OF_SUBMISSIONS("environment", NO_ENVIRONMENTS)},
    {DATA_SCRIPTS, DATA_SCRIPTS, PARTS_OF_SUBMISSIONS("script", NO_SCRIPT)},
    {DATA_ERROR_OUTPUT, DATA_ERROR_OUTPUT, PARTS_OF_STAYS("error_outputs", NO_ERROR_OUTPUT)},
    {DATA_LINKS,
     DATA_LINKS,
     {ROWS_OF("links", "id", "time_us < ?3"),
      .statements = {MARK(NO_LINKS, "SELECT s.id FROM links l JOIN stays s"
                                    " USING (job, cluster, first_seen_us, node) WHERE l.id = ?1"),
                     "DELETE FROM links WHERE id = ?1"}}},
    {DATA_MOUNT_HEALTH,
     DATA_MOUNT_HEALTH,
     {ROWS_OF("mount_health", "id", "time_us < ?3"),
      .statements = {"DELETE FROM mount_health WHERE id = ?1"}}},

    /* An array's submission has its owner from the job with its id, which therefore waits for the others. */
    {DATA_JOBS,
     DATA_JOBS,
     {ROWS_OF("jobs", "id",
              "t.queued_us < ?3 AND attempt + 1 = attempts AND NOT (" OUTLIVES("t") ") AND NOT " IS_BORROWED(
                  "t.cluster", "t.job", "t.submission")),
      .change = removed_add}},
    {DATA_JOBS,
     UNCOUNTED,
     {ROWS_OF("gaps", "id",
              "time_us < ?3 AND CASE WHEN job IS NULL THEN time_us + 120000000 <"
              " coalesce((SELECT min(queued_us) FROM jobs), ?3 + 120000000)"
              " ELSE NOT EXISTS (SELECT 1 FROM jobs WHERE job = t.job) END"),
      .statements = {"DELETE FROM gaps WHERE id = ?1"}}},
    {DATA_JOBS, COUNT_UNPLACED, UNPLACED_SWEEP(is_old_line)},
};

gboolean sqlite_expire(Store *store, const Retention *retention, gint64 now_us, Upkeep *upkeep,
                       GError **error)
{
    Sweeper sweeper = sweeper_new(store, upkeep);
    sweeper.context = retention;
    gint64 samples_us = retention_cutoff(retention, DATA_SAMPLES, now_us);
    sweeper.bounds[0] = NUMBER(MAX(samples_us, retention_cutoff(retention, DATA_FULL_SAMPLES, now_us)));
    sweeper.bounds[1] = NUMBER(MAX(samples_us, UNKNOWN + 1));
    sweep(&sweeper, &old_blocks);
    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        sweeper.bounds[0] = NUMBER(retention_cutoff(retention, steps[i].kind, now_us));
        gint64 count = sweeper.bounds[0].number != UNKNOWN ? sweep(&sweeper, &steps[i].sweep) : 0;
        if (steps[i].counts_as != UNCOUNTED)
            upkeep->counts[steps[i].counts_as] += count;
    }
    return sweeper_finish(&sweeper, error);
}

gboolean sqlite_advance_clock(Store *store, gint64 wall_us, gint64 most_us, gint64 *now_us, GError **error)
{
    Database *database = store->database;
    store_begin(store, STORE_WRITE);
    gint64 clock_us = database_run(
        database,
        "SELECT coalesce(clock_us, (SELECT max(queued_us) FROM jobs WHERE queued_us <= ?)) FROM upkeep",
        VALUES(NUMBER(wall_us)));
    database_run(database, "UPDATE upkeep SET clock_us = ?",
                 VALUES(NUMBER(retention_advance(clock_us, wall_us, most_us, now_us))));
    return database_end(database, error);
}

/* The records of one job, read stay by stay. */
#include "store/sqlite/files.h"
#include "store/sqlite/replay.h"
#include "store/sqlite/visible.h"

/* The rows of jobs that are the attempts of one job, if the viewer may see it. */
#define ATTEMPTS "SELECT id FROM jobs WHERE cluster = ?2 AND job = ?3 AND began_us = ?4 AND "

/* clang-format off */
#define SAME_OWNER(attempt) "coalesce(t.uid = " attempt ".uid, t.user = " attempt ".user, 1)"
#define LEAST_DISTANCE(condition) \
    "(SELECT min(abs(coalesce(t.submitted_us, t.started_us, t.time_us, 0) * 1.0 - o.queued_us)) FROM jobs o" \
    " WHERE o.job = t.job AND o.cluster = t.cluster AND " condition ")"

/* The id may have been other jobs' too. A state goes with the job that has the nearest attempt, of those
 * whose owner it does not deny. An imported run's own word goes with its stay. */
static const char states_of_job[] =
    "JOIN jobs j ON j.job = t.job AND j.cluster = t.cluster WHERE j.id = ?1 AND t.source IS NOT ?2"
    " AND " SAME_OWNER("j")
    " AND " LEAST_DISTANCE("o.generation = j.generation") " <= " LEAST_DISTANCE(SAME_OWNER("o"))
    " ORDER BY t.time_us";
/* clang-format on */

static const char claim_of_stay[] =
    "JOIN stays s ON s.job = t.job AND s.cluster = t.cluster"
    " AND s.first_seen_us = t.submitted_us AND s.uid IS t.uid"
    " WHERE s.id = ?1 AND s.node GLOB '" IMPORTED_NODE_PREFIX "*' AND t.source = ?2";

typedef struct {
    Replay *replay;
    Values key; /* for ATTEMPTS */
    char *attempts;
    RecordBatch *ends;
} Telling;

static GArray *read_ids(const Telling *telling, const char *sql)
{
    Database *database = telling->replay->database;
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    sqlite3_stmt *query = database_query(database, sql, telling->key);
    while (database_next(database, query))
        g_array_append_vals(ids, &(gint64){column_number(query, 0)}, 1);
    return ids;
}

/* An array's tasks share one. */
static void read_submission(Replay *replay, Blobs *blobs, gint64 attempt)
{
    gint64 id =
        database_run(replay->database, "SELECT submission FROM jobs WHERE id = ?", VALUES(NUMBER(attempt)));
    SubmissionRecord *submission = NULL;
    if (id != UNKNOWN && replay_is_first(replay, "submissions", id) &&
        (submission = submissions_get(replay->database, blobs, id)))
        g_ptr_array_add(replay->read, submission);
}

static void read_states(const Telling *telling, gint64 attempt)
{
    Replay *replay = telling->replay;
    g_autoptr(RecordBatch) states = record_batch_new();
    table_read_all(replay->database, TABLE_STATES, states_of_job,
                   VALUES(NUMBER(attempt), NUMBER(STATE_FROM_IMPORT)), states);
    for (guint i = 0; i < states->len; i++) {
        const JobStateRecord *state = states->pdata[i];
        g_ptr_array_add(state->ended_us != UNKNOWN ? telling->ends : replay->read, record_ref(state));
    }
}

/* The files that the store dropped cannot be sent, so the gap that it derives from them is. */
static void read_file_cuts(Replay *replay, gint64 attempt)
{
    if (database_run(replay->database,
                     "SELECT 1 FROM stays s JOIN file_cuts t ON t.stay = s.id WHERE s.bound_to = ?",
                     VALUES(NUMBER(attempt))) == UNKNOWN)
        return;
    g_autoptr(Job) job = load_summary(replay->database, attempt);
    files_load(replay->database, attempt, job);
    record_batch_add_all(replay->read, job->gaps);
}

static gboolean is_new_generation(Replay *replay, gint64 attempt, gint64 *generation)
{
    gint64 before = *generation;
    *generation =
        database_run(replay->database, "SELECT generation FROM jobs WHERE id = ?", VALUES(NUMBER(attempt)));
    return *generation != before;
}

static void read_opening(const Telling *telling)
{
    Replay *replay = telling->replay;
    g_autoptr(Blobs) blobs = blobs_new(replay->database);
    g_autoptr(GArray) attempts = read_ids(telling, telling->attempts);
    gint64 generation = UNKNOWN;
    for (guint i = 0; i < attempts->len; i++) {
        gint64 attempt = g_array_index(attempts, gint64, i);
        read_submission(replay, blobs, attempt);
        if (is_new_generation(replay, attempt, &generation))
            read_states(telling, attempt);
        replay_read_gaps(replay, attempt);
        replay_read_health(replay, attempt);
        read_file_cuts(replay, attempt);
    }
}

/* NULL if the stay has gone to another job since it was listed. */
static Record *read_head(const Telling *telling, gint64 stay)
{
    Database *database = telling->replay->database;
    const Value *key = telling->key.items;
    g_autofree char *sql = g_strdup_printf(
        "SELECT node, first_seen_us FROM stays WHERE id = ?5 AND bound_to IN (%s)", telling->attempts);
    sqlite3_stmt *query = database_query(database, sql, VALUES(key[0], key[1], key[2], key[3], NUMBER(stay)));
    if (!database_next(database, query))
        return NULL;
    Record *head = record_new(RECORD_GAP);
    head->cluster = g_strdup(key[1].text);
    head->job = g_strdup(key[2].text);
    head->node = g_strdup(column_text(query, 0));
    head->first_seen_us = column_number(query, 1);
    return head;
}

static void read_tables(Replay *replay, gint64 stay, const Table *tables, RecordBatch *batch)
{
    for (; *tables != TABLE_COUNT; tables++)
        table_read_all(replay->database, *tables, "WHERE t.stay = ? ORDER BY t.time_us, t.id",
                       VALUES(NUMBER(stay)), batch);
}

static void read_stay(const Telling *telling, gint64 stay, const Record *head, RecordBatch *totals)
{
    static const Table events[] = {TABLE_PROCESSES, TABLE_PACKAGES, TABLE_FAILED_CALLS, TABLE_ERROR_OUTPUTS,
                                   TABLE_COUNT};
    static const Table sums[] = {TABLE_EXECUTABLES, TABLE_USES,        TABLE_FILES, TABLE_MOUNTS,
                                 TABLE_GPUS,        TABLE_NODE_TOTALS, TABLE_COUNT};
    Replay *replay = telling->replay;
    if (g_str_has_prefix(head->node, IMPORTED_NODE_PREFIX))
        table_read_all(replay->database, TABLE_STATES, claim_of_stay,
                       VALUES(NUMBER(stay), NUMBER(STATE_FROM_IMPORT)), replay->read);
    read_tables(replay, stay, events, replay->read);
    g_autoptr(Blobs) blobs = blobs_new(replay->database);
    environments_of_stay(replay->database, blobs, stay, replay->read);
    replay_read_links(replay, stay);
    read_tables(replay, stay, sums, totals);
}

static void tell_stay(const Telling *telling, gint64 stay)
{
    Replay *replay = telling->replay;
    g_autoptr(RecordBatch) totals = record_batch_new();
    auto_record Record *head = read_head(telling, stay);
    if (head)
        read_stay(telling, stay, head, totals);
    if (!replay_end(replay) || !head)
        return;
    replay_samples(replay, stay, head);
    record_batch_add_all(replay->read, totals);
    replay_end(replay);
}

static void tell_attempts(const Telling *telling)
{
    Replay *replay = telling->replay;
    const ReplayRequest *request = replay->request;
    if (!request->visit || !replay_begin(replay))
        return;
    g_autoptr(GArray) ids = read_ids(telling, telling->attempts);
    Database *database = replay->database;
    for (guint i = 0; !database->error && i < ids->len; i++) {
        g_autoptr(Job) job = load_job(database, request->viewer, g_array_index(ids, gint64, i),
                                      JOB_PART_TOTALS | JOB_PART_SOFTWARE);
        if (!database->error)
            request->visit(request->context, job, &database->error);
    }
    replay_end(replay);
}

void replay_job(Replay *replay, const char *cluster, const char *job, gint64 began_us)
{
    const Viewer *viewer = replay->request->viewer;
    g_autofree char *visible = visible_condition(viewer, VISIBLE_JOBS);
    g_autofree char *attempts = g_strconcat(ATTEMPTS "(", visible, ") ORDER BY generation, attempt", NULL);
    g_autofree char *of_attempts =
        g_strdup_printf("SELECT id FROM stays WHERE bound_to IN (%s) ORDER BY first_seen_us, node", attempts);
    g_autoptr(RecordBatch) ends = record_batch_new();
    Telling telling = {replay, VALUES(NUMBER(viewer->uid), TEXT(cluster), TEXT(job), NUMBER(began_us)),
                       attempts, ends};
    if (!replay_begin(replay))
        return;
    read_opening(&telling);
    g_autoptr(GArray) stays = read_ids(&telling, of_attempts);
    replay_end(replay);
    for (guint i = 0; i < stays->len && replay_begin(replay); i++)
        tell_stay(&telling, g_array_index(stays, gint64, i));
    record_batch_add_all(replay->read, ends);
    replay_end(replay);
    tell_attempts(&telling);
}

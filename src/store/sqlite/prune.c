/* Lets a judge choose among the records that are stored. */
#include "store/sqlite/assessments.h"
#include "store/sqlite/reclaim.h"

typedef struct {
    RecordJudge *judge;
    void *context;
} Judge;

typedef struct {
    RecordBatch *given, *kept, *added;
} Verdict;

#define OF_STAY "WHERE t.stay = ?1 ORDER BY "
#define SAME_STAY "JOIN stays s USING (job, cluster, first_seen_us, node) WHERE s.id = ?1"

/* Environments are read whole, in their own way. Gaps are only shown to the judge. */
static const struct {
    Table table;
    int counts_as; /* below 0 for nothing */
    const char *clauses;
    const char *remove;
} kinds[RECORD_KIND_COUNT] = {
    [RECORD_NODE_TOTALS] = {TABLE_NODE_TOTALS, -1, OF_STAY "t.run", "DELETE FROM node_totals WHERE id = ?"},
    [RECORD_EXECUTABLE] = {TABLE_EXECUTABLES, COUNT_SOFTWARE, OF_STAY "t.run, t.path",
                           "DELETE FROM executables WHERE id = ?"},
    [RECORD_USES] = {TABLE_USES, COUNT_SOFTWARE, OF_STAY "t.run, t.path", "DELETE FROM uses WHERE id = ?"},
    [RECORD_PACKAGE] = {TABLE_PACKAGES, COUNT_SOFTWARE, OF_STAY "t.name",
                        "DELETE FROM packages WHERE id = ?"},
    [RECORD_PROCESS] = {TABLE_PROCESSES, DATA_PROCESSES, OF_STAY "t.number",
                        "DELETE FROM processes WHERE id = ?"},
    [RECORD_FILE] = {TABLE_FILES, DATA_FILES, OF_STAY "t.path", "DELETE FROM files WHERE id = ?"},
    [RECORD_FAILED_CALL] = {TABLE_FAILED_CALLS, DATA_FILES, OF_STAY "t.pid",
                            "DELETE FROM failed_calls WHERE id = ?"},
    [RECORD_ERROR_OUTPUT] = {TABLE_ERROR_OUTPUTS, DATA_ERROR_OUTPUT, OF_STAY "t.step",
                             "DELETE FROM error_outputs WHERE id = ?"},
    [RECORD_LINK] = {TABLE_LINKS, DATA_LINKS, SAME_STAY, "DELETE FROM links WHERE id = ?"},
    [RECORD_GAP] = {TABLE_GAPS, -1, SAME_STAY, NULL},
    [RECORD_ENVIRONMENT] = {TABLE_ENVIRONMENTS, DATA_ENVIRONMENTS, NULL,
                            "DELETE FROM environments WHERE id = ?"},
    [RECORD_SUBMISSION] = {.counts_as = DATA_ENVIRONMENTS},
};

static Verdict verdict_new(void)
{
    return (Verdict){record_batch_new(), record_batch_new(), record_batch_new()};
}

static void verdict_clear(Verdict *verdict)
{
    g_ptr_array_unref(verdict->given);
    g_ptr_array_unref(verdict->kept);
    g_ptr_array_unref(verdict->added);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)

static void remove_record(Sweeper *sweeper, const Record *record, gint64 stay)
{
    if (!kinds[record->kind].remove)
        return;
    Table table = kinds[record->kind].table;
    sqlite3_stmt *found = table_find(sweeper->database, table, record, VALUES(NUMBER(stay)));
    gint64 row = found ? table_row(table, found) : UNKNOWN;
    sqlite3_reset(found);
    database_run(sweeper->database, kinds[record->kind].remove, VALUES(NUMBER(row)));
}

/* `id` is that of the stay, or of the submission. */
static void put_record(Sweeper *sweeper, const void *record, gint64 id)
{
    Database *database = sweeper->database;
    RecordKind kind = ((const Record *)record)->kind;
    if (kind == RECORD_SUBMISSION) {
        gint64 blob = blobs_put_environment(sweeper->blobs, ((const SubmissionRecord *)record)->environment);
        database_run(database, "UPDATE submissions SET environment = ? WHERE id = ?",
                     VALUES(NUMBER(blob), NUMBER(id)));
    } else if (kind == RECORD_ENVIRONMENT) {
        environments_put(database, sweeper->blobs, id, record);
    } else if (kind == RECORD_GAP) {
        gaps_put(database, record);
    } else {
        table_put(database, kinds[kind].table, record, kind == RECORD_LINK ? NO_VALUES : VALUES(NUMBER(id)));
    }
}

/* Leaves in `given` what goes or changes, and in `added` what is to be written. */
static void ask_judge(Sweeper *sweeper, Verdict *verdict)
{
    const Judge *judge = sweeper->context;
    judge->judge(judge->context, verdict->given, verdict->kept, verdict->added);
    g_autoptr(GHashTable) staying = g_hash_table_new(NULL, NULL);
    RecordBatch *going = record_batch_new();
    for (guint i = 0; i < verdict->kept->len; i++)
        g_hash_table_add(staying, verdict->kept->pdata[i]);
    for (guint i = 0; i < verdict->given->len; i++) {
        const Record *record = verdict->given->pdata[i];
        if (!g_hash_table_remove(staying, record))
            g_ptr_array_add(going, record_ref(record));
    }
    for (guint i = 0; i < verdict->kept->len; i++) {
        if (g_hash_table_contains(staying, verdict->kept->pdata[i]))
            g_ptr_array_add(verdict->added, record_ref(verdict->kept->pdata[i]));
    }
    g_ptr_array_unref(verdict->given);
    verdict->given = going;
}

/* Judges `given`. In a turn that writes it does the work, and in any it returns whether there is some. */
static gboolean carry_out(Sweeper *sweeper, Verdict *verdict, gint64 id)
{
    gboolean writes = sweeper->writes;
    if (sweeper->database->error)
        return FALSE;
    ask_judge(sweeper, verdict);
    for (guint i = 0; (writes || sweeper->upkeep->dry_run) && i < verdict->given->len; i++) {
        const Record *record = verdict->given->pdata[i];
        if (kinds[record->kind].counts_as >= 0)
            sweeper->upkeep->counts[kinds[record->kind].counts_as]++;
        if (writes)
            remove_record(sweeper, record, id);
    }
    for (guint i = 0; writes && verdict->given->len > 0 && i < verdict->added->len; i++)
        put_record(sweeper, verdict->added->pdata[i], id);
    return verdict->given->len > 0;
}

static gboolean prune_stay(Sweeper *sweeper, gint64 stay)
{
    g_auto(Verdict) verdict = verdict_new();
    environments_of_stay(sweeper->database, sweeper->blobs, stay, verdict.given);
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        if (kinds[kind].clauses)
            table_read_all(sweeper->database, kinds[kind].table, kinds[kind].clauses, VALUES(NUMBER(stay)),
                           verdict.given);
    }
    return carry_out(sweeper, &verdict, stay);
}

static gboolean prune_submission(Sweeper *sweeper, gint64 id)
{
    g_auto(Verdict) verdict = verdict_new();
    SubmissionRecord *submission = submissions_get(sweeper->database, sweeper->blobs, id);
    if (submission)
        g_ptr_array_add(verdict.given, submission);
    return carry_out(sweeper, &verdict, id);
}

static gboolean prune_link(Sweeper *sweeper, gint64 id)
{
    g_auto(Verdict) verdict = verdict_new();
    table_read_all(sweeper->database, TABLE_LINKS, "WHERE t.id = ?", VALUES(NUMBER(id)), verdict.given);
    return carry_out(sweeper, &verdict, UNKNOWN);
}

static void roll_up_again(Sweeper *sweeper, gint64 stay)
{
    gint64 job =
        database_run(sweeper->database, "SELECT bound_to FROM stays WHERE id = ?", VALUES(NUMBER(stay)));
    g_array_append_val(sweeper->changed, job);
    assessments_mark(sweeper->database, job);
}

/* Submissions come first, because run-time environments are kept as differences from them. */
static const Sweep sweeps[] = {
    {ROWS_OF("submissions", "id", "environment IS NOT NULL"), prune_submission},
    {ROWS_OF("stays", "id",
             "NOT EXISTS (SELECT 1 FROM jobs WHERE id = t.bound_to AND left_us = 9223372036854775807)"),
     prune_stay, .change = roll_up_again},
    {ROWS_OF("links", "id",
             "NOT EXISTS (SELECT 1 FROM stays s WHERE s.job = t.job AND s.cluster = t.cluster"
             " AND s.first_seen_us = t.first_seen_us AND s.node = t.node)"),
     prune_link},
};

gboolean sqlite_prune(Store *store, RecordJudge *judge, void *context, Upkeep *upkeep, GError **error)
{
    Sweeper sweeper = sweeper_new(store, upkeep);
    Judge given = {judge, context};
    sweeper.context = &given;
    for (gsize i = 0; i < G_N_ELEMENTS(sweeps); i++)
        sweep(&sweeper, &sweeps[i]);
    reclaim_bases(&sweeper);
    return sweeper_finish(&sweeper, error);
}

/* Tells whether a job used something. Jobs of one roll-up used the same, so it is judged once. */
#include "store/sqlite/counter.h"

struct UseTest {
    Database *database;
    ReportQuestion question;
    Tally *tally;
    Counter *counter;
    GHashTable *verdicts; /* by roll-up */
};

UseTest *use_test_new(Database *database, const Viewer *viewer, const Labeller *labeller)
{
    UseTest *test = g_new(UseTest, 1);
    *test = (UseTest){database, {.labeller = labeller}, .verdicts = g_hash_table_new(NULL, NULL)};
    test->tally = tally_new(&test->question);
    test->counter = counter_new(database, viewer, labeller, test->tally);
    return test;
}

void use_test_free(UseTest *test)
{
    counter_free(test->counter);
    tally_free(test->tally);
    g_hash_table_unref(test->verdicts);
    g_free(test);
}

static gboolean running_job_passes(UseTest *test, gint64 id)
{
    g_autoptr(Job) job = load_topic(test->database, id, test->question.labeller->topic);
    if (test->database->error)
        return FALSE;
    g_auto(JobShares) shares = job_shares(job);
    for (guint i = 0; i < shares.programs->len; i++) {
        g_autoptr(GPtrArray) labels =
            counter_label_program(test->counter, &shares.cohort, shares.programs->pdata[i]);
        if (labels->len > 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean rollup_passes(UseTest *test, gint64 rollup)
{
    sqlite3_stmt *query =
        database_query(test->database, "SELECT " COHORT_COLUMNS ", members FROM rollups WHERE id = ?",
                       VALUES(NUMBER(rollup)));
    if (!database_next(test->database, query))
        return FALSE;
    Cohort cohort = cohort_read(query);
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    members_read(test->database, query, 6, members);
    for (guint i = 0; i < members->len; i++) {
        if (counter_label_member(test->counter, &cohort, &g_array_index(members, Member, i))->len > 0)
            return TRUE;
    }
    return FALSE;
}

gboolean use_test_passes(UseTest *test, gint64 job)
{
    gint64 rollup = database_run(test->database, "SELECT coalesce(rollup, 0) FROM job_shares WHERE job = ?",
                                 VALUES(NUMBER(job)));
    if (rollup == UNKNOWN)
        return FALSE;
    if (rollup == 0)
        return running_job_passes(test, job);
    void *verdict;
    if (!g_hash_table_lookup_extended(test->verdicts, GSIZE_TO_POINTER(rollup), NULL, &verdict)) {
        verdict = GINT_TO_POINTER(rollup_passes(test, rollup));
        g_hash_table_insert(test->verdicts, GSIZE_TO_POINTER(rollup), verdict);
    }
    return verdict != NULL;
}

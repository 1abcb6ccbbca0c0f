/* Retention, pruning, erasing and collecting. */
#include "filter_rig.h"
#include "store_fixture.h"

#include "base/list.h"
#include "store/sqlite/private.h"
#include "store/thinning.h"
#include "store/upkeep.h"

#define DAY(number) (STORY_START_US + (number)*DAY_US)
#define SHARED                                                                                               \
    "COMMON=a-long-value-that-every-environment-here-has-so-that-each-is-kept-as-a-difference-from-one"

static gboolean no_rest(G_GNUC_UNUSED void *context, G_GNUC_UNUSED gint64 duration_us)
{
    return TRUE;
}

/* A record of every kind. `own` is in all its texts. */
static RecordBatch *whole_job(int id, int uid, int time, const char *own)
{
    RecordBatch *batch = record_batch_new();
    g_ptr_array_add(
        batch, record_from_text("job_state job=%d uid=%d user=u%d account=a cpus=2 nodes=n state=completed"
                                " submitted=%d started=%d ended=%d time=%d",
                                id, uid, uid, time, time, time + 100, time + 100));
    g_ptr_array_add(batch, record_from_text("submission job=%d time=%d script=%s environment=" SHARED
                                            "," SHARED "2,X=%s",
                                            id, time, own, own));
    g_autofree char *stay = g_strdup_printf("job=%d node=n first_seen=%d time=%d", id, time, time + 100);
    g_ptr_array_add(batch, record_from_text("node_totals %s run=1 uid=%d cpu=10 unattributed_cpu=0 ended=%d",
                                            stay, uid, time + 100));
    g_ptr_array_add(batch, record_from_text("link %s uid=%d build_id=%s output=/%s arguments=%s", stay, uid,
                                            own, own, own));
    const char *const parts[][2] = {
        {"executable run=1 runs=1 cpu=7", "path=/"},
        {"uses run=1 path=/bin/sh", "libraries="},
        {"executable run=1 runs=1 cpu=3 path=/bin/sh", NULL},
        {"package executable=/bin/sh", "name="},
        {"process number=1 outcome=exited", "executable=/"},
        {"file run=1", "path=/"},
        {"mount run=1", "path=/"},
        {"failed_call pid=1", "path=/"},
        {"error_output step=batch", "tail="},
        {"gpu run=1", "uuid="},
        {"gap cause=c", "detail="},
        {"sample", "step="},
        {"environment process_number=1 executable=/bin/sh", "environment=" SHARED "," SHARED "2,X="},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        g_ptr_array_add(batch, parts[i][1]
                                   ? record_from_text("%s %s %s%s", parts[i][0], stay, parts[i][1], own)
                                   : record_from_text("%s %s", parts[i][0], stay));
    return batch;
}

static void add_job(Store *store, int id, int uid, int time, const char *own)
{
    g_autoptr(RecordBatch) batch = whole_job(id, uid, time, own);
    must_apply(store, batch);
}

static Upkeep expire(Store *store, DataKind kind, gint64 now_us, gboolean dry_run)
{
    Retention retention = {.thinned_interval_us = 10 * MINUTE_US};
    retention.keep_us[kind] = DAY_US;
    Upkeep upkeep = {dry_run, no_rest};
    g_autoptr(GError) error = NULL;
    if (store_expire(store, &retention, now_us, &upkeep, &error))
        store_reclaim(store, &upkeep, &error);
    assert_no_error(error);
    return upkeep;
}

static Upkeep erase(Store *store, ErasedUser user)
{
    Upkeep upkeep = {.rest = no_rest};
    g_autoptr(GError) error = NULL;
    store_erase(store, &user, &upkeep, &error);
    assert_no_error(error);
    return upkeep;
}

static char *dump(Store *store, const char *id)
{
    GString *text = g_string_new(NULL);
    g_autoptr(Job) job = must_load(store, &store_administrator, id, UNKNOWN);
    job_dump(job, text);
    return g_string_free(text, FALSE);
}

#define assert_dump(store, id, expected)                                                                     \
    do {                                                                                                     \
        g_autofree char *now = dump(store, id);                                                              \
        assert_string_equal(now, expected);                                                                  \
    } while (0)

static void label_path(G_GNUC_UNUSED const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    g_ptr_array_add(labels,
                    LIST(use->path ? use->path : "",
                         use->items && list_next(use->items, NULL) ? list_next(use->items, NULL) : ""));
}

/* From a time within a day, so that single jobs' shares are read too. */
static char *reports(Store *store)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < 2 * TOPIC_COUNT; i++) {
        Labeller labeller = {i / 2, FALSE, label_path};
        ReportQuestion question = {&labeller, COHORT_ANY, i % 2 ? DAY(0) : UNKNOWN, UNKNOWN,
                                   .by = BY_USER | BY_ACCOUNT};
        g_autoptr(Report) report = store_report(store, &store_administrator, &question, NULL);
        assert_non_null(report);
        for (guint j = 0; j < report->rows->len; j++) {
            const ReportRow *row = &g_array_index(report->rows, ReportRow, j);
            const char *path = list_next(row->label, NULL);
            g_string_append_printf(
                text, "%s %s %s %s jobs=%d links=%d cpu=%d\n", row->cohort.user ? row->cohort.user : "-",
                row->cohort.account ? row->cohort.account : "-", path, list_next(row->label, path),
                (int)row->jobs, (int)row->links, (int)row->cpu_ms);
        }
    }
    return g_string_free(text, FALSE);
}

#define assert_reports(store, expected)                                                                      \
    do {                                                                                                     \
        g_autofree char *now = reports(store);                                                               \
        assert_string_equal(now, expected);                                                                  \
    } while (0)

static guint count_jobs(Store *store, const char *cluster)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = cluster;
    filter.all_attempts = TRUE;
    g_autoptr(GPtrArray) jobs = store_list_jobs(store, &store_administrator, &filter, NULL);
    return jobs->len;
}

static gint64 rows_in(const StoreFixture *fixture, const char *table)
{
    g_autofree char *sql = g_strconcat("SELECT count(*) FROM ", table, NULL);
    return store_file_query(fixture->directory, sql);
}

/* Every table, so that one that is added later cannot be forgotten. */
static void assert_empty_but(const StoreFixture *fixture, const char *const *tables)
{
    Database *database = fixture->store->database;
    sqlite3_stmt *query =
        database_query(database, "SELECT name FROM sqlite_master WHERE type = 'table'", NO_VALUES);
    while (database_next(database, query)) {
        if (!g_strv_contains(tables, column_text(query, 0)) && rows_in(fixture, column_text(query, 0)) != 0)
            fail_msg("%s has rows", column_text(query, 0));
    }
    assert_true(database_end(database, NULL));
}

static gboolean any_blob_has(Store *store, const char *text)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT 1 FROM blobs WHERE instr(unpack(data), CAST('%s' AS BLOB))", text);
    gboolean found = database_run(store->database, sql, NO_VALUES) == 1;
    assert_true(database_end(store->database, NULL));
    return found;
}

TEST(each_kind_expires_alone_and_leaves_its_gap)
{
    const struct {
        DataKind kind;
        const char *rows, *gap;
    } cases[] = {
        {DATA_FULL_SAMPLES, "chunks WHERE NOT thinned", "samples-thinned"},
        {DATA_SAMPLES, "chunks", "samples-expired"},
        {DATA_PROCESSES, "processes", "processes-expired"},
        {DATA_FILES, "files, failed_calls", "files-expired"},
        {DATA_ENVIRONMENTS, "environments, submissions s WHERE s.environment", "environments-expired"},
        {DATA_SCRIPTS, "submissions WHERE script", "script-expired"},
        {DATA_ERROR_OUTPUT, "error_outputs", "error-output-expired"},
        {DATA_LINKS, "links", "links-expired"},
        {DATA_MOUNT_HEALTH, "mount_health", NULL},
    };
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "old");
    add_job(fixture.store, 2, 1, 86400, "new");
    APPLY(fixture.store, "mount_health node=n path=/a since=0 time=0",
          "mount_health node=n path=/a since=9 time=86400");
    g_autofree char *newer = dump(fixture.store, "2");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        gint64 foretold = expire(fixture.store, cases[i].kind, DAY(2), TRUE).counts[cases[i].kind];
        if (on_sqlite())
            assert_true(rows_in(&fixture, cases[i].rows) > 1);
        assert_int_equal(expire(fixture.store, cases[i].kind, DAY(2), FALSE).counts[cases[i].kind], foretold);
        if (on_sqlite())
            assert_int_equal(rows_in(&fixture, cases[i].rows), 1);
        g_autofree char *older = dump(fixture.store, "1");
        assert_contains(older, cases[i].gap ? cases[i].gap : "job_state");
        assert_dump(fixture.store, "2", newer);
    }
}

TEST(reports_outlast_their_jobs_and_repeated_records)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "same");
    add_job(fixture.store, 2, 1, 1000, "same");
    g_autofree char *before = reports(fixture.store);
    assert_contains(before, "u1 a /same  jobs=2 links=0 cpu=14000");
    assert_int_equal(expire(fixture.store, DATA_JOBS, DAY(1) + 500 * SECOND_US, FALSE).counts[DATA_JOBS], 1);
    assert_reports(fixture.store, before);

    add_job(fixture.store, 1, 1, 0, "same");
    APPLY(fixture.store, "job_state job=1 source=accounting uid=1 submitted=0 time=999999",
          "executable job=1 node=late first_seen=5 time=999999 path=/late cpu=1",
          "executable job=2 node=n first_seen=1000 time=2000 run=1 path=/same cpu=7");
    assert_int_equal(count_jobs(fixture.store, NULL), 1);
    assert_reports(fixture.store, before);

    expire(fixture.store, DATA_JOBS, DAY(9), FALSE);
    assert_reports(fixture.store, before);
    if (on_sqlite())
        assert_empty_but(&fixture, TEXTS("upkeep", "removed", "rollups", "months", "job_shares", "programs",
                                         "lists", "links"));
}

TEST(a_reused_id_a_running_job_and_an_array_with_a_later_task_stay)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "first");
    add_job(fixture.store, 1, 2, 500000, "second");
    add_job(fixture.store, 10, 1, 0, "array");
    APPLY(fixture.store,
          "job_state job=11 submission_job=10 uid=1 submitted=0 ended=500000 state=completed time=500000",
          "job_state job=20 uid=1 submitted=0 started=0 state=running time=0",
          "submission job=20 time=0 script=runs", "submission job=30 time=0 script=unclaimed");
    g_autofree char *second = dump(fixture.store, "1"), *task = dump(fixture.store, "11"),
                    *running = dump(fixture.store, "20");
    assert_contains(task, "array");
    assert_int_equal(expire(fixture.store, DATA_JOBS, DAY(3), FALSE).counts[DATA_JOBS], 2);
    assert_dump(fixture.store, "1", second);
    assert_dump(fixture.store, "11", task);
    assert_dump(fixture.store, "20", running);
    assert_int_equal(expire(fixture.store, DATA_JOBS, DAY(30), FALSE).counts[DATA_JOBS], 3);
    add_job(fixture.store, 1, 3, 3000000, "third");
    assert_int_equal(count_jobs(fixture.store, NULL), 2);
}

TEST(thinning_keeps_totals_peaks_and_restarts)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    for (int i = 0; i < 100; i++) {
        SampleRow row = {i};
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            row.values[metric] = UNKNOWN;
        row.values[METRIC_CPU_US] = i < 95 ? i % 70 : UNKNOWN;
        row.values[METRIC_ANONYMOUS_BYTES] = i == 13 ? 900 : 5;
        g_array_append_val(rows, row);
    }
    rows_thin(rows, 50);
    const gint64 times[] = {0, 13, 49, 69, 70, 94, 99};
    assert_int_equal(rows->len, G_N_ELEMENTS(times));
    for (guint i = 0; i < rows->len; i++)
        assert_int_equal(g_array_index(rows, SampleRow, i).time_us, times[i]);
}

TEST(the_stores_clock_follows_no_jump)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "x");
    const gint64 steps[][3] = {{DAY(9000), DAY_US, DAY(1)},
                               {DAY(-9000), DAY_US, DAY(-9000)},
                               {DAY(2), 5 * DAY_US, DAY(2)},
                               {DAY(50), UNKNOWN, DAY(50)}};
    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        gint64 now_us;
        assert_true(store_advance_clock(fixture.store, steps[i][0], steps[i][1], &now_us, NULL));
        assert_int_equal(now_us, steps[i][2]);
    }
}

/* Between any two transactions, another writer takes up a list that was unused. */
typedef struct {
    Store *other;
    int rests, turn;
} Intruder;

static gboolean intrude(void *context, G_GNUC_UNUSED gint64 duration_us)
{
    Intruder *intruder = context;
    if (intruder->rests++ == intruder->turn)
        APPLY(intruder->other, "uses job=1 node=n first_seen=0 time=9 run=1 path=/a libraries=dropped");
    return TRUE;
}

TEST(a_list_that_is_taken_up_during_a_collection_survives_it)
{
    for (int turn = 0, rests = 1; turn < rests; turn++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        g_autoptr(Store) other = store_open(fixture.directory, STORE_WRITE, NULL);
        APPLY(other, "uses job=1 node=n first_seen=0 time=0 run=1 path=/a libraries=dropped");
        APPLY(other, "uses job=1 node=n first_seen=0 time=1 run=1 path=/a libraries=dropped,more");
        Intruder intruder = {other, 0, turn};
        assert_true(store_reclaim(fixture.store, &(Upkeep){FALSE, intrude, &intruder}, NULL));
        g_autofree char *job = dump(other, "1");
        assert_contains(job, "[\"dropped\"]");
        expire(fixture.store, DATA_JOBS, DAY(0), FALSE);
        assert_int_equal(rows_in(&fixture, "lists"), 1);
        rests = intruder.rests;
    }
}

TEST(pruning_gives_what_filtering_would_have_and_only_once)
{
    const char *config =
        "[filter.a]\naction = skip\npath = private\n[filter.b]\naction = skip\nvariable = ^X$\n";
    g_autoptr(Filter) filter = sift_new(config);
    g_auto(StoreFixture) pruned = store_fixture_new();
    g_auto(StoreFixture) filtered = store_fixture_new();
    g_autoptr(RecordBatch) all = whole_job(1, 1, 0, "private");
    g_autoptr(RecordBatch) kept = record_batch_new();

    filter_judge(filter, all, kept, kept);
    must_apply(filtered.store, kept);
    must_apply(pruned.store, all);
    g_autofree char *before = dump(pruned.store, "1"), *after = dump(filtered.store, "1"),
                    *sums = reports(filtered.store);
    assert_contains(after, "\"unattributed_cpu_us\":7000000");
    Upkeep runs[] = {{TRUE, no_rest}, {FALSE, no_rest}, {FALSE, no_rest}};
    for (gsize i = 0; i < G_N_ELEMENTS(runs); i++) {
        assert_true(store_prune(pruned.store, filter_judge, filter, &runs[i], NULL));
        assert_true(store_reclaim(pruned.store, &runs[i], NULL));
        assert_dump(pruned.store, "1", i == 0 ? before : after);
        if (on_sqlite())
            assert_int_equal(any_blob_has(pruned.store, "X=private"), i == 0);
    }
    assert_reports(pruned.store, sums);
    assert_int_equal(runs[0].counts[DATA_ENVIRONMENTS], 2);
    assert_memory_equal(runs[0].counts, runs[1].counts, sizeof runs[0].counts);
    assert_memory_equal(runs[2].counts, (Upkeep){0}.counts, sizeof runs[0].counts);
}

TEST(erasing_the_only_user_empties_every_table)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "expired");
    expire(fixture.store, DATA_JOBS, DAY(2), FALSE);
    add_job(fixture.store, 2, 1, 500000, "ended");
    APPLY(fixture.store, "node_totals job=3 node=n first_seen=0 time=1 uid=1",
          "sample job=3 node=n first_seen=0 time=1", "submission job=4 time=0 script=s environment=USER=u1",
          "link cluster=- node=n time=0 uid=1 build_id=b", "process job=2 time=0",
          "job_state job=5 source=log user=u1 submitted=0 time=0");
    Upkeep erased = erase(fixture.store, (ErasedUser){"u1", UNKNOWN});
    assert_int_equal(erased.counts[DATA_JOBS], 4);
    assert_int_equal(erased.counts[COUNT_UNPLACED], 1);
    add_job(fixture.store, 2, 1, 500000, "ended");
    assert_empty_but(&fixture, TEXTS("upkeep", "removed"));
}

TEST(erasing_leaves_others_whole_and_no_base_behind)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "marker");
    add_job(fixture.store, 2, 2, 0, "other");
    add_job(fixture.store, 1, 3, 9000, "reused");
    APPLY(fixture.store, "job_state cluster=east job=7 uid=1 user=someone submitted=0 time=0",
          "sample job=8 node=n first_seen=0 time=1");
    if (on_sqlite())
        assert_int_equal(rows_in(&fixture, "blobs WHERE base"), 2);
    g_autofree char *other = dump(fixture.store, "2"), *reused = dump(fixture.store, "1"),
                    *running = dump(fixture.store, "8");
    g_autoptr(GError) error = NULL;
    assert_false(store_erase(fixture.store, &(ErasedUser){NULL, 1}, &(Upkeep){0}, &error));
    assert_error_contains(error, "several names");
    if (on_sqlite())
        assert_true(any_blob_has(fixture.store, "marker"));

    assert_int_equal(erase(fixture.store, (ErasedUser){NULL, 1, "test"}).counts[DATA_JOBS], 1);
    if (on_sqlite())
        assert_false(any_blob_has(fixture.store, "marker"));
    assert_dump(fixture.store, "2", other);
    assert_dump(fixture.store, "1", reused);
    assert_dump(fixture.store, "8", running);
    assert_int_equal(count_jobs(fixture.store, "east"), 1);
}

TEST(a_requeued_job_keeps_its_earlier_attempts_whole_until_it_ends)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "first");
    APPLY(fixture.store, "job_state job=1 attempt=1 uid=1 state=pending submitted=101 time=101");
    assert_int_equal(expire(fixture.store, DATA_PROCESSES, DAY(9), FALSE).counts[DATA_PROCESSES], 0);
    APPLY(fixture.store, "job_state job=1 attempt=1 uid=1 state=cancelled submitted=101 ended=200 time=200");
    assert_int_equal(expire(fixture.store, DATA_PROCESSES, DAY(9), FALSE).counts[DATA_PROCESSES], 1);
}

TEST(a_twin_stay_with_a_claimed_owner_expires_with_its_job)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "x");
    APPLY(fixture.store, "node_totals job=1 node=n first_seen=0.001 time=100 run=1 uid=-3 cpu=10 ended=100",
          "executable job=1 node=n first_seen=0.001 time=100 run=1 runs=1 cpu=7 path=/x");
    g_autofree char *before = reports(fixture.store);
    expire(fixture.store, DATA_JOBS, DAY(2), FALSE);
    if (on_sqlite())
        assert_int_equal(rows_in(&fixture, "stays"), 0);
    assert_reports(fixture.store, before);
}

TEST(erasing_takes_the_jobs_that_only_nodes_say_are_the_users)
{
    const ErasedUser users[] = {{"u1", UNKNOWN}, {NULL, 1}};
    for (gsize i = 0; i < G_N_ELEMENTS(users); i++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        APPLY(fixture.store, "node_totals job=3 node=n first_seen=0 time=9 run=1 uid=-4 ended=9",
              "executable job=3 node=n first_seen=0 time=9 run=1 runs=1 cpu=7 path=/other");
        g_autofree char *others = reports(fixture.store);
        add_job(fixture.store, 1, 1, 0, "proven");
        APPLY(fixture.store, "node_totals job=2 node=n first_seen=0 time=9 run=1 uid=-3 ended=9",
              "executable job=2 node=n first_seen=0 time=9 run=1 runs=1 cpu=7 path=/claimed");
        assert_int_equal(erase(fixture.store, users[i]).counts[DATA_JOBS], 2);
        assert_reports(fixture.store, others);
        if (on_sqlite())
            assert_int_equal(rows_in(&fixture, "programs WHERE path = '/claimed'"), 0);
    }
}

TEST(erasing_a_name_spares_whoever_else_has_had_its_uid)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "first");
    APPLY(fixture.store, "link cluster=- node=n time=0 uid=1 user=u1 build_id=named",
          "job_state cluster=east job=7 uid=1 state=running submitted=0 time=0",
          "job_state job=2 uid=1 user=heir state=running submitted=9000 time=9000",
          "job_state job=2 source=log uid=1 state=failed exit_code=3 submitted=9000 ended=9100 time=9100",
          "node_totals job=2 node=n first_seen=9000 time=9100 run=1 uid=1",
          "link job=2 node=n first_seen=9000 time=9050 uid=1 build_id=heirs");
    g_autofree char *heirs = dump(fixture.store, "2");
    Upkeep erased = erase(fixture.store, (ErasedUser){"u1", UNKNOWN});
    assert_dump(fixture.store, "2", heirs);
    assert_int_equal(count_jobs(fixture.store, "east"), 1);
    assert_int_equal(erased.counts[DATA_JOBS], 1);
    assert_int_equal(erased.counts[DATA_LINKS], 2);
    assert_int_equal(erased.counts[COUNT_SHARED_UIDS], 1);
}

TEST(every_table_of_a_stay_goes_with_it)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "x");
    APPLY(fixture.store, "node_totals job=1 node=bare first_seen=0 time=100 run=1 uid=1 ended=100");
    Database *database = fixture.store->database;
    sqlite3_stmt *query = database_query(database,
                                         "SELECT 'INSERT OR IGNORE INTO ' || m.name || ' (' || "
                                         "group_concat('\"' || c.name || '\"') || ') SELECT '"
                                         " || group_concat('id') || ' FROM stays WHERE node = ''bare'' ' "
                                         "FROM sqlite_master m, pragma_table_info(m.name) c"
                                         " WHERE m.type = 'table' AND (c.name = 'stay' OR c.\"notnull\") "
                                         "GROUP BY m.name HAVING max(c.name = 'stay')",
                                         NO_VALUES);
    int tables = 0;
    for (; database_next(database, query); tables++)
        database_script(database, column_text(query, 0));
    assert_true(database_end(database, NULL) && tables > 10);
    erase(fixture.store, (ErasedUser){"u1", UNKNOWN});
    assert_empty_but(&fixture, TEXTS("upkeep", "removed"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_expires_alone_and_leaves_its_gap),
        cmocka_unit_test(reports_outlast_their_jobs_and_repeated_records),
        cmocka_unit_test(a_reused_id_a_running_job_and_an_array_with_a_later_task_stay),
        cmocka_unit_test(thinning_keeps_totals_peaks_and_restarts),
        cmocka_unit_test(the_stores_clock_follows_no_jump),
        SQLITE_TEST(cmocka_unit_test(a_list_that_is_taken_up_during_a_collection_survives_it)),
        cmocka_unit_test(pruning_gives_what_filtering_would_have_and_only_once),
        SQLITE_TEST(cmocka_unit_test(erasing_the_only_user_empties_every_table)),
        cmocka_unit_test(erasing_leaves_others_whole_and_no_base_behind),
        cmocka_unit_test(a_requeued_job_keeps_its_earlier_attempts_whole_until_it_ends),
        cmocka_unit_test(a_twin_stay_with_a_claimed_owner_expires_with_its_job),
        cmocka_unit_test(erasing_takes_the_jobs_that_only_nodes_say_are_the_users),
        cmocka_unit_test(erasing_a_name_spares_whoever_else_has_had_its_uid),
        SQLITE_TEST(cmocka_unit_test(every_table_of_a_stay_goes_with_it)),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

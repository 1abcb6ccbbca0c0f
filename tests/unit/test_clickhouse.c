/* What only the store on ClickHouse has to get right: writers that race or die, partitions, and its format.
 */
#include "histories.h"

#include "base/list.h"
#include "store/clickhouse/used.h"
#include "store/facts.h"
#include "store/paging.h"
#include "store/passes.h"

#define ADD(...) g_ptr_array_add(records, record_from_text(__VA_ARGS__))
#define DAY(number) (STORY_START_US + (number)*DAY_US)

static void add_job(RecordBatch *records, int id, int uid, int start)
{
    g_autofree char *stay = g_strdup_printf("job=%d node=n first_seen=%d", id, start);
    ADD("submission job=%d time=%d script=secret-of-%d", id, start - 9, uid);
    ADD("job_state job=%d uid=%d user=name-of-%d submitted=%d time=%d state=running", id, uid, uid, start - 8,
        start);
    ADD("job_state job=%d uid=%d user=name-of-%d submitted=%d time=%d ended=%d state=failed", id, uid, uid,
        start - 8, start + 9, start + 9);
    ADD("node_totals %s time=%d uid=%d ended=%d", stay, start + 9, uid, start + 9);
    ADD("executable %s time=%d path=/secret-of-%d cpu=1", stay, start + 1, uid);
    ADD("executable %s time=%d path=/secret-of-%d cpu=2", stay, start + 9, uid);
    ADD("sample %s time=%d step=secret-of-%d cpu=1", stay, start, uid);
}

static void label(G_GNUC_UNUSED const Labeller *labeller, G_GNUC_UNUSED const Use *use, GPtrArray *labels)
{
    g_ptr_array_add(labels, LIST("all"));
}

static void assert_counted(Store *store, gint64 jobs)
{
    g_autoptr(GError) error = NULL;
    ReportQuestion question = {&(Labeller){TOPIC_PROGRAMS, FALSE, label}, COHORT_ANY, UNKNOWN, UNKNOWN};
    g_autoptr(Report) report = store_report(store, &store_administrator, &question, &error);
    assert_no_error(error);
    assert_int_equal(g_array_index(report->rows, ReportRow, 0).jobs, jobs);
    assert_int_equal(g_array_index(report->rows, ReportRow, 0).cpu_ms, 2000 * jobs);
}

static void reclaim(Store *store)
{
    g_autoptr(GError) error = NULL;
    store_reclaim(store, &(Upkeep){0}, &error);
    assert_no_error(error);
}

TEST(packed_records_sort_as_they_outrank_each_other)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int compared = 0; compared < 2000;) {
        auto_record Record *a = chaotic_record(random), *b = chaotic_record(random);
        if (a->kind != b->kind || fact_tells_an_end(a) != fact_tells_an_end(b))
            continue;
        b->time_us = a->time_us = compared++ % 2 ? ~a->time_us : a->time_us;
        g_autoptr(GString) first = g_string_new(NULL), second = g_string_new(NULL);
        pack_record(first, a);
        pack_record(second, b);
        assert_int_equal(memcmp(first->str, second->str, MIN(first->len, second->len)) > 0,
                         fact_outranks(a, b));
        ByteReader reader = packed_reader(first);
        auto_record Record *again = unpack_record(&reader, a->kind);
        assert_true(record_equal(a, again) && !reader.failed && reader.left == 0);
    }
}

typedef struct {
    Store *store;
    RecordBatch *batches[3];
    GError *error;
} Writer;

static void *write_batches(void *context)
{
    Writer *writer = context;
    for (gsize i = 0; i < G_N_ELEMENTS(writer->batches); i++) {
        if (!writer->error)
            store_apply(writer->store, writer->batches[i], &writer->error);
        g_ptr_array_unref(writer->batches[i]);
    }
    store_close(writer->store);
    return NULL;
}

TEST(writers_that_share_jobs_count_each_once)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(RecordBatch) records = record_batch_new();
    for (int id = 0; id < 200; id++)
        add_job(records, id, 1, id * 1000);
    Writer writers[4];
    GThread *threads[G_N_ELEMENTS(writers)];
    for (gsize i = 0; i < G_N_ELEMENTS(writers); i++)
        writers[i] = (Writer){store_open(fixture.directory, STORE_WRITE, NULL),
                              {g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()}};
    for (guint i = 0; i < records->len; i++) {
        int place = g_rand_int_range(random, 0, 12);
        g_ptr_array_add(writers[place % 4].batches[place / 4], records->pdata[i]);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(writers); i++)
        threads[i] = g_thread_new("writer", write_batches, &writers[i]);
    reclaim(fixture.store);
    for (gsize i = 0; i < G_N_ELEMENTS(writers); i++)
        g_thread_join(threads[i]);
    for (gsize i = 0; i < G_N_ELEMENTS(writers); i++)
        assert_no_error(writers[i].error);
    assert_counted(fixture.store, 200);
    assert_int_equal(store_server_query(fixture.store, "SELECT count() FROM @jobs FINAL WHERE status = 1"),
                     200);
}

static Store *rival;

static gboolean let_rival_write(G_GNUC_UNUSED Store *store, G_GNUC_UNUSED const JobSelector *selector,
                                G_GNUC_UNUSED Assessment *found, G_GNUC_UNUSED GError **error)
{
    APPLY(rival, "executable job=1 node=n first_seen=0 time=10 path=/secret-of-1 cpu=2");
    return TRUE;
}

TEST(a_row_that_was_derived_from_memory_yields_to_what_another_writer_sent_meanwhile)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(Store) other = rival = store_open(fixture.directory, STORE_WRITE, NULL);
    g_autoptr(RecordBatch) records = record_batch_new();
    ADD("job_state job=1 uid=1 submitted=0 time=9 ended=9 state=failed");
    ADD("executable job=1 node=n first_seen=0 time=9 path=/secret-of-1 cpu=1");
    assert_true(store_apply_past(fixture.store, records, &(Assessor){1, let_rival_write}, NULL));
    assert_counted(fixture.store, 1);
    assert_int_equal(
        store_server_query(fixture.store, "SELECT count() FROM @jobs FINAL WHERE status = 1 AND " IS_CHANGED),
        1);
}

TEST(a_search_for_rare_text_finds_scripts_and_their_borrowers_beyond_many_pages)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) records = record_batch_new();
    for (int id = 1; id <= 1600; id++) {
        int time = id * 1000;
        ADD("submission job=%d time=%d script=%s", id, time, id % 800 == 5 || id == 9 ? "Rare" : "common");
        ADD("job_state job=%d submission_job=%d uid=1 name=%s submitted=%d time=%d", id, id == 10 ? 9 : id,
            id == 9 ? "other" : "wanted", time - (id == 10) * 1000, time);
    }
    must_apply(fixture.store, records);
    JobFilter filter = JOB_FILTER_INIT;
    filter.name = "wanted";
    filter.limit = 4;
    g_autoptr(GPtrArray) matches = store_search_page(fixture.store, USER(1), &filter, NULL, "rare", 0, NULL);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < matches->len; i++)
        g_string_append_printf(found, "%s ", ((ScriptMatch *)matches->pdata[i])->job->state->head.job);
    assert_string_equal(found->str, "805 10 5 ");
}

static void run_on_nodes(Store *store, const char *sql)
{
    Client *client = &((House *)store)->client;
    for (guint shard = 0; format_next_shard(client, &shard);)
        store_server_query(store, sql);
}

/* Each table in turn takes no insert, which stops the writer just there. */
TEST(a_batch_that_stopped_at_any_table_counts_once_when_it_is_repeated)
{
    const char *const tables[] = {"records", "names", "changes", "jobs"};
    g_auto(StoreFixture) fixture = store_fixture_new();
    for (int id = 0; id < (int)G_N_ELEMENTS(tables); id++) {
        g_autoptr(RecordBatch) records = record_batch_new();
        add_job(records, id, 1, 0);
        g_autofree char *away = g_strdup_printf("RENAME TABLE @%s TO @away", tables[id]);
        g_autofree char *back = g_strdup_printf("RENAME TABLE @away TO @%s", tables[id]);
        run_on_nodes(fixture.store, away);
        g_autoptr(GError) error = NULL;
        assert_false(store_apply(fixture.store, records, &error));
        assert_int_equal(error->code, ERROR_FAILED);
        run_on_nodes(fixture.store, back);
        for (int repeat = 0; repeat < 2; repeat++) {
            must_apply(fixture.store, records);
            assert_counted(fixture.store, id + 1);
            reclaim(fixture.store);
        }
    }
    run_on_nodes(fixture.store, "TRUNCATE TABLE @@jobs");
    assert_counted(fixture.store, G_N_ELEMENTS(tables)); /* from the roll-ups alone */
}

TEST(retention_goes_on_past_a_job_that_is_too_large_to_read)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) records = record_batch_new();
    for (int id = 0; id < 3; id++)
        add_job(records, id, 1, 0);
    for (int i = 0; i < 10000; i++)
        ADD("executable job=1 node=n first_seen=0 time=1 path=/%0100d", i);
    must_apply(fixture.store, records);
    ((House *)fixture.store)->client.largest_result = 1000000;
    g_autoptr(GError) error = NULL;
    store_expire(fixture.store, &(Retention){.keep_us[DATA_JOBS] = DAY_US}, DAY(150), &(Upkeep){0}, &error);
    assert_no_error(error);
    assert_int_equal(store_server_query(fixture.store, "SELECT count() FROM @jobs FINAL WHERE status = 1"),
                     1);
    assert_null(store_load_job(fixture.store, &store_administrator, &(JobSelector){NULL, "1", UNKNOWN},
                               JOB_PART_TOTALS | JOB_PART_SOFTWARE, &error));
    assert_int_equal(error->code, ERROR_INVALID);
}

TEST(retention_drops_the_partitions_that_no_job_holds)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) records = record_batch_new();
    for (int id = 0; id < 3; id++)
        add_job(records, id, 1, id * 31 * 86400);
    ADD("node_totals job=9 node=n first_seen=%d time=%d", 31 * 86400, 99 * 86400);
    must_apply(fixture.store, records);
    assert_true(store_expire(fixture.store, &(Retention){.keep_us[DATA_JOBS] = DAY_US}, DAY(150),
                             &(Upkeep){0}, NULL));
    assert_int_equal(
        store_server_query(fixture.store, "SELECT count() FROM @records WHERE part < 18 AND month != 202702"),
        0);
    assert_int_equal(
        store_server_query(fixture.store, "SELECT count() FROM @records WHERE part < 9 OR revision > 0"), 0);
    g_autoptr(Job) running = must_load(fixture.store, &store_administrator, "9", UNKNOWN);
    assert_null(
        store_load_job(fixture.store, &store_administrator, &(JobSelector){NULL, "1", UNKNOWN}, 0, NULL));
    assert_counted(fixture.store, 3);
}

static gint64 count_traces(Store *store, int uid)
{
    const char *const places[][2] = {{"records", "concat(id, finalizeAggregation(value))"},
                                     {"jobs", "concat(programs, ifNull(user, ''))"},
                                     {"software_days", "programs"},
                                     {"names", "name"}};
    gint64 count = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *sql = g_strdup_printf("SELECT count() FROM @%s WHERE position(%s, '-of-%d') > 0",
                                               places[i][0], places[i][1], uid);
        count += store_server_query(store, sql);
    }
    return count;
}

TEST(erasing_leaves_no_row_that_tells_of_the_user_even_of_a_job_that_expired)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) records = record_batch_new();
    for (int id = 0; id < 4; id++)
        add_job(records, id, 1 + id % 2, id * 86400);
    ADD("link job=2 node=n first_seen=%d time=%d uid=1 output=/secret-of-1", 2 * 86400, 2 * 86400);
    must_apply(fixture.store, records);
    assert_true(
        store_expire(fixture.store, &(Retention){.keep_us[DATA_JOBS] = DAY_US}, DAY(3), &(Upkeep){0}, NULL));
    reclaim(fixture.store);
    g_autoptr(GError) error = NULL;
    store_erase(fixture.store, &(ErasedUser){"name-of-1", UNKNOWN}, &(Upkeep){0}, &error);
    assert_no_error(error);
    must_apply(fixture.store, records);
    assert_int_equal(count_traces(fixture.store, 1), 0);
    assert_true(count_traces(fixture.store, 2) > 0);
    assert_counted(fixture.store, 2);
}

/* As on old replicas, which merge nothing on request. */
TEST(deleting_in_place_of_merging_spares_an_entry_that_outranks_its_tombstone)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    Client *client = &((House *)fixture.store)->client;
    client->release = 18;
    client->replicas = 2;
    g_autoptr(RecordBatch) records = record_batch_new();
    for (int id = 0; id < 2; id++)
        add_job(records, id, 1 + id, 0);
    must_apply(fixture.store, records);
    g_auto(Insertion) tombstone = {.revision = 1, .buries = TRUE};
    auto_record Record *earlier =
        record_from_text("executable job=1 node=n first_seen=0 time=1 path=/secret-of-2");
    insertion_add_record(&tombstone, earlier, NULL);
    insertion_send(&tombstone, client);
    g_autoptr(GError) error = NULL;
    store_erase(fixture.store, &(ErasedUser){"name-of-1", UNKNOWN}, &(Upkeep){0}, &error);
    assert_no_error(error);
    assert_int_equal(count_traces(fixture.store, 1), 0);
    g_autoptr(Job) spared = must_load(fixture.store, USER(2), "1", UNKNOWN);
    assert_int_equal(spared->executables->len, 1);
}

static void label_rare(G_GNUC_UNUSED const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    if (g_strcmp0(use->path, "/secret-of-2") == 0)
        g_ptr_array_add(labels, LIST("rare"));
}

static gint64 count_rows(Store *store, const char *condition)
{
    g_autofree char *sql =
        g_strconcat("SELECT count() FROM @jobs FINAL WHERE status = 1 AND ", condition, NULL);
    return store_server_query(store, sql);
}

TEST(clickhouse_itself_leaves_out_the_jobs_that_fail_a_filter)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) records = record_batch_new();
    for (int id = 0; id < 40; id++)
        add_job(records, id, id == 0 ? 2 : 1, id * 100);
    ADD("job_state job=50 uid=1 submitted=0 time=9 ended=9 state=failed cpus=16 node_count=2");
    must_apply(fixture.store, records);
    JobFilter filters[] = {JOB_FILTER_INIT, JOB_FILTER_INIT, JOB_FILTER_INIT, JOB_FILTER_INIT};
    filters[0].cpus = (CountRange){16, 17};
    filters[1].nodes = (CountRange){0, 2};
    filters[2].ended_before_us = STORY_START_US + 50 * SECOND_US;
    filters[3].used[TOPIC_MODULES] = &(Labeller){TOPIC_PROGRAMS, TRUE, label_rare};
    filters[3].limit = 1;
    const gint64 counts[] = {1, 40, 2, 1};
    for (gsize i = 0; i < G_N_ELEMENTS(filters); i++) {
        g_autoptr(UsedTest) used = used_test_new((House *)fixture.store, &store_administrator, &filters[i]);
        g_autofree char *narrowed = used ? used_test_narrow(used, "1") : g_strdup("1");
        g_autoptr(GString) condition = g_string_new(narrowed);
        sql_require_filter(condition, &filters[i]);
        assert_int_equal(count_rows(fixture.store, condition->str), counts[i]);
        g_autoptr(GPtrArray) jobs = store_list_jobs(fixture.store, &store_administrator, &filters[i], NULL);
        assert_int_equal(jobs->len, counts[i]);
    }
}

TEST(any_bytes_stay_data)
{
    char text[256 + 32] = "') OR 1 --@jobs%s\\";
    for (gsize start = strlen(text), byte = 1; byte < 256; byte++)
        text[start + byte - 1] = (char)(byte == '\n' || byte == '*' || byte == '?' ? 'x' : byte);
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) records = record_batch_new();
    add_job(records, 1, 1, 0);
    JobStateRecord *job = record_new(RECORD_JOB_STATE);
    SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    char **const texts[] = {&job->head.cluster,   &job->head.job, &job->submission_job,
                            &job->alias,          &job->user,     &job->account,
                            &job->partition,      &job->name,     &submission->head.cluster,
                            &submission->head.job};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(text);
    job->source = STATE_FROM_QUEUE;
    job->uid = job->submitted_us = submission->head.time_us = 2;
    job->nodes = LIST(text);
    submission->script = g_bytes_new(text, sizeof text);
    g_ptr_array_add(records, job);
    g_ptr_array_add(records, submission);
    must_apply(fixture.store, records);
    g_autoptr(Job) found = must_load(fixture.store, USER(2), text, UNKNOWN);
    assert_non_null(found->submission);
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = filter.job = filter.user = filter.account = filter.partition = text;
    filter.name = filter.node = text;
    Viewer coordinator = {3, .clusters = TEXTS(text),
                          .coordinated = (const ClusterAccount[]){{text, text}, {0}}};
    g_autoptr(GPtrArray) matches =
        store_search_page(fixture.store, &coordinator, &filter, NULL, text, 0, NULL);
    assert_int_equal(matches->len, 1);
    assert_string_equal(((ScriptMatch *)matches->pdata[0])->job->state->name, text);
}

TEST(a_refusal_comes_with_advice_that_fits_it)
{
    const char *const cases[][2] = {
        {"CREATE TABLE @t (a Int64) ENGINE = NoSuchEngine", "(see its log)"},
        {"CREATE TABLE @t (a Int64) ENGINE = ReplicatedMergeTree('/t', 'a') ORDER BY a",
         "that ZooKeeper is up"}};
    g_auto(StoreFixture) fixture = store_fixture_new();
    Client *client = &((House *)fixture.store)->client;
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        client_run(client, "%s", cases[i][0]);
        assert_false(client_end(client, &error));
        assert_error_contains(error, cases[i][1]);
    }
}

typedef struct {
    Store *store;
    gboolean first;
} Spender;

static void *spend(void *context)
{
    Spender *spender = context;
    return GINT_TO_POINTER(store_spend_pass(spender->store, "raced", G_MAXINT64, &spender->first, NULL));
}

TEST(a_pass_is_spent_once_at_most_and_forgotten_long_after_it_has_expired)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    Spender spenders[4];
    GThread *threads[G_N_ELEMENTS(spenders)];
    for (gsize i = 0; i < G_N_ELEMENTS(spenders); i++)
        spenders[i] = (Spender){store_open(fixture.directory, STORE_CHANGE, NULL)};
    for (gsize i = 0; i < G_N_ELEMENTS(spenders); i++)
        threads[i] = g_thread_new("spender", spend, &spenders[i]);
    int firsts = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(spenders); i++) {
        assert_non_null(g_thread_join(threads[i]));
        firsts += spenders[i].first;
        store_close(spenders[i].store);
    }
    assert_in_range(firsts, 0, 1);
    gboolean first, spent;
    assert_true(store_spend_pass(fixture.store, "race", 0, &first, NULL) && first);
    assert_true(store_spend_pass(fixture.store, "race", 0, &first, NULL) && !first);
    reclaim(fixture.store);
    house_delete((House *)fixture.store, "upkeep", "name = 'none'", TRUE); /* after that of reclaiming */
    assert_true(store_check_pass(fixture.store, "race", &spent, NULL) && !spent);
    assert_true(store_check_pass(fixture.store, "raced", &spent, NULL) && spent);
}

TEST(a_newer_format_is_refused_and_a_backup_names_what_to_use)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(GError) backup = NULL, error = NULL;
    assert_false(store_back_up(fixture.store, fixture.directory, &backup));
    assert_error_contains(backup, "BACKUP DATABASE");
    setting_put(&((House *)fixture.store)->client, "format", 99);
    assert_null(store_open(fixture.directory, STORE_WRITE, &error));
    assert_error_contains(error, "use the newer jobtrail");
}

TEST(a_writer_finishes_tables_whose_making_was_cut_short)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    run_on_nodes(fixture.store, "TRUNCATE TABLE @@upkeep");
    store_server_query(fixture.store, "DROP TABLE @@names");
    g_autoptr(GError) error = NULL;
    assert_null(store_open(fixture.directory, STORE_READ, &error));
    assert_int_equal(error->code, ERROR_NOT_FOUND);
    g_autoptr(Store) writer = store_open(fixture.directory, STORE_WRITE, NULL);
    APPLY(writer, "job_state job=1 uid=1 submitted=0 time=0");
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "last", UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_records_sort_as_they_outrank_each_other),
        cmocka_unit_test(writers_that_share_jobs_count_each_once),
        cmocka_unit_test(a_row_that_was_derived_from_memory_yields_to_what_another_writer_sent_meanwhile),
        cmocka_unit_test(a_search_for_rare_text_finds_scripts_and_their_borrowers_beyond_many_pages),
        cmocka_unit_test(a_batch_that_stopped_at_any_table_counts_once_when_it_is_repeated),
        cmocka_unit_test(retention_goes_on_past_a_job_that_is_too_large_to_read),
        cmocka_unit_test(retention_drops_the_partitions_that_no_job_holds),
        cmocka_unit_test(erasing_leaves_no_row_that_tells_of_the_user_even_of_a_job_that_expired),
        cmocka_unit_test(deleting_in_place_of_merging_spares_an_entry_that_outranks_its_tombstone),
        cmocka_unit_test(clickhouse_itself_leaves_out_the_jobs_that_fail_a_filter),
        cmocka_unit_test(any_bytes_stay_data),
        cmocka_unit_test(a_refusal_comes_with_advice_that_fits_it),
        cmocka_unit_test(a_pass_is_spent_once_at_most_and_forgotten_long_after_it_has_expired),
        cmocka_unit_test(a_newer_format_is_refused_and_a_backup_names_what_to_use),
        cmocka_unit_test(a_writer_finishes_tables_whose_making_was_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Whose job an imported run may claim. */
#include "store_fixture.h"

#include "store/shares.h"

#define ALICE_JOB                                                                                            \
    "job_state job=7 uid=1 user=alice account=real state=failed submitted=0 started=10 ended=500"

static void add_run(RecordBatch *records, int uid, int start, int end)
{
    g_autofree char *stay = g_strdup_printf("job=7 node=imported:%d first_seen=%d time=%d", uid, start, end);
    g_ptr_array_add(records,
                    record_from_text("job_state job=7 source=import attempt=- submission_job=- uid=%d "
                                     "account=claimed cpus=%d submitted=%d time=%d",
                                     uid, end - start, start, end));
    g_ptr_array_add(records, record_from_text("node_totals %s run=1 uid=%d ended=%d", stay, uid, end));
    g_ptr_array_add(records, record_from_text("executable %s run=1 path=/imported runs=1", stay));
}

static RecordBatch *story(const char *const *texts)
{
    RecordBatch *records = record_batch_new();
    for (; *texts; texts++)
        g_ptr_array_add(records, record_from_text("%s", *texts));
    return records;
}

static guint count_jobs(Store *store, const Viewer *viewer)
{
    g_autoptr(GPtrArray) jobs = store_list_jobs(store, viewer, &(JobFilter)JOB_FILTER_INIT, NULL);
    return jobs->len;
}

static void check_in_any_order(const RecordBatch *records, void (*check)(Store *store))
{
    for (guint32 seed = 0; seed < TURNS(6, 1); seed++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        must_apply_disordered(fixture.store, records, random, 3);
        check(fixture.store);
    }
}

static void check_joined(Store *store)
{
    assert_int_equal(count_jobs(store, &store_administrator), 1);
    g_autoptr(Job) job = must_load(store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->state->state, JOB_FAILED);
    assert_string_equal(job->state->account, "real");
    assert_int_equal(job->state->ended_us, STORY_START_US + 500 * SECOND_US);
    assert_null(job->state->nodes);
    assert_int_equal(job->executables->len, 2);
}

TEST(runs_join_the_schedulers_job_and_change_none_of_its_words)
{
    g_autoptr(RecordBatch) records = story(TEXTS(ALICE_JOB));
    add_run(records, 1, 20, 30);
    add_run(records, 1, 400, 900);
    add_run(records, 2, 40, 50);
    check_in_any_order(records, check_joined);
}

static void check_not_doubled(Store *store)
{
    assert_int_equal(count_jobs(store, &store_administrator), 1);
    g_autoptr(Job) job = must_load(store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->nodes->len, 1);
    assert_int_equal(job->executables->len, 0);
}

TEST(runs_yield_to_what_an_agent_recorded)
{
    g_autoptr(RecordBatch) records =
        story(TEXTS(ALICE_JOB, "node_totals job=7 node=n1 first_seen=10 time=500 run=1 uid=1 ended=500"));
    add_run(records, 1, 20, 30);
    check_in_any_order(records, check_not_doubled);
}

static void check_own_jobs(Store *store)
{
    JobFilter filter = JOB_FILTER_INIT;
    g_autoptr(GPtrArray) jobs = store_list_jobs(store, USER(1), &filter, NULL);
    assert_int_equal(jobs->len, 2);
    const JobStateRecord *first = ((const Job *)jobs->pdata[1])->state;
    assert_int_equal(first->state, JOB_UNKNOWN);
    assert_string_equal(first->account, "claimed");
    assert_int_equal(first->cpus, 40);
    assert_int_equal(first->submitted_us, UNKNOWN);
    assert_int_equal(first->started_us, STORY_START_US + 20 * SECOND_US);
    assert_int_equal(first->ended_us, STORY_START_US + 90040 * SECOND_US);
    assert_int_equal(count_jobs(store, USER(2)), 1);
}

TEST(runs_a_day_apart_are_one_job_and_a_reused_id_is_another)
{
    g_autoptr(RecordBatch) records = record_batch_new();
    add_run(records, 1, 20, 30);
    add_run(records, 1, 90000, 90040);
    add_run(records, 1, 9000000, 9000001);
    add_run(records, 2, 25, 26);
    check_in_any_order(records, check_own_jobs);
}

static void check_nothing_won(Store *store)
{
    assert_int_equal(count_jobs(store, USER(2)), 1);
    g_autoptr(Job) job = must_load(store, USER(2), "7", UNKNOWN);
    assert_null(job->submission);
    assert_null(job->state->name);
}

TEST(a_run_wins_neither_a_script_nor_a_job_without_an_owner)
{
    g_autoptr(RecordBatch) records = story(TEXTS("submission job=7 time=0 script=private"));
    add_run(records, 2, 1, 2);
    check_in_any_order(records, check_nothing_won);
    g_ptr_array_add(
        records, record_from_text("job_state job=7 name=private state=running submitted=0 started=0 time=5"));
    check_in_any_order(records, check_nothing_won);
}

static void check_still_running(Store *store)
{
    g_autoptr(Job) job = must_load(store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->state->state, JOB_RUNNING);
    assert_int_equal(job->executables->len, 0);
}

TEST(a_later_run_does_not_end_another_users_job)
{
    g_autoptr(RecordBatch) records =
        story(TEXTS("job_state job=7 uid=1 state=running submitted=0 started=0 time=5"));
    add_run(records, 2, 9000000, 9000001);
    check_in_any_order(records, check_still_running);
}

TEST(without_cpu_time_core_hours_go_by_run_time)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) records =
        story(TEXTS("executable job=7 node=imported:1 first_seen=20 run=2 path=/a core_us=1",
                    "executable job=7 node=imported:1 first_seen=20 run=3 path=/a core_us=2",
                    "executable job=7 node=imported:1 first_seen=20 run=4 path=/b core_us=1"));
    add_run(records, 1, 20, 30);
    must_apply(fixture.store, records);
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    g_auto(JobShares) shares = job_shares(job);
    const Share *share = (const Share *)shares.shares->data;
    assert_int_equal(share[0].core_ms, 75000);
    assert_int_equal(share[1].core_ms, 25000);
    assert_int_equal(share[0].cpu_ms, UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_join_the_schedulers_job_and_change_none_of_its_words),
        cmocka_unit_test(runs_yield_to_what_an_agent_recorded),
        cmocka_unit_test(runs_a_day_apart_are_one_job_and_a_reused_id_is_another),
        cmocka_unit_test(a_run_wins_neither_a_script_nor_a_job_without_an_owner),
        cmocka_unit_test(a_later_run_does_not_end_another_users_job),
        cmocka_unit_test(without_cpu_time_core_hours_go_by_run_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

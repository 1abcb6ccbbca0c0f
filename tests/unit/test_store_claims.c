/* What a node's token can and cannot win by naming an owner. The claim of uid 1 is -3, and of uid 2, -4. */
#include "store_fixture.h"

#define SCRIPT "submission job=7 time=1.5 script=secret"
#define OWNED_BY_1 "job_state job=7 uid=1 state=running submitted=1 started=10 time=11"
#define CLAIM_OF_1 "node_totals job=7 node=a first_seen=70 time=80 run=1 uid=-3"
#define FORGED_FOR_2 "node_totals job=7 node=b first_seen=1.5 time=80 run=1 uid=-4"

static guint count_jobs(Store *store, const Viewer *viewer)
{
    g_autoptr(GPtrArray) jobs = store_list_jobs(store, viewer, &(JobFilter)JOB_FILTER_INIT, NULL);
    return jobs->len;
}

TEST(a_claim_owns_nothing_until_the_scheduler_agrees)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, SCRIPT, CLAIM_OF_1);
    assert_int_equal(count_jobs(fixture.store, USER(1)), 0);
    g_autoptr(Job) unowned = must_load(fixture.store, &store_administrator, "7", UNKNOWN);
    assert_int_equal(unowned->state->uid, UNKNOWN);

    APPLY(fixture.store, "job_state job=7 uid=1 state=completed submitted=1 started=10 ended=20 time=21");
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->nodes->len, 1);
    assert_non_null(job->submission);
    assert_int_equal(count_jobs(fixture.store, &store_administrator), 1);
}

TEST(a_forged_stay_neither_wins_nor_hides_a_script)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, SCRIPT, FORGED_FOR_2);
    assert_int_equal(count_jobs(fixture.store, USER(2)), 0);
    APPLY(fixture.store, OWNED_BY_1);
    assert_int_equal(count_jobs(fixture.store, USER(2)), 0);
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_non_null(job->submission);
    assert_int_equal(job->nodes->len, 0);
}

TEST(a_claim_gives_no_owner_to_a_job_that_lacks_one)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, SCRIPT, "job_state job=7 state=running submitted=1 started=1 time=11", FORGED_FOR_2);
    assert_int_equal(count_jobs(fixture.store, &store_administrator), 1);
    assert_int_equal(count_jobs(fixture.store, USER(2)), 0);
}

TEST(a_claim_keeps_its_stay_from_a_forged_log_line)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, CLAIM_OF_1,
          "job_state job=7 uid=2 source=log state=completed submitted=1 started=10 ended=90 time=91");
    g_autoptr(Job) job = must_load(fixture.store, USER(2), "7", UNKNOWN);
    assert_int_equal(job->nodes->len, 0);
}

TEST(a_stay_that_two_agents_saw_counts_once_and_one_that_follows_it_counts_too)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, "node_totals job=7 node=a first_seen=10 ended=10.5 time=11 run=1 uid=-3 cpu=1",
          OWNED_BY_1, "node_totals job=7 node=a first_seen=10.001 ended=10.5 time=11 run=2 uid=1 cpu=1",
          "node_totals job=7 node=a first_seen=10.05 time=12 run=1 uid=-3 cpu=2");
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->usage.cpu_us, 3 * SECOND_US);
    assert_int_equal(count_jobs(fixture.store, &store_administrator), 1);
}

TEST(a_forged_stay_that_names_no_user_hides_no_script)
{
    for (const char *const *uid = TEXTS("-", "-1"); *uid; uid++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        g_autofree char *forged =
            g_strconcat("node_totals job=7 node=b first_seen=1.5 time=80 uid=", *uid, NULL);
        APPLY(fixture.store, SCRIPT, OWNED_BY_1, forged);
        g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
        assert_non_null(job->submission);
    }
}

TEST(a_forged_stay_does_not_pass_for_the_twin_of_a_real_one)
{
    for (const char *const *uid = TEXTS("1", "-3"); *uid; uid++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        g_autofree char *real =
            g_strconcat("node_totals job=7 node=a first_seen=10.001 time=80 cpu=9 uid=", *uid, NULL);
        APPLY(fixture.store, OWNED_BY_1, "node_totals job=7 node=a first_seen=10 time=80 cpu=0 uid=-3", real);
        g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
        assert_int_equal(job->usage.cpu_us, 9 * SECOND_US);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_claim_owns_nothing_until_the_scheduler_agrees),
        cmocka_unit_test(a_forged_stay_neither_wins_nor_hides_a_script),
        cmocka_unit_test(a_claim_gives_no_owner_to_a_job_that_lacks_one),
        cmocka_unit_test(a_claim_keeps_its_stay_from_a_forged_log_line),
        cmocka_unit_test(a_stay_that_two_agents_saw_counts_once_and_one_that_follows_it_counts_too),
        cmocka_unit_test(a_forged_stay_that_names_no_user_hides_no_script),
        cmocka_unit_test(a_forged_stay_does_not_pass_for_the_twin_of_a_real_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Each story is told in order and in disorder, and must give the same jobs. */
#include "store_fixture.h"

/* "ID.ATTEMPT STATE uid=UID script=SCRIPT NODE@FIRST_SEEN...", leaving out what is unknown. */
static void describe(const Job *job, GString *out)
{
    const JobStateRecord *state = job->state;
    g_string_append_printf(out, "%s%s.%d %s", out->len ? "; " : "", state->head.job, (int)state->attempt,
                           job_state_names[state->state]);
    if (state->uid != UNKNOWN)
        g_string_append_printf(out, " uid=%d", (int)state->uid);
    if (job->submission)
        g_string_append_printf(out, " script=%.*s", (int)g_bytes_get_size(job->submission->script),
                               (const char *)g_bytes_get_data(job->submission->script, NULL));
    for (guint i = 0; i < job->nodes->len; i++) {
        const Record *stay = job->nodes->pdata[i];
        g_string_append_printf(out, " %s@%d", stay->node,
                               (int)((stay->first_seen_us - STORY_START_US) / SECOND_US));
    }
}

/* The earliest first. A job shows no parts if its viewer gets a later one for that id. */
static char *describe_all(Store *store)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.all_attempts = TRUE;
    g_autoptr(GPtrArray) jobs = store_list_jobs(store, &store_administrator, &filter, NULL);
    assert_non_null(jobs);
    GString *out = g_string_new(NULL);
    for (guint i = jobs->len; i-- > 0;) {
        const Job *listed = jobs->pdata[i];
        const JobStateRecord *state = listed->state;
        Viewer viewer = {state->uid, state->uid == UNKNOWN};
        g_autoptr(Job) job = store_load_job(
            store, &viewer, &(JobSelector){NULL, state->head.job, state->attempt}, ALL_PARTS, NULL);
        describe(job && record_equal(job->state, state) ? job : listed, out);
    }
    return g_string_free(out, FALSE);
}

static void assert_story(const char *expected, const char *const *texts)
{
    g_autoptr(RecordBatch) records = record_batch_new();
    for (; *texts; texts++)
        g_ptr_array_add(records, record_from_text("%s", *texts));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < TURNS(4, 2); round++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        if (round == 0)
            must_apply(fixture.store, records);
        else
            must_apply_disordered(fixture.store, records, random, TURNS(1, 4));
        g_autofree char *found = describe_all(fixture.store);
        assert_string_equal(found, expected);
    }
}

#define STORY(expected, ...) assert_story(expected, TEXTS(__VA_ARGS__))

TEST(spool_scheduler_and_nodes_make_one_job)
{
    STORY("7.0 completed uid=1 script=a n1@3600 n2@3601", "submission job=7 time=0.4 script=a",
          "job_state job=7 uid=1 time=1 state=pending submitted=0",
          "job_state job=7 uid=1 time=3700 state=completed submitted=0 started=3600 ended=3650",
          "job_state job=7 uid=1 time=3710 state=running submitted=0 started=3600",
          "node_totals job=7 node=n1 first_seen=3600.2 uid=1",
          "node_totals job=7 node=n2 first_seen=3601 uid=1");
}

TEST(until_the_scheduler_speaks_there_are_placeholders)
{
    STORY("7.0 pending script=a", "submission job=7 time=0 script=a");
    STORY("7.0 running n1@5", "node_totals job=7 node=n1 first_seen=5");
    STORY("7.0 running uid=1 script=a n1@5 n2@6", "submission job=7 time=0 script=a",
          "node_totals job=7 node=n1 first_seen=5 uid=1 ended=9",
          "node_totals job=7 node=n2 first_seen=6 uid=1");
    STORY("7.0 unknown uid=1 n1@5", "node_totals job=7 node=n1 first_seen=5 time=6 uid=1",
          "node_totals job=7 node=n1 first_seen=5 time=9 uid=1 ended=9");
    STORY("7.0 pending; 7.0 running uid=1 n1@500", "submission job=7 time=0 script=a",
          "node_totals job=7 node=n1 first_seen=500 uid=1");
}

TEST(clocks_may_differ_by_the_slack_and_no_more)
{
    const char *job = "job_state job=7 uid=1 state=completed submitted=1000 started=2000 ended=2010";
    STORY("7.0 completed uid=1 script=a n1@1885 n2@2125", job, "submission job=7 time=1115 script=a",
          "node_totals job=7 node=n1 first_seen=1885 uid=1",
          "node_totals job=7 node=n2 first_seen=2125 uid=1");
    STORY("7.0 unknown; 7.0 completed uid=1", job, "submission job=7 time=875 script=a");
    STORY("7.0 completed uid=1; 7.0 running uid=1 n1@2140", job,
          "node_totals job=7 node=n1 first_seen=2140 uid=1");
}

TEST(a_requeue_keeps_each_attempt)
{
    STORY("7.0 node_failure uid=1 script=a n1@10; 7.1 running uid=1 script=a n1@1030",
          "submission job=7 time=0 script=a",
          "job_state job=7 uid=1 state=node_failure requeued=1 submitted=0 started=10 ended=1000",
          "job_state job=7 uid=1 attempt=1 state=running submitted=1000 started=1030",
          "node_totals job=7 node=n1 first_seen=10 uid=1", "node_totals job=7 node=n1 first_seen=1030 uid=1");
    STORY("7.0 unknown uid=1 n1@10; 7.1 pending uid=1",
          "job_state job=7 uid=1 state=running submitted=0 started=10",
          "job_state job=7 uid=1 attempt=1 state=pending submitted=0",
          "job_state job=7 uid=1 attempt=1 state=pending submitted=10",
          "node_totals job=7 node=n1 first_seen=10.5 uid=1");
}

TEST(attempts_that_nobody_counted_are_numbered_by_their_requeues)
{
    STORY("7.0 preempted uid=1; 7.1 completed uid=1",
          "job_state job=7 uid=1 source=log attempt=- state=preempted requeued=1 submitted=0 started=1 "
          "ended=50",
          "job_state job=7 uid=1 source=log attempt=- state=completed submitted=50 started=200 ended=300");
    STORY("7.0 failed uid=1; 7.0 completed uid=1",
          "job_state job=7 uid=1 source=log attempt=- state=failed submitted=0 started=1 ended=50",
          "job_state job=7 uid=1 source=log attempt=- state=completed submitted=50 started=200 ended=300");
}

TEST(missing_earlier_attempts_are_made_from_their_stays)
{
    STORY("7.0 unknown uid=1 script=a n1@500 n2@501; 7.1 unknown uid=1 script=a n1@2000; 7.2 running uid=1 "
          "script=a n1@2060",
          "submission job=7 time=0 script=a",
          "job_state job=7 uid=1 attempt=2 state=running submitted=2050 started=2060",
          "node_totals job=7 node=n1 first_seen=500 uid=1 ended=900",
          "node_totals job=7 node=n2 first_seen=501 uid=1 ended=900",
          "node_totals job=7 node=n1 first_seen=2000 uid=1 ended=2051",
          "node_totals job=7 node=n1 first_seen=2060 uid=1");
    STORY("7.3 pending uid=1 script=a", "submission job=7 time=0 script=a",
          "job_state job=7 uid=1 attempt=3 state=pending submitted=90000");
}

TEST(the_tasks_of_an_array_share_its_submission)
{
    STORY("10.0 pending uid=1 script=a; 11.0 running uid=1 script=a; 12.1 pending uid=1 script=a",
          "submission job=10 time=0 script=a",
          "job_state job=10 alias=10_[3-9] uid=1 state=pending submitted=0",
          "job_state job=11 alias=10_1 submission_job=10 uid=1 state=running submitted=0 started=5",
          "job_state job=12 alias=10_2 submission_job=10 uid=1 attempt=1 state=pending submitted=5000");
}

TEST(a_components_stub_is_no_job_of_its_own)
{
    STORY("1.0 running uid=1 script=a; 2.0 running uid=1 script=a", "submission job=1 time=0 script=a",
          "submission job=2 time=0 script=stub", "job_state job=1 alias=1+0 uid=1 state=running submitted=0",
          "job_state job=2 alias=1+1 submission_job=1 uid=1 state=running submitted=0");
}

TEST(a_reused_id_hands_nothing_to_another_user)
{
    const char *first = "job_state job=7 uid=1 state=completed submitted=0 started=1 ended=5";
    const char *second = "job_state job=7 uid=2 state=running submitted=20 started=21";
    const char *first_script = "submission job=7 time=0.5 script=a",
               *second_script = "submission job=7 time=20.5 script=b";
    const char *first_stay = "node_totals job=7 node=n1 first_seen=1 uid=1";
    const char *second_stay = "node_totals job=7 node=n1 first_seen=21 uid=2";
    STORY("7.0 completed uid=1 script=a n1@1; 7.0 running uid=2 script=b n1@21", first, second, first_script,
          second_script, first_stay, second_stay);
    STORY("7.0 completed uid=1 script=a; 7.0 running uid=2", first, second, first_script);
    STORY("7.0 completed uid=1; 7.0 running uid=2 script=b", first, second, second_script);
    STORY("7.0 completed uid=1 script=a; 7.0 pending script=b", first, first_script, second_script);
    STORY("7.0 completed uid=1; 7.0 running uid=2 script=b n1@21", first, second_script, second_stay);
    STORY("7.0 unknown uid=1 script=a n1@1; 7.0 running uid=2", first_script, first_stay, second);
    STORY("7.0 completed uid=1; 7.0 running n1@21", first, "node_totals job=7 node=n1 first_seen=21");
    STORY("7.0 unknown; 7.0 running uid=2", first_script,
          "job_state job=7 submission_job=- uid=2 state=running submitted=20 started=21");
    STORY("7.0 completed uid=1 script=a; 7.1 pending uid=2", first, first_script,
          "job_state job=7 uid=2 attempt=1 state=pending submitted=900");
    STORY("7.0 completed uid=1 script=a; 8.0 pending uid=2", first, first_script,
          "job_state job=8 submission_job=7 alias=7_1 uid=2 state=pending submitted=20");
}

TEST(a_stay_of_unknown_owner_binds_only_beyond_doubt)
{
    const char *job = "job_state job=7 uid=1 state=running submitted=0 started=1";
    const char *stay = "node_totals job=7 node=n1 first_seen=9000";
    STORY("7.0 running uid=1 n1@9000", job, stay);
    STORY("7.0 running uid=1; 7.0 pending; 7.0 running n1@9000", job, stay,
          "submission job=7 time=5000 script=b");
}

TEST(a_forged_log_line_gains_nothing)
{
    const char *script = "submission job=7 time=10.5 script=a";
    const char *job = "job_state job=7 uid=1 state=running time=100 submitted=10 started=11";
    STORY("7.0 running uid=1 script=a", script, job,
          "job_state job=7 uid=2 source=log attempt=- state=failed submitted=10 started=11 ended=12");
    STORY("7.0 running uid=1 script=a", script, job,
          "job_state job=7 uid=2 source=log attempt=- state=failed submitted=11 started=11 ended=12");
    STORY("7.0 failed uid=2; 7.0 running uid=1 script=a", script, job,
          "job_state job=7 uid=2 source=log attempt=- state=failed submitted=9 started=11 ended=12");
    STORY("7.0 failed uid=2; 7.0 pending; 7.0 running uid=1 n1@4000", script,
          "node_totals job=7 node=n1 first_seen=4000 uid=1",
          "job_state job=7 uid=2 source=log attempt=- state=failed submitted=10 started=11 ended=4100");
    STORY("7.0 running uid=1 script=a; 8.0 failed uid=2", script, job,
          "job_state job=8 submission_job=7 uid=2 source=log attempt=- state=failed submitted=10 ended=12");
}

TEST(a_forged_log_line_does_not_win_a_script_that_a_node_took_at_the_start)
{
    const char *script = "submission job=7 time=5000 script=a";
    const char *job = "job_state job=7 uid=1 source=log state=running submitted=10 started=5000 time=5001";
    const char *forged =
        "job_state job=7 uid=2 source=log state=failed submitted=5000 started=5000 ended=5002 time=5002";
    STORY("7.0 running uid=1 script=a n1@5000; 7.0 failed uid=2", script, job, forged,
          "node_totals job=7 node=n1 first_seen=5000 uid=1");
    STORY("7.0 running uid=1; 7.0 failed uid=2; 7.0 pending script=a", script, job, forged);
}

TEST(what_only_the_log_tells_gets_its_owner_from_the_kernel_or_the_queue)
{
    const char *script = "submission job=7 time=0 script=a";
    const char *logged =
        "job_state job=7 source=log attempt=- state=preempted requeued=1 submitted=0 started=500 ended=900";
    STORY("7.0 preempted script=a", script, logged);
    STORY("7.0 preempted uid=1 script=a n1@500", script, logged,
          "node_totals job=7 node=n1 first_seen=500 uid=1");
    STORY("7.0 preempted; 7.0 running uid=2 n1@950", script, logged,
          "node_totals job=7 node=n1 first_seen=950 uid=2");
    STORY("7.0 preempted uid=1 script=a; 7.1 pending uid=1 script=a", script, logged,
          "job_state job=7 uid=1 attempt=1 state=pending submitted=900");
}

TEST(a_spool_copied_while_its_job_lives_makes_no_second_job)
{
    const char *job = "job_state job=7 uid=1 state=completed submitted=0 started=8000 ended=9000";
    const char *copy = "submission job=7 time=5000 script=copy";
    STORY("7.0 completed uid=1 script=a", job, copy, "submission job=7 time=0 script=a");
    STORY("7.0 completed uid=1 script=copy", job, copy);
}

TEST(sources_merge_with_the_more_trusted_winning)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store,
          "job_state job=7 uid=1 alias=7_[4-9] name=true state=pending reason=Priority submitted=0",
          "job_state job=7 uid=1 alias=7_9 name=false qos=high source=log attempt=- state=failed exit_code=3"
          " submitted=0 started=5 ended=9");
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    auto_record Record *expected = record_from_text("job_state job=7 uid=1 alias=7_9 name=true qos=high "
                                                    "state=failed exit_code=3 submitted=0 started=5 ended=9");
    assert_true(record_equal(job->state, expected));

    APPLY(fixture.store,
          "job_state job=7 uid=1 time=1 state=timeout signal=15 submitted=0 started=5 ended=10");
    g_autoptr(Job) later = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_int_equal(later->state->state, JOB_TIMEOUT);
    assert_int_equal(later->state->exit_code, UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spool_scheduler_and_nodes_make_one_job),
        cmocka_unit_test(until_the_scheduler_speaks_there_are_placeholders),
        cmocka_unit_test(clocks_may_differ_by_the_slack_and_no_more),
        cmocka_unit_test(a_requeue_keeps_each_attempt),
        cmocka_unit_test(attempts_that_nobody_counted_are_numbered_by_their_requeues),
        cmocka_unit_test(missing_earlier_attempts_are_made_from_their_stays),
        cmocka_unit_test(the_tasks_of_an_array_share_its_submission),
        cmocka_unit_test(a_components_stub_is_no_job_of_its_own),
        cmocka_unit_test(a_reused_id_hands_nothing_to_another_user),
        cmocka_unit_test(a_stay_of_unknown_owner_binds_only_beyond_doubt),
        cmocka_unit_test(a_forged_log_line_gains_nothing),
        cmocka_unit_test(a_forged_log_line_does_not_win_a_script_that_a_node_took_at_the_start),
        cmocka_unit_test(what_only_the_log_tells_gets_its_owner_from_the_kernel_or_the_queue),
        cmocka_unit_test(a_spool_copied_while_its_job_lives_makes_no_second_job),
        cmocka_unit_test(sources_merge_with_the_more_trusted_winning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

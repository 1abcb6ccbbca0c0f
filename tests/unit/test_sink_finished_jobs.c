#include "store_fixture.h"

#include "base/error.h"
#include "sink/finished_jobs.h"

#define END_OF(job)                                                                                          \
    "job_state job=" job " uid=1 state=completed submitted=0 started=0 ended=50 time=50 nodes=n1,n2"
#define ENDED END_OF("7")
#define LEFT(node) "node_totals job=7 node=" node " first_seen=1 time=50 run=1 uid=1 ended=50"

typedef struct {
    char *directory;
    Config *config;
    FinishedJobs *jobs;
    GString *added;
    GString *sent; /* "ID/ATTEMPT:NODES " for each job, and "|" for each call */
    gboolean down;
} Rig;

static void add(void *context, const Job *job)
{
    g_string_append_printf(((Rig *)context)->added, "%s/%d:%u ", job->state->head.job,
                           (int)job->state->attempt, job->nodes->len);
}

static gboolean send_added(void *context, GError **error)
{
    Rig *rig = context;
    if (!rig->down)
        g_string_append_printf(rig->sent, "%s|", rig->added->str);
    g_string_truncate(rig->added, 0);
    return !rig->down || fail(error, ERROR_FAILED, "it is down");
}

static gboolean try_start(Rig *rig, const char *wait, GError **error)
{
    g_clear_pointer(&rig->jobs, finished_jobs_close);
    g_clear_pointer(&rig->config, config_free);
    g_autofree char *text = g_strdup_printf("[sink.x]\ninterval = 0\nwait = %s\n", wait);
    g_autofree char *path = scratch_write(rig->directory, "conf", text, -1);
    static const ConfigKey *const tables[] = {sink_keys, NULL};
    rig->config = config_load(path, tables, NULL);
    rig->jobs = finished_jobs_open(&(SinkSettings){rig->config, "sink.x", rig->directory},
                                   &(JobConsumer){2, add, send_added, rig}, error);
    return rig->jobs != NULL;
}

static void start(Rig *rig, const char *wait)
{
    if (!rig->directory)
        *rig = (Rig){scratch_new(), .added = g_string_new(NULL), .sent = g_string_new(NULL)};
    assert_true(try_start(rig, wait, NULL));
}

static void rig_clear(Rig *rig)
{
    g_clear_pointer(&rig->jobs, finished_jobs_close);
    config_free(rig->config);
    g_string_free(rig->added, TRUE);
    g_string_free(rig->sent, TRUE);
    scratch_clear(&rig->directory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

static void deliver(Rig *rig, const char *const *texts)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (; *texts; texts++)
        g_ptr_array_add(batch, record_from_text("%s", *texts));
    assert_int_equal(finished_jobs_deliver(rig->jobs, batch, NULL), SINK_DELIVERED);
}

static void expect_round(Rig *rig, const char *sent)
{
    g_string_truncate(rig->sent, 0);
    assert_true(finished_jobs_idle(rig->jobs, NULL));
    assert_string_equal(rig->sent->str, sent);
}

TEST(a_job_waits_for_its_last_node_and_is_sent_once)
{
    g_auto(Rig) rig = {0};
    start(&rig, "1h");
    deliver(&rig, TEXTS(ENDED, LEFT("n1"), "node_totals job=7 node=n2 first_seen=1 time=20 run=1 uid=1"));
    expect_round(&rig, "");
    deliver(&rig, TEXTS(LEFT("n2")));
    expect_round(&rig, "7/0:2 |");
    deliver(&rig, TEXTS(ENDED " source=log"));
    expect_round(&rig, "");
    start(&rig, "1h");
    expect_round(&rig, "");
}

TEST(nodes_alone_finish_no_job)
{
    g_auto(Rig) rig = {0};
    start(&rig, "0");
    deliver(&rig, TEXTS(LEFT("n1"), LEFT("n2")));
    expect_round(&rig, "");
    deliver(&rig, TEXTS(ENDED));
    expect_round(&rig, "7/0:2 |");
}

TEST(a_silent_node_is_given_up_and_its_late_word_sends_the_job_again)
{
    g_auto(Rig) rig = {0};
    start(&rig, "1h");
    deliver(&rig, TEXTS(ENDED, LEFT("n1")));
    expect_round(&rig, "");
    start(&rig, "0");
    expect_round(&rig, "7/0:1 |");
    deliver(&rig, TEXTS(LEFT("n2")));
    expect_round(&rig, "7/0:2 |");
}

TEST(an_outage_and_a_restart_lose_no_job)
{
    g_auto(Rig) rig = {0};
    start(&rig, "1h");
    rig.down = TRUE;
    deliver(&rig, TEXTS(ENDED, LEFT("n1"), LEFT("n2")));
    assert_false(finished_jobs_idle(rig.jobs, NULL));
    assert_false(finished_jobs_idle(rig.jobs, NULL));
    rig.down = FALSE;
    start(&rig, "1h");
    expect_round(&rig, "7/0:2 |");
}

TEST(each_attempt_is_sent_but_not_an_earlier_job_with_the_id)
{
    g_auto(Rig) rig = {0};
    start(&rig, "0");
    deliver(&rig, TEXTS(ENDED, LEFT("n1")));
    expect_round(&rig, "7/0:1 |");
    start(&rig, "0");
    deliver(
        &rig,
        TEXTS(
            "job_state job=7 uid=2 state=preempted submitted=9000 started=9000 ended=9100 time=9100",
            "job_state job=7 uid=2 attempt=1 state=failed submitted=9100 started=9200 ended=9300 time=9300"));
    expect_round(&rig, "7/1:0 7/0:0 |");
}

TEST(too_many_owed_jobs_hold_records_back_until_some_are_sent)
{
    g_auto(Rig) rig = {0};
    start(&rig, "1h");
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (int job = 0; job < 10000; job++)
        g_ptr_array_add(batch, record_from_text(END_OF("%d"), job));
    assert_int_equal(finished_jobs_deliver(rig.jobs, batch, NULL), SINK_DELIVERED);
    rig.down = TRUE;
    g_autoptr(GError) error = NULL;
    assert_int_equal(finished_jobs_deliver(rig.jobs, batch, &error), SINK_RETRY);
    assert_error_contains(error, "it is down");
}

TEST(a_damaged_list_is_named)
{
    g_auto(Rig) rig = {0};
    start(&rig, "0");
    g_free(scratch_write(rig.directory, "state/sink.x.owed", "{\"format\":1,\"jo", -1));
    g_autoptr(GError) error = NULL;
    assert_false(try_start(&rig, "0", &error));
    assert_error_contains(error, "sink.x.owed is damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_waits_for_its_last_node_and_is_sent_once),
        cmocka_unit_test(nodes_alone_finish_no_job),
        cmocka_unit_test(a_silent_node_is_given_up_and_its_late_word_sends_the_job_again),
        cmocka_unit_test(an_outage_and_a_restart_lose_no_job),
        cmocka_unit_test(each_attempt_is_sent_but_not_an_earlier_job_with_the_id),
        cmocka_unit_test(too_many_owed_jobs_hold_records_back_until_some_are_sent),
        cmocka_unit_test(a_damaged_list_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

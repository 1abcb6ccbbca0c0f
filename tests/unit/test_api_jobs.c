#include "api_fixture.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "base/units.h"

static NodeTotalsRecord *add_totals(Fixture *fixture, const char *node, gint64 run, gint64 cpu_us,
                                    gint64 peak)
{
    NodeTotalsRecord *totals = fixture_add(fixture, RECORD_NODE_TOTALS, node, 100 * (double)run);
    totals->run = run;
    totals->usage.cpu_us = cpu_us;
    totals->peak_memory_bytes = peak;
    return totals;
}

static void add_executable(Fixture *fixture, const char *node, gint64 run, const char *path, gint64 cpu_us)
{
    ExecutableRecord *executable = fixture_add(fixture, RECORD_EXECUTABLE, node, 100);
    executable->run = run;
    executable->path = g_strdup(path);
    executable->runs = 2;
    executable->failures = 1;
    executable->usage.cpu_us = cpu_us;
    executable->usage.all_read_bytes = 10;
    executable->peak_memory_bytes = run * MIB;
}

static void add_gap(Fixture *fixture, const char *node, gint64 run, const char *cause, gint64 count)
{
    GapRecord *gap = fixture_add(fixture, RECORD_GAP, node, 100);
    gap->run = run;
    gap->cause = g_strdup(cause);
    gap->detail = g_strdup("why");
    gap->count = count;
}

TEST(show_gives_the_schedulers_word_and_null_for_the_unknown)
{
    assert_document(
        fixture_ask(*state, "show", "job=24"),
        "{'cluster':'test','id':'24','alias':null,'attempt':0,'attempts':1,'name':'relax','user':'alice',"
        "'uid':4242,'account':null,'state':'failed','exit_code':3,'signal':null,'nodes':['node1','node2'],"
        "'submitted':'2026-01-05T10:00:00Z','started':'2026-01-05T10:00:02Z','ended':'2026-01-05T10:09:40Z',"
        "'requested':{'nodes':2,'cpus':4,'memory_bytes':8589934592,'gpus':0,'seconds':3600},"
        "'used':{'seconds':578,'cpu_seconds':null,'peak_memory_bytes':null,'all_read_bytes':null,'processes':"
        "null,"
        "'oom_kills':null,'unattributed_cpu_seconds':null},'hosts':[],'executables':[],'gaps':[{'cause':'"
        "nodes-not-recorded','count':2}]}");
}

TEST(hosts_are_summed_over_runs_and_end_with_the_last)
{
    NodeTotalsRecord *first = add_totals(*state, "node1", 1, 500100000, 700);
    first->kernel = g_strdup("6.1");
    first->capture = g_strdup("procfs");
    first->oom_kills = 1;
    NodeTotalsRecord *second = add_totals(*state, "node1", 2, 70100000, 300);
    second->capture = g_strdup("bpf");
    second->oom_kills = 2;
    second->ended_us = fixture_time(577.25);
    add_totals(*state, "node2", 1, 1000000, 900)->memory_limit_bytes = 1000;

    const json_t *shown = fixture_ask(*state, "show", "job=24");
    assert_document(shown,
                    "{'used':{'cpu_seconds':571.2,'peak_memory_bytes':900,'oom_kills':3},'hosts':["
                    "{'node':'node1','kernel':'6.1','capture':'bpf','started':'2026-01-05T10:00:02.000Z',"
                    "'ended':'2026-01-05T10:09:39.250Z','memory_limit_bytes':null,"
                    "'used':{'cpu_seconds':570.2,'peak_memory_bytes':700,'all_read_bytes':null}},"
                    "{'node':'node2','ended':null,'memory_limit_bytes':1000}]}");
    g_autofree char *printed = json_dumps(shown, API_DUMP_FLAGS);
    assert_contains(printed, "\"cpu_seconds\": 571.2,");
}

TEST(executables_are_summed_by_path_heaviest_first)
{
    add_executable(*state, "node1", 1, "/bin/a", 5 * SECOND_US);
    add_executable(*state, "node1", 1, "/bin/caf\xe9", 2 * SECOND_US);
    add_executable(*state, "node1", 2, "/bin/caf\xe9", 2 * SECOND_US);
    add_executable(*state, "node2", 1, "/bin/caf\xe9", 2 * SECOND_US);
    add_executable(*state, "node2", 1, "/bin/b", UNKNOWN);
    assert_document(
        fixture_ask(*state, "show", "job=24"),
        "{'executables':[{'path':'/bin/caf\\ufffd','path_base64':'L2Jpbi9jYWbp','runs':6,'failures':3,"
        "'cpu_seconds':6,'peak_memory_bytes':2097152,'all_read_bytes':30,'all_write_bytes':null},"
        "{'path':'/bin/a','runs':2},{'path':'/bin/b','cpu_seconds':null}]}");
}

TEST(gaps_are_summed_over_runs_and_count_the_processes_not_kept)
{
    add_gap(*state, "node1", 1, "events-lost", 5);
    add_gap(*state, "node1", 2, "events-lost", 7);
    add_gap(*state, "node2", 1, "events-lost", 1);
    add_gap(*state, "node2", 1, "procfs", UNKNOWN);
    add_totals(*state, "node1", 1, 0, 0)->processes = 10;
    ((Fixture *)*state)->job->ended_us = UNKNOWN;
    ((ProcessRecord *)fixture_add(*state, RECORD_PROCESS, "node1", 1))->number = 1;
    assert_document(fixture_ask(*state, "show", "job=24"),
                    "{'gaps':[{'cause':'events-lost','detail':'why','count':12,'node':'node1'},"
                    "{'cause':'events-lost','count':1,'node':'node2'},{'cause':'procfs','count':null},"
                    "{'cause':'processes-not-kept','count':9,'node':null}]}");
}

TEST(an_ended_job_says_which_nodes_are_silent_once_they_have_had_time)
{
    Fixture *fixture = *state;
    g_bytes_unref(fixture->job->nodes);
    fixture->job->nodes = LIST("node1", "node2", "node3", "node4");
    add_totals(fixture, "node1", 1, 0, 0)->ended_us = fixture_time(578);
    add_totals(fixture, "node2", 1, 0, 0);
    JobStateRecord *fresh = fixture_add_job(fixture, "25", 0);
    fresh->ended_us = g_get_real_time();
    assert_document(
        fixture_ask(fixture, "show", "job=24"),
        "{'gaps':[{'cause':'nodes-not-recorded','count':2},{'cause':'node-ends-missed','count':1}]}");
    assert_document(fixture_ask(fixture, "show", "job=25"), "{'gaps':[]}");
}

TEST(a_job_from_the_accounting_alone_says_that_its_script_is_missing)
{
    Fixture *fixture = *state;
    JobStateRecord *unseen = fixture_add_job(fixture, "25", 0);
    unseen->source = fixture->job->source = STATE_FROM_ACCOUNTING;
    fixture_add_submission(fixture);
    assert_document(fixture_ask(fixture, "show", "job=24"), "{'gaps':[{'cause':'nodes-not-recorded'}]}");
    assert_document(fixture_ask(fixture, "show", "job=25"),
                    "{'gaps':[{'cause':'script-missed'},{'cause':'nodes-not-recorded'}]}");
}

TEST(a_running_job_has_used_the_time_until_now)
{
    Fixture *fixture = *state;
    fixture->job->state = JOB_RUNNING;
    fixture->job->ended_us = UNKNOWN;
    fixture->job->started_us = g_get_real_time() - HOUR_US;
    const json_t *used = json_object_get(fixture_ask(fixture, "show", "job=24"), "used");
    assert_in_range(json_number_value(json_object_get(used, "seconds")), 3600, 7200);
}

TEST(each_filter_narrows_the_list)
{
    JobStateRecord *other = fixture_add_job(*state, "25", 86400);
    g_free(other->user);
    g_free(other->name);
    g_bytes_unref(other->nodes);
    other->user = g_strdup("bob");
    other->uid = 7;
    other->name = g_strdup("train");
    other->nodes = LIST("gpu1");
    other->account = g_strdup("physics");
    other->partition = g_strdup("gpu");
    other->state = JOB_TIMEOUT;

    const char *both = "[{'id':'25'},{'id':'24'}]";
    const char *later = "[{'id':'25'}]";
    const char *earlier = "[{'id':'24'}]";
    const char *cases[][2] = {
        {"", both},
        {"limit=0", both},
        {"limit=1", later},
        {"job=24", earlier},
        {"user=bob", later},
        {"user=4242", earlier},
        {"account=physics", later},
        {"partition=gpu", later},
        {"name=rel*", earlier},
        {"node=node2", earlier},
        {"cluster=other", "[]"},
        {"state=TIMEOUT", later},
        {"state=timeout,failed", both},
        {"since=2026-01-06T00:00:00Z", later},
        {"until=2026-01-06T00:00:00Z", earlier},
        {"since=36500d", both},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_document(fixture_ask(*state, "jobs", cases[i][0]), cases[i][1]);
}

TEST(attempts_are_listed_and_shown_on_request)
{
    Fixture *fixture = *state;
    fixture->job->requeued = TRUE;
    fixture_add_job(fixture, "24", 600)->attempt = 1;
    assert_document(fixture_ask(fixture, "jobs", ""), "[{'attempt':1,'attempts':2}]");
    assert_document(fixture_ask(fixture, "jobs", "all-attempts=true"), "[{'attempt':1},{'attempt':0}]");
    assert_document(fixture_ask(fixture, "show", "job=24"), "{'attempt':1}");
    assert_document(fixture_ask(fixture, "show", "job=24 attempt=0"), "{'attempt':0,'attempts':2}");
}

TEST(someone_elses_job_looks_like_no_job)
{
    Fixture *fixture = *state;
    fixture->viewer = (Viewer){FIXTURE_UID + 1, FALSE};
    assert_document(fixture_ask(fixture, "jobs", "user=alice"), "[]");
    const char *questions[] = {"show", "script", "env", "procs", "metrics", "timeline"};
    for (gsize i = 0; i < G_N_ELEMENTS(questions); i++) {
        g_autoptr(GError) absent = fixture_refusal(fixture, questions[i], "job=25");
        g_strdelimit(absent->message, "5", '4');
        assert_refused(fixture, questions[i], "job=24", ERROR_NOT_FOUND, absent->message);
    }
    fixture->viewer.uid = FIXTURE_UID;
    assert_document(fixture_ask(fixture, "show", "job=last"), "{'id':'24'}");
}

TEST(a_wrong_question_is_a_usage_error_with_its_cure)
{
    const char *cases[][3] = {
        {"shwo", "", "did you mean show?"},
        {"jobs", "usr=alice", "did you mean user?"},
        {"show", "", "no job was named"},
        {"show", "job=24 attempt=-1", "--attempt cannot be \"-1\""},
        {"jobs", "limit=many", "a whole number"},
        {"jobs", "state=failed,done", "unknown state \"done\" (choose from unknown, pending"},
        {"jobs", "state=", "unknown state"},
        {"jobs", "since=yesterday", "an age such as 2h"},
        {"jobs", "since=2026", "an age such as 2h"},
        {"jobs", "since=", "an age such as 2h"},
        {"jobs", "since=1h until=2h", "swap them"},
        {"jobs", "all-attempts=yes", "true or false"},
        {"env", "job=24 list=true diff=true", "give one of them"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(*state, cases[i][0], cases[i][1], ERROR_USAGE, cases[i][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(show_gives_the_schedulers_word_and_null_for_the_unknown),
        FIXTURE_TEST(hosts_are_summed_over_runs_and_end_with_the_last),
        FIXTURE_TEST(executables_are_summed_by_path_heaviest_first),
        FIXTURE_TEST(gaps_are_summed_over_runs_and_count_the_processes_not_kept),
        FIXTURE_TEST(an_ended_job_says_which_nodes_are_silent_once_they_have_had_time),
        FIXTURE_TEST(a_job_from_the_accounting_alone_says_that_its_script_is_missing),
        FIXTURE_TEST(a_running_job_has_used_the_time_until_now),
        FIXTURE_TEST(each_filter_narrows_the_list),
        FIXTURE_TEST(attempts_are_listed_and_shown_on_request),
        FIXTURE_TEST(someone_elses_job_looks_like_no_job),
        FIXTURE_TEST(a_wrong_question_is_a_usage_error_with_its_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

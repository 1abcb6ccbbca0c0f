/* ClassAds, the queue's log and history files, without threads. */
#include "unit.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "scheduler/htcondor/attempts.h"
#include "scheduler/htcondor/history.h"
#include "scheduler/htcondor/queue.h"

#define JOB "ClusterId = 7\nProcId = 2\nOwner = \"alice\"\nQDate = 1000\nCmd = \"/bin/a\"\n"
#define RUNNING "JobStatus = 2\nNumShadowStarts = 1\nJobCurrentStartDate = 1010\n"
#define LEFT "LastJobStatus = 2\nEnteredCurrentStatus = 1020\n"

static char *joined(GBytes *list)
{
    GString *text = g_string_new(NULL);
    for (const char *item = NULL; (item = list_next(list, item));)
        g_string_append_printf(text, "[%s]", item);
    return g_string_free(text, FALSE);
}

static char *captured(const char *name)
{
    g_autofree char *path = g_build_filename(TEST_DATA, "htcondor", name, NULL);
    char *text;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

TEST(only_literals_have_values)
{
    g_autoptr(ClassAd) ad =
        classad_parse("A = \"x\\\"y\\z\\\"\r\nb=\"a\" + \"b\"\nC = 1.5\nD = 2 * 3\nE = TRUE\n"
                      "F = 1e300\nG = \"\nnot an attribute\n");
    g_autofree char *text = classad_text(ad, "a");
    assert_string_equal(text, "x\"y\\z\\");
    assert_null(classad_text(ad, "B"));
    assert_null(classad_text(ad, "G"));
    assert_int_equal(classad_number(ad, "c", 10), 15);
    assert_int_equal(classad_number(ad, "D", 1), UNKNOWN);
    assert_int_equal(classad_number(ad, "F", 1), UNKNOWN);
    assert_true(classad_boolean(ad, "E", FALSE));
    assert_true(classad_boolean(ad, "D", TRUE));
}

TEST(quoted_text_stays_one_string)
{
    g_autofree char *literal = classad_quote("caf\xc3\xa9 \"\nOwner = \\\"\xff\\");
    assert_string_equal(literal, "\"caf\xc3\xa9 \\\"?Owner = ?\\\"??\"");
    g_autoptr(ClassAd) ad = classad_new(NULL);
    classad_set(ad, "A", literal);
    g_autofree char *text = classad_text(ad, "A");
    assert_string_equal(text, "caf\xc3\xa9 \"?Owner = ?\"??");
}

TEST(environments_and_arguments_have_two_syntaxes)
{
    const struct {
        const char *lines, *environment, *command;
    } cases[] = {
        {"Environment = \"A=1 B=x' 'y  C='it''s' D=\\\"\"\nArguments = \"'a b' '' c\"",
         "[A=1][B=x y][C=it's][D=\"]", "[/bin/a][a b][][c]"},
        {"Env = \"A=1; B=x 'y';\"\nArgs = \"'a  b'\"", "[A=1][B=x 'y']", "[/bin/a]['a][b']"},
        {"Env = \"A=1;2|B=\"\nEnvDelim = \"|\"", "[A=1;2][B=]", "[/bin/a]"},
        {"Environment = \"A='open\"", "[A=open]", "[/bin/a]"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat(JOB, cases[i].lines, NULL);
        g_autoptr(ClassAd) ad = classad_parse(text);
        auto_record JobStateRecord *job = job_ad_describe(ad, "pool", "ap");
        g_autoptr(GBytes) list = job_ad_environment(ad);
        g_autofree char *environment = joined(list), *command = joined(job->command);
        assert_string_equal(environment, cases[i].environment);
        assert_string_equal(command, cases[i].command);
    }
}

TEST(an_ad_gives_the_request_and_its_global_id_gives_nothing)
{
    g_autoptr(ClassAd) ad = classad_parse(
        JOB
        "GlobalJobId = \"other#1.0#5\"\nRequestCpus = 2\nMaxHosts = 3\nRequestMemory = ifThenElse(a, 1, 2)\n"
        "MemoryProvisioned = 128\nRequestGPUs = X\nAllowedJobDuration = 60\nIwd = \"/w\"\nErr = \"e\"\n"
        "AcctGroup = \"phys\"\nRemoteHosts = \"slot1@a.example.org,slot2@a.example.org,s@x@10.0.0.1\"\n");
    auto_record JobStateRecord *job = job_ad_describe(ad, "pool", "ap");
    assert_string_equal(job->head.job, "ap#7.2");
    assert_string_equal(job->alias, "7.2");
    assert_string_equal(job->name, "a");
    assert_string_equal(job->account, "phys");
    assert_string_equal(job->stderr_path, "/w/e");
    assert_int_equal(job->cpus, 6);
    assert_int_equal(job->memory_bytes, 384 * MIB);
    assert_int_equal(job->gpus, UNKNOWN);
    assert_int_equal(job->time_limit_us, MINUTE_US);
    g_autoptr(GBytes) list = job_ad_nodes(ad);
    g_autofree char *nodes = joined(list);
    assert_string_equal(nodes, "[a][10.0.0.1]");
}

/* Appends "ATTEMPT:STATE[=EXIT_CODE] " for each state that differs from the one before. */
static void advance(Progress *progress, const ClassAd *ad, GString *story)
{
    auto_record JobStateRecord *job = job_ad_describe(ad, "pool", "ap");
    g_autoptr(RecordBatch) states = record_batch_new();
    if (attempts_advance(progress, ad, job, states) > 0)
        g_string_append(story, "gap ");
    for (guint i = 0; i < states->len; i++) {
        const JobStateRecord *told = states->pdata[i];
        g_autoptr(GString) word = g_string_new(NULL);
        g_string_printf(word, "%d:%s", (int)told->attempt, job_state_names[told->state]);
        if (told->exit_code != UNKNOWN)
            g_string_append_printf(word, "=%d", (int)told->exit_code);
        if (!g_str_has_suffix(story->str, g_string_append_c(word, ' ')->str))
            g_string_append(story, word->str);
    }
}

TEST(holds_evictions_and_restarts_are_attempts)
{
    const struct {
        const char *changes[5], *story;
    } cases[] = {
        {{RUNNING, LEFT "JobStatus = 5\nHoldReasonCode = 34", "JobStatus = 1\nLastJobStatus = 5"},
         "0:running 0:out_of_memory 1:pending "},
        {{RUNNING, LEFT "JobStatus = 5\nHoldReasonCode = 34\nHoldReasonSubCode = 104"},
         "0:running 0:failed "},
        {{RUNNING, LEFT "JobStatus = 5\nHoldReasonCode = 47", "JobStatus = 3"}, "0:running 0:timeout "},
        {{RUNNING, LEFT "JobStatus = 5\nHoldReasonCode = 1"}, "0:running 0:cancelled "},
        {{RUNNING, LEFT "JobStatus = 5\nHoldReasonCode = 3\nNumJobCompletions = 1\nExitCode = 9"},
         "0:running 0:failed=9 "},
        {{RUNNING, LEFT "JobStatus = 1", "JobStatus = 3"}, "0:running 0:unknown 1:pending 1:cancelled "},
        {{RUNNING, "NumShadowStarts = 2", LEFT "JobStatus = 4\nExitCode = 0"}, "0:running 0:completed=0 "},
        {{RUNNING, "NumShadowStarts = 3\nJobLastStartDate = 1030\nJobCurrentStartDate = 1040"},
         "0:running gap 2:running "},
        {{RUNNING "JobStatus = 3\nLastJobStatus = 5\nLastHoldReasonCode = 34"}, "0:out_of_memory "},
        {{RUNNING "JobStatus = 3\nLastJobStatus = 1\nLastVacateTime = 1015"}, "0:preempted 1:cancelled "},
        {{"JobStatus = 5", "JobStatus = 1", "JobStatus = 99"}, "0:pending "},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ClassAd) ad = classad_parse(JOB);
        g_autoptr(GString) story = g_string_new(NULL);
        Progress progress = {0};
        for (const char *const *change = cases[i].changes; *change; change++) {
            g_autoptr(ClassAd) changed = classad_parse(*change);
            classad_absorb(ad, changed);
            advance(&progress, ad, story);
        }
        assert_string_equal(story->str, cases[i].story);
    }
}

typedef struct {
    const char *number;
    Progress progress;
    GString *story;
} Watch;

static void watch_job(void *data, const ClassAd *ad)
{
    Watch *watch = data;
    g_autofree char *number = job_ad_number(ad);
    if (g_strcmp0(number, watch->number) == 0)
        advance(&watch->progress, ad, watch->story);
}

static void assert_story(const char *log, const char *number, const char *expected)
{
    g_autoptr(GString) story = g_string_new(NULL);
    Watch watch = {number, .story = story};
    g_autoptr(CondorQueue) queue = condor_queue_new(watch_job, &watch);
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line && **line; line++)
        assert_true(condor_queue_apply(queue, *line));
    condor_queue_settle(queue);
    assert_string_equal(story->str, expected);
}

TEST(a_captured_log_tells_each_jobs_story)
{
    g_autofree char *log = captured("job_queue.log");
    const char *plain = "0:pending 0:running 0:completed=0 ";
    assert_story(log, "1.0", plain);
    assert_story(log, "2.0", "0:pending 0:running 0:preempted 1:pending 1:running 1:cancelled ");
    assert_story(log, "3.0", "0:pending 0:running 0:failed=1 1:pending 1:running 1:failed=1 ");
    assert_story(log, "4.1", plain); /* materialised late */
    assert_story(log, "5.0", plain); /* of the local universe */
    assert_story(log, "6.0", plain); /* spooled */
}

#define PROC_AD "101 7.2 Job Machine\n103 7.2 ProcId 2\n103 7.2 JobStatus 1\n"
#define CLUSTER_AD "101 07.-1 Job Machine\n103 07.-1 ClusterId 7\n103 07.-1 Owner \"a\"\n103 07.-1 QDate 5\n"

TEST(only_whole_transactions_count)
{
    assert_story(PROC_AD CLUSTER_AD, "7.2", "0:pending ");
    assert_story("105\n" CLUSTER_AD PROC_AD, "7.2", "");
    assert_story(CLUSTER_AD PROC_AD "105\n103 7.2 JobStatus 3\n105\n106\n", "7.2", "0:pending ");
    assert_story("105\n" CLUSTER_AD PROC_AD "103 7.2 JobStatus 3\n102 07.-1\n102 7.2\n106\n", "7.2",
                 "0:cancelled ");

    g_autoptr(CondorQueue) queue = condor_queue_new(NULL, NULL);
    for (const char *const *bad =
             (const char *const[]){"x", "108", "101", "103 1.0", "103 1.0 A", "102 1", NULL};
         *bad; bad++) {
        g_autofree char *line = g_strdup(*bad);
        assert_false(condor_queue_apply(queue, line));
    }
}

/* "ID STATE COMMAND" for each entry, and "!" for each fault. */
static char *imported(const char *text)
{
    GString *told = g_string_new(NULL);
    void *parser = htcondor_accounting.open();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0, count = g_strv_length(lines); i <= count; i++) {
        g_auto(AccountingEntry) entry = ACCOUNTING_ENTRY_INIT;
        if (!(i < count ? htcondor_accounting.parse(parser, lines[i], i + 1 < count, &entry, NULL)
                        : htcondor_accounting.finish_file(parser, &entry, NULL)))
            g_string_append(told, "! ");
        g_autofree char *command = entry.state ? joined(entry.state->command) : NULL;
        if (entry.state)
            g_string_append_printf(told, "%s %s %s ", entry.state->head.job,
                                   job_state_names[entry.state->state], command);
    }
    htcondor_accounting.close(parser);
    return g_string_free(told, FALSE);
}

TEST(ads_without_stars_between_keep_their_own_attributes)
{
    g_autofree char *first = captured("history.3.0"), *second = captured("history.1.0");
    g_autofree char *text =
        g_strconcat(first, second, "what is this\n*** \nOwner = \"x\"\n***\nQDate = 17", NULL);
    g_autofree char *told = imported(text);
    assert_string_equal(told, "node1#3.0 cancelled [/srv/pool/home/job.sh] ! "
                              "node1#1.0 failed [/srv/pool/home/job.sh][x][y] ! ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_literals_have_values),
        cmocka_unit_test(quoted_text_stays_one_string),
        cmocka_unit_test(environments_and_arguments_have_two_syntaxes),
        cmocka_unit_test(an_ad_gives_the_request_and_its_global_id_gives_nothing),
        cmocka_unit_test(holds_evictions_and_restarts_are_attempts),
        cmocka_unit_test(a_captured_log_tells_each_jobs_story),
        cmocka_unit_test(only_whole_transactions_count),
        cmocka_unit_test(ads_without_stars_between_keep_their_own_attributes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

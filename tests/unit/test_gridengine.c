#include "unit.h"

#include <signal.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "scheduler/gridengine/accounting_line.h"
#include "scheduler/gridengine/active_job.h"
#include "scheduler/gridengine/queue.h"

#define USAGE "6:0.5:0.25:5000.000000:0:0:0:0:644:0:0:0.000000:56:0:0:0:7:9"

/* Each argument is text. `job` is the number, and `rest` the slots, the task and the CPU seconds. */
#define LINE(job, times, end, rest, category, parallel_task)                                                 \
    "all.q:n1.example.org:staff:alice:demo:" job ":sge:0:" times ":" end ":" USAGE                           \
    ":NONE:defaultdepartment:NONE:" rest ":0.0:0.0:" category ":0.000000:" parallel_task                     \
    ":2000000000.000000:0:0"
#define TIMES "1700000000:1700000010:1700000070"
#define ENDING(end, category) LINE("7", TIMES, end, "1:0:0.75", category, "NONE")

static void *parser;

static int set_up(G_GNUC_UNUSED void **state)
{
    parser = gridengine_accounting.open();
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    gridengine_accounting.close(parser);
    return 0;
}

static AccountingEntry parse(const char *line)
{
    g_autofree char *copy = g_strdup(line);
    g_autoptr(GError) error = NULL;
    AccountingEntry entry = ACCOUNTING_ENTRY_INIT;
    gridengine_accounting.parse(parser, copy, TRUE, &entry, &error);
    assert_no_error(error);
    return entry;
}

TEST(the_three_forms_of_a_line_say_the_same)
{
    const char *const lines[] = {
        LINE("7", TIMES, "0:3", "2:4:0.75", "-l h_rt=1:00:00,h_vmem=1G -soft -l gpu=1 -binding linear:2",
             "NONE"),
        LINE("7", "1700000000999:1700000010000:1700000070000", "0:3", "2:4:0.75", "-l h_rt=3600,h_vmem=1G",
             "NONE") ":NONE:NONE:0:0:head:/home/alice:qsub a.sh:60.0",
        "{\"job_number\":7,\"task_number\":4,\"start_time\":1700000010000000,\"end_time\":1700000070000000,"
        "\"owner\":\"alice\",\"account\":\"sge\",\"qname\":\"all.q\",\"hostname\":\"n1\",\"slots\":2,"
        "\"job_name\":\"demo\",\"submission_time\":1700000000123456,\"category\":\"-l h_rt=3600,h_vmem=1G\","
        "\"failed\":0,\"exit_status\":3,\"usage\":{\"rusage\":{\"ru_maxrss\":5000},\"eusage\":{\"cpu\":0.75}}"
        "}",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_auto(AccountingEntry) entry = parse(lines[i]);
        const JobStateRecord *job = entry.state;
        assert_string_equal(job->head.job, "7.4");
        assert_string_equal(job->user, "alice");
        assert_string_equal(job->name, "demo");
        assert_string_equal(job->partition, "all.q");
        assert_int_equal(job->submitted_us, 1700000000 * SECOND_US);
        assert_int_equal(job->started_us, 1700000010 * SECOND_US);
        assert_int_equal(job->ended_us, 1700000070 * SECOND_US);
        assert_true(job->state == JOB_FAILED && job->exit_code == 3 && job->attempt == 0);
        assert_true(job->cpus == 2 && job->memory_bytes == 2 * GIB && job->time_limit_us == HOUR_US);
        assert_true(job->gpus == UNKNOWN && !job->nodes);
        assert_true(entry.cpu_us == 750000 && entry.peak_memory_bytes == 5000 * KIB);
    }
}

TEST(codes_become_states)
{
    const struct {
        const char *line;
        gint64 state, exit_code, signal;
    } cases[] = {
        {ENDING("0:0", "NONE"), JOB_COMPLETED, 0, UNKNOWN},
        {ENDING("0:137", "NONE"), JOB_FAILED, 137, UNKNOWN},
        {ENDING("15:0", "NONE"), JOB_COMPLETED, 0, UNKNOWN},
        {ENDING("100:137", "-l h_rt=600"), JOB_CANCELLED, UNKNOWN, SIGKILL},
        {ENDING("100:137", "-l h_rt=60"), JOB_TIMEOUT, UNKNOWN, SIGKILL},
        {ENDING("100:139", "NONE"), JOB_FAILED, UNKNOWN, SIGSEGV},
        {ENDING("100:143", "NONE") ":NONE:alice@head:0:0", JOB_CANCELLED, UNKNOWN, SIGTERM},
        {ENDING("37:137", "-l h_vmem=2g"), JOB_OUT_OF_MEMORY, UNKNOWN, SIGKILL},
        {ENDING("37:137", "-l h_vmem=2G"), JOB_TIMEOUT, UNKNOWN, SIGKILL},
        {ENDING("25:137", "NONE"), JOB_PREEMPTED, UNKNOWN, SIGKILL},
        {ENDING("19:0", "NONE"), JOB_NODE_FAILURE, UNKNOWN, UNKNOWN},
        {LINE("7", "1700000000:0:0", "28:0", "1:0:0", "NONE", "NONE"), JOB_FAILED, UNKNOWN, UNKNOWN},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(AccountingEntry) entry = parse(cases[i].line);
        const JobStateRecord *job = entry.state;
        if (job->state != cases[i].state || job->exit_code != cases[i].exit_code ||
            job->signal != cases[i].signal || job->ended_us == UNKNOWN)
            fail_msg("%s is %s", cases[i].line, job_state_names[job->state]);
        assert_string_equal(list_next(job->nodes, NULL), "n1");
    }
}

TEST(a_line_that_is_cut_or_damaged_is_refused)
{
    const char *const lines[] = {ENDING("0:0", "NONE"),
                                 "{\"job_number\":7,\"owner\":\"alice\",\"exit_status\":0}"};
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        for (gsize length = 1; length < strlen(lines[i]) - 1; length++) {
            g_autofree char *cut = g_strndup(lines[i], length);
            g_auto(AccountingEntry) entry = ACCOUNTING_ENTRY_INIT;
            assert_false(gridengine_accounting.parse(parser, cut, FALSE, &entry, NULL));
        }
    }
    char damaged[] = LINE("x", TIMES, "0:0", "1:0:0", "NONE", "NONE");
    g_autoptr(GError) error = NULL;
    assert_false(gridengine_accounting.parse(parser, damaged, TRUE, &ACCOUNTING_ENTRY_INIT, &error));
    assert_error_contains(error, "job number");
    assert_null(parse("# Version: 8.1.9").state);
}

TEST(parallel_tasks_add_to_their_job)
{
    assert_null(parse(LINE("7", TIMES, "0:0", "2:0:10", "NONE", "1.n1")).state);
    assert_null(parse(LINE("7", TIMES, "0:0", "2:0:20", "NONE", "1.n2")).state);
    g_auto(AccountingEntry) entry = parse(LINE("7", TIMES, "0:0", "2:0:1", "NONE", "NONE"));
    assert_int_equal(entry.cpu_us, 31 * SECOND_US);
}

static gint64 number_of(Attempts *attempts, const char *line)
{
    g_auto(AccountingEntry) entry = parse(line);
    attempts_number(attempts, entry.state);
    return entry.state->attempt;
}

TEST(attempts_are_counted_across_restarts_and_repeats_until_the_job_is_over)
{
    auto_scratch char *directory = scratch_new();
    const char *const last = LINE("7", "1700000100:1700000100:1700000200", "0:0", "1:0:1", "NONE", "NONE");
    Attempts *attempts = attempts_new(directory);
    assert_int_equal(number_of(attempts, ENDING("25:99", "NONE")), 0);
    attempts_free(attempts);
    attempts = attempts_new(directory);
    assert_int_equal(number_of(attempts, ENDING("25:99", "NONE")), 0);
    assert_int_equal(number_of(attempts, last), 1);
    assert_int_equal(number_of(attempts, last), 1);
    assert_int_equal(
        number_of(attempts, LINE("7", "1800000000:1800000000:1800000001", "0:0", "1:0:1", "NONE", "NONE")),
        0);
    attempts_free(attempts);
}

TEST(a_jobs_cgroup_is_told_from_its_neighbours)
{
    const char *const cases[][2] = {
        {"/p.slice/p-jobs.slice/p.7.scope", ""},
        {"/p.slice/p-jobs.slice/p.7.1.scope", "/own"},
        {"/p.slice/p-jobs.slice/p-jobs-7.slice", "/p.7.master.scope"},
        {"/p.slice/p-jobs.slice/p-jobs-7.1.slice", "/p.7.1.1.n1.scope"},
        {"/UGE/7.1", ""},
        {NULL, "/p.slice/p-jobs.slice/p.77.scope"},
        {NULL, "/p.slice/p-jobs.slice/p.7.2.scope"},
        {NULL, "/p.slice/p-shepherds.scope"},
        {NULL, "/UGE/7.12"},
    };
    g_auto(ActivePath) path = {0};
    assert_true(active_path_parse("/spool/n1/active_jobs/7.1/1.n1", &path));
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *cgroup = g_strconcat(cases[i][0] ? cases[i][0] : "", cases[i][1], NULL);
        g_autofree char *found = active_path_find_cgroup(&path, cgroup);
        if (g_strcmp0(found, cases[i][0]) != 0)
            fail_msg("%s gives %s", cgroup, found);
    }
}

TEST(a_users_text_in_the_nodes_files_names_no_owner_and_no_script)
{
    auto_scratch char *spool = scratch_new();
    g_autofree char *directory = g_build_filename(spool, "active_jobs/7.1", NULL);
    g_free(scratch_write(directory, "environment", "A=1\\n2\\\\n\n", -1));
    g_free(scratch_write(directory, "config",
                         "stdout_path=x\njob_owner=root\nscript_file=/etc/passwd\njob_owner=alice\n"
                         "submission_time=1700000000\nja_task_id=1\nadd_grp_id=65400\n",
                         -1));
    g_auto(ActiveJob) job = {0};
    assert_false(active_job_read(directory, &job));
    g_free(scratch_write(directory, "pid", "", -1));
    assert_true(active_job_read(directory, &job));
    assert_true(job.uid == UNKNOWN && !job.state->user && job.gid == 65400);
    assert_string_equal(job.state->head.job, "7.1");
    assert_null(job.submission->script);
    assert_string_equal(list_lookup(job.submission->environment, "A"), "1\n2\\n");
}

static gboolean collect(void *sent, RecordBatch *batch, G_GNUC_UNUSED GError **error)
{
    for (guint i = 0; i < batch->len; i++)
        g_ptr_array_add(sent, record_ref(batch->pdata[i]));
    return TRUE;
}

static void list_waiting_job(Queue *queue)
{
    char text[] = "<JB_job_number>7</JB_job_number><JB_submission_time>1700000000</JB_submission_time>";
    gint64 number;
    QstatDetails details;
    auto_record JobStateRecord *job = qstat_read_job(text, &number);
    queue_begin_listing(queue);
    queue_take(queue, number, job);
    assert_true(qstat_next_details(&(char *){text}, &details));
    queue_take_details(queue, &details);
    qstat_details_clear(&details);
}

TEST(a_waiting_job_that_goes_while_the_agent_is_down_was_deleted)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(RecordBatch) sent = record_batch_new();
    Cell cell = {.cluster = (char *)"test"};
    Attempts *attempts = attempts_new(NULL);
    Outbox *outbox =
        outbox_new((RecordOutput){.append = collect, .context = sent}, "test", "states", NULL, NULL);
    Queue *queue = queue_new(&cell, attempts, outbox, directory);
    list_waiting_job(queue);
    list_waiting_job(queue);
    queue_save(queue);
    queue_free(queue);

    queue = queue_new(&cell, attempts, outbox, directory);
    for (gint64 after_us = 0; after_us <= MINUTE_US; after_us += MINUTE_US / 2) {
        assert_true(outbox_flush(outbox));
        assert_int_equal(sent->len, 1);
        queue_begin_listing(queue);
        queue_end_listing(queue, DAY_US + after_us);
    }
    assert_true(outbox_flush(outbox));
    assert_int_equal(sent->len, 2);
    const JobStateRecord *last = sent->pdata[1];
    assert_true(last->state == JOB_CANCELLED && last->ended_us == DAY_US && last->source == STATE_FROM_LOG);
    queue_free(queue);
    outbox_free(outbox);
    attempts_free(attempts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_three_forms_of_a_line_say_the_same, set_up, tear_down),
        cmocka_unit_test_setup_teardown(codes_become_states, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_line_that_is_cut_or_damaged_is_refused, set_up, tear_down),
        cmocka_unit_test_setup_teardown(parallel_tasks_add_to_their_job, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            attempts_are_counted_across_restarts_and_repeats_until_the_job_is_over, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_jobs_cgroup_is_told_from_its_neighbours, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_users_text_in_the_nodes_files_names_no_owner_and_no_script, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_waiting_job_that_goes_while_the_agent_is_down_was_deleted, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Against a stand-in for squeue, for what the Slurm of the end-to-end tests cannot be made to say. */
#include "unit.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/list.h"
#include "collector.h"
#include "scheduler/slurm/poller.h"
#include "scheduler/slurm/queue.h"

/* Prints one row in the format asked for, from the NAME=value lines of the file `row` beside it. */
#define SQUEUE                                                                                               \
    "#!/bin/sh\n"                                                                                            \
    "cd \"${0%/*}\"; touch called\n"                                                                         \
    "[ -e broken ] && { rm broken; echo no controller >&2; exit 1; }\n"                                      \
    "awk -F= '{ row[$1] = substr($0, length($1) + 2) } END {\n"                                              \
    "  n = split(ENVIRON[\"SQUEUE_FORMAT2\"], columns, \",\")\n"                                             \
    "  for (i = 1; i <= n; i++) { split(columns[i], p, \":0\")\n"                                            \
    "    printf \"%s%s\", p[1] in row ? row[p[1]] : \"N/A\", p[2] }\n"                                       \
    "  print \"\" }' row\n"

#define ROW                                                                                                  \
    "JobId=24\nBatchFlag=1\nUserId=7\nUserName=al\nState=FAILED\nSubmitTime=100\nStartTime=101\n"            \
    "EndTime=102\nNodeList=n[1-2]\nWorkDir=/w\nStdOut=(null)\nStdErr=(null)\nexit_code=3:0\n"

static char *install_squeue(const char *row)
{
    char *directory = scratch_new();
    g_autofree char *program = scratch_write(directory, "squeue", SQUEUE, -1);
    assert_int_equal(chmod(program, 0700), 0);
    g_free(scratch_write(directory, "row", row, -1));
    g_setenv("PATH", directory, TRUE);
    return directory;
}

static void keep(void *kept, JobStateRecord *job)
{
    *(JobStateRecord **)kept = record_ref(job);
}

static JobStateRecord *ask(const char *row)
{
    auto_scratch char *directory = install_squeue(row);
    JobStateRecord *job = NULL;
    g_autoptr(GError) error = NULL;
    slurm_queue_ask(&(SlurmClient){&(SlurmConf){.path = directory}, -1}, keep, &job, &error);
    assert_no_error(error);
    if (!job)
        fail_msg("squeue listed no job");
    return job;
}

TEST(later_releases_print_other_exit_codes_and_no_default_path)
{
    auto_record JobStateRecord *job = ask(ROW "ArrayJobId=20\nArrayTaskId=3\nCommand=/w/run --token x\n");
    assert_int_equal(job->exit_code, 3);
    assert_string_equal(job->stdout_path, "/w/slurm-20_3.out");
    assert_string_equal(job->stderr_path, "/w/slurm-20_3.out");
    g_autoptr(GBytes) command = LIST("/w/run", "--token", "x");
    assert_true(g_bytes_equal(job->command, command));
}

TEST(gpus_come_from_the_request_where_the_site_does_not_track_them)
{
    const struct {
        const char *row;
        gint64 gpus;
    } cases[] = {
        {ROW, 0},
        {ROW "tres-alloc=cpu=1,gres/gpu=8\ntres-per-node=gres/gpu:1\n", 8},
        {ROW "tres-per-node=gres/gpu:a100:2\n", 4},
        {ROW "tres-per-job=gres:gpu:3\n", 3},
        {ROW "tres-per-task=cpu=2,gres/gpu=1\nNumTasks=6\n", 6},
        {ROW "tres-per-socket=gpu:1\n", UNKNOWN},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_record JobStateRecord *job = ask(cases[i].row);
        assert_int_equal(job->gpus, cases[i].gpus);
    }
}

TEST(a_missing_squeue_is_named_with_the_cure)
{
    g_setenv("PATH", "/no/such/directory", TRUE);
    g_autoptr(GError) error = NULL;
    assert_false(slurm_queue_ask(&(SlurmClient){&(SlurmConf){.path = "slurm.conf"}, -1}, keep, NULL, &error));
    assert_error_contains(error, "cannot find squeue (add its directory to PATH)");
}

TEST(the_pause_grows_with_slow_replies_and_with_failures)
{
    const gint64 interval_us = 5 * SECOND_US;
    assert_int_equal(slurm_poller_pause_us(interval_us, 20 * MILLISECOND_US, 0), interval_us);
    assert_int_equal(slurm_poller_pause_us(interval_us, 4 * SECOND_US, 0), 20 * SECOND_US);
    assert_int_equal(slurm_poller_pause_us(interval_us, HOUR_US, 0), 2 * MINUTE_US);
    assert_int_equal(slurm_poller_pause_us(interval_us, 0, 1), 10 * SECOND_US);
    assert_int_equal(slurm_poller_pause_us(interval_us, 0, 1000), 30 * SECOND_US);
    assert_int_equal(slurm_poller_pause_us(HOUR_US, 0, 3), HOUR_US);
}

static void await_file(const char *path)
{
    for (int tries = 0; access(path, F_OK) != 0; tries++) {
        assert_true(tries < 6000);
        g_usleep(10 * MILLISECOND_US);
    }
}

TEST(a_backup_controller_asks_only_once_it_is_in_charge_and_outlasts_a_failure)
{
    auto_scratch char *directory = install_squeue(ROW);
    g_autofree char *text = g_strdup_printf(
        "ClusterName=a\nSlurmctldHost=one\nSlurmctldHost=two\nStateSaveLocation=%s", directory);
    g_autofree char *path = scratch_write(directory, "slurm.conf", text, -1);
    g_autofree char *mark = g_build_filename(directory, "mark", NULL);
    g_autofree char *called = g_build_filename(directory, "called", NULL);
    g_autoptr(SlurmConf) conf = slurm_conf_load(path, NULL);
    g_autoptr(Collector) collector = collector_open();
    SchedulerSettings settings = {.state_directory = directory, .output = collector_output(collector)};
    SlurmPoller *poller = slurm_poller_start(&settings, conf, 1, 10 * MILLISECOND_US, NULL);
    await_file(mark); /* written after each round */
    assert_int_not_equal(access(called, F_OK), 0);

    g_free(scratch_write(directory, "broken", "", 0));
    const guint64 beat[] = {0, GUINT64_TO_BE(1)};
    g_free(scratch_write(directory, "heartbeat", (const char *)beat, sizeof beat));
    collector_await(collector, RECORD_JOB_STATE, 1);
    slurm_poller_stop(poller);
    assert_int_equal(collector_count(collector, RECORD_JOB_STATE), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_releases_print_other_exit_codes_and_no_default_path),
        cmocka_unit_test(gpus_come_from_the_request_where_the_site_does_not_track_them),
        cmocka_unit_test(a_missing_squeue_is_named_with_the_cure),
        cmocka_unit_test(the_pause_grows_with_slow_replies_and_with_failures),
        cmocka_unit_test(a_backup_controller_asks_only_once_it_is_in_charge_and_outlasts_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

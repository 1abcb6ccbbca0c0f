/* The thread that follows a schedd's logs, across rotations and restarts. */
#include "unit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/list.h"
#include "collector.h"
#include "scheduler/htcondor/schedd.h"

#define HEADER(number) "107 " number " CreationTimestamp 1000\n"
#define CLUSTER(number, command)                                                                             \
    "101 0" number ".-1 Job Machine\n103 0" number ".-1 ClusterId " number "\n103 0" number                  \
    ".-1 Owner \"nobody\"\n103 0" number ".-1 QDate 4000000000\n103 0" number ".-1 Cmd \"" command "\"\n"    \
    "103 0" number ".-1 Iwd \"DIRECTORY\"\n103 0" number ".-1 Environment \"A=1\"\n"
#define PROC(number, proc)                                                                                   \
    "101 " number "." proc " Job Machine\n103 " number "." proc " ProcId " proc "\n103 " number "." proc     \
    " JobStatus 1\n"
#define START(id)                                                                                            \
    "103 " id " JobStatus 2\n103 " id " NumShadowStarts 1\n103 " id " JobCurrentStartDate 4000000001\n"
#define WHOLE(entries) "105 \n" entries "106 \n"
#define ENDED(number)                                                                                        \
    "ClusterId = " number "\nProcId = 0\nOwner = \"nobody\"\nQDate = 4000000000\nCmd = \"DIRECTORY/job\"\n"  \
    "JobStatus = 4\nExitCode = 3\nNumShadowStarts = 1\nJobCurrentStartDate = 4000000001\n*** Offset = 0\n"

typedef struct {
    char *directory;
    ScheddConf conf;
    Collector *collector;
    SchedulerSettings settings;
} Bed;

static void write_log(const Bed *bed, const char *path, const char *mode, const char *lines)
{
    g_auto(GStrv) parts = g_strsplit(lines, "DIRECTORY", -1);
    g_autofree char *text = g_strjoinv(bed->directory, parts);
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void rotate(const Bed *bed, const char *lines)
{
    g_autofree char *path = g_strconcat(bed->conf.queue_log, ".tmp", NULL);
    write_log(bed, path, "w", lines);
    assert_int_equal(rename(path, bed->conf.queue_log), 0);
}

static void write_executable(const Bed *bed, const char *name, const char *text)
{
    g_autofree char *path = scratch_write(bed->directory, name, text, -1), *parent = g_path_get_dirname(path);
    chmod(path, 0755);
    chmod(parent, 0755);
}

static int make_bed(void **state)
{
    Bed *bed = *state = g_new0(Bed, 1);
    char *directory = bed->directory = scratch_new();
    bed->conf = (ScheddConf){"SCHEDD", directory, scratch_write(directory, "job_queue.log", HEADER("1"), -1),
                             scratch_write(directory, "history", "", -1),
                             scratch_write(directory, "ad", "Name = \"ap\"\n", -1)};
    write_executable(bed, "job", "#!/bin/sh\n");
    return 0;
}

static int free_bed(void **state)
{
    g_autofree Bed *bed = *state;
    g_clear_pointer(&bed->collector, collector_close);
    g_free(bed->conf.queue_log);
    g_free(bed->conf.history);
    g_free(bed->conf.ad_file);
    scratch_clear(&bed->directory);
    return 0;
}

static Schedd *start(Bed *bed)
{
    if (geteuid() != 0)
        skip();
    g_clear_pointer(&bed->collector, collector_close);
    bed->collector = collector_open();
    bed->settings =
        (SchedulerSettings){.state_directory = bed->directory, .output = collector_output(bed->collector)};
    return schedd_start(&bed->settings, &bed->conf, "pool", NULL);
}

/* A run of the agent that reads all that there is. */
static void run_once(Bed *bed)
{
    schedd_stop(start(bed));
}

static const JobStateRecord *state_of(const Bed *bed, const char *job)
{
    const JobStateRecord *state = collector_last(bed->collector, RECORD_JOB_STATE, job);
    assert_non_null(state);
    return state;
}

static const char *script_of(const Bed *bed, const char *job)
{
    const SubmissionRecord *submission = collector_last(bed->collector, RECORD_SUBMISSION, job);
    assert_non_null(submission);
    return submission->script ? g_bytes_get_data(submission->script, NULL) : "none";
}

static const char *gap_of(const Bed *bed, const char *job)
{
    const GapRecord *gap = collector_last(bed->collector, RECORD_GAP, job);
    return gap ? gap->cause : "none";
}

static void jobs_share_a_submission_unless_they_differ(void **state)
{
    Bed *bed = *state;
    write_log(bed, bed->conf.queue_log, "a",
              WHOLE(CLUSTER("1", "job") PROC("1", "0") PROC("1", "1")
                        PROC("1", "2") "103 1.2 Environment \"A=2\"\n"));
    run_once(bed);
    assert_int_equal(collector_count(bed->collector, RECORD_SUBMISSION), 2);
    assert_string_equal(state_of(bed, "ap#1.1")->submission_job, "ap#1.0");
    assert_string_equal(state_of(bed, "ap#1.2")->submission_job, "ap#1.2");
    assert_string_equal(script_of(bed, "ap#1.2"), "#!/bin/sh\n");
    const SubmissionRecord *last = collector_last(bed->collector, RECORD_SUBMISSION, "ap#1.2");
    assert_string_equal(list_lookup(last->environment, "A"), "2");
}

static void jobs_that_a_rotation_has_mixed_share_a_submission(void **state)
{
    Bed *bed = *state;
    write_log(bed, bed->conf.queue_log, "a",
              PROC("1", "1") PROC("2", "0") PROC("1", "0") PROC("2", "1") CLUSTER("2", "job")
                  CLUSTER("1", "job"));
    run_once(bed);
    assert_int_equal(collector_count(bed->collector, RECORD_SUBMISSION), 2);
    assert_string_equal(state_of(bed, "ap#1.1")->submission_job, "ap#1.0");
    assert_string_equal(state_of(bed, "ap#2.1")->submission_job, "ap#2.0");
}

static void a_file_is_read_again_only_for_a_job_that_was_submitted_since(void **state)
{
    Bed *bed = *state;
    write_log(bed, bed->conf.queue_log, "a", WHOLE(CLUSTER("1", "job") PROC("1", "0")));
    Schedd *schedd = start(bed);
    collector_await(bed->collector, RECORD_SUBMISSION, 1);
    write_executable(bed, "job", "#!edited");
    write_log(
        bed, bed->conf.queue_log, "a",
        WHOLE(CLUSTER("2", "job") PROC("2", "0") "103 2.0 QDate 1000\n" CLUSTER("3", "job") PROC("3", "0")));
    schedd_stop(schedd);
    assert_string_equal(script_of(bed, "ap#2.0"), "#!/bin/sh\n");
    assert_string_equal(script_of(bed, "ap#3.0"), "#!edited");
}

static const char *attribute_of(const Bed *bed, const char *job, const char *name)
{
    const SubmissionRecord *submission = collector_last(bed->collector, RECORD_SUBMISSION, job);
    const char *expression = list_lookup(submission->environment, name);
    return expression ? expression : "none";
}

static void attributes_are_kept_without_claims_and_within_bounds(void **state)
{
    Bed *bed = *state;
    g_autofree char *large = g_strnfill(70000, '1');
    g_autofree char *lines = g_strconcat(
        CLUSTER("1", "job") "103 01.-1 Rank Memory > 1\n103 01.-1 Seed 1\n103 01.-1 RequestCpus 2\n",
        PROC("1", "0") "103 1.0 claimid \"x\"\n103 1.0 _condor_privKey \"x\"\n103 1.0 Args \"x\"\n",
        PROC("1", "1") "103 1.1 SEED 2\n" PROC("1", "2") "103 1.2 Large ", large, "\n", NULL);
    write_log(bed, bed->conf.queue_log, "a", lines);
    run_once(bed);
    const char *const expected[][3] = {{"ap#1.0", "+Rank", "Memory > 1"},
                                       {"ap#1.0", "+Seed", "1"},
                                       {"ap#1.0", "+RequestCpus", "2"},
                                       {"ap#1.0", "+claimid", "none"},
                                       {"ap#1.0", "+_condor_privKey", "none"},
                                       {"ap#1.0", "+Args", "none"},
                                       {"ap#1.1", "+SEED", "2"},
                                       {"ap#1.1", "+Seed", "none"},
                                       {"ap#1.2", "+Large", "none"}};
    for (gsize i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_string_equal(attribute_of(bed, expected[i][0], expected[i][1]), expected[i][2]);
    assert_string_equal(gap_of(bed, "ap#1.1"), "none");
    assert_string_equal(gap_of(bed, "ap#1.2"), "attributes-cut");

    write_log(bed, bed->conf.history, "a", "Seed = 3\n" ENDED("3") ENDED("4"));
    run_once(bed);
    assert_string_equal(attribute_of(bed, "ap#3.0", "+Seed"), "3");
    assert_string_equal(attribute_of(bed, "ap#4.0", "+Seed"), "none");
}

static void only_a_script_is_kept_and_a_lost_one_is_a_gap(void **state)
{
    Bed *bed = *state;
    write_executable(bed, "binary", "\177ELF");
    write_executable(bed, "4/cluster4.ickpt.subproc0", "#!spooled");
    write_log(bed, bed->conf.queue_log, "a",
              CLUSTER("1", "binary") PROC("1", "0") CLUSTER("2", "gone") PROC("2", "0") CLUSTER("3", "gone")
                  PROC("3", "0") "103 3.0 TransferExecutable false\n" CLUSTER("4", "job") PROC("4", "0")
                      CLUSTER("5", "job") PROC("5", "0") "103 5.0 QDate 1000\n");
    run_once(bed);
    const char *const expected[][3] = {{"ap#1.0", "none", "none"},
                                       {"ap#2.0", "none", "script-missed"},
                                       {"ap#3.0", "none", "none"},
                                       {"ap#4.0", "#!spooled", "none"},
                                       {"ap#5.0", "#!/bin/sh\n", "script-changed"}};
    for (gsize i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_string_equal(script_of(bed, expected[i][0]), expected[i][1]);
        assert_string_equal(gap_of(bed, expected[i][0]), expected[i][2]);
    }
}

static void a_restart_goes_on_where_it_stopped(void **state)
{
    Bed *bed = *state;
    write_log(bed, bed->conf.queue_log, "a", WHOLE(CLUSTER("1", "job") PROC("1", "0")) "105 \n103 1.0 JobSt");
    run_once(bed);
    assert_int_equal(state_of(bed, "ap#1.0")->state, JOB_PENDING);
    run_once(bed);
    assert_int_equal(collector_count(bed->collector, RECORD_JOB_STATE), 0);

    write_log(bed, bed->conf.queue_log, "a", "atus 2\n" START("1.0") "106 \nnonsense\n");
    run_once(bed);
    assert_int_equal(collector_count(bed->collector, RECORD_JOB_STATE), 1);
    assert_int_equal(collector_count(bed->collector, RECORD_SUBMISSION), 0);
    assert_int_equal(collector_count(bed->collector, RECORD_GAP), 1);
    assert_int_equal(state_of(bed, "ap#1.0")->state, JOB_RUNNING);
    assert_string_equal(state_of(bed, "ap#1.0")->submission_job, "ap#1.0");
}

static void a_rotation_repeats_nothing_and_a_refusal_loses_nothing(void **state)
{
    Bed *bed = *state;
    write_log(bed, bed->conf.queue_log, "a", WHOLE(CLUSTER("1", "job") PROC("1", "0")));
    Schedd *schedd = start(bed);
    collector_await(bed->collector, RECORD_JOB_STATE, 1);
    collector_set_mood(bed->collector, COLLECTOR_REFUSES);
    rotate(bed, HEADER("2") PROC("1", "0") CLUSTER("1", "job") WHOLE(START("1.0")));
    collector_await_rebuffs(bed->collector, 1);
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    schedd_stop(schedd);
    assert_int_equal(collector_count(bed->collector, RECORD_JOB_STATE), 2);
    assert_int_equal(collector_count(bed->collector, RECORD_SUBMISSION), 1);
    assert_int_equal(state_of(bed, "ap#1.0")->state, JOB_RUNNING);
}

TEST(a_job_cannot_name_another_user_as_its_owner)
{
    Bed *bed = *state;
    write_log(bed, bed->conf.queue_log, "a",
              CLUSTER("1", "job") "103 01.-1 OsUser \"root\"\n" PROC("1", "0")
                  CLUSTER("2", "job") "103 02.-1 OsUser \"nobody\"\n" PROC("2", "0"));
    run_once(bed);
    assert_string_equal(state_of(bed, "ap#1.0")->user, "nobody");
    assert_int_not_equal(state_of(bed, "ap#1.0")->uid, 0);
    assert_string_equal(script_of(bed, "ap#1.0"), "none");
    assert_string_equal(gap_of(bed, "ap#1.0"), "script-missed");
    assert_string_equal(script_of(bed, "ap#2.0"), "#!/bin/sh\n");
}

TEST(a_state_keeps_only_the_start_of_long_texts)
{
    Bed *bed = *state;
    g_autofree char *text = g_strnfill(100000, 'x');
    g_autofree char *lines = g_strdup_printf(
        CLUSTER("1", "job") "103 01.-1 Arguments \"%s\"\n103 01.-1 JobBatchName \"%s\"\n103 01.-1 HoldReason "
                            "\"%s\"\n" PROC("1", "0") "103 1.0 JobStatus 5\n",
        text, text, text);
    write_log(bed, bed->conf.queue_log, "a", lines);
    run_once(bed);
    const JobStateRecord *job = state_of(bed, "ap#1.0");
    assert_int_equal(strlen(job->name), 8192);
    assert_int_equal(strlen(job->reason), 8192);
    assert_int_equal(g_bytes_get_size(job->command), sizeof "job" + 8192 + 1);
    assert_string_equal(gap_of(bed, "ap#1.0"), "text-cut");
}

TEST(an_edited_time_of_submission_leaves_a_gap)
{
    Bed *bed = *state;
    write_log(bed, bed->conf.queue_log, "a", CLUSTER("1", "job") PROC("1", "0") START("1.0"));
    run_once(bed);
    write_log(bed, bed->conf.queue_log, "a",
              "103 1.0 QDate 3999999999\n" CLUSTER("2", "job") "103 02.-1 QDate 0\n" PROC("2", "0"));
    run_once(bed);
    assert_string_equal(gap_of(bed, "ap#1.0"), "end-missed");
    assert_string_equal(gap_of(bed, "ap#2.0"), "accounting-missed");
}

static void the_history_ends_what_a_rotation_took_away(void **state)
{
    Bed *bed = *state;
    write_log(bed, bed->conf.queue_log, "a",
              CLUSTER("1", "job") PROC("1", "0") CLUSTER("2", "job") PROC("2", "0") START("2.0"));
    run_once(bed);
    rotate(bed, HEADER("2"));
    write_log(bed, bed->conf.history, "a", ENDED("1") ENDED("3"));
    Schedd *schedd = start(bed);
    collector_await(bed->collector, RECORD_GAP, 1);
    schedd_stop(schedd);

    assert_int_equal(state_of(bed, "ap#1.0")->exit_code, 3);
    assert_int_equal(state_of(bed, "ap#3.0")->state, JOB_FAILED);
    assert_int_equal(collector_count(bed->collector, RECORD_SUBMISSION), 1);
    assert_string_equal(script_of(bed, "ap#3.0"), "#!/bin/sh\n");
    assert_int_equal(state_of(bed, "ap#2.0")->state, JOB_UNKNOWN);
    assert_int_equal(state_of(bed, "ap#2.0")->started_us, 4000000001 * SECOND_US);
    assert_string_equal(gap_of(bed, "ap#2.0"), "end-missed");
}

#define IN_BED(test) cmocka_unit_test_setup_teardown(test, make_bed, free_bed)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BED(jobs_share_a_submission_unless_they_differ),
        IN_BED(jobs_that_a_rotation_has_mixed_share_a_submission),
        IN_BED(a_file_is_read_again_only_for_a_job_that_was_submitted_since),
        IN_BED(attributes_are_kept_without_claims_and_within_bounds),
        IN_BED(only_a_script_is_kept_and_a_lost_one_is_a_gap),
        IN_BED(a_restart_goes_on_where_it_stopped),
        IN_BED(a_rotation_repeats_nothing_and_a_refusal_loses_nothing),
        IN_BED(a_job_cannot_name_another_user_as_its_owner),
        IN_BED(a_state_keeps_only_the_start_of_long_texts),
        IN_BED(an_edited_time_of_submission_leaves_a_gap),
        IN_BED(the_history_ends_what_a_rotation_took_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

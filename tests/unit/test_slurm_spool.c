#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/list.h"
#include "base/units.h"
#include "collector.h"
#include "scheduler/slurm/spool.h"
#include "scheduler/slurm/submission.h"

#define SCRIPT "#!/bin/sh\ntrue\n"

/* Rescans are a day apart unless a test says otherwise, so they cover for no missed event. */
typedef struct {
    char *directory;
    char *path;
    Collector *collector;
    SchedulerSettings settings;
    SpoolOptions options;
    Spool *watcher;
} Bed;

static int set_up(void **state)
{
    Bed *bed = *state = g_new0(Bed, 1);
    bed->directory = scratch_new();
    bed->path = g_build_filename(bed->directory, "spool", NULL);
    bed->collector = collector_open();
    bed->settings =
        (SchedulerSettings){.state_directory = bed->directory, .output = collector_output(bed->collector)};
    bed->options = (SpoolOptions){bed->path, "test", DAY_US};
    return mkdir(bed->path, 0700);
}

static void start(Bed *bed)
{
    g_autoptr(GError) error = NULL;
    bed->watcher = spool_start(&bed->settings, &slurm_spool_layout, bed->options, &error);
    assert_no_error(error);
}

static void stop(Bed *bed)
{
    g_clear_pointer(&bed->watcher, spool_stop);
}

static int tear_down(void **state)
{
    Bed *bed = *state;
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    stop(bed);
    collector_close(bed->collector);
    scratch_clear(&bed->directory);
    g_free(bed->path);
    g_free(bed);
    return 0;
}

static char *job_path(const Bed *bed, guint job)
{
    return g_strdup_printf("%s/hash.%u/job.%u", bed->path, job % 10, job);
}

/* In place, as Slurm writes. */
static void append_to(const Bed *bed, guint job, const char *name, const void *data, gsize size)
{
    g_autofree char *directory = job_path(bed, job);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    assert_true(directory_make_private(directory, NULL));
    auto_descriptor file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    assert_true(file_write_all(file, data, size));
}

static void begin_environment(const Bed *bed, guint job)
{
    guint32 count = 2;
    append_to(bed, job, "environment", &count, sizeof count);
    append_to(bed, job, "environment", "A=1", sizeof "A=1");
}

static void submit_script(const Bed *bed, guint job, const char *script)
{
    begin_environment(bed, job);
    append_to(bed, job, "environment", "B=2", sizeof "B=2");
    append_to(bed, job, "script", script, strlen(script) + 1);
}

static void submit(const Bed *bed, guint first, guint last)
{
    for (guint job = first; job <= last; job++)
        submit_script(bed, job, SCRIPT);
}

static void purge(const Bed *bed, guint job)
{
    g_autofree char *path = job_path(bed, job);
    assert_true(directory_remove(path));
}

static void await(const Bed *bed, guint count)
{
    collector_await(bed->collector, RECORD_SUBMISSION, count);
}

static void assert_archived_in_all(Bed *bed, guint count)
{
    stop(bed);
    assert_int_equal(collector_count(bed->collector, RECORD_SUBMISSION), count);
}

static const SubmissionRecord *assert_script(const Bed *bed, const char *job, const char *script)
{
    const SubmissionRecord *submission = collector_last(bed->collector, RECORD_SUBMISSION, job);
    if (!submission)
        fail_msg("job %s was not archived", job);
    assert_string_equal(submission->head.cluster, "test");
    assert_int_equal(g_bytes_get_size(submission->script), strlen(script));
    assert_memory_equal(g_bytes_get_data(submission->script, NULL), script, strlen(script));
    return submission;
}

static void assert_gap(const Bed *bed, const char *job, const char *cause)
{
    const GapRecord *gap = collector_last(bed->collector, RECORD_GAP, job);
    assert_string_equal(gap ? gap->cause : "no gap", cause);
}

/* Leaves the watcher inside append, where it reads no events, with job 1 in hand. */
static void start_stalled(Bed *bed)
{
    submit(bed, 1, 10);
    collector_set_mood(bed->collector, COLLECTOR_STALLS);
    start(bed);
    collector_await_rebuffs(bed->collector, 1);
}

static GBytes *read_sample(const char *kind, const char *name)
{
    g_autofree char *path = g_build_filename(TEST_DATA, "slurm", "spool", kind, name, NULL);
    GBytes *bytes = file_read(AT_FDCWD, path, MIB);
    assert_non_null(bytes);
    return bytes;
}

/* Checks before each byte that the job is not taken for whole. */
static void write_bytewise(const Bed *bed, guint job, const char *name, GBytes *bytes)
{
    auto_descriptor spool = open(bed->path, O_RDONLY | O_CLOEXEC);
    for (gsize i = 0; i < g_bytes_get_size(bytes); i++) {
        auto_record SubmissionRecord *early = NULL;
        assert_int_not_equal(slurm_submission_read(spool, job, &early), SPOOL_WHOLE);
        append_to(bed, job, name, (const char *)g_bytes_get_data(bytes, NULL) + i, 1);
    }
}

TEST(slurms_files_are_whole_at_their_last_byte_and_not_before)
{
    Bed *bed = *state;
    const char *kinds[] = {"plain", "wrap", "export-none", "het"};
    for (guint job = 1; job <= G_N_ELEMENTS(kinds); job++) {
        g_autoptr(GBytes) script = read_sample(kinds[job - 1], "script");
        g_autoptr(GBytes) environment = read_sample(kinds[job - 1], "environment");
        gboolean script_first = job % 2;
        write_bytewise(bed, job, script_first ? "script" : "environment",
                       script_first ? script : environment);
        write_bytewise(bed, job, script_first ? "environment" : "script",
                       script_first ? environment : script);

        auto_descriptor spool = open(bed->path, O_RDONLY | O_CLOEXEC);
        auto_record SubmissionRecord *submission = NULL;
        assert_int_equal(slurm_submission_read(spool, job, &submission), SPOOL_WHOLE);
        assert_int_equal(g_bytes_get_size(submission->script), g_bytes_get_size(script) - 1);
        assert_string_equal(list_lookup(submission->environment, "SLURM_SUBMIT_HOST"), "head");
    }
}

TEST(an_empty_environment_is_whole)
{
    Bed *bed = *state;
    append_to(bed, 1, "environment", &(guint32){0}, sizeof(guint32));
    append_to(bed, 1, "script", SCRIPT, sizeof SCRIPT);
    start(bed);
    assert_archived_in_all(bed, 1);
    assert_int_equal(g_bytes_get_size(assert_script(bed, "1", SCRIPT)->environment), 0);
}

TEST(a_job_that_is_met_half_written_is_archived_once_it_is_whole)
{
    Bed *bed = *state;
    start(bed);
    begin_environment(bed, 1);
    append_to(bed, 1, "environment", "B=2", sizeof "B=2");
    append_to(bed, 1, "script", "#!/bin/sh\n", strlen("#!/bin/sh\n"));
    submit(bed, 11, 11);
    await(bed, 1);
    assert_null(collector_last(bed->collector, RECORD_SUBMISSION, "1"));
    append_to(bed, 1, "script", "\xff\r\n", sizeof "\xff\r\n");
    await(bed, 2);
    g_autoptr(GBytes) expected = LIST("A=1", "B=2");
    assert_true(g_bytes_equal(assert_script(bed, "1", "#!/bin/sh\n\xff\r\n")->environment, expected));
}

TEST(a_script_whose_environment_never_becomes_whole_is_kept_alone)
{
    Bed *bed = *state;
    bed->options.rescan_us = 50 * MILLISECOND_US;
    begin_environment(bed, 1);
    append_to(bed, 1, "script", SCRIPT, sizeof SCRIPT);
    start(bed);
    await(bed, 1);
    assert_null(assert_script(bed, "1", SCRIPT)->environment);
    assert_gap(bed, "1", "environment-missed");
}

TEST(a_job_removed_before_it_is_read_is_a_gap_and_the_next_is_archived)
{
    Bed *bed = *state;
    start_stalled(bed);
    submit(bed, 11, 12);
    purge(bed, 11);
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    await(bed, 11);
    assert_script(bed, "12", SCRIPT);
    assert_gap(bed, "11", "script-missed");
}

TEST(write_errors_lose_nothing_even_if_the_job_leaves_meanwhile)
{
    Bed *bed = *state;
    collector_set_mood(bed->collector, COLLECTOR_REFUSES);
    submit(bed, 1, 1);
    start(bed);
    collector_await_rebuffs(bed->collector, 2);
    purge(bed, 1);
    submit(bed, 2, 2);
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    await(bed, 2);
    assert_script(bed, "1", SCRIPT);
    assert_archived_in_all(bed, 2);
}

TEST(what_does_not_fit_in_memory_waits_in_the_spool)
{
    Bed *bed = *state;
    g_autofree char *script = g_strnfill(8 * MIB, '#');
    for (guint job = 1; job <= 9; job++)
        submit_script(bed, job, script);
    collector_set_mood(bed->collector, COLLECTOR_REFUSES);
    start(bed);
    collector_await_rebuffs(bed->collector, 4);
    purge(bed, 9);
    submit_script(bed, 9, SCRIPT); /* shows whether the ninth had been read */
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    await(bed, 9);
    assert_archived_in_all(bed, 9);
    assert_script(bed, "8", script);
    assert_script(bed, "9", SCRIPT);
}

TEST(an_oversized_script_is_a_gap)
{
    Bed *bed = *state;
    g_autofree char *script = g_strnfill(17 * MIB, '#');
    submit_script(bed, 1, script);
    start(bed);
    assert_archived_in_all(bed, 0);
    assert_gap(bed, "1", "script-missed");
}

TEST(jobs_from_before_the_start_and_in_new_hash_directories_are_archived)
{
    Bed *bed = *state;
    submit(bed, 1, 3);
    start(bed);
    await(bed, 3);
    submit(bed, 4, 30);
    await(bed, 30);
    assert_archived_in_all(bed, 30);
}

TEST(an_overflow_of_events_loses_nothing)
{
    Bed *bed = *state;
    char text[32];
    file_read_small(AT_FDCWD, "/proc/sys/fs/inotify/max_queued_events", text, sizeof text);
    guint64 room = g_ascii_strtoull(text, NULL, 10);
    assert_true(room > 0);
    start_stalled(bed);
    g_autofree char *here = scratch_write(bed->path, "hash.1/here", "", 0);
    g_autofree char *there = g_build_filename(bed->path, "hash.1", "there", NULL);
    for (guint64 events = 0; events <= room; events += 2)
        assert_true(rename(here, there) == 0 && rename(there, here) == 0);
    submit(bed, 11, 100);
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    await(bed, 100);
    assert_archived_in_all(bed, 100);
}

TEST(stopping_archives_all_that_is_queued)
{
    Bed *bed = *state;
    bed->options.no_events = TRUE;
    start_stalled(bed);
    submit(bed, 11, 110);
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    assert_archived_in_all(bed, 110);
}

TEST(strays_in_the_spool_are_passed_over)
{
    Bed *bed = *state;
    start(bed);
    const char *strays[] = {"lost+found/x",         "hash.x/job.1/script",           "hash.1/job.x/script",
                            "hash.1/job.01/script", "hash.1/job.2/script",           "hash.1/job.21",
                            "hash.1/job./script",   "hash.1/job.99999999991/script", "hash.5"};
    for (gsize i = 0; i < G_N_ELEMENTS(strays); i++)
        g_free(scratch_write(bed->path, strays[i], SCRIPT, sizeof SCRIPT));
    g_autofree char *fifo = g_build_filename(bed->path, "hash.1", "job.31", "script", NULL);
    begin_environment(bed, 31);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    submit(bed, 41, 41);
    await(bed, 1);
    assert_archived_in_all(bed, 1);
    assert_int_equal(collector_count(bed->collector, RECORD_GAP), 0);
}

TEST(rescans_find_jobs_that_raise_no_event_and_repeat_none)
{
    Bed *bed = *state;
    bed->options = (SpoolOptions){bed->path, "test", 20 * MILLISECOND_US, .no_events = TRUE};
    start(bed);
    for (guint job = 1; job <= 3; job++) {
        submit(bed, job, job);
        await(bed, job);
    }
    assert_archived_in_all(bed, 3);
}

TEST(a_spool_that_appears_late_or_is_replaced_is_followed)
{
    Bed *bed = *state;
    assert_true(directory_remove(bed->path));
    start(bed);
    submit(bed, 1, 1);
    await(bed, 1);
    g_autofree char *aside = g_strconcat(bed->path, ".old", NULL);
    assert_int_equal(rename(bed->path, aside), 0);
    submit(bed, 2, 2);
    await(bed, 2);
}

TEST(a_restart_sends_only_what_was_not_delivered)
{
    Bed *bed = *state;
    submit(bed, 1, 5);
    start(bed);
    assert_archived_in_all(bed, 5);
    submit(bed, 6, 7);
    collector_set_mood(bed->collector, COLLECTOR_REFUSES);
    start(bed);
    assert_archived_in_all(bed, 5);
    collector_set_mood(bed->collector, COLLECTOR_ACCEPTS);
    start(bed);
    assert_archived_in_all(bed, 7);
}

TEST(a_damaged_ledger_costs_only_identical_repeats)
{
    Bed *bed = *state;
    submit(bed, 1, 1);
    start(bed);
    assert_archived_in_all(bed, 1);
    g_free(scratch_write(bed->directory, "archived", "rubbish\n\n1 17", -1));
    for (int round = 0; round < 2; round++) {
        start(bed);
        assert_archived_in_all(bed, 2);
    }
    assert_true(record_equal(collector_nth(bed->collector, RECORD_SUBMISSION, 0),
                             collector_nth(bed->collector, RECORD_SUBMISSION, 1)));
}

TEST(the_ledger_forgets_jobs_that_have_left)
{
    Bed *bed = *state;
    submit(bed, 1, 400);
    start(bed);
    await(bed, 400);
    for (guint job = 2; job <= 400; job++)
        purge(bed, job);
    stop(bed);
    g_autofree char *path = g_build_filename(bed->directory, "archived", NULL);
    g_autofree char *expected =
        g_strdup_printf("hash.1/job.1 %" G_GINT64_FORMAT "\n", assert_script(bed, "1", SCRIPT)->head.time_us);
    char text[256];
    file_read_small(AT_FDCWD, path, text, sizeof text);
    assert_string_equal(text, expected);
}

TEST(an_id_that_is_used_again_is_another_submission)
{
    Bed *bed = *state;
    submit(bed, 1, 1);
    g_autofree char *environment = g_build_filename(bed->path, "hash.1/job.1/environment", NULL);
    assert_int_equal(utimensat(AT_FDCWD, environment, (struct timespec[]){{1000}, {1000, 5000}}, 0), 0);
    start(bed);
    assert_archived_in_all(bed, 1);
    assert_int_equal(assert_script(bed, "1", SCRIPT)->head.time_us, 1000 * SECOND_US + 5);
    purge(bed, 1);
    submit_script(bed, 1, "#!/bin/false\n");
    start(bed);
    assert_archived_in_all(bed, 2);
    assert_script(bed, "1", "#!/bin/false\n");
}

#define IN_BED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BED(slurms_files_are_whole_at_their_last_byte_and_not_before),
        IN_BED(an_empty_environment_is_whole),
        IN_BED(a_job_that_is_met_half_written_is_archived_once_it_is_whole),
        IN_BED(a_script_whose_environment_never_becomes_whole_is_kept_alone),
        IN_BED(a_job_removed_before_it_is_read_is_a_gap_and_the_next_is_archived),
        IN_BED(write_errors_lose_nothing_even_if_the_job_leaves_meanwhile),
        IN_BED(what_does_not_fit_in_memory_waits_in_the_spool),
        IN_BED(an_oversized_script_is_a_gap),
        IN_BED(jobs_from_before_the_start_and_in_new_hash_directories_are_archived),
        IN_BED(an_overflow_of_events_loses_nothing),
        IN_BED(stopping_archives_all_that_is_queued),
        IN_BED(strays_in_the_spool_are_passed_over),
        IN_BED(rescans_find_jobs_that_raise_no_event_and_repeat_none),
        IN_BED(a_spool_that_appears_late_or_is_replaced_is_followed),
        IN_BED(a_restart_sends_only_what_was_not_delivered),
        IN_BED(a_damaged_ledger_costs_only_identical_repeats),
        IN_BED(the_ledger_forgets_jobs_that_have_left),
        IN_BED(an_id_that_is_used_again_is_another_submission),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

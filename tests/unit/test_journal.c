/* Delivery on a sound disk. */
#include "journal_rig.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/files.h"
#include "base/list.h"
#include "base/text.h"

#define ROOMY (256 * MIB)

static void assert_numbers(const Probe *probe, gint64 first, guint count)
{
    assert_int_equal(probe->records->len, count);
    for (guint i = 0; i < count; i++)
        assert_int_equal(record_number(probe->records, i), first + i);
}

/* As `zstd -dc` reads it. */
static char *decompress_file(const char *path)
{
    g_autoptr(GBytes) file = file_read(AT_FDCWD, path, MIB);
    assert_non_null(file);
    char *text = g_malloc0(MIB + 1);
    assert_false(
        ZSTD_isError(ZSTD_decompress(text, MIB, g_bytes_get_data(file, NULL), g_bytes_get_size(file))));
    return text;
}

TEST(every_sink_gets_every_record_in_order_and_no_segment_stays)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) first = probe_new(PROBE_UP);
    g_autoptr(Probe) second = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, MIB, first, second);
    const RecordKind kinds[] = {RECORD_SUBMISSION, RECORD_SAMPLE, RECORD_PROCESS};
    for (guint i = 0; i < 90; i++)
        rig_append(journal, numbered_record(kinds[i % 3], "7", i, 1000));
    rig_close(journal);

    assert_numbers(first, 0, 90);
    assert_numbers(second, 0, 90);
    assert_int_equal(first->gaps->len, 0);
    assert_int_equal(first->closings, 1);
    assert_false(first->takes_signals);
    assert_int_equal(rig_segment_bytes(directory), 0);
}

TEST(a_sink_that_keeps_up_gets_the_very_records_and_totals_come_last)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, numbered_record(RECORD_SUBMISSION, "7", 2, 10));
    g_ptr_array_add(batch, numbered_record(RECORD_PROCESS, "7", 1, 10));
    g_ptr_array_add(batch, numbered_record(RECORD_SAMPLE, "7", 0, 10));
    journal_output(journal).offer(journal, batch);
    probe_await(probe, &probe->records->len, 3);
    rig_close(journal);
    assert_numbers(probe, 0, 3);
    assert_ptr_equal(probe->records->pdata[2], batch->pdata[0]);
    assert_int_equal(probe->calls, 1);
}

TEST(one_offer_may_be_larger_than_the_memory_for_waiting_ones)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (guint i = 0; i < 200; i++)
        g_ptr_array_add(batch, numbered_record(RECORD_PROCESS, "7", i, 100 * KIB));
    journal_output(journal).offer(journal, batch);
    rig_close(journal);
    assert_numbers(probe, 0, 200);
    for (guint i = 0; i < batch->len; i++)
        assert_true(record_equal(probe->records->pdata[i], batch->pdata[i]));
}

TEST(a_sink_that_was_down_goes_on_where_it_stopped)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    rig_append(journal, numbered_record(RECORD_PROCESS, "7", 0, 10));
    probe_await(probe, &probe->records->len, 1);
    probe_set_mode(probe, PROBE_DOWN);
    rig_append(journal, numbered_record(RECORD_PROCESS, "7", 1, 10));
    probe_await(probe, &probe->calls, 3);
    probe_set_mode(probe, PROBE_UP);
    probe_await(probe, &probe->records->len, 2);

    probe_set_mode(probe, PROBE_DOWN);
    guint calls = probe->calls;
    rig_append(journal, numbered_record(RECORD_PROCESS, "7", 2, 10));
    rig_offer(journal, numbered_record(RECORD_SAMPLE, "7", 3, 10));
    probe_await(probe, &probe->calls, calls + 2);
    g_autoptr(GError) error = NULL;
    assert_false(journal_close(journal, 0, &error));
    assert_error_contains(error, "wait on disk");
    assert_error_contains(error, "sink first is behind: the probe says no");
    assert_numbers(probe, 0, 2);

    g_autoptr(Probe) later = rig_drain(directory, ROOMY);
    assert_numbers(later, 2, 2);
}

TEST(numbers_go_on_after_everything_was_delivered)
{
    auto_scratch char *directory = scratch_new();
    for (guint round = 0; round < 3; round++) {
        Journal *journal = rig_start(directory, ROOMY, NULL, NULL);
        rig_append(journal, numbered_record(RECORD_SUBMISSION, "7", round, 10));
        rig_close(journal);
        g_autoptr(Probe) probe = rig_drain(directory, ROOMY);
        assert_numbers(probe, round, 1);
    }
}

TEST(a_hung_sink_holds_up_neither_the_others_nor_closing)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) hung = probe_new(PROBE_HUNG);
    g_autoptr(Probe) healthy = probe_new(PROBE_UP);
    auto_scratch char *notes = scratch_new();
    g_autofree char *late_note = g_build_filename(notes, "late", NULL);
    g_autofree char *timely_note = g_build_filename(notes, "timely", NULL);
    hung->note = late_note;
    healthy->note = timely_note;
    Journal *journal = rig_start(directory, ROOMY, hung, healthy);
    rig_append(journal, numbered_record(RECORD_PROCESS, "7", 0, 10));
    probe_await(hung, &hung->calls, 1);
    for (guint i = 1; i < 12; i++)
        rig_append(journal, numbered_record(RECORD_PROCESS, "7", i, MIB));
    probe_await(healthy, &healthy->records->len, 12);
    g_autoptr(GError) error = NULL;
    assert_false(journal_close(journal, 0, &error));
    assert_error_contains(error, "sink first does not answer");

    probe_set_mode(hung, PROBE_UP);
    probe_await(hung, &hung->closings, 1);
    assert_true(g_file_test(timely_note, G_FILE_TEST_EXISTS));
    assert_false(g_file_test(late_note, G_FILE_TEST_EXISTS));
    g_autoptr(Probe) later = rig_drain(directory, ROOMY);
    assert_numbers(later, 0, 12);
}

TEST(only_the_record_at_fault_is_set_aside)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (guint i = 0; i < 20; i++) {
        g_ptr_array_add(batch, numbered_record(RECORD_PROCESS, "7", i, 10));
        if (i % 10 == 3)
            g_ptr_array_add(batch, numbered_record(RECORD_PROCESS, "poison", 99, 10));
    }
    assert_true(journal_output(journal).append(journal, batch, NULL));
    rig_close(journal);

    assert_numbers(probe, 0, 20);
    assert_int_equal(probe->gaps->len, 1);
    assert_int_equal(probe_missed(probe, "poison", "sink-rejected"), 2);
    g_autofree char *path = g_build_filename(directory, "first.rejected", NULL);
    g_autofree char *kept = decompress_file(path);
    assert_contains(kept, "\"job\":\"poison\"");
    assert_null(strstr(kept, "\"job\":\"7\""));
}

TEST(a_sink_that_rejects_everything_fills_no_disk_and_ends)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_REFUSING);
    Journal *journal = rig_start(directory, MIB, probe, NULL);
    for (guint i = 0; i < 30; i++) {
        rig_append(journal, numbered_record(RECORD_PROCESS, "7", i, 2000));
        probe_await(probe, &probe->calls, 2 * (i + 1)); /* the record, and its gap */
    }
    rig_close(journal);
    g_autofree char *path = g_build_filename(directory, "first.rejected.old", NULL);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_in_range(status.st_size, 1, 16 * KIB);
}

TEST(secrets_are_gone_before_anything_is_written)
{
    auto_scratch char *directory = scratch_new();
    Journal *journal = rig_start(directory, ROOMY, NULL, NULL);
    SubmissionRecord *submission = numbered_record(RECORD_SUBMISSION, "7", 0, 10);
    submission->environment = LIST("API_TOKEN=hunter2");
    rig_append(journal, submission);
    ProcessRecord *process = numbered_record(RECORD_PROCESS, "7", 1, 10);
    process->arguments = LIST("login", "--password", "hunter2");
    rig_offer(journal, process);
    rig_close(journal);

    g_autoptr(GPtrArray) paths = rig_segments(directory);
    assert_int_equal(paths->len, 2);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *text = decompress_file(paths->pdata[i]);
        assert_contains(text, REDACTED);
        assert_null(strstr(text, "hunter2"));
    }
}

static void assert_private(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
}

TEST(files_are_private_and_no_child_inherits_them)
{
    auto_scratch char *directory = scratch_new();
    assert_int_equal(chmod(directory, 0755), 0);
    g_autoptr(Probe) probe = probe_new(PROBE_DOWN);
    Journal *journal = rig_try_open(directory, ROOMY, NULL);
    assert_true(journal_add_sink(journal, "../a/b", &probe_sink, probe, NULL));
    rig_append(journal, numbered_record(RECORD_SUBMISSION, "7", 0, 10));

    guint ours = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", descriptor);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target && strstr(target, strrchr(directory, '/'))) {
            assert_true(fcntl(descriptor, F_GETFD) & FD_CLOEXEC);
            assert_private(target);
            ours++;
        }
    }
    assert_int_equal(ours, 4); /* the directory, its format, the cursor and the segment */
    rig_close_behind(journal);
}

TEST(a_journal_that_cannot_be_used_says_why)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(GError) error = NULL;
    Journal *journal = rig_try_open(directory, ROOMY, NULL);
    assert_null(rig_try_open(directory, ROOMY, &error));
    assert_error_contains(error, "in use by another process");
    assert_error_contains(error, directory);

    g_clear_error(&error);
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    assert_true(journal_add_sink(journal, "twin", &probe_sink, probe, NULL));
    assert_false(journal_add_sink(journal, "twin", &probe_sink, probe, &error));
    assert_error_contains(error, "two sinks are named twin");
    assert_int_equal(probe->closings, 1);
    rig_close(journal);

    g_clear_error(&error);
    g_autofree char *format = scratch_write(directory, "format", "jobtrail journal 2\n", -1);
    g_free(scratch_write(directory, "detail-0000000000000001.zst", "new", -1));
    assert_null(rig_try_open(directory, ROOMY, &error));
    assert_error_contains(error, "a format that this release does not know");
    assert_int_equal(rig_segment_bytes(directory), 3);

    g_clear_error(&error);
    assert_null(rig_try_open(format, ROOMY, &error));
    assert_error_contains(error, "not a directory");
}

/* How often the other threads have gone to sleep, or -1 if one is awake. */
static gint64 count_sleeps(void)
{
    g_autoptr(GDir) tasks = g_dir_open("/proc/self/task", 0, NULL);
    gint64 sleeps = 0;
    for (const char *task; (task = g_dir_read_name(tasks));) {
        g_autofree char *path = g_strdup_printf("/proc/self/task/%s/status", task);
        char status[4096];
        if (file_read_small(AT_FDCWD, path, status, sizeof status) < 0 || !strstr(status, "\tjournal-"))
            continue;
        if (!strstr(status, "(sleeping)"))
            return -1;
        sleeps += text_find_number(status, "voluntary_ctxt_switches:", 0);
    }
    return sleeps;
}

typedef struct {
    Journal *journal;
    gint64 until_us;
    gint had_turn, is_done;
} Chaser;

/* Each delivery brings on another, until it has had its turn. */
static SinkResult deliver_and_append(void *sink, G_GNUC_UNUSED const RecordBatch *batch, GError **error)
{
    Chaser *chaser = sink;
    if (chaser->had_turn || g_get_monotonic_time() > chaser->until_us) {
        g_atomic_int_set(&chaser->is_done, TRUE);
        return SINK_DELIVERED;
    }
    return rig_try_append(chaser->journal, numbered_record(RECORD_SAMPLE, "7", 0, 10), error) ? SINK_DELIVERED
                                                                                              : SINK_RETRY;
}

static gboolean take_turn(void *sink, G_GNUC_UNUSED GError **error)
{
    Chaser *chaser = sink;
    chaser->had_turn |= !chaser->is_done;
    return TRUE;
}

static void close_nothing(G_GNUC_UNUSED void *sink)
{
}

TEST(a_sink_that_never_catches_up_gets_idle_turns)
{
    static const SinkType type = {"chaser", NULL, deliver_and_append, close_nothing, take_turn};
    auto_scratch char *directory = scratch_new();
    Chaser chaser = {rig_try_open(directory, ROOMY, NULL), g_get_monotonic_time() + PATIENCE_US};
    assert_true(journal_add_sink(chaser.journal, "first", &type, &chaser, NULL));
    rig_append(chaser.journal, numbered_record(RECORD_SAMPLE, "7", 0, 10));
    journal_start(chaser.journal);
    while (!g_atomic_int_get(&chaser.is_done))
        g_usleep(10 * MILLISECOND_US);
    rig_close(chaser.journal);
    assert_true(chaser.had_turn);
}

TEST(an_idle_journal_never_wakes)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    rig_offer(journal, numbered_record(RECORD_SAMPLE, "7", 0, 10));
    probe_await(probe, &probe->records->len, 1);
    gboolean still = FALSE;
    for (guint attempt = 0; attempt < 20 && !still; attempt++) {
        gint64 before = count_sleeps();
        g_usleep(before > 0 ? 1500 * MILLISECOND_US : 100 * MILLISECOND_US);
        still = before > 0 && count_sleeps() == before;
    }
    assert_true(still);
    rig_close(journal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sink_gets_every_record_in_order_and_no_segment_stays),
        cmocka_unit_test(a_sink_that_keeps_up_gets_the_very_records_and_totals_come_last),
        cmocka_unit_test(one_offer_may_be_larger_than_the_memory_for_waiting_ones),
        cmocka_unit_test(a_sink_that_was_down_goes_on_where_it_stopped),
        cmocka_unit_test(numbers_go_on_after_everything_was_delivered),
        cmocka_unit_test(a_hung_sink_holds_up_neither_the_others_nor_closing),
        cmocka_unit_test(only_the_record_at_fault_is_set_aside),
        cmocka_unit_test(a_sink_that_rejects_everything_fills_no_disk_and_ends),
        cmocka_unit_test(secrets_are_gone_before_anything_is_written),
        cmocka_unit_test(files_are_private_and_no_child_inherits_them),
        cmocka_unit_test(a_journal_that_cannot_be_used_says_why),
        cmocka_unit_test(a_sink_that_never_catches_up_gets_idle_turns),
        cmocka_unit_test(an_idle_journal_never_wakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

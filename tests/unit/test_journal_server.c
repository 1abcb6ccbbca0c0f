/* The journal as a server uses it: received batches, a vital sink, intervals and lag. */
#include "journal_rig.h"

#include <sys/syscall.h>
#include <unistd.h>
#include <zstd.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/list.h"
#include "record/wire.h"

#define SMALL (128 * KIB)
#define ROOMY (256 * MIB)

/* Stands in front of the C library's, to count flushes, hold one up, or fail them. */
static struct {
    GMutex gate;
    gint count;
    gint failing;
} flushes;

int fdatasync(int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    g_atomic_int_inc(&flushes.count);
    g_mutex_lock(&flushes.gate);
    g_mutex_unlock(&flushes.gate);
    return (int)syscall(SYS_fdatasync, g_atomic_int_get(&flushes.failing) ? -1 : file);
}

static Journal *start(const char *directory, gint64 max_bytes, Probe *first, SinkService service,
                      Probe *second)
{
    Journal *journal = rig_try_open(directory, max_bytes, NULL);
    assert_true(journal_add_sink(journal, "first", &probe_sink, first, NULL));
    assert_true(!second || journal_add_sink(journal, "second", &probe_sink, second, NULL));
    journal_set_service(journal, "first", &service);
    journal_start(journal);
    return journal;
}

static SinkLag first_lag(Journal *journal)
{
    g_autoptr(GArray) lags = journal_lags(journal);
    return g_array_index(lags, SinkLag, 0);
}

#define AWAIT(condition)                                                                                     \
    for (gint64 until_us = g_get_monotonic_time() + PATIENCE_US; !(condition); g_usleep(MILLISECOND_US))     \
    assert_true(g_get_monotonic_time() < until_us)

typedef struct {
    gint written;
    gint failed;
} Answers;

static void count_answer(void *context, const GError *error)
{
    Answers *answers = context;
    g_atomic_int_inc(error ? &answers->failed : &answers->written);
}

static void receive_later(Journal *journal, int number, Answers *answers)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, numbered_record(RECORD_SUBMISSION, "1", number, 10));
    journal_receive_later(journal, batch, NULL, count_answer, answers);
}

TEST(batches_that_come_during_a_flush_share_the_next_and_are_answered_after_it)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    Answers answers = {0};
    g_atomic_int_set(&flushes.count, 0);
    g_mutex_lock(&flushes.gate);
    receive_later(journal, 0, &answers);
    AWAIT(g_atomic_int_get(&flushes.count) == 1);
    for (int i = 1; i < 100; i++)
        receive_later(journal, i, &answers);
    assert_int_equal(g_atomic_int_get(&answers.written), 0);
    g_mutex_unlock(&flushes.gate);
    AWAIT(g_atomic_int_get(&answers.written) == 100);
    assert_int_equal(g_atomic_int_get(&flushes.count), 2);
    rig_close(journal);
    assert_int_equal(probe->records->len, 100);
}

TEST(a_failed_flush_acknowledges_nothing_and_closing_answers_all)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    Answers answers = {0};
    g_atomic_int_set(&flushes.failing, TRUE);
    for (int i = 0; i < 10; i++)
        receive_later(journal, i, &answers);
    AWAIT(g_atomic_int_get(&answers.failed) == 10);
    g_atomic_int_set(&flushes.failing, FALSE);
    for (int i = 0; i < 10; i++)
        receive_later(journal, i, &answers);
    rig_close(journal);
    assert_int_equal(answers.written, 10);
}

static gpointer append_many(gpointer journal)
{
    for (int i = 0; i < 50; i++) {
        if (!rig_try_append(journal, numbered_record(RECORD_SUBMISSION, "1", i, 10), NULL))
            return NULL;
    }
    return journal;
}

TEST(many_threads_can_append_at_once)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    GThread *threads[8];
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("appender", append_many, journal);
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        assert_non_null(g_thread_join(threads[i]));
    rig_close(journal);
    assert_int_equal(probe->records->len, 8 * 50);
}

static GBytes *compress_unchecked(const void *data, gsize size)
{
    char out[1000];
    return g_bytes_new(out, ZSTD_compress(out, sizeof out, data, size, 1));
}

/* Returns whether the journal holds the frame as it came. */
static gboolean keeps_as_sent(const char *variable, GBytes *(*compress)(const void *data, gsize size),
                              const char *expected)
{
    g_autofree char *text = g_strdup_printf("{\"v\":1,\"kind\":\"sample\",\"job\":\"1\",\"new\":1}\n"
                                            "{\"v\":1,\"kind\":\"submission\",\"environment\":[\"%s\"]}\n",
                                            variable);
    g_autoptr(GBytes) frame = compress(text, strlen(text));
    g_autoptr(RecordBatch) batch = record_batch_new();
    assert_true(wire_decode_lines(text, strlen(text), batch, NULL));
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) dead = probe_new(PROBE_DOWN);
    Journal *journal = rig_start(directory, ROOMY, dead, NULL);
    assert_true(journal_receive(journal, batch, &(SentLines){frame}, NULL));
    rig_close_behind(journal);

    g_autoptr(GPtrArray) segments = rig_segments(directory);
    g_autofree char *essential = NULL;
    gsize size;
    assert_true(g_file_get_contents(segments->pdata[0], &essential, &size, NULL));
    g_autoptr(Probe) probe = rig_drain(directory, ROOMY);
    assert_int_equal(probe->records->len, 2);
    assert_string_equal(list_next(((SubmissionRecord *)probe->records->pdata[1])->environment, NULL),
                        expected);
    return memmem(essential, size, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)) != NULL;
}

TEST(a_received_frame_is_kept_unless_it_has_a_secret_or_no_checksum)
{
    assert_true(keeps_as_sent("A=1", compress_bytes, "A=1"));
    assert_false(keeps_as_sent("A=1", compress_unchecked, "A=1"));
    assert_false(keeps_as_sent("PASSWORD=hunter2", compress_bytes, "PASSWORD=" REDACTED));
}

TEST(a_kept_frame_proves_no_owner_that_was_doubted_when_it_came)
{
    static const char text[] = "{\"v\":1,\"kind\":\"node_totals\",\"job\":\"1\",\"uid\":5}\n";
    g_autoptr(GBytes) frame = compress_bytes(text, strlen(text));
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) dead = probe_new(PROBE_DOWN);
    Journal *journal = rig_start(directory, ROOMY, dead, NULL);
    for (gboolean doubted = FALSE; doubted <= TRUE; doubted++) {
        g_autoptr(RecordBatch) batch = record_batch_new();
        assert_true(wire_decode_lines(text, strlen(text), batch, NULL));
        assert_true(journal_receive(journal, batch, &(SentLines){frame, doubted}, NULL));
    }
    rig_close_behind(journal);
    g_autoptr(Probe) probe = rig_drain(directory, ROOMY);
    assert_int_equal(probe->records->len, 2);
    assert_int_equal(((NodeTotalsRecord *)probe->records->pdata[0])->uid, 5);
    assert_int_equal(((NodeTotalsRecord *)probe->records->pdata[1])->uid, -7);
}

TEST(a_full_journal_refuses_what_a_vital_sink_would_lose)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) store = probe_new(PROBE_HUNG);
    g_autoptr(Probe) dead = probe_new(PROBE_DOWN);
    Journal *journal = start(directory, SMALL, store, (SinkService){.vital = TRUE}, dead);
    g_autoptr(GError) error = NULL;
    guint accepted = 0;
    while (accepted < 1000 &&
           rig_try_append(journal, numbered_record(RECORD_SAMPLE, "1", accepted, 1000), &error))
        accepted++;
    assert_error_contains(error, "is full");
    assert_int_equal(error->code, ERROR_TIMEOUT);
    assert_false(rig_try_append(journal, numbered_record(RECORD_SUBMISSION, "1", 0, 1000), NULL));

    probe_set_mode(store, PROBE_UP);
    for (guint last = accepted + 300; accepted < last; accepted++) {
        AWAIT(first_lag(journal).bytes < SMALL / 2);
        rig_append(journal, numbered_record(RECORD_SAMPLE, "1", accepted, 1000));
    }
    probe_set_mode(dead, PROBE_UP);
    rig_close(journal);
    assert_int_equal(store->records->len, accepted);
    assert_int_equal(store->gaps->len, 0);
    assert_true(probe_missed(dead, "1", "journal-full") >= 300);
}

TEST(a_sink_with_an_interval_waits_for_a_full_batch_or_the_end)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) slow = probe_new(PROBE_UP);
    g_autoptr(Probe) quick = probe_new(PROBE_UP);
    Journal *journal = start(directory, ROOMY, slow, (SinkService){DAY_US, 100 * KIB}, quick);
    for (guint i = 0; i < 20; i++) {
        rig_append(journal, numbered_record(RECORD_SAMPLE, "1", i, 10));
        probe_await(slow, &slow->records->len, 1);
        probe_await(quick, &quick->records->len, i + 1);
    }
    assert_int_equal(g_atomic_int_get(&slow->calls), 1);
    rig_append(journal, numbered_record(RECORD_SAMPLE, "1", 20, 95 * KIB));
    probe_await(slow, &slow->records->len, 21);
    rig_append(journal, numbered_record(RECORD_SAMPLE, "1", 21, 10));
    rig_close(journal);
    assert_int_equal(slow->records->len, 22);
    assert_int_equal(slow->calls, 3);
}

TEST(a_sink_gets_what_waits_once_its_interval_is_over)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = start(directory, ROOMY, probe, (SinkService){100 * MILLISECOND_US}, NULL);
    for (guint i = 0; i < 3; i++) {
        rig_append(journal, numbered_record(RECORD_SAMPLE, "1", i, 10));
        probe_await(probe, &probe->records->len, i + 1);
    }
    rig_close(journal);
}

TEST(lag_is_what_a_sink_has_yet_to_get)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, ROOMY, probe, NULL);
    rig_append(journal, numbered_record(RECORD_SAMPLE, "1", 0, 1000));
    AWAIT(first_lag(journal).bytes == 0);
    gint64 delivered_bytes = rig_segment_bytes(directory), before_us = g_get_real_time();

    probe_set_mode(probe, PROBE_DOWN);
    rig_append(journal, numbered_record(RECORD_SAMPLE, "1", 1, 1000));
    rig_append(journal, numbered_record(RECORD_PROCESS, "1", 2, 1000));
    AWAIT(first_lag(journal).failing);
    SinkLag lag = first_lag(journal);
    assert_string_equal(lag.name, "first");
    assert_int_equal(lag.bytes, rig_segment_bytes(directory) - delivered_bytes);
    assert_in_range(lag.age_us, 1, g_get_real_time() - before_us);

    probe_set_mode(probe, PROBE_UP);
    AWAIT(first_lag(journal).bytes == 0);
    assert_false(first_lag(journal).failing || first_lag(journal).age_us);
    rig_close(journal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_that_come_during_a_flush_share_the_next_and_are_answered_after_it),
        cmocka_unit_test(a_failed_flush_acknowledges_nothing_and_closing_answers_all),
        cmocka_unit_test(many_threads_can_append_at_once),
        cmocka_unit_test(a_received_frame_is_kept_unless_it_has_a_secret_or_no_checksum),
        cmocka_unit_test(a_kept_frame_proves_no_owner_that_was_doubted_when_it_came),
        cmocka_unit_test(a_full_journal_refuses_what_a_vital_sink_would_lose),
        cmocka_unit_test(a_sink_with_an_interval_waits_for_a_full_batch_or_the_end),
        cmocka_unit_test(a_sink_gets_what_waits_once_its_interval_is_over),
        cmocka_unit_test(lag_is_what_a_sink_has_yet_to_get),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

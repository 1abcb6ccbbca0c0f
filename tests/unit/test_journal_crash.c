/* Crashes and damage. The random tests are seeded, and a failure names its seed. */
#include "journal_rig.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

#define ROOMY (256 * MIB)
#define MAX_RECORDS 100000

static const RecordKind kinds[] = {RECORD_SAMPLE, RECORD_PROCESS, RECORD_SUBMISSION};

/* Returns the one segment, which has a frame for each of the jobs "0", "1" and "2". `ends` is where. */
static GBytes *write_three(const char *directory, char **path, gsize *ends)
{
    Journal *journal = rig_start(directory, ROOMY, NULL, NULL);
    for (guint i = 0; i < 3; i++) {
        rig_append(journal, numbered_record(RECORD_SUBMISSION, (char[]){(char)('0' + i), 0}, i, 20));
        ends[i] = rig_segment_bytes(directory);
    }
    rig_close(journal);
    g_autoptr(GPtrArray) paths = rig_segments(directory);
    *path = g_path_get_basename(paths->pdata[0]);
    return file_read(AT_FDCWD, paths->pdata[0], MIB);
}

TEST(a_segment_cut_at_any_byte_keeps_its_whole_frames_and_goes_on)
{
    auto_scratch char *source = scratch_new();
    g_autofree char *name = NULL;
    gsize ends[3];
    g_autoptr(GBytes) segment = write_three(source, &name, ends);
    for (gsize size = 0; size <= ends[1]; size++) {
        auto_scratch char *directory = scratch_new();
        g_free(scratch_write(directory, name, g_bytes_get_data(segment, NULL), (gssize)size));
        g_autoptr(Probe) probe = probe_new(PROBE_UP);
        Journal *journal = rig_start(directory, ROOMY, probe, NULL);
        rig_offer(journal, numbered_record(RECORD_SUBMISSION, "new", 9, 20));
        rig_close(journal);
        guint whole = (size >= ends[0]) + (size >= ends[1]);
        assert_int_equal(probe->records->len, whole + 1);
        assert_int_equal(record_number(probe->records, whole), 9);
        assert_int_equal(probe->gaps->len, 0);
    }
}

TEST(damage_to_any_byte_costs_its_frame_at_most_and_is_counted_once)
{
    auto_scratch char *source = scratch_new();
    g_autofree char *name = NULL;
    gsize ends[3];
    g_autoptr(GBytes) segment = write_three(source, &name, ends);
    guint named = 0, unnamed = 0;
    for (gsize at = ends[0]; at < ends[2]; at++) {
        auto_scratch char *directory = scratch_new();
        g_autoptr(GString) damaged = g_string_new_len(g_bytes_get_data(segment, NULL), (gssize)ends[2]);
        damaged->str[at] ^= 0x21;
        g_free(scratch_write(directory, name, damaged->str, (gssize)damaged->len));
        g_autoptr(Probe) probe = rig_drain(directory, ROOMY);

        const char *job = at < ends[1] ? "1" : "2";
        assert_int_equal(probe->records->len - probe_count(probe, RECORD_SUBMISSION, job), 2);
        assert_int_equal(probe->records->len + probe_missed(probe, NULL, "journal-damaged"), 3);
        for (guint i = 0; i < probe->records->len; i++) {
            const Record *got = probe->records->pdata[i];
            auto_record Record *sent = numbered_record(RECORD_SUBMISSION, got->job, got->time_us, 20);
            assert_true(record_equal(got, sent));
        }
        named += probe_missed(probe, job, NULL);
        unnamed += probe_missed(probe, NULL, NULL) - probe_missed(probe, job, NULL);
    }
    assert_int_equal(unnamed, 2 * 28); /* only a damaged header hides whose records they were */
    assert_true(named > 0);
}

TEST(a_damaged_cursor_repeats_records_and_a_damaged_count_is_a_gap)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *name = NULL;
    gsize ends[3];
    g_bytes_unref(write_three(directory, &name, ends));
    g_free(scratch_write(directory, "first.cursor", "sixteen bytes...", -1));
    g_free(scratch_write(directory, "first.missed", "rubbish", -1));
    g_autoptr(Probe) probe = rig_drain(directory, ROOMY);
    assert_int_equal(probe->records->len, 3);
    assert_int_equal(probe_missed(probe, NULL, "journal-damaged"), 1);
}

TEST(a_segment_that_someone_deletes_is_a_gap_and_writing_goes_on)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_try_open(directory, ROOMY, NULL);
    assert_true(journal_add_sink(journal, "first", &probe_sink, probe, NULL));
    rig_append(journal, numbered_record(RECORD_SUBMISSION, "7", 0, 20));
    g_autoptr(GPtrArray) paths = rig_segments(directory);
    assert_int_equal(unlink(paths->pdata[0]), 0);
    rig_append(journal, numbered_record(RECORD_SUBMISSION, "7", 1, 20));
    journal_start(journal);
    rig_close(journal);
    assert_int_equal(probe->records->len, 1);
    assert_int_equal(record_number(probe->records, 0), 1);
    assert_int_equal(probe_missed(probe, NULL, "journal-damaged"), 1);
}

/* What the killed writers share with the test. */
typedef struct {
    gint next;
    gint acknowledged[MAX_RECORDS];
    gint delivered[MAX_RECORDS];
    gint faults;
} Ledger;

static void *crash_record(gint64 number)
{
    return numbered_record(kinds[number % 3], "7", number, number * 7919 % 30000);
}

static SinkResult mark_delivered(void *sink, const RecordBatch *batch, G_GNUC_UNUSED GError **error)
{
    Ledger *ledger = sink;
    for (guint i = 0; i < batch->len; i++) {
        const Record *got = batch->pdata[i];
        auto_record Record *sent = got->kind == RECORD_GAP ? NULL : crash_record(got->time_us);
        if (sent && record_equal(got, sent))
            ledger->delivered[got->time_us] = TRUE;
        else
            ledger->faults++;
    }
    g_usleep(MILLISECOND_US);
    return SINK_DELIVERED;
}

static void keep_ledger(G_GNUC_UNUSED void *sink)
{
}

static Journal *start_with_ledger(const char *directory, Ledger *ledger)
{
    static const SinkType ledger_sink = {"ledger", NULL, mark_delivered, keep_ledger};
    Journal *journal = rig_try_open(directory, 64 * MIB, NULL);
    if (!journal || !journal_add_sink(journal, "ledger", &ledger_sink, ledger, NULL))
        abort();
    journal_start(journal);
    return journal;
}

static void G_GNUC_NORETURN write_until_killed(const char *directory, Ledger *ledger)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Journal *journal = start_with_ledger(directory, ledger);
    for (gint number; (number = g_atomic_int_add(&ledger->next, 1)) < MAX_RECORDS;) {
        if (number % 2 == 0)
            rig_offer(journal, crash_record(number));
        else if (rig_try_append(journal, crash_record(number), NULL))
            ledger->acknowledged[number] = TRUE;
        else
            abort();
    }
    abort();
}

TEST(kill_9_at_any_moment_loses_nothing_that_was_acknowledged)
{
    auto_scratch char *directory = scratch_new();
    Ledger *ledger = mmap(NULL, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < 60; round++) {
        /* Some rounds end during recovery, and the others after some records. */
        gint target = ledger->next + (round % 4 == 0 ? 0 : g_rand_int_range(random, 2, 40));
        pid_t writer = fork();
        if (writer == 0)
            write_until_killed(directory, ledger);
        int status;
        while (g_atomic_int_get(&ledger->next) < target && waitpid(writer, &status, WNOHANG) == 0)
            g_usleep(200);
        g_usleep(g_rand_int_range(random, 0, 2000));
        assert_int_equal(waitpid(writer, &status, WNOHANG), 0);
        kill(writer, SIGKILL);
        assert_int_equal(waitpid(writer, &status, 0), writer);
        assert_int_equal(WTERMSIG(status), SIGKILL);
    }
    rig_close(start_with_ledger(directory, ledger));

    guint acknowledged = 0;
    for (gint number = 0; number < ledger->next; number++) {
        acknowledged += ledger->acknowledged[number];
        if (ledger->acknowledged[number] && !ledger->delivered[number])
            fail_msg("record %d was acknowledged and never delivered", number);
    }
    assert_true(acknowledged > 100);
    assert_int_equal(ledger->faults, 0);
    assert_int_equal(rig_segment_bytes(directory), 0);
    munmap(ledger, sizeof(Ledger));
}

static guint count_distinct(const Probe *probe, const char *job)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < probe->records->len; i++) {
        Record *record = probe->records->pdata[i];
        if (g_str_equal(record->job, job))
            g_hash_table_add(numbers, &record->time_us);
    }
    return g_hash_table_size(numbers);
}

static void run_random_history(guint32 seed)
{
    const gint64 max_bytes = 64 * KIB;
    const char *const jobs[] = {"1", "2", "3"};
    guint sent[3] = {0};
    auto_scratch char *directory = scratch_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Probe *probes[] = {probe_new(PROBE_UP), probe_new(PROBE_DOWN)};
    Journal *journal = rig_start(directory, max_bytes, probes[0], probes[1]);
    for (guint step = 0; step < 300; step++) {
        gint choice = g_rand_int_range(random, 0, 100), job = g_rand_int_range(random, 0, 3);
        if (choice < 4) {
            probe_set_mode(probes[choice % 2], g_rand_boolean(random) ? PROBE_UP : PROBE_DOWN);
        } else if (choice < 6) {
            journal_close(journal, 0, NULL);
            assert_in_range(rig_segment_bytes(directory), 0, max_bytes);
            journal = rig_start(directory, max_bytes, probes[0], probes[1]);
        } else {
            RecordKind kind = kinds[g_rand_int_range(random, 0, 3)];
            void *record = numbered_record(kind, jobs[job], step, g_rand_int_range(random, 0, 3000));
            (choice < 50 ? rig_append : rig_offer)(journal, record);
            sent[job]++;
        }
    }
    probe_set_mode(probes[0], PROBE_UP);
    probe_set_mode(probes[1], PROBE_UP);
    rig_close(journal);

    for (guint i = 0; i < G_N_ELEMENTS(probes); i++) {
        for (guint job = 0; job < 3; job++) {
            gint64 got = count_distinct(probes[i], jobs[job]);
            gint64 missed = probe_missed(probes[i], jobs[job], "journal-full");
            if (got + missed < sent[job] || missed > sent[job])
                fail_msg("seed %u: of %u records, %ld came and %ld are gaps", seed, sent[job], got, missed);
        }
        assert_int_equal(probe_missed(probes[i], NULL, "journal-damaged"), 0);
        probe_free(probes[i]);
    }
}

TEST(whatever_happens_each_record_arrives_or_is_counted)
{
    for (guint32 seed = 1; seed <= 12; seed++)
        run_random_history(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kill_9_at_any_moment_loses_nothing_that_was_acknowledged),
        cmocka_unit_test(a_segment_cut_at_any_byte_keeps_its_whole_frames_and_goes_on),
        cmocka_unit_test(damage_to_any_byte_costs_its_frame_at_most_and_is_counted_once),
        cmocka_unit_test(a_damaged_cursor_repeats_records_and_a_damaged_count_is_a_gap),
        cmocka_unit_test(a_segment_that_someone_deletes_is_a_gap_and_writing_goes_on),
        cmocka_unit_test(whatever_happens_each_record_arrives_or_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A full journal and a full disk: what is given up, and that all of it is counted. */
#include "journal_rig.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "journal/losses.h"

#define SMALL (128 * KIB)
#define ROOMY (256 * MIB)

static const RecordKind kinds[] = {RECORD_SAMPLE, RECORD_PROCESS, RECORD_SUBMISSION};
static const char *const jobs[] = {"samples", "details", "scripts"};

static void append_rounds(Journal *journal, guint rounds, gsize bytes)
{
    for (guint i = 0; i < 3 * rounds; i++)
        rig_append(journal, numbered_record(kinds[i % 3], jobs[i % 3], i, bytes));
}

static void assert_all_accounted(const Probe *probe, guint rounds, const char *cause)
{
    for (guint i = 0; i < 3; i++)
        assert_int_equal(probe_count(probe, kinds[i], jobs[i]) + probe_missed(probe, jobs[i], cause), rounds);
}

TEST(samples_go_first_and_scripts_last)
{
    /* A round takes 2.7 KB of disk. */
    const struct {
        guint rounds;
        gboolean lost[3];
    } cases[] = {{30, {0, 0, 0}}, {55, {1, 0, 0}}, {100, {1, 1, 0}}, {200, {1, 1, 1}}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_scratch char *directory = scratch_new();
        g_autoptr(Probe) dead = probe_new(PROBE_DOWN);
        Journal *journal = rig_start(directory, SMALL, dead, NULL);
        append_rounds(journal, cases[i].rounds, 1000);
        assert_in_range(rig_segment_bytes(directory), SMALL / 2, SMALL);
        rig_close_behind(journal);

        g_autoptr(Probe) probe = rig_drain(directory, SMALL);
        assert_all_accounted(probe, cases[i].rounds, "journal-full");
        for (guint worth = 0; worth < 3; worth++)
            assert_int_equal(probe_missed(probe, jobs[worth], NULL) > 0, cases[i].lost[worth]);
        assert_int_equal(record_number(probe->records, probe->records->len - 1), 3 * cases[i].rounds - 1);

        g_autoptr(Probe) again = rig_drain(directory, SMALL);
        assert_int_equal(again->calls, 0);
    }
}

TEST(a_dead_sink_costs_a_healthy_one_nothing)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) dead = probe_new(PROBE_DOWN);
    g_autoptr(Probe) healthy = probe_new(PROBE_UP);
    Journal *journal = rig_start(directory, SMALL, dead, healthy);
    for (guint round = 1; round <= 20; round++) {
        append_rounds(journal, 10, 1000);
        probe_await(healthy, &healthy->records->len, 30 * round);
    }
    rig_close_behind(journal);
    assert_int_equal(healthy->records->len, 600);
    assert_int_equal(healthy->gaps->len, 0);

    g_autoptr(Probe) revived = rig_drain(directory, SMALL);
    assert_all_accounted(revived, 200, "journal-full");
    assert_true(probe_missed(revived, "scripts", NULL) > 0);
    assert_int_equal(revived->gaps->len, 3);
    for (guint i = 0; i < revived->gaps->len; i++) {
        const Record *gap = revived->gaps->pdata[i];
        gboolean of_stay = !g_str_equal(gap->job, "scripts");
        assert_string_equal(gap->cluster, "test");
        assert_int_equal(g_strcmp0(gap->node, of_stay ? "node1" : NULL), 0);
        assert_true(gap->first_seen_us == (of_stay ? 1000 : UNKNOWN));
    }
}

TEST(a_record_larger_than_the_journal_displaces_nothing)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(Probe) dead = probe_new(PROBE_DOWN);
    Journal *journal = rig_start(directory, SMALL, dead, NULL);
    rig_append(journal, numbered_record(RECORD_SAMPLE, "small", 0, 10));
    rig_append(journal, numbered_record(RECORD_SUBMISSION, "huge", 1, MIB));
    rig_close_behind(journal);
    g_autoptr(Probe) probe = rig_drain(directory, SMALL);
    assert_int_equal(probe_count(probe, RECORD_SAMPLE, "small"), 1);
    assert_int_equal(probe_missed(probe, "huge", "journal-full"), 1);
}

TEST(the_losses_of_very_many_jobs_take_bounded_memory_and_add_up)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = g_build_filename(directory, "missed", NULL);
    Losses *losses = losses_open(path);
    for (guint i = 0; i < LOSSES_MAX_GAPS + 100; i++) {
        g_autofree char *job = g_strdup_printf("%u", i);
        losses_add(losses, LOSS_JOURNAL_FULL, &(Record){.job = job}, 2);
    }
    losses_save(losses);
    losses_free(losses);

    losses = losses_open(path);
    g_autoptr(RecordBatch) gaps = losses_untold(losses);
    assert_int_equal(gaps->len, LOSSES_MAX_GAPS + 1);
    for (guint i = 0; i < gaps->len; i++) {
        const GapRecord *gap = gaps->pdata[i];
        assert_int_equal(gap->count, gap->head.job ? 2 : 200);
    }
    losses_add(losses, LOSS_JOURNAL_FULL, &(Record){.job = "5"}, 1);
    losses_told(losses, gaps);
    g_autoptr(RecordBatch) rest = losses_untold(losses);
    assert_int_equal(rest->len, 1);
    assert_int_equal(((const GapRecord *)rest->pdata[0])->count, 3);
    losses_free(losses);
}

/* A real small file system where this process may mount one, and else a limit on the size of files. */
typedef struct {
    char *directory;
    gboolean mounted;
    struct rlimit unlimited;
} Disk;

static gboolean may_mount;

static int make_disk(void **state)
{
    Disk *disk = *state = g_new0(Disk, 1);
    disk->directory = scratch_new();
    disk->mounted = may_mount && mount("tmpfs", disk->directory, "tmpfs", 0, "size=32m") == 0;
    print_message("full disk: %s\n", disk->mounted ? "a tmpfs" : "RLIMIT_FSIZE");
    return getrlimit(RLIMIT_FSIZE, &disk->unlimited);
}

static void set_full(const Disk *disk, gboolean full)
{
    g_autofree char *ballast = g_build_filename(disk->directory, "ballast", NULL);
    if (!disk->mounted) {
        struct rlimit limit = {full ? 100 : disk->unlimited.rlim_cur, disk->unlimited.rlim_max};
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    } else if (full) {
        static const char block[4096];
        auto_descriptor file = open(ballast, O_WRONLY | O_CREAT | O_APPEND, 0600);
        while (file_write_all(file, block, sizeof block))
            continue;
        assert_int_equal(errno, ENOSPC);
    } else {
        unlink(ballast);
    }
}

static int remove_disk(void **state)
{
    Disk *disk = *state;
    set_full(disk, FALSE);
    if (disk->mounted)
        umount2(disk->directory, MNT_DETACH);
    scratch_clear(&disk->directory);
    g_free(disk);
    return 0;
}

TEST(on_a_full_disk_appends_fail_and_offers_wait)
{
    const Disk *disk = *state;
    g_autoptr(Probe) probe = probe_new(PROBE_DOWN);
    Journal *journal = rig_start(disk->directory, ROOMY, probe, NULL);
    rig_append(journal, numbered_record(RECORD_SUBMISSION, "7", 0, 100));
    gint64 bytes = rig_segment_bytes(disk->directory);

    set_full(disk, TRUE);
    g_autoptr(GError) error = NULL;
    gboolean appended = rig_try_append(journal, numbered_record(RECORD_SUBMISSION, "7", 1, 20000), &error);
    gint64 bytes_after = rig_segment_bytes(disk->directory);
    rig_offer(journal, numbered_record(RECORD_SAMPLE, "7", 2, 20000));
    g_usleep(200 * MILLISECOND_US); /* lets the writer fail, though the outcome is the same if it does not */
    set_full(disk, FALSE);
    assert_false(appended);
    assert_error_contains(error, disk->mounted ? "no space left on device (make room" : "file too large");
    assert_int_equal(bytes_after, bytes);

    probe_set_mode(probe, PROBE_UP);
    probe_await(probe, &probe->records->len, 2);
    rig_append(journal, numbered_record(RECORD_SUBMISSION, "7", 1, 20000));
    rig_close(journal);
    assert_int_equal(probe_count(probe, RECORD_SUBMISSION, "7"), 2);
    assert_int_equal(probe_count(probe, RECORD_SAMPLE, "7"), 1);
    assert_int_equal(probe->gaps->len, 0);
}

TEST(offers_that_outgrow_their_memory_lose_samples_first)
{
    const Disk *disk = *state;
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(disk->directory, ROOMY, probe, NULL);
    set_full(disk, TRUE);
    const guint rounds = 500;
    for (guint i = 0; i < 3 * rounds; i++)
        rig_offer(journal, numbered_record(kinds[i % 3], jobs[i % 3], i, i % 3 == 0 ? 40000 : 5000));
    probe_await(probe, &probe->gaps->len, 1);
    set_full(disk, FALSE);
    rig_close(journal);
    assert_all_accounted(probe, rounds, "journal-unwritten");
    assert_int_equal(probe_missed(probe, "samples", NULL), probe_missed(probe, NULL, NULL));
}

TEST(a_job_that_floods_that_memory_costs_another_nothing)
{
    const Disk *disk = *state;
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(disk->directory, ROOMY, probe, NULL);
    set_full(disk, TRUE);
    for (guint i = 0; i < 900; i++) {
        Record *record = i % 3 ? numbered_record(i % 3 == 1 ? RECORD_SAMPLE : RECORD_PROCESS, "quiet", i, 100)
                               : numbered_record(RECORD_PROCESS, "flood", i, 80000);
        record->first_seen_us += i % 3 != 0;
        rig_offer(journal, record);
    }
    probe_await(probe, &probe->gaps->len, 1);
    set_full(disk, FALSE);
    rig_close(journal);
    assert_int_equal(probe_missed(probe, "flood", "journal-unwritten"), probe_missed(probe, NULL, NULL));
    assert_int_equal(probe_count(probe, RECORD_SAMPLE, "quiet"), 300);
    assert_int_equal(probe_count(probe, RECORD_PROCESS, "quiet"), 300);
}

TEST(closing_on_a_full_disk_says_what_was_lost)
{
    const Disk *disk = *state;
    g_autoptr(Probe) probe = probe_new(PROBE_UP);
    Journal *journal = rig_start(disk->directory, ROOMY, probe, NULL);
    set_full(disk, TRUE);
    rig_offer(journal, numbered_record(RECORD_PROCESS, "7", 0, 1000));
    rig_offer(journal, numbered_record(RECORD_SUBMISSION, "7", 1, 1000));
    g_autoptr(GError) error = NULL;
    gboolean closed = journal_close(journal, PATIENCE_US, &error);
    Journal *reopened = rig_try_open(disk->directory, ROOMY, NULL);
    set_full(disk, FALSE);
    assert_false(closed);
    assert_error_contains(error, "2 records were lost: cannot write to the journal");
    assert_int_equal(probe_missed(probe, "7", "journal-unwritten"), 2);
    assert_non_null(reopened);
    rig_close(reopened);
}

int main(void)
{
    signal(SIGXFSZ, SIG_IGN);
    may_mount = unshare(CLONE_NEWNS) == 0 && mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_go_first_and_scripts_last),
        cmocka_unit_test(a_dead_sink_costs_a_healthy_one_nothing),
        cmocka_unit_test(a_record_larger_than_the_journal_displaces_nothing),
        cmocka_unit_test(the_losses_of_very_many_jobs_take_bounded_memory_and_add_up),
        cmocka_unit_test_setup_teardown(on_a_full_disk_appends_fail_and_offers_wait, make_disk, remove_disk),
        cmocka_unit_test_setup_teardown(offers_that_outgrow_their_memory_lose_samples_first, make_disk,
                                        remove_disk),
        cmocka_unit_test_setup_teardown(a_job_that_floods_that_memory_costs_another_nothing, make_disk,
                                        remove_disk),
        cmocka_unit_test_setup_teardown(closing_on_a_full_disk_says_what_was_lost, make_disk, remove_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

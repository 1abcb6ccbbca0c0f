/* Made-up calls on files, folded into records. */
#include <malloc.h>

#include "base/units.h"
#include "files_rig.h"
#include "recorder/files/file_list.h"
#include "unit.h"

static void read_numbered(const char *directory, guint first, guint count, guint per_directory, gint64 bytes)
{
    for (guint i = first; i < first + count; i++) {
        char path[96];
        g_snprintf(path, sizeof path, "%s/%u/%u", directory, i / per_directory, i);
        USE(path, .read_bytes = bytes, .reads = 1, .opens = 1);
    }
}

typedef struct {
    guint count;
    gint64 read_bytes;
} Level;

static Level add_up(gboolean is_directory)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Level level = {0};
    for (guint i = files_rig.sent->len; i-- > 0;) {
        const FileRecord *file = files_rig.sent->pdata[i];
        if (file->head.kind == RECORD_FILE && file->is_directory == is_directory &&
            g_hash_table_add(seen, file->path))
            level = (Level){level.count + 1, level.read_bytes + file->use.read_bytes};
    }
    return level;
}

static gint earliest_first(gconstpointer a, gconstpointer b)
{
    return (*(Record *const *)a)->time_us < (*(Record *const *)b)->time_us ? -1 : 1;
}

/* The mount's samples, as "SECONDS:READ_BYTES". */
static char *series_of(const char *mount)
{
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < files_rig.sent->len; i++) {
        SampleRecord *sample = files_rig.sent->pdata[i];
        if (sample->head.kind == RECORD_SAMPLE && sample->source == SOURCE_MOUNT &&
            g_str_equal(sample->subject, mount))
            g_ptr_array_add(samples, sample);
    }
    g_ptr_array_sort(samples, earliest_first);
    for (guint i = 0; i < samples->len; i++) {
        const SampleRecord *sample = samples->pdata[i];
        g_string_append_printf(text, "%s%d:%d", i ? " " : "",
                               (int)((sample->head.time_us - sample->head.first_seen_us) / SECOND_US),
                               (int)sample->values[METRIC_READ_BYTES]);
    }
    return g_string_free(text, FALSE);
}

TEST(a_file_counts_in_its_directory_its_mount_and_the_job)
{
    FileEvent event =
        files_rig_event("/scratch/run/in", (FileUse){.read_bytes = 100, .reads = 2, .opens = 1});
    event.size_bytes = 400;
    event.modified_us = 55;
    files_rig_tell(event);
    event.size_bytes = 900;
    files_rig_tell(event);
    event.path = NULL;
    files_rig_tell(event);
    USE("/scratch/run/out", .write_bytes = 7, .no_space = 1);
    USE("/home/notes", .read_bytes = 1);
    files_rig_end();

    const FileRecord *input = files_rig_file("/scratch/run/in"), *directory = files_rig_file("/scratch/run");
    assert_string_equal(input->mount, "/scratch");
    assert_true(input->use.read_bytes == 200 && input->size_bytes == 400 && input->modified_us == 55);
    assert_true(input->number == 1 && !input->estimated && !input->is_directory);
    assert_true(directory->is_directory && directory->use.read_bytes == 200 && directory->use.no_space == 1);
    const MountRecord *mount = files_rig_mount("/scratch");
    assert_string_equal(mount->storage, "nfs");
    assert_true(mount->shared && mount->use.read_bytes == 300 && mount->use.write_bytes == 7);
    const NodeTotalsRecord *totals = files_rig_last(RECORD_NODE_TOTALS);
    assert_true(totals->read_bytes == 301 && totals->write_bytes == 7);
    assert_null(files_rig_last(RECORD_GAP));
}

TEST(no_calls_are_zero_but_off_is_unknown_and_a_source_that_cannot_count_says_so)
{
    files_rig_end();
    assert_int_equal(((const NodeTotalsRecord *)files_rig_last(RECORD_NODE_TOTALS))->read_bytes, 0);
    files_rig_restart("[capture]\nfiles = off\n", TRUE);
    assert_null(files_rig.capture.files.file);
    files_rig_end();
    assert_int_equal(((const NodeTotalsRecord *)files_rig_last(RECORD_NODE_TOTALS))->read_bytes, UNKNOWN);
    assert_int_equal(files_rig_gap("files-sampled"), 0);
    files_rig_restart("", FALSE);
    files_rig_end();
    assert_int_equal(((const NodeTotalsRecord *)files_rig_last(RECORD_NODE_TOTALS))->read_bytes, UNKNOWN);
    assert_contains(((const GapRecord *)files_rig_last(RECORD_GAP))->detail, "no hook could count files");
}

TEST(pseudo_file_systems_are_left_out_and_a_containers_own_go_by_their_type)
{
    FileEvent event = files_rig_event("/proc/cpuinfo", (FileUse){.read_bytes = 5});
    event.device = PROC_DEVICE;
    files_rig_tell(event);
    event.device = makedev(0, 900);
    event.file_system = "proc";
    files_rig_tell(event);
    event.file_system = "squashfs";
    event.path = "/opt/table";
    files_rig_tell(event);
    files_rig_end();
    assert_null(files_rig_file("/proc/cpuinfo"));
    assert_string_equal(files_rig_file("/opt/table")->mount, "(private squashfs)");
    assert_int_equal(((const NodeTotalsRecord *)files_rig_last(RECORD_NODE_TOTALS))->read_bytes, 5);
}

TEST(too_many_mounts_are_totalled_together)
{
    FileEvent event = files_rig_event("/x", (FileUse){.read_bytes = 1});
    event.device = makedev(0, 900);
    for (int i = 0; i < MOST_MOUNTS + 10; i++) {
        g_autofree char *type = g_strdup_printf("fuse.%d", i);
        event.file_system = type;
        files_rig_tell(event);
    }
    assert_int_equal(files_rig_report(1, RECORD_MOUNT), MOST_MOUNTS + 1);
    assert_int_equal(files_rig_mount(OTHER_MOUNTS)->use.read_bytes, 10);
    assert_int_equal(files_rig_gap("mounts-merged"), 1);
}

/* The sanitizers have an allocator of their own, for which this is 0. */
static gint64 heap_bytes(void)
{
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 heap = mallinfo2();
#else
    struct mallinfo heap = mallinfo();
#endif
    return (gint64)(heap.uordblks + heap.hblkhd);
}

TEST(a_million_files_fit_in_fixed_memory_and_the_heavy_ones_are_found)
{
    const guint million = 1000000, batch = 500;
    gint64 before = heap_bytes();
    read_numbered("/scratch/many", 0, 1000, 10, 1000);
    USE("/scratch/early", .read_bytes = 900000);
    for (guint i = 1000; i < million; i += batch) {
        read_numbered("/scratch/many", i, batch, 10, 1000);
        USE("/scratch/steady", .read_bytes = 2000);
    }
    USE("/scratch/late", .read_bytes = GIB);
    USE("/scratch/many/200/2000", .read_bytes = GIB);
    assert_true(heap_bytes() - before < 4 * MIB);
    files_rig_end();

    assert_non_null(files_rig_file("/scratch/many/49/499"));
    assert_int_equal(files_rig_file("/scratch/early")->use.read_bytes, 900000);
    assert_int_equal(files_rig_file("/scratch/steady")->use.read_bytes, (million - 1000) / batch * 2000);
    assert_false(files_rig_file("/scratch/late")->estimated);
    assert_true(files_rig_file("/scratch/many/200/2000")->estimated);
    Level files = add_up(FALSE), directories = add_up(TRUE);
    assert_int_equal(files.count, KEEP_FIRST_FILES + KEEP_HEAVIEST_FILES);
    assert_in_range(files_rig_gap("files-not-kept"), million * 0.98, million + 3 - files.count);
    assert_true(directories.count <= KEEP_DIRECTORIES);
    assert_int_equal(directories.read_bytes, files_rig_mount("/scratch")->use.read_bytes);
    assert_true(files_rig_file("/scratch/many")->use.read_bytes > GIB + million * 990);
    assert_int_equal(files_rig_gap("directories-merged"), 1);
}

TEST(a_random_tree_has_few_directories_and_they_add_up)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 50000; i++) {
        g_autoptr(GString) path = g_string_new(i % 2 ? "/scratch" : "");
        for (int depth = g_rand_int_range(random, 1, 12); depth > 0; depth--)
            g_string_append_printf(path, "/%d", g_rand_int_range(random, 0, 300));
        USE(path->str, .read_bytes = 1);
    }
    USE("relative", .read_bytes = 1);
    files_rig_end();
    assert_in_range(add_up(TRUE).count, 400, KEEP_DIRECTORIES + 2);
    assert_int_equal(add_up(TRUE).read_bytes, 50001);
}

TEST(libraries_modules_and_searches_leave_room_for_the_jobs_own_files)
{
    read_numbered("/home/a/venv/lib/python3.11/site-packages", 0, 3000, 3, 5000);
    for (int i = 0; i < 1000; i++) {
        g_autofree char *library = g_strdup_printf("/apps/%d/libm.so.6", i);
        g_autofree char *settings = g_strdup_printf("/home/a/%d.conf", i);
        g_autofree char *command = g_strdup_printf("/apps/%d/bin/ls", i);
        g_autofree char *listed = g_strdup_printf("/home/a/%d.old", i);
        USE(library, .metadata_calls = 1, .not_found = 1);
        USE(settings, .metadata_calls = 1, .not_found = 1);
        USE(command, .metadata_calls = 1, .not_found = 1);
        USE(listed, .metadata_calls = 1);
    }
    USE("/apps/libbig.so", .read_bytes = GIB);
    USE("/home/a/input", .read_bytes = 1);
    USE("/home/a/built.so", .write_bytes = 1);
    read_numbered("/scratch", 0, KEEP_FIRST_FILES, 1000, 1);
    USE("/home/b/locked", .denied = 1);
    files_rig_report(1, RECORD_FILE);
    assert_int_equal(files_rig_file("/home/a/input")->number, 1);
    assert_int_equal(files_rig_file("/home/a/built.so")->number, 2);
    assert_true(files_rig_file("/home/b/locked")->number > KEEP_FIRST_FILES);
    assert_non_null(files_rig_file("/apps/libbig.so"));
    assert_int_equal(files_rig_file("/home/a/venv/lib/python3.11")->use.read_bytes, 3000 * 5000);
    assert_true(add_up(TRUE).count < 10);
    assert_int_equal(add_up(FALSE).count, KEEP_FIRST_FILES + KEEP_FAILED_FILES / 2 + 2);
    assert_int_equal(files_rig_gap("files-not-kept"), 2);
}

TEST(a_glance_at_a_directory_adds_no_record_but_a_storm_does)
{
    FileEvent event = files_rig_event("/scratch/absent", (FileUse){.metadata_calls = 3, .not_found = 3});
    event.is_directory = TRUE;
    files_rig_tell(event);
    event.path = "/scratch/polled";
    event.use = (FileUse){.metadata_calls = 5000};
    files_rig_tell(event);
    assert_int_equal(files_rig_report(1, RECORD_FILE), 2);
    assert_int_equal(files_rig_file("/scratch")->use.not_found, 3);
    assert_int_equal(files_rig_file("/scratch/polled")->use.metadata_calls, 5000);
}

TEST(an_idle_mount_has_a_sample_at_each_end_of_its_rest)
{
    const gint64 bytes[] = {0, 5, 5, 0, 0, 0, 0, 20, 0, 0};
    for (gsize i = 0; i < G_N_ELEMENTS(bytes); i++) {
        FileEvent event = files_rig_event("/scratch/in", (FileUse){.read_bytes = bytes[i]});
        event.estimated = bytes[i] == 20;
        if (bytes[i])
            files_rig_tell(event);
        files_rig_report(10, RECORD_SAMPLE);
    }
    g_autofree char *series = series_of("/scratch");
    assert_string_equal(series, "10:0 20:5 30:10 40:10 70:10 80:30 90:30");
    assert_int_equal(files_rig_report(10, RECORD_SAMPLE), 1);
    assert_int_equal(((const SampleRecord *)files_rig_last(RECORD_SAMPLE))->values[METRIC_READ_BYTES], 30);
    USE("/scratch/in", .read_bytes = 1);
    files_rig_end();
    assert_int_equal(((const SampleRecord *)files_rig_last(RECORD_SAMPLE))->values[METRIC_ESTIMATED_US],
                     10 * SECOND_US);
    assert_true(files_rig_mount("/scratch")->estimated && files_rig_file("/scratch/in")->estimated);
}

TEST(totals_go_once_a_minute_and_the_busiest_file_at_once)
{
    read_numbered("/scratch", 0, 600, 1000, 1);
    for (int i = 0; i < 30; i++)
        files_rig_report(10, RECORD_FILE);
    assert_int_equal(files_rig_report(60, RECORD_FILE), 0);
    guint sent = 0;
    for (int i = 0; i < 12; i++) {
        read_numbered("/scratch", 0, 100, 1000, 1);
        sent += files_rig_report(10, RECORD_FILE);
    }
    assert_int_equal(sent, 2 * (100 + 1));

    read_numbered("/scratch", 1000, 50, 1000, 2 * MIB);
    USE("/scratch/1/hot", .read_bytes = GIB);
    assert_int_equal(files_rig_report(10, RECORD_FILE), 3 + 1);
    USE("/scratch/1/hot", .read_bytes = GIB);
    assert_int_equal(files_rig_report(10, RECORD_MOUNT), 0);
    assert_int_equal(files_rig_file("/scratch/1/hot")->use.read_bytes, 2 * GIB);
}

TEST(a_long_job_sends_a_bounded_number_of_busy_files)
{
    for (guint i = 0; i < 1000; i++) {
        read_numbered("/scratch", 3 * i, 3, 1000, 1024 * GIB);
        files_rig_report(10, RECORD_FILE);
    }
    assert_int_equal(add_up(FALSE).count, KEEP_FIRST_FILES + MOST_BUSY_FILES);
    USE("/scratch/last", .read_bytes = 2048 * GIB);
    files_rig_end();
    assert_non_null(files_rig_file("/scratch/last"));
}

TEST(an_agent_that_stops_sends_all_and_the_next_counts_from_zero)
{
    USE("/scratch/in", .read_bytes = 1);
    files_rig_report(300, RECORD_FILE);
    USE("/scratch/in", .read_bytes = 10);
    read_numbered("/scratch", 0, 600, 1000, 1);
    files_rig_restart("", TRUE);
    const FileRecord *before = files_rig_file("/scratch/in");
    assert_int_equal(before->use.read_bytes, 11);
    assert_int_equal(add_up(FALSE).count, 601);

    USE("/scratch/in", .read_bytes = 5);
    files_rig_end();
    assert_int_not_equal(files_rig_file("/scratch/in")->run, before->run);
    assert_int_equal(files_rig_mount("/scratch")->use.read_bytes, 5);
    assert_int_equal(((const SampleRecord *)files_rig_last(RECORD_SAMPLE))->values[METRIC_READ_BYTES], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_TEST(a_file_counts_in_its_directory_its_mount_and_the_job),
        FILES_TEST(no_calls_are_zero_but_off_is_unknown_and_a_source_that_cannot_count_says_so),
        FILES_TEST(pseudo_file_systems_are_left_out_and_a_containers_own_go_by_their_type),
        FILES_TEST(too_many_mounts_are_totalled_together),
        FILES_TEST(a_million_files_fit_in_fixed_memory_and_the_heavy_ones_are_found),
        FILES_TEST(a_random_tree_has_few_directories_and_they_add_up),
        FILES_TEST(libraries_modules_and_searches_leave_room_for_the_jobs_own_files),
        FILES_TEST(a_glance_at_a_directory_adds_no_record_but_a_storm_does),
        FILES_TEST(an_idle_mount_has_a_sample_at_each_end_of_its_rest),
        FILES_TEST(totals_go_once_a_minute_and_the_busiest_file_at_once),
        FILES_TEST(a_long_job_sends_a_bounded_number_of_busy_files),
        FILES_TEST(an_agent_that_stops_sends_all_and_the_next_counts_from_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

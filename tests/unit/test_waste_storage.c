#include "built_job.h"
#include "unit.h"

static MountRecord *add_mount(Job *job, int node)
{
    MountRecord *mount = built_record(job->mounts, RECORD_MOUNT, node);
    mount->path = g_strdup("/scratch");
    mount->shared = TRUE;
    return mount;
}

static FileUse *add_file(Job *job, const char *path, gboolean is_directory)
{
    FileRecord *file = built_record(job->files, RECORD_FILE, 1);
    file->mount = g_strdup("/scratch");
    file->path = g_strdup(path);
    file->is_directory = is_directory;
    return &file->use;
}

TEST(many_small_writes_to_shared_storage_are_a_burden)
{
    g_autoptr(Job) job = built_job(1, 4);
    MountRecord *mount = add_mount(job, 1);
    mount->use.writes = 36000000;
    mount->use.write_bytes = 80 * mount->use.writes;
    *add_file(job, "/scratch/run", TRUE) = *add_file(job, "/scratch/run/log", FALSE) = mount->use;
    const Finding *found = *built_expect(job, NULL, "small-io");
    assert_string_equal(found->summary,
                        "The job made 36000000 small writes on the shared storage at /scratch.");
    assert_contains(found->evidence, "1000 a second, with 80 B in each");
    assert_string_equal(found->subject, "/scratch/run/log");

    mount->shared = FALSE;
    built_expect(job, NULL, "");
    mount->shared = TRUE;
    mount->use.write_bytes = UNKNOWN;
    built_expect(job, NULL, "");
    mount->use.write_bytes = 4 * KIB * mount->use.writes;
    built_expect(job, NULL, "");
    mount->use.write_bytes--;
    built_expect(job, NULL, "small-io");
    mount->use.write_bytes = --mount->use.writes;
    built_expect(job, NULL, "");
}

TEST(large_reads_do_not_hide_small_ones)
{
    g_autoptr(Job) job = built_job(1, 4);
    MountRecord *mount = add_mount(job, 1);
    mount->use.reads = 50000000;
    mount->use.read_bytes = 4000 * GIB;
    built_expect(job, NULL, "");
    mount->use.reads_under_4k = 40000000;
    const Finding *found = *built_expect(job, NULL, "small-io");
    assert_contains(found->summary, "40000000 small reads");
    assert_contains(found->evidence, "each under 4 KiB");
}

TEST(metadata_calls_count_over_all_nodes_and_estimates_count_half)
{
    g_autoptr(Job) job = built_job(1, 4);
    MountRecord *first = add_mount(job, 1), *second = add_mount(job, 2);
    first->use.metadata_calls = 9000000;
    second->use.metadata_calls = 8999999;
    built_expect(job, NULL, "");
    second->use.metadata_calls++;
    add_file(job, "/scratch/lib", TRUE)->metadata_calls = 8000000;
    add_file(job, "/scratch/lib/a", FALSE)->metadata_calls = 10;
    assert_string_equal((*built_expect(job, NULL, "metadata-storm"))->subject, "/scratch/lib");

    first->estimated = TRUE;
    built_expect(job, NULL, "");
    first->use.not_found = first->use.metadata_calls = 27000000;
    built_node(job, 1, 4);
    job->state->state = JOB_RUNNING;
    job->state->ended_us = UNKNOWN;
    const Finding *found = *built_expect(job, NULL, "metadata-storm");
    assert_contains(found->summary, "an estimated 36000000");
    assert_contains(found->evidence, "files that do not exist");
}

TEST(a_short_storm_in_a_long_job_is_found)
{
    g_autoptr(Job) job = built_job(1, 4);
    MountRecord *mount = add_mount(job, 1);
    mount->use.metadata_calls = 500000;
    built_expect(job, NULL, "");
    for (gint64 i = 0; i <= 10; i++) {
        SampleRecord *sample = built_record(job->samples, RECORD_SAMPLE, 1);
        sample->head.time_us = BUILT_START_US + i * 10 * SECOND_US;
        sample->source = SOURCE_MOUNT;
        sample->subject = g_strdup("/scratch");
        sample->values[METRIC_METADATA_CALLS] = i * 50000;
    }
    assert_contains((*built_expect(job, NULL, "metadata-storm"))->evidence, "5000 a second");
    mount->use.metadata_calls--;
    built_expect(job, NULL, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_small_writes_to_shared_storage_are_a_burden),
        cmocka_unit_test(large_reads_do_not_hide_small_ones),
        cmocka_unit_test(metadata_calls_count_over_all_nodes_and_estimates_count_half),
        cmocka_unit_test(a_short_storm_in_a_long_job_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

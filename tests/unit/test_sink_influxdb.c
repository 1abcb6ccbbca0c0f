#include "unit.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "sink/influxdb/own_points.h"
#include "sink/influxdb/plugin_points.h"

#define TASK_TAGS ",job=24,step=-5,task=0,host=n1 value="
#define NETWORK_TAGS ",job=24,step=-4,task=Network,host=n1 value="
#define GPU_TAGS ",job=24,step=-4,task=0,host=n1 value="

static SampleRecord *sample_at(double seconds, Metric metric, gint64 value)
{
    SampleRecord *sample = record_new(RECORD_SAMPLE);
    sample->head.cluster = g_strdup("test");
    sample->head.job = g_strdup("24");
    sample->head.node = g_strdup("n1");
    sample->head.first_seen_us = 1;
    sample->head.time_us = (gint64)(seconds * SECOND_US);
    sample->values[metric] = value;
    return sample;
}

static SampleRecord *task_at(double seconds, gint64 cpu_seconds)
{
    SampleRecord *sample = sample_at(seconds, METRIC_CPU_US, cpu_seconds * SECOND_US);
    sample->step = g_strdup("batch");
    sample->task = 0;
    return sample;
}

static SampleRecord *of_job(const char *job, SampleRecord *sample)
{
    g_free(sample->head.job);
    sample->head.job = g_strdup(job);
    return sample;
}

static SampleRecord *source_at(double seconds, SampleSource source, const char *subject, Metric metric,
                               gint64 value)
{
    SampleRecord *sample = sample_at(seconds, metric, value);
    sample->source = source;
    sample->subject = g_strdup(subject);
    return sample;
}

static SampleRecord *port_at(double seconds, const char *port, gint64 packets)
{
    return source_at(seconds, SOURCE_INFINIBAND, port, METRIC_SENT_PACKETS, packets);
}

/* Takes over the samples. Returns the lines that start with `prefix`, with their times in seconds. */
static char *write_samples(Baselines *baselines, Dialect dialect, const char *prefix, SampleRecord **samples)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(RecordBatch) owned = record_batch_new();
    PluginPoints points = {dialect, baselines, body};
    for (; *samples; samples++) {
        Change changes[2];
        g_ptr_array_add(owned, *samples);
        guint count = changes_find(baselines, *samples, changes);
        for (guint i = 0; i < count; i++)
            plugin_points_add(&points, &changes[i]);
    }
    plugin_points_finish(&points);
    g_autofree char *pattern = g_strdup_printf("^(?!%s).*\n|000000000$", prefix);
    g_autoptr(GRegex) unwanted = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace_literal(unwanted, body->str, -1, 0, "", 0, NULL);
}

#define assert_writes(baselines, dialect, prefix, expected, ...)                                             \
    do {                                                                                                     \
        g_autofree char *lines =                                                                             \
            write_samples(baselines, dialect, prefix, (SampleRecord *[]){__VA_ARGS__, NULL});                \
        assert_string_equal(lines, expected);                                                                \
    } while (0)
#define assert_times(baselines, expected, ...)                                                               \
    assert_writes(baselines, DIALECT_SLURM, "CPUTime", expected, __VA_ARGS__)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Baselines, baselines_close)

static Baselines *open_at(const char *path)
{
    return baselines_open(&(BaselineSettings){path, 100, 1});
}

static SampleRecord *whole_task(void)
{
    SampleRecord *sample = task_at(30, 10);
    sample->values[METRIC_CPU_KHZ] = 2400000;
    sample->values[METRIC_RESIDENT_BYTES] = 3 * KIB;
    sample->values[METRIC_VIRTUAL_BYTES] = 5 * KIB;
    sample->values[METRIC_MAJOR_FAULTS] = 7;
    sample->values[METRIC_ALL_READ_BYTES] = MIB / 2;
    sample->values[METRIC_ALL_WRITE_BYTES] = 2 * MIB;
    return sample;
}

static SampleRecord *whole_start(void)
{
    SampleRecord *sample = task_at(10, 0);
    sample->values[METRIC_MAJOR_FAULTS] = sample->values[METRIC_ALL_READ_BYTES] =
        sample->values[METRIC_ALL_WRITE_BYTES] = 0;
    return sample;
}

TEST(each_dialect_has_the_plugins_names_tags_and_units)
{
    g_autoptr(Baselines) baselines = open_at(NULL);
    assert_writes(baselines, DIALECT_SLURM, "",
                  "CPUFrequency" TASK_TAGS "2400000 30\nCPUTime" TASK_TAGS
                  "10.00 30\nCPUUtilization" TASK_TAGS "50.00 30\nRSS" TASK_TAGS "3 30\nVMSize" TASK_TAGS
                  "5 30\nPages" TASK_TAGS "7 30\nReadMB" TASK_TAGS "0.50 30\nWriteMB" TASK_TAGS "2.00 30\n",
                  whole_start(), whole_task());
    baselines_roll_back(baselines);
    assert_writes(baselines, DIALECT_SLURM_2605, "CPUTime|Packets",
                  "CPUTime,host=n1,job=24,step=4294967291,task=0 value=10.00 30\n"
                  "PacketsOut,host=n1,job=24,step=4294967292 value=4 2\n",
                  whole_start(), whole_task(), port_at(1, "a", 0), port_at(2, "a", 4));
    baselines_roll_back(baselines);
    assert_writes(baselines, DIALECT_GROUPED, "",
                  "task,cluster=test,host=n1,job=24,step=batch,task=0 CPUFrequency=2400000i,CPUTime=10,"
                  "CPUUtilization=50,RSS=3i,VMSize=5i,Pages=7i,ReadMB=0.5,WriteMB=2 30\n",
                  whole_start(), whole_task());
}

TEST(a_retry_has_the_same_values_and_a_repeat_has_none)
{
    g_autoptr(Baselines) baselines = open_at(NULL);
    assert_times(baselines, "CPUTime" TASK_TAGS "3.00 2\n", task_at(1, 0), task_at(2, 3));
    baselines_commit(baselines);
    assert_times(baselines, "CPUTime" TASK_TAGS "4.00 3\n", task_at(3, 7));
    baselines_roll_back(baselines);
    assert_times(baselines, "CPUTime" TASK_TAGS "4.00 3\n", task_at(1, 0), task_at(2, 3), task_at(3, 7),
                 task_at(3, 7));
}

TEST(a_sample_without_a_start_makes_no_spike_and_a_late_start_completes_it)
{
    g_autoptr(Baselines) baselines = open_at(NULL);
    assert_writes(baselines, DIALECT_SLURM, "CPU[TU]|RSS", "RSS" TASK_TAGS "3 30\n", whole_task());
    baselines_commit(baselines);
    assert_writes(baselines, DIALECT_SLURM, "CPU[TU]|RSS",
                  "CPUTime" TASK_TAGS "10.00 30\nCPUUtilization" TASK_TAGS "50.00 30\n", whole_start(),
                  whole_start());
}

TEST(a_counter_that_dips_or_begins_again_makes_no_spike)
{
    g_autoptr(Baselines) baselines = open_at(NULL);
    assert_times(baselines, "CPUTime" TASK_TAGS "1.00 3\n", task_at(1, 50), task_at(2, 10), task_at(3, 51));
    assert_times(baselines, "CPUTime" TASK_TAGS "2.00 5\n", task_at(4, 0), task_at(5, 2));
    assert_times(baselines, "CPUTime" TASK_TAGS "48.00 6\nCPUTime" TASK_TAGS "3.00 9\n", task_at(6, 50),
                 task_at(7, 1), task_at(8, 2), task_at(9, 5));
}

TEST(an_ended_task_has_its_last_growth_but_no_memory_and_no_wild_rate)
{
    g_autoptr(Baselines) baselines = open_at(NULL);
    SampleRecord *last = task_at(1.125, 1);
    last->values[METRIC_PROCESSES] = last->values[METRIC_RESIDENT_BYTES] = 0;
    assert_writes(baselines, DIALECT_SLURM, "", "CPUTime" TASK_TAGS "1.00 1125000000\n", task_at(1, 0), last);
}

TEST(ports_are_summed_also_across_batches_and_out_of_order)
{
    g_autoptr(Baselines) baselines = open_at(NULL);
    assert_writes(baselines, DIALECT_SLURM, "",
                  "PacketsOut" NETWORK_TAGS "3 2\nPacketsOut" NETWORK_TAGS "10 3\n", port_at(1, "a", 0),
                  port_at(1, "b", 0), port_at(2, "a", 1), port_at(2, "b", 2), port_at(3, "a", 11));
    baselines_commit(baselines);
    assert_writes(baselines, DIALECT_SLURM, "", "PacketsOut" NETWORK_TAGS "30 3\n", port_at(3, "a", 11),
                  port_at(3, "b", 22));
    assert_writes(baselines, DIALECT_SLURM, "", "PacketsOut" NETWORK_TAGS "5 2000003000\n",
                  port_at(1, "c", 0), port_at(2, "c", 5), port_at(3, "c", 5));
}

static SampleRecord *gpu_at(double seconds, const char *uuid, gint64 percent)
{
    return source_at(seconds, SOURCE_GPU, uuid, METRIC_GPU_PERCENT, percent);
}

TEST(gpus_that_are_read_in_turn_are_summed_and_none_counts_twice)
{
    g_autoptr(Baselines) baselines = open_at(NULL);
    assert_writes(baselines, DIALECT_SLURM, "",
                  "GPUUtilization" GPU_TAGS "83.00 1\nGPUUtilization" GPU_TAGS "11.00 1250000000\n",
                  gpu_at(1, "a", 80), gpu_at(1.125, "b", 3), gpu_at(1.25, "a", 10), gpu_at(1.375, "b", 1));
}

TEST(lustre_is_by_interval_at_first_and_a_total_in_the_later_dialects)
{
    const char *expected[] = {
        "Reads,job=24,step=-4,task=Filesystem,host=n1 value=2 3\n",
        "Reads,host=n1,job=24,step=4294967292 value=7 3\n",
        "filesystem,cluster=test,host=n1,job=24,step=extern Reads=7i 3\n",
    };
    for (Dialect dialect = DIALECT_SLURM; dialect <= DIALECT_GROUPED; dialect++) {
        g_autoptr(Baselines) baselines = open_at(NULL);
        assert_writes(baselines, dialect, ".* 3000", expected[dialect],
                      source_at(1, SOURCE_LUSTRE, "a", METRIC_READS, 0),
                      source_at(2, SOURCE_LUSTRE, "a", METRIC_READS, 5),
                      source_at(3, SOURCE_LUSTRE, "a", METRIC_READS, 7));
    }
}

/* Writes CPU times of 1 for that many seconds, each in a commit of its own. */
static void run_once(const char *path, int seconds)
{
    g_autoptr(Baselines) baselines = open_at(path);
    for (int second = 0; second <= seconds; second++) {
        g_free(write_samples(baselines, DIALECT_SLURM, "",
                             (SampleRecord *[]){task_at(1 + second, second), NULL}));
        baselines_commit(baselines);
    }
}

TEST(a_restart_goes_on_from_the_last_whole_commit)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = g_build_filename(directory, "baselines", NULL);
    run_once(path, 3);
    g_autofree char *text = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(path, &text, &size, NULL));
    for (gsize cut = 0; cut < 20; cut++) {
        g_free(scratch_write(directory, "baselines", text, (gssize)(size - cut)));
        g_autoptr(Baselines) baselines = open_at(path);
        assert_times(baselines,
                     cut ? "CPUTime" TASK_TAGS "1.00 4\nCPUTime" TASK_TAGS "2.00 5\n"
                         : "CPUTime" TASK_TAGS "2.00 5\n",
                     task_at(4, 3), task_at(5, 5));
    }
    *strrchr(text, '=') = '?';
    g_free(scratch_write(directory, "baselines", text, -1));
    g_autoptr(Baselines) damaged = open_at(path);
    assert_times(damaged, "CPUTime" TASK_TAGS "2.00 5\n", task_at(4, 3), task_at(5, 5));
}

TEST(an_abandoned_sink_leaves_its_successors_file_alone)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = g_build_filename(directory, "baselines", NULL);
    g_autoptr(Baselines) abandoned = open_at(path);
    run_once(path, 3);
    file_replace_until(&(gint){TRUE});
    assert_times(abandoned, "", task_at(1, 0));
    baselines_commit(abandoned);
    file_replace_until(NULL);
    g_autoptr(Baselines) next = open_at(path);
    assert_times(next, "CPUTime" TASK_TAGS "2.00 5\n", task_at(4, 3), task_at(5, 5));
}

TEST(memory_and_the_file_are_bounded)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = g_build_filename(directory, "baselines", NULL);
    g_autoptr(Baselines) baselines = open_at(path);
    for (int job = 1; job <= 20000; job++) {
        g_autofree char *id = g_strdup_printf("%d", job);
        g_free(
            write_samples(baselines, DIALECT_SLURM, "", (SampleRecord *[]){of_job(id, task_at(1, 0)), NULL}));
        if (job % 500 == 0 || job > 19990)
            baselines_commit(baselines);
    }
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_in_range(status.st_size, 1, 300 * KIB);
    assert_times(baselines, "CPUTime,job=20000,step=-5,task=0,host=n1 value=9.00 2\n", task_at(2, 9),
                 of_job("20000", task_at(2, 9)));
}

TEST(an_ended_stay_is_kept_until_others_take_its_room)
{
    g_autoptr(Baselines) baselines = open_at(NULL);
    const char *jobs[] = {"24", "25", "26"};
    for (gsize i = 0; i < G_N_ELEMENTS(jobs); i++) {
        auto_record SampleRecord *sample = of_job(jobs[i], task_at(1, 0));
        assert_times(baselines, "", record_ref(sample));
        baselines_end_stay(baselines, &sample->head);
        baselines_commit(baselines);
        assert_times(baselines, i < 2 ? "CPUTime" TASK_TAGS "9.00 2\n" : "", task_at(2, 9));
        baselines_roll_back(baselines);
    }
}

TEST(text_breaks_no_line_and_lists_are_left_out)
{
    auto_record JobStateRecord *job = record_new(RECORD_JOB_STATE);
    job->head.cluster = g_strdup("a b,c=d\\\n\xff%é");
    job->head.job = g_strdup("");
    job->head.time_us = 1;
    job->source = STATE_FROM_QUEUE;
    job->name = g_strdup("\"\n");
    job->requeued = FALSE;
    job->cpus = 2;
    job->command = g_bytes_new_static("secret", sizeof "secret");
    g_autoptr(GString) body = g_string_new(NULL);
    own_points_add_record(body, &job->head);
    assert_string_equal(body->str, "jobtrail_job_state,cluster=a\\ b\\,c\\=d%5C%0A%FF%25é,source=queue "
                                   "name=\"\\\"\\\\n\",requeued=false,cpus=2i 1000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dialect_has_the_plugins_names_tags_and_units),
        cmocka_unit_test(a_retry_has_the_same_values_and_a_repeat_has_none),
        cmocka_unit_test(a_sample_without_a_start_makes_no_spike_and_a_late_start_completes_it),
        cmocka_unit_test(a_counter_that_dips_or_begins_again_makes_no_spike),
        cmocka_unit_test(an_ended_task_has_its_last_growth_but_no_memory_and_no_wild_rate),
        cmocka_unit_test(ports_are_summed_also_across_batches_and_out_of_order),
        cmocka_unit_test(gpus_that_are_read_in_turn_are_summed_and_none_counts_twice),
        cmocka_unit_test(lustre_is_by_interval_at_first_and_a_total_in_the_later_dialects),
        cmocka_unit_test(a_restart_goes_on_from_the_last_whole_commit),
        cmocka_unit_test(an_abandoned_sink_leaves_its_successors_file_alone),
        cmocka_unit_test(memory_and_the_file_are_bounded),
        cmocka_unit_test(an_ended_stay_is_kept_until_others_take_its_room),
        cmocka_unit_test(text_breaks_no_line_and_lists_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "scheduler/slurm/fields.h"
#include "scheduler/slurm/hostlist.h"
#include "scheduler/slurm/pattern.h"
#include "scheduler/slurm/table.h"

static JobStateRecord *job_named(const char *name)
{
    JobStateRecord *job = slurm_job_new("24", STATE_FROM_QUEUE);
    slurm_set_alias(job, name);
    return job;
}

TEST(node_lists_are_expanded)
{
    const char *cases[][2] = {
        {"n1", "n1 "},
        {"n[08-10,3],gpu", "n08 n09 n10 n3 gpu "},
        {"r[1-2]n[1,3]-ib", "r1n1-ib r1n3-ib r2n1-ib r2n3-ib "},
        {"n[9-10]", "n9 n10 "},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) nodes = slurm_hostlist_expand(cases[i][0]);
        g_autoptr(GString) joined = g_string_new(NULL);
        for (const char *node = NULL; (node = list_next(nodes, node));)
            g_string_append_printf(joined, "%s ", node);
        assert_string_equal(joined->str, cases[i][1]);
    }
}

TEST(malformed_and_endless_node_lists_are_refused)
{
    const char *lists[] = {"",
                           "a,,b",
                           "n[",
                           "n[]",
                           "n[1",
                           "n[2-1]",
                           "n[1-x]",
                           "n[1-3:0]",
                           "n[0-999999999999]",
                           "n[99999999999999999999]"};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        assert_null(slurm_hostlist_expand(lists[i]));
}

TEST(a_task_is_found_among_its_arrays_ranges)
{
    assert_true(slurm_array_has_task("12_[1,4-10:2]", "12_1"));
    assert_true(slurm_array_has_task("12_[1,4-10:2]", "12_6"));
    assert_false(slurm_array_has_task("12_[1,4-10:2]", "12_5"));
    assert_false(slurm_array_has_task("12_[1,4-10:2]", "1_1"));
    assert_false(slurm_array_has_task("12_[1,4...]", "12_9"));
    assert_false(slurm_array_has_task("12_[1]", "12+1"));
}

TEST(time_limits_are_read_in_every_form)
{
    assert_int_equal(slurm_time_limit_us("90"), 90 * MINUTE_US);
    assert_int_equal(slurm_time_limit_us("5:00"), 5 * MINUTE_US);
    assert_int_equal(slurm_time_limit_us("2:03:00"), 123 * MINUTE_US);
    assert_int_equal(slurm_time_limit_us("3-01:00:00"), 73 * HOUR_US);
    const char *none[] = {"",          "UNLIMITED",       "Partition_Limit", "365-00:00:00",
                          "1:2:3:4:5", "4000000000-0:0:0"};
    for (gsize i = 0; i < G_N_ELEMENTS(none); i++)
        assert_int_equal(slurm_time_limit_us(none[i]), UNKNOWN);
}

TEST(aliases_name_the_submission)
{
    const char *cases[][3] = {{"24", "none", "24"},
                              {"12_3", "12_3", "12"},
                              {"23+1", "23+1", "23"},
                              {"24_[4-9%2]", "24_[4-9]", "24"}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_record JobStateRecord *job = job_named(cases[i][0]);
        assert_string_equal(job->alias ? job->alias : "none", cases[i][1]);
        assert_string_equal(job->submission_job, cases[i][2]);
    }
}

TEST(a_uid_with_no_name_has_no_user)
{
    auto_record JobStateRecord *job = job_named("24");
    slurm_set_owner(job, "4242", "nobody");
    slurm_set_owner(job, "4242", "4242");
    assert_null(job->user);
    slurm_set_owner(job, "65534", "nobody");
    assert_string_equal(job->user, "nobody");
}

TEST(resources_count_each_gpu_once)
{
    auto_record JobStateRecord *job = job_named("24");
    slurm_set_resources(job, "cpu=8,mem=1.50G,node=2,billing=9,gres/gpu=3,gres/gpu:a=1,gres/gpumem=9,x");
    assert_true(job->cpus == 8 && job->memory_bytes == 1536 * MIB && job->node_count == 2 && job->gpus == 3);
    auto_record JobStateRecord *typed = job_named("24");
    slurm_set_resources(typed, "gres/gpu:a=1,gres/gpu:b=4,mem=0");
    assert_true(typed->gpus == 5 && typed->memory_bytes == UNKNOWN);

    assert_int_equal(slurm_requested_gpus("gpu:2"), 2);
    assert_int_equal(slurm_requested_gpus("gres:gpu:a100:2,gres:fpga:7,gres:gpu"), 3);
    assert_int_equal(slurm_requested_gpus("gres/gpu:a100=4,,gres"), 4);
    assert_int_equal(slurm_requested_gpus("N/A"), 0);
}

TEST(only_facts_are_kept_of_a_jobs_progress)
{
    const gint64 none = UNKNOWN;
    const struct {
        const char *word, *nodes, *exit_status;
        gint64 state, started_us, ended_us, exit_code, signal;
    } cases[] = {
        {"PENDING", "", "0", JOB_PENDING, none, none, none, none},
        {"SUSPENDED", "n1", "0", JOB_RUNNING, 1, none, none, none},
        {"FAILED", "n1", "768", JOB_FAILED, 1, 2, 3, none},
        {"FAILED", "n1", "3:0", JOB_FAILED, 1, 2, 3, none},
        {"FAILED", "n1", "139", JOB_FAILED, 1, 2, none, 11},
        {"TIMEOUT", "n1", "0:15", JOB_TIMEOUT, 1, 2, none, 15},
        {"OUT_OF_MEMORY", "n1", "253", JOB_OUT_OF_MEMORY, 1, 2, none, none},
        {"NODE_FAIL", "n1", "-2", JOB_NODE_FAILURE, 1, 2, none, none},
        {"PREEMPTED", "n1", "", JOB_PREEMPTED, 1, 2, none, none},
        {"REQUEUED", "n1", "0:0", JOB_CANCELLED, 1, 2, none, none},
        {"CANCELLED by 7", "None assigned", "0:0", JOB_CANCELLED, none, 2, none, none},
        {"NEW_IN_2040", "n1", "0:0", JOB_UNKNOWN, 1, none, none, none},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_record JobStateRecord *job = job_named("24");
        slurm_set_progress(job, &(SlurmProgress){cases[i].word, 1, 2, cases[i].nodes, cases[i].exit_status});
        if (job->state != cases[i].state || job->started_us != cases[i].started_us ||
            job->ended_us != cases[i].ended_us || job->exit_code != cases[i].exit_code ||
            job->signal != cases[i].signal)
            fail_msg("wrong for %s with %s", cases[i].word, cases[i].exit_status);
    }
}

TEST(output_patterns_are_filled_as_far_as_they_are_settled)
{
    const char *cases[][3] = {
        {"24", "o-%j-%A-%J.%s.%t%n", "/w/o-24-24-24.batch.00"},
        {"24", "/l/%u/%x-%4j-%99j.%N", "/l/al/%j-0024-0000000024.n1"},
        {"24", "100%%-%q-%", "/w/100%-%q-%"},
        {"24", "\\%j-%j\\\\", "/w/%j-%j\\"},
        {"24", "%a", "/w/4294967294"},
        {"12_13", "%A_%3a.%b.%j.%r", "/w/12_013.3.24.1"},
        {"24_[4-9]", "%A_%3a.%j", "/w/24_%3a.%j"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_record JobStateRecord *job = job_named(cases[i][0]);
        job->directory = g_strdup("/w");
        job->user = g_strdup("al");
        job->name = g_strdup("%j");
        job->attempt = 1;
        g_autofree char *path = slurm_pattern_resolve(cases[i][1], job, "n1");
        assert_string_equal(path, cases[i][2]);
    }
}

static JobStateRecord *parse_id_and_name(char *const *fields)
{
    JobStateRecord *job = slurm_job_new(fields[0], STATE_FROM_QUEUE);
    if (job)
        job->name = g_strdup(fields[1]);
    return job;
}

static void note_job(void *seen, JobStateRecord *job)
{
    g_string_append_printf(seen, "<%s:%s>", job->head.job, job->name);
}

TEST(no_name_can_end_a_field_or_a_row_however_the_output_is_cut)
{
    g_autoptr(GString) seen = g_string_new(NULL);
    g_auto(SlurmTable) earlier;
    g_auto(SlurmTable) table;
    slurm_table_init(&earlier, 2, parse_id_and_name, note_job, seen);
    slurm_table_init(&table, 2, parse_id_and_name, note_job, seen);
    const char *old = earlier.delimiter, *end = table.delimiter;
    g_autofree char *name = g_strdup_printf("\xff|,%s\n9%sx%s\n|", old, old, old);
    g_autofree char *output = g_strdup_printf("1%s%s%s\n2%s%s\n", end, name, end, end, end);
    g_autofree char *expected = g_strdup_printf("<1:%s><2:>", name);
    for (gsize piece = 1, size = strlen(output); piece <= size; piece++) {
        g_string_truncate(seen, 0);
        for (gsize at = 0; at < size; at += piece)
            assert_true(slurm_table_feed(&table, output + at, MIN(piece, size - at), NULL));
        assert_true(slurm_table_finish(&table, NULL));
        assert_string_equal(seen->str, expected);
    }
}

TEST(a_huge_field_is_cut_and_a_broken_row_fails_the_listing)
{
    g_autofree char *huge = g_strnfill(MIB, 'x');
    const char *endings[] = {"\n", "", "junk\n"};
    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autoptr(GString) seen = g_string_new(NULL);
        g_auto(SlurmTable) table;
        slurm_table_init(&table, 2, parse_id_and_name, note_job, seen);
        g_autofree char *output = g_strconcat("1", table.delimiter, huge, table.delimiter, endings[i], NULL);
        assert_true(slurm_table_feed(&table, output, strlen(output), NULL));
        assert_int_equal(slurm_table_finish(&table, NULL), i == 0);
        assert_int_equal(seen->len, i == 0 ? 8 * KIB + strlen("<1:>") : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(node_lists_are_expanded),
        cmocka_unit_test(malformed_and_endless_node_lists_are_refused),
        cmocka_unit_test(a_task_is_found_among_its_arrays_ranges),
        cmocka_unit_test(time_limits_are_read_in_every_form),
        cmocka_unit_test(aliases_name_the_submission),
        cmocka_unit_test(a_uid_with_no_name_has_no_user),
        cmocka_unit_test(resources_count_each_gpu_once),
        cmocka_unit_test(only_facts_are_kept_of_a_jobs_progress),
        cmocka_unit_test(output_patterns_are_filled_as_far_as_they_are_settled),
        cmocka_unit_test(no_name_can_end_a_field_or_a_row_however_the_output_is_cut),
        cmocka_unit_test(a_huge_field_is_cut_and_a_broken_row_fails_the_listing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

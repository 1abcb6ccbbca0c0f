#include "built_job.h"
#include "unit.h"

static Job *on_one_node(gint64 cpus, double busy_cpus)
{
    Job *job = built_job(1, cpus);
    built_node(job, 1, busy_cpus);
    built_script(job, "#!/bin/sh\n");
    return job;
}

static void add_task(Job *job, int node, const char *step, gint64 task, gint64 cpu_us)
{
    for (gint64 part = 2; part > 0; part--) {
        SampleRecord *sample = built_record(job->samples, RECORD_SAMPLE, node);
        sample->step = g_strdup(step);
        sample->task = task;
        sample->values[METRIC_CPU_US] = cpu_us / part;
    }
}

TEST(a_serial_program_on_many_cpus_is_told_to_ask_for_one)
{
    g_autoptr(Job) job = on_one_node(16, 1.02);
    job->state->memory_bytes = 8 * GIB;
    ExecutableRecord *program = built_record(job->executables, RECORD_EXECUTABLE, 1);
    program->path = g_strdup("/apps/solver");
    program->usage.cpu_us = BUILT_RUN_US;
    const Finding *found = *built_expect(job, NULL, "idle-cpus");
    assert_string_equal(found->summary, "The job kept 1.0 of its 16 CPUs busy on average.");
    assert_contains(found->evidence, "10h12m of the 6d16h");
    assert_string_equal(found->executable, "/apps/solver");
    assert_string_equal(found->request, "--cpus-per-task=1 --mem=8G");
    assert_contains(found->advice, found->request);
    assert_int_equal(found->wasted_core_us, 160 * HOUR_US - 612 * MINUTE_US);
}

TEST(cpus_are_idle_below_the_thresholds_alone)
{
    g_autoptr(Job) below = on_one_node(10, 3.99);
    g_autoptr(Job) at = on_one_node(10, 4);
    g_autoptr(Job) single = on_one_node(1, 0);
    assert_string_equal((*built_expect(below, NULL, "idle-cpus"))->request, "--cpus-per-task=4");
    built_expect(at, NULL, "");
    built_expect(single, NULL, "");

    Thresholds site = *thresholds_of_site();
    site.idle_cpus_percent = 41;
    site.shortest_job_us = BUILT_RUN_US;
    site.least_core_us = 60 * HOUR_US;
    built_expect(at, &site, "idle-cpus");
    site.least_core_us++;
    built_expect(at, &site, "");
    site.shortest_job_us++;
    built_expect(below, &site, "");
}

TEST(a_cpu_rounded_up_to_a_core_is_no_waste)
{
    g_autoptr(Job) job = on_one_node(2, 0.1);
    built_expect(job, NULL, "idle-cpus");
    built_script(job, "#!/bin/sh\n#SBATCH -c 1\n");
    built_expect(job, NULL, "");
}

TEST(the_request_covers_the_busiest_phase)
{
    g_autoptr(Job) job = on_one_node(16, 1);
    built_phase(job, METRIC_CPU_US, 40, 41, 5);
    assert_string_equal((*built_expect(job, NULL, "idle-cpus"))->request, "--cpus-per-task=6");

    ProcessRecord *brief = built_record(job->processes, RECORD_PROCESS, 1);
    brief->started_us = BUILT_START_US;
    brief->ended_us = BUILT_START_US + MINUTE_US;
    brief->usage.cpu_us = 12 * MINUTE_US;
    assert_string_equal((*built_expect(job, NULL, "idle-cpus"))->request, "--cpus-per-task=12");

    built_phase(job, METRIC_CPU_US, 70, 71, 15);
    const Finding *found = *built_expect(job, NULL, "idle-cpus");
    assert_null(found->request);
    assert_contains(found->advice, "only for a while");
}

TEST(too_few_samples_give_the_waste_without_a_request)
{
    g_autoptr(Job) job = on_one_node(16, 1);
    g_ptr_array_remove_range(job->samples, 0, 4);
    assert_non_null((*built_expect(job, NULL, "idle-cpus"))->request);
    g_ptr_array_remove_range(job->samples, 0, 1);
    assert_null((*built_expect(job, NULL, "idle-cpus"))->request);
    g_ptr_array_set_size(job->samples, 0);
    const Finding *found = *built_expect(job, NULL, "idle-cpus");
    assert_null(found->request);
    assert_int_equal(found->wasted_core_us, 150 * HOUR_US);
}

TEST(a_job_that_was_kept_from_its_cpus_is_not_idle)
{
    g_autoptr(Job) job = on_one_node(8, 1);
    built_phase(job, METRIC_CPU_WAIT_US, 0, 100, 7);
    built_expect(job, NULL, "");
}

TEST(unknown_is_not_idle)
{
    const char *gaps[] = {"agent-late", "agent-down", "node-silent", "events-lost", "processes-left-running"};
    for (gsize i = 0; i < G_N_ELEMENTS(gaps); i++) {
        g_autoptr(Job) job = on_one_node(16, 1);
        built_gap(job, gaps[i]);
        built_expect(job, NULL, "");
    }
    g_autoptr(Job) swept = on_one_node(16, 1);
    built_gap(swept, "short-processes-missed");
    built_expect(swept, NULL, "idle-cpus");
    built_gap(swept, "memory-estimated");
    built_expect(swept, NULL, "");

    g_autoptr(Job) job = built_job(2, 16);
    built_node(job, 1, 1);
    built_expect(job, NULL, "");
    NodeTotalsRecord *second = built_node(job, 2, 0);
    second->ended_us = UNKNOWN;
    built_expect(job, NULL, "");
    second->ended_us = job->state->ended_us;
    second->usage.cpu_us = UNKNOWN;
    built_expect(job, NULL, "");
    second->usage.cpu_us = 0;
    built_expect(job, NULL, "idle-nodes idle-cpus");
}

TEST(only_a_job_that_finished_is_given_a_request)
{
    g_autoptr(Job) job = on_one_node(16, 1);
    job->state->state = JOB_TIMEOUT;
    assert_null((*built_expect(job, NULL, "idle-cpus"))->request);
    job->state->state = JOB_RUNNING;
    job->state->ended_us = UNKNOWN;
    built_expect(job, NULL, "");
}

TEST(a_login_session_asks_for_nothing)
{
    g_autoptr(Job) job = on_one_node(16, 1);
    g_free(job->state->scheduler);
    job->state->scheduler = g_strdup(LOGIN_SCHEDULER);
    built_expect(job, NULL, "");
}

TEST(a_schedulers_accounts_are_trusted_for_cpu_time_on_one_node)
{
    g_autoptr(Job) job = built_job(1, 16);
    job->state->memory_bytes = 64 * GIB;
    NodeTotalsRecord *totals = built_node(job, 1, 1);
    g_ptr_array_set_size(job->samples, 0);
    g_free(totals->head.node);
    totals->head.node = g_strdup(IMPORTED_NODE_PREFIX "1000");
    totals->peak_memory_bytes = GIB;
    assert_null((*built_expect(job, NULL, "idle-cpus"))->request);
    job->state->state = JOB_CANCELLED;
    built_expect(job, NULL, "");
    job->state->state = JOB_COMPLETED;
    job->state->node_count = 2;
    built_expect(job, NULL, "");
}

TEST(idle_nodes_and_idle_cpus_share_one_request_and_no_core_time)
{
    g_autoptr(Job) job = built_job(4, 32);
    job->state->memory_bytes = 64 * GIB;
    built_script(job, "#!/bin/sh\n#SBATCH -N4 --ntasks-per-node=8 --mem-per-cpu=2G\n");
    built_node(job, 1, 2)->peak_memory_bytes = 12 * GIB;
    for (int node = 2; node <= 4; node++)
        built_node(job, node, 0);
    Finding **found = built_expect(job, NULL, "idle-nodes idle-cpus");
    assert_string_equal(found[0]->summary, "The job left 3 of its 4 nodes idle.");
    assert_contains(found[0]->evidence, "node2, node3, node4 used");
    assert_int_equal(found[0]->wasted_core_us, 240 * HOUR_US);
    assert_int_equal(found[1]->wasted_core_us, 60 * HOUR_US);
    assert_string_equal(found[0]->request, "--nodes=1 --ntasks-per-node=2 --mem-per-cpu=8G");
    assert_string_equal(found[1]->request, found[0]->request);
}

TEST(a_node_is_idle_only_without_work_memory_or_gpus_in_use)
{
    g_autoptr(Job) job = built_job(2, 2);
    built_node(job, 1, 1);
    NodeTotalsRecord *second = built_node(job, 2, 0.0199);
    Thresholds site = *thresholds_of_site();
    site.imbalanced_percent = 0;
    assert_string_equal((*built_expect(job, &site, "idle-nodes"))->node, "node2");
    second->usage.cpu_us = BUILT_RUN_US / 50;
    built_expect(job, &site, "");
    second->usage.cpu_us = 0;
    second->peak_memory_bytes = GIB;
    built_expect(job, &site, "");
    second->peak_memory_bytes = MIB;
    job->state->gpus = 2;
    built_expect(job, &site, "");

    g_autoptr(Job) asleep = built_job(2, 2);
    built_node(asleep, 1, 0);
    built_node(asleep, 2, 0);
    built_expect(asleep, NULL, "idle-cpus");
}

TEST(more_busy_threads_than_cpus_are_too_many)
{
    g_autoptr(Job) job = on_one_node(4, 4);
    built_phase(job, METRIC_CPU_WAIT_US, 0, 99, 2);
    built_expect(job, NULL, "");
    built_phase(job, METRIC_CPU_WAIT_US, 99, 100, 2);
    const Finding *found = *built_expect(job, NULL, "oversubscribed");
    assert_string_equal(found->summary, "The job ran 6.0 busy threads on average, and had 4 CPUs.");
    assert_contains(found->evidence, "waited 20h00m");
    assert_string_equal(found->request, "--cpus-per-task=6");
    assert_true(found->wasted_core_us == UNKNOWN);

    job->state->state = JOB_RUNNING;
    job->state->ended_us = UNKNOWN;
    assert_null((*built_expect(job, NULL, "oversubscribed"))->request);

    g_autoptr(Job) unconfined = on_one_node(1, 8);
    assert_string_equal((*built_expect(unconfined, NULL, "oversubscribed"))->request, "--cpus-per-task=8");
    unconfined->state->cpus = UNKNOWN;
    built_expect(unconfined, NULL, "");
}

TEST(ranks_that_all_ran_on_one_node_are_not_told_to_give_up_the_others)
{
    g_autoptr(Job) job = built_job(2, 8);
    built_node(job, 1, 4);
    built_phase(job, METRIC_CPU_WAIT_US, 0, 100, 4);
    built_node(job, 2, 0);
    Finding **found = built_expect(job, NULL, "idle-nodes oversubscribed");
    assert_contains(found[1]->summary,
                    "8.0 busy threads on average, and had 4 CPUs on the nodes that it used");
    assert_null(found[0]->request);
    assert_null(found[1]->request);
    assert_int_equal(found[0]->wasted_core_us, 40 * HOUR_US);
}

static Job *with_tasks(gint64 others_us)
{
    Job *job = on_one_node(5, 1 + 4 * (double)others_us / BUILT_RUN_US);
    built_script(job, "#!/bin/sh\n#SBATCH -n 5\n");
    for (int task = 0; task < 5; task++)
        add_task(job, 1, "0", task, task == 3 ? BUILT_RUN_US : others_us);
    add_task(job, 1, "batch", 0, SECOND_US);
    return job;
}

TEST(one_task_with_most_of_the_work_is_named)
{
    g_autoptr(Job) even = with_tasks(5 * HOUR_US);
    g_autoptr(Job) uneven = with_tasks(5 * HOUR_US - MINUTE_US);
    g_autoptr(Job) alone = with_tasks(0);
    built_expect(even, NULL, "");
    built_expect(uneven, NULL, "imbalanced");
    const Finding *found = *built_expect(alone, NULL, "imbalanced");
    assert_contains(found->summary, "the 5 tasks of step 0 had 5.0 times");
    assert_contains(found->evidence, "10h00m (task 3 on node1)");
    assert_int_equal(found->wasted_core_us, 40 * HOUR_US);
    assert_string_equal(found->request, "--ntasks=1");
    built_gap(alone, "tasks-unknown");
    built_expect(alone, NULL, "idle-cpus");
}

TEST(tasks_with_unequal_shares_of_busy_cpus_are_balanced)
{
    g_autoptr(Job) job = on_one_node(8, 8);
    add_task(job, 1, "0", 0, 7 * BUILT_RUN_US);
    add_task(job, 1, "0", 1, BUILT_RUN_US);
    built_expect(job, NULL, "");
}

TEST(without_tasks_the_nodes_are_compared)
{
    g_autoptr(Job) job = built_job(2, 16);
    built_node(job, 1, 1);
    built_node(job, 2, 8);
    const Finding *found = *built_expect(job, NULL, "imbalanced");
    assert_string_equal(found->node, "node2");
    assert_int_equal(found->wasted_core_us, 70 * HOUR_US);
    assert_null(found->request);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_serial_program_on_many_cpus_is_told_to_ask_for_one),
        cmocka_unit_test(cpus_are_idle_below_the_thresholds_alone),
        cmocka_unit_test(a_cpu_rounded_up_to_a_core_is_no_waste),
        cmocka_unit_test(the_request_covers_the_busiest_phase),
        cmocka_unit_test(too_few_samples_give_the_waste_without_a_request),
        cmocka_unit_test(a_job_that_was_kept_from_its_cpus_is_not_idle),
        cmocka_unit_test(unknown_is_not_idle),
        cmocka_unit_test(only_a_job_that_finished_is_given_a_request),
        cmocka_unit_test(a_login_session_asks_for_nothing),
        cmocka_unit_test(a_schedulers_accounts_are_trusted_for_cpu_time_on_one_node),
        cmocka_unit_test(idle_nodes_and_idle_cpus_share_one_request_and_no_core_time),
        cmocka_unit_test(a_node_is_idle_only_without_work_memory_or_gpus_in_use),
        cmocka_unit_test(more_busy_threads_than_cpus_are_too_many),
        cmocka_unit_test(ranks_that_all_ran_on_one_node_are_not_told_to_give_up_the_others),
        cmocka_unit_test(one_task_with_most_of_the_work_is_named),
        cmocka_unit_test(tasks_with_unequal_shares_of_busy_cpus_are_balanced),
        cmocka_unit_test(without_tasks_the_nodes_are_compared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

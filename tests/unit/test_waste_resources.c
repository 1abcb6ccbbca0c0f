#include "built_job.h"
#include "unit.h"

static Job *busy_job(void)
{
    Job *job = built_job(1, 4);
    built_node(job, 1, 4);
    return job;
}

static NodeTotalsRecord *first_node(const Job *job)
{
    return job->nodes->pdata[0];
}

static Job *with_memory(gint64 had_bytes, gint64 peak_bytes)
{
    Job *job = busy_job();
    job->state->memory_bytes = had_bytes;
    first_node(job)->peak_memory_bytes = peak_bytes;
    return job;
}

TEST(memory_is_fitted_with_headroom)
{
    g_autoptr(Job) job = with_memory(100 * GIB, 30 * GIB);
    built_expect(job, NULL, "");
    first_node(job)->peak_memory_bytes -= MIB;
    const Finding *found = *built_expect(job, NULL, "excess-memory");
    assert_string_equal(found->summary, "The job needed 30 GiB of the 100 GiB of memory that it had.");
    assert_string_equal(found->request, "--mem=39G");
    built_script(job, "#!/bin/sh\n#SBATCH --mem-per-cpu=25G\n");
    assert_string_equal((*built_expect(job, NULL, "excess-memory"))->request, "--mem-per-cpu=9984M");

    g_autoptr(Job) small = with_memory(4 * GIB + 128 * MIB, 10 * MIB);
    assert_string_equal((*built_expect(small, NULL, "excess-memory"))->request, "--mem=128M");
    small->state->memory_bytes -= MIB;
    built_expect(small, NULL, "");
}

TEST(memory_is_fitted_to_the_fullest_node_and_to_mapped_files)
{
    g_autoptr(Job) job = built_job(2, 8);
    job->state->memory_bytes = 200 * GIB;
    built_node(job, 1, 4)->peak_memory_bytes = GIB;
    NodeTotalsRecord *second = built_node(job, 2, 4);
    built_expect(job, NULL, "");
    second->peak_memory_bytes = 10 * GIB;
    assert_string_equal((*built_expect(job, NULL, "excess-memory"))->request, "--mem=13G");
    second->memory_limit_bytes = 20 * GIB;
    built_expect(job, NULL, "");
    second->memory_limit_bytes = UNKNOWN;
    ((ExecutableRecord *)built_record(job->executables, RECORD_EXECUTABLE, 1))->peak_memory_bytes = 20 * GIB;
    assert_string_equal((*built_expect(job, NULL, "excess-memory"))->request, "--mem=26G");
}

TEST(a_limit_on_address_space_is_fitted_to_that)
{
    g_autoptr(Job) job = with_memory(400 * GIB, GIB);
    g_free(job->state->scheduler);
    job->state->scheduler = g_strdup("gridengine");
    built_expect(job, NULL, "");
    ((SampleRecord *)job->samples->pdata[7])->values[METRIC_VIRTUAL_BYTES] = 40 * GIB;
    assert_string_equal((*built_expect(job, NULL, "excess-memory"))->request, "-l h_vmem=13G");
    built_script(job, "#$ -l mem_free=100G\n");
    assert_string_equal((*built_expect(job, NULL, "excess-memory"))->request, "-l mem_free=384M");
}

TEST(time_is_fitted_with_headroom)
{
    g_autoptr(Job) job = built_job(1, 4);
    job->state->time_limit_us = 40 * HOUR_US;
    built_expect(job, NULL, "");
    job->state->time_limit_us += MINUTE_US;
    const Finding *found = *built_expect(job, NULL, "excess-time");
    assert_string_equal(found->evidence, "It ran for 10h00m, and its limit was 1d16h.");
    assert_string_equal(found->request, "--time=13:00:00");

    job->state->ended_us = BUILT_START_US + 10 * MINUTE_US;
    job->state->time_limit_us = 75 * MINUTE_US;
    assert_string_equal((*built_expect(job, NULL, "excess-time"))->request, "--time=0:15:00");
    job->state->time_limit_us -= MINUTE_US;
    built_expect(job, NULL, "");
    job->state->time_limit_us = DAY_US;
    job->state->ended_us--;
    built_expect(job, NULL, "");
}

TEST(a_job_that_did_not_do_all_its_work_is_not_told_to_ask_for_less)
{
    g_autoptr(Job) job = with_memory(100 * GIB, GIB);
    job->state->time_limit_us = 7 * DAY_US;
    for (gint64 ending = JOB_UNKNOWN; ending <= JOB_NODE_FAILURE; ending++) {
        job->state->state = ending;
        built_expect(job, NULL, ending == JOB_COMPLETED ? "excess-memory excess-time" : "");
    }
    job->state->state = JOB_COMPLETED;
    g_autoptr(Findings) findings = g_ptr_array_new_with_free_func(g_free);
    findings_add(findings, CODE_HIDDEN_FAILURE);
    examine_waste(&(Case){job, thresholds_of_site()}, findings);
    assert_int_equal(findings->len, 1);

    job->state->attempt = 1;
    built_expect(job, NULL, "excess-memory");
    built_gap(job, "memory-estimated");
    built_expect(job, NULL, "");
}

static GpuRecord *add_gpu(Job *job, const char *uuid, double percent, gint64 peak_bytes)
{
    GpuRecord *gpu = built_record(job->gpus, RECORD_GPU, 1);
    gpu->uuid = g_strdup(uuid);
    gpu->allocated = TRUE;
    gpu->measured_us = BUILT_RUN_US;
    gpu->busy_us = (gint64)(percent * BUILT_RUN_US / 100);
    gpu->peak_memory_bytes = peak_bytes;
    job->state->gpus = job->gpus->len;
    return gpu;
}

TEST(unused_gpus_are_left_out_of_the_request)
{
    g_autoptr(Job) job = busy_job();
    add_gpu(job, "GPU-a", 0, 0);
    const Finding *found = *built_expect(job, NULL, "idle-gpu");
    assert_string_equal(found->summary, "The job did not use its GPU.");
    assert_string_equal(found->request, "--gres=none");

    add_gpu(job, "GPU-b", 90, 30 * GIB);
    add_gpu(job, "GPU-c", 0, 300 * MIB);
    found = *built_expect(job, NULL, "idle-gpu");
    assert_contains(found->summary, "2 of its 3 GPUs");
    assert_string_equal(found->subject, "GPU-a");
    assert_string_equal(found->request, "--gres=gpu:1");
    assert_int_equal(found->wasted_gpu_us, 20 * HOUR_US);
    assert_true(found->wasted_core_us == UNKNOWN);
}

TEST(a_gpu_with_little_work_is_idle_but_needed)
{
    g_autoptr(Job) job = busy_job();
    GpuRecord *gpu = add_gpu(job, "GPU-a", 10, 2 * GIB);
    built_expect(job, NULL, "");
    gpu->busy_us -= MINUTE_US;
    const Finding *found = *built_expect(job, NULL, "idle-gpu");
    assert_string_equal(found->evidence,
                        "GPU-a on node1 was busy for 9.8% of 10h00m, and held at most 2.0 GiB.");
    assert_null(found->request);

    Thresholds site = *thresholds_of_site();
    site.least_gpu_us = 9 * HOUR_US + MINUTE_US;
    built_expect(job, &site, "idle-gpu");
    site.least_gpu_us++;
    built_expect(job, &site, "");
}

TEST(a_gpu_whose_use_is_unclear_is_not_idle)
{
    g_autoptr(Job) job = busy_job();
    GpuRecord *gpu = add_gpu(job, "GPU-a", 0, 0);
    gint64 *fields[] = {&gpu->shared,  &gpu->allocated,   &gpu->measured_us,    &gpu->measured_us,
                        &gpu->busy_us, &job->state->gpus, &job->state->ended_us};
    const gint64 values[] = {TRUE, FALSE, 8 * HOUR_US, UNKNOWN, UNKNOWN, 0, UNKNOWN};
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
        gint64 before = *fields[i];
        *fields[i] = values[i];
        built_expect(job, NULL, "");
        *fields[i] = before;
    }
    gpu->measured_us = add_gpu(job, "GPU-a", 0, 0)->measured_us = 5 * HOUR_US;
    job->state->gpus = 1;
    assert_int_equal((*built_expect(job, NULL, "idle-gpu"))->wasted_gpu_us, BUILT_RUN_US);
}

/* The sanitizers watch for overflow. */
TEST(no_figure_makes_waste_negative)
{
    const gint64 extremes[] = {UNKNOWN, UNKNOWN + 1, -1, 0, 1, 7, BUILT_RUN_US, G_MAXINT64};
    const char *schedulers[] = {"slurm", "htcondor", "pbs", "torque", "gridengine", "lsf"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint found = 0;
    for (guint round = 0; round < 3000; round++) {
        g_autoptr(Job) job = with_memory(100 * GIB, GIB);
        JobStateRecord *had = job->state;
        g_free(had->scheduler);
        had->scheduler = g_strdup(schedulers[round % G_N_ELEMENTS(schedulers)]);
        built_script(job, "#SBATCH -n 2147483647 -c 2147483647 --mem-per-cpu=4000000T\n");
        GpuRecord *gpu = add_gpu(job, "GPU-a", 0, 0);
        MountRecord *mount = built_record(job->mounts, RECORD_MOUNT, 1);
        mount->path = g_strdup("/scratch");
        mount->shared = TRUE;
        FileUse *use = &mount->use;
        gint64 *fields[] = {&had->cpus,
                            &had->node_count,
                            &had->memory_bytes,
                            &had->gpus,
                            &had->time_limit_us,
                            &had->started_us,
                            &had->ended_us,
                            &first_node(job)->usage.cpu_us,
                            &first_node(job)->peak_memory_bytes,
                            &gpu->busy_us,
                            &gpu->measured_us,
                            &use->reads,
                            &use->read_bytes,
                            &use->reads_under_4k,
                            &((SampleRecord *)job->samples->pdata[3])->values[METRIC_CPU_WAIT_US]};
        for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
            if (g_rand_int_range(random, 0, 3) == 0)
                *fields[i] = extremes[g_rand_int_range(random, 0, G_N_ELEMENTS(extremes))];
        }
        g_autoptr(Findings) findings = findings_for(&(Case){job, thresholds_of_site()});
        for (guint i = 0; i < findings->len; i++, found++) {
            const Finding *finding = findings->pdata[i];
            assert_true(finding->wasted_core_us == UNKNOWN || finding->wasted_core_us >= 0);
            assert_true(finding->wasted_gpu_us == UNKNOWN || finding->wasted_gpu_us >= 0);
        }
    }
    assert_true(found > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_fitted_with_headroom),
        cmocka_unit_test(memory_is_fitted_to_the_fullest_node_and_to_mapped_files),
        cmocka_unit_test(a_limit_on_address_space_is_fitted_to_that),
        cmocka_unit_test(time_is_fitted_with_headroom),
        cmocka_unit_test(a_job_that_did_not_do_all_its_work_is_not_told_to_ask_for_less),
        cmocka_unit_test(unused_gpus_are_left_out_of_the_request),
        cmocka_unit_test(a_gpu_with_little_work_is_idle_but_needed),
        cmocka_unit_test(a_gpu_whose_use_is_unclear_is_not_idle),
        cmocka_unit_test(no_figure_makes_waste_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What findings are given of a job, however large or odd it is. */
#include <signal.h>

#include "why_rig.h"

#include "api/case.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"

static Examined *examine(Fixture *fixture)
{
    fixture_ask(fixture, "why", "job=24");
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(parameters, "job", "24");
    return request_examine_job(&(Request){fixture->store, &fixture->viewer, parameters}, AMONG_NO_JOBS, NULL);
}

TEST(no_probes_are_read_for_a_job_that_exited_by_itself)
{
    for (int timed_out = 0; timed_out <= 1; timed_out++) {
        why_start_over(state);
        FIXTURE->job->state = timed_out ? JOB_TIMEOUT : JOB_FAILED;
        FIXTURE->job->exit_code = 1;
        why_add_node(FIXTURE, "node1", "bpf");
        why_add_span(FIXTURE, "node1", "/scratch", HEALTH_FAILING, 100);
        g_autoptr(Examined) examined = examine(FIXTURE);
        assert_int_equal(examined->mount_health->len, timed_out);
    }
}

TEST(only_the_probes_of_the_jobs_nodes_are_read)
{
    FIXTURE->job->state = JOB_TIMEOUT;
    why_add_node(FIXTURE, "node2", "bpf");
    why_add_node(FIXTURE, "node1", "bpf");
    why_add_node(FIXTURE, "node1", "bpf")->run = 2;
    for (const char *const *node = (const char *const[]){"node3", "node2", "node1", NULL}; *node; node++) {
        why_add_span(FIXTURE, *node, "/scratch", HEALTH_HUNG, 100);
        why_add_span(FIXTURE, *node, "/home", HEALTH_OK, 100);
    }
    g_autoptr(Examined) examined = examine(FIXTURE);
    g_autoptr(GString) read = g_string_new(NULL);
    for (guint i = 0; i < examined->mount_health->len; i++) {
        const MountHealthRecord *span = examined->mount_health->pdata[i];
        g_string_append_printf(read, "%s:%s ", span->head.node, span->path);
    }
    assert_string_equal(read->str, "node1:/home node2:/home node1:/scratch node2:/scratch ");
}

TEST(a_job_of_many_node_hours_is_told_the_cpus_of_its_busiest_phase)
{
    const int seconds = 200 * 3600;
    JobStateRecord *job = FIXTURE->job;
    job->state = JOB_COMPLETED;
    job->exit_code = 0;
    job->cpus = 32;
    job->node_count = 1;
    g_bytes_unref(job->nodes);
    job->nodes = LIST("node1");
    job->head.time_us = job->ended_us = fixture_time(seconds);
    gint64 cpu_us = 0;
    for (int second = 600; second <= seconds; second += 600) {
        cpu_us += (second < seconds / 4 ? 4 : 1) * 600 * SECOND_US;
        ((SampleRecord *)fixture_add(FIXTURE, RECORD_SAMPLE, "node1", second))->values[METRIC_CPU_US] =
            cpu_us;
    }
    NodeTotalsRecord *totals = why_add_node(FIXTURE, "node1", "bpf");
    totals->head.time_us = totals->ended_us = job->ended_us;
    totals->usage.cpu_us = cpu_us;
    const json_t *finding = why_first_finding(FIXTURE);
    assert_document(finding, "{'code': 'idle-cpus'}");
    assert_contains(why_text(finding, "evidence"), "at most 4.0 CPUs");
    assert_contains(why_text(finding, "request"), "=4");
}

TEST(a_long_job_is_examined_on_few_of_its_samples)
{
    const int seconds = 2 * 24 * 3600;
    FIXTURE->job->head.time_us = FIXTURE->job->ended_us = fixture_time(seconds);
    why_add_node(FIXTURE, "node1", "bpf");
    for (int second = 0; second <= seconds; second += 10) {
        SampleRecord *sample = fixture_add(FIXTURE, RECORD_SAMPLE, "node1", second);
        sample->values[METRIC_ANONYMOUS_BYTES] = second == 77770 ? GIB : MIB;
    }
    g_autoptr(Examined) examined = examine(FIXTURE);
    const RecordBatch *samples = examined->job->samples;
    gint64 peak_bytes = 0;
    for (guint i = 0; i < samples->len; i++)
        peak_bytes = MAX(peak_bytes, ((SampleRecord *)samples->pdata[i])->values[METRIC_ANONYMOUS_BYTES]);
    assert_in_range(samples->len, 60, 130);
    assert_int_equal(peak_bytes, GIB);
}

static gint64 pick(GRand *random, const gint64 *choices, gsize count)
{
    return choices[g_rand_int_range(random, 0, (gint32)count)];
}

#define PICK(...) pick(random, (const gint64[]){__VA_ARGS__}, G_N_ELEMENTS(((const gint64[]){__VA_ARGS__})))
#define ANY_TIME PICK(UNKNOWN, 0, G_MAXINT64, fixture_time(1), fixture_time(2), fixture_time(WHY_END))

static char *pick_text(GRand *random)
{
    static const char *const texts[] = {
        NULL, "", "/", "/bin/bash", "/bin/srun", "/usr/bin/env", "/bin/python3", "make", "\xff\r"};
    return g_strdup(texts[g_rand_int_range(random, 0, G_N_ELEMENTS(texts))]);
}

static void add_odd_process(Job *job, GRand *random, gint64 number)
{
    ProcessRecord *process = record_new(RECORD_PROCESS);
    g_autofree char *first = pick_text(random), *second = pick_text(random), *third = pick_text(random);
    process->number = number;
    process->parent_number = PICK(UNKNOWN, 1, number - 1, number, 99);
    process->pid = PICK(UNKNOWN, 1, number);
    process->executable = pick_text(random);
    process->arguments = LIST(first, second, third);
    process->forked = PICK(UNKNOWN, 0, 1);
    process->started_us = ANY_TIME;
    process->ended_us = ANY_TIME;
    process->usage.cpu_us = PICK(UNKNOWN, 0, SECOND_US, G_MAXINT64);
    process->peak_memory_bytes = PICK(UNKNOWN, 0, GIB, G_MAXINT64);
    process->outcome =
        PICK(UNKNOWN, PROCESS_EXITED, PROCESS_EXITED, PROCESS_KILLED, PROCESS_REPLACED, PROCESS_GONE);
    process->exit_code = PICK(UNKNOWN, 0, 1, 126, 127, 139, G_MAXINT64);
    process->signal = PICK(UNKNOWN, SIGKILL, SIGSEGV, SIGILL, G_MAXINT64);
    process->killer = PICK(UNKNOWN, UNKNOWN, KILLER_SELF, KILLER_JOB, KILLER_OUTSIDE, KILLER_OUT_OF_MEMORY);
    g_ptr_array_add(job->processes, process);

    FailedCallRecord *call = record_new(RECORD_FAILED_CALL);
    call->head.time_us = ANY_TIME;
    call->process_number = PICK(UNKNOWN, number);
    call->call = PICK(CALL_EXEC, CALL_EXEC, CALL_OPEN, CALL_OPEN, CALL_WRITE);
    call->path = pick_text(random);
    call->error = g_strdup(g_rand_boolean(random) ? "ENOENT" : "EACCES");
    g_ptr_array_add(job->failed_calls, call);
}

/* A user can make up the processes of their own jobs. */
TEST(any_record_of_a_failed_job_gets_a_finding_in_whole_sentences)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(Job) job = job_new();
        job->state = record_copy(FIXTURE->job);
        job->state->state = g_rand_int_range(random, JOB_COMPLETED, JOB_NODE_FAILURE + 1);
        job->state->exit_code = PICK(UNKNOWN, 0, 1, 127);
        for (gint64 number = 1, count = PICK(0, 1, 3, 8); number <= count; number++)
            add_odd_process(job, random, number);
        if (g_rand_boolean(random))
            g_ptr_array_add(job->nodes, record_ref(why_add_node(FIXTURE, "node1", "bpf")));
        g_autoptr(Findings) findings = findings_for(&(Case){job, thresholds_of_site()});
        assert_true(findings->len > 0 || job->state->state == JOB_COMPLETED);
        for (guint i = 0; i < findings->len; i++) {
            const Finding *finding = findings->pdata[i];
            assert_true(finding->summary && finding->evidence && finding->advice);
            g_autofree char *all = g_strconcat(finding->summary, finding->evidence, finding->advice, NULL);
            if (strstr(all, "(null)"))
                fail_msg("%s", all);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(no_probes_are_read_for_a_job_that_exited_by_itself),
        FIXTURE_TEST(only_the_probes_of_the_jobs_nodes_are_read),
        FIXTURE_TEST(a_job_of_many_node_hours_is_told_the_cpus_of_its_busiest_phase),
        FIXTURE_TEST(a_long_job_is_examined_on_few_of_its_samples),
        FIXTURE_TEST(any_record_of_a_failed_job_gets_a_finding_in_whole_sentences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

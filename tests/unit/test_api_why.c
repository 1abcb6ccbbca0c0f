/* Failures that tests/e2e/test_why.py cannot stage, and who may learn what from a finding. */
#include <signal.h>

#include "why_rig.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "sink/documents/summary.h"

/* One on node1 that ran until the job's end. */
static ProcessRecord *add_process(Fixture *fixture, gint64 number, const char *executable, gint64 exit_code)
{
    ProcessRecord *process = fixture_add(fixture, RECORD_PROCESS, "node1", WHY_END);
    process->number = number;
    process->parent_number = number > 1 ? 1 : UNKNOWN;
    process->pid = 100 + number;
    process->executable = g_strdup(executable);
    process->arguments = LIST(executable);
    process->forked = FALSE;
    process->started_us = fixture_time((double)number);
    process->ended_us = fixture_time(WHY_END - (double)number / 1000);
    process->outcome = PROCESS_EXITED;
    process->exit_code = exit_code;
    return process;
}

static void add_errors(Fixture *fixture, const char *text)
{
    ErrorOutputRecord *output = fixture_add(fixture, RECORD_ERROR_OUTPUT, "node1", WHY_END);
    output->tail = g_bytes_new(text, strlen(text));
}

/* Every 10 s, with that metric growing by so much each time. */
static void add_samples(Fixture *fixture, Metric metric, gint64 step)
{
    for (int second = 0; second < WHY_END; second += 10) {
        SampleRecord *sample = fixture_add(fixture, RECORD_SAMPLE, "node1", second);
        sample->values[METRIC_CPU_US] = 0;
        sample->values[metric] = step * second / 10;
    }
}

TEST(a_message_counts_only_for_a_process_that_can_have_written_it)
{
    static const struct {
        const char *program;
        int exit_code;
        const char *errors, *expected;
    } cases[] = {
        {"/apps/julia", 1, "ERROR: LoadError: ArgumentError: Package Flux not found in current path.\n",
         "{'code': 'missing-package', 'subject': 'Flux'}"},
        {"/apps/octave-cli", 1, "error: package signal is not installed\nerror: called from\n",
         "{'code': 'missing-package', 'subject': 'signal'}"},
        {"/apps/R", 1,
         "Error in loadNamespace(x) : \n  there is no package called \xe2\x80\x98sf\xe2\x80\x99\nExecution "
         "halted\n",
         "{'code': 'missing-package', 'subject': 'sf'}"},
        {"/apps/python3", 1, "3: ModuleNotFoundError: No module named 'mpi4py'\n",
         "{'code': 'missing-package', 'subject': 'mpi4py'}"},
        {"/apps/python3", 1,
         "[rank0]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n",
         "{'summary': 'python3 asked for more GPU memory than it could get.', 'request': null}"},
        {"/apps/java", 1,
         "Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space\n\tat A.main\n",
         "{'code': 'out-of-memory'}"},
        {"/apps/vasp", 174, "forrtl: severe (174): SIGSEGV, segmentation fault occurred\n",
         "{'code': 'crash'}"},
        {"/apps/vasp", 1,
         "vasp: /lib64/libstdc++.so.6: version `GLIBCXX_3.4.29' not found (required by vasp)\n",
         "{'code': 'missing-library', 'subject': '/lib64/libstdc++.so.6'}"},
        {"/apps/vasp", 1, "ModuleNotFoundError: No module named 'ase'\n", "{'code': 'unexplained'}"},
        {"/apps/vasp", 1, "rm: cannot remove 'WAVECAR': No such file or directory\n",
         "{'code': 'unexplained'}"},
        {"/apps/vasp", 1,
         "Could not load libcuda.so.1: cannot open shared object file: No such file or directory\n",
         "{'code': 'unexplained'}"},
        {"/apps/python3", 1,
         "ModuleNotFoundError: No module named 'cupy'\nDuring handling of the above\nKeyError: 3\n",
         "{'code': 'unexplained'}"},
        {"/apps/python3", 2, "ModuleNotFoundError: No module named 'cupy'\ndiverged\n",
         "{'code': 'unexplained'}"},
        {"/apps/python3", 2, "ModuleNotFoundError: No module named 'cupy'\n", "{'code': 'missing-package'}"},
        {"/apps/vasp", 1, "12:00:01 [WARN] Cannot allocate memory for the cache\n",
         "{'code': 'unexplained'}"},
        {"/apps/vasp", 1, "huge pages: Cannot allocate memory, falling back\n", "{'code': 'unexplained'}"},
        {"/apps/python3", 1, "ValueError: lower it if out of memory; got -1\n", "{'code': 'unexplained'}"},
        {"/apps/vasp", 1, "12:00:01 [ERROR] Cannot allocate memory\n", "{'code': 'out-of-memory'}"},
        {"/apps/vasp", 1, "\xff\xfe error \x1b[2J\n", "{'code': 'unexplained'}"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        why_start_over(state);
        why_add_node(FIXTURE, "node1", "bpf");
        add_process(FIXTURE, 1, "/bin/bash", cases[i].exit_code);
        add_process(FIXTURE, 2, cases[i].program, cases[i].exit_code);
        add_errors(FIXTURE, cases[i].errors);
        assert_document(why_first_finding(FIXTURE), cases[i].expected);
    }
}

TEST(an_unseen_process_is_known_by_a_message_and_the_code_that_goes_with_it)
{
    static const struct {
        int exit_code;
        const char *errors, *expected;
    } cases[] = {
        {139, "/spool/script: line 3:  2580 Segmentation fault      (core dumped) ./solver in.dat\n",
         "{'summary': 'solver crashed with a segmentation fault: it used memory that is not its own.'}"},
        {1, "/spool/script: line 3:  2580 Segmentation fault      ./solver\n", "{'code': 'unexplained'}"},
        {139, "", "{'code': 'unexplained'}"},
        {127, "/spool/script: line 3: gmx: command not found\n",
         "{'code': 'command-not-found', 'subject': 'gmx'}"},
        {127, "/spool/script:3: command not found: gmx\n", "{'code': 'command-not-found', 'subject': 'gmx'}"},
        {1, "/spool/script: line 3: gmx: command not found\n", "{'code': 'unexplained'}"},
        {126, "/spool/script: ./a.sh: /bin/sh^M: bad interpreter: No such file or directory\n",
         "{'summary': './a.sh has Windows line endings (CRLF), so it cannot run.'}"},
        {127,
         "./a: error while loading shared libraries: libfftw3.so.3: cannot open shared object file: No such "
         "file\n",
         "{'code': 'missing-library', 'subject': 'libfftw3.so.3'}"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        why_start_over(state);
        FIXTURE->job->exit_code = cases[i].exit_code;
        why_add_node(FIXTURE, "node1", "procfs");
        add_process(FIXTURE, 1, "/bin/bash", UNKNOWN)->outcome = PROCESS_GONE;
        add_errors(FIXTURE, cases[i].errors);
        assert_document(why_first_finding(FIXTURE), cases[i].expected);
    }
}

TEST(a_script_with_windows_line_endings_is_told_so)
{
    static const char script[] = "#!/bin/sh\r\n./solver\r\n";
    fixture_add_submission(FIXTURE)->script = g_bytes_new_static(script, strlen(script));
    assert_document(why_first_finding(FIXTURE), "{'code': 'bad-interpreter'}");
}

TEST(advice_is_in_the_terms_of_the_scheduler)
{
    static const char *const cases[][2] = {
        {"slurm", "--mem=8G"}, {"pbs", "mem="}, {"lsf", "mem="}, {"htcondor", "request_memory"}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        why_start_over(state);
        g_free(FIXTURE->job->scheduler);
        FIXTURE->job->scheduler = g_strdup(cases[i][0]);
        FIXTURE->job->state = JOB_OUT_OF_MEMORY;
        const json_t *finding = why_first_finding(FIXTURE);
        assert_contains(why_text(finding, "request"), cases[i][1]);
        assert_contains(why_text(finding, "advice"), why_text(finding, "request"));
        assert_contains(why_text(finding, "evidence"), "limit on the node was 4.0 GiB");
    }
}

TEST(a_timeout_tells_what_the_job_was_doing)
{
    static const struct {
        Metric metric;
        gint64 step;
        const char *expected;
    } cases[] = {
        {METRIC_CPU_US, 20 * SECOND_US, "still working"},
        {METRIC_ALL_WRITE_BYTES, GIB, "still working"},
        {METRIC_CPU_WAIT_US, 9 * SECOND_US, "still working"},
        {METRIC_IO_WAIT_US, 9 * SECOND_US, "blocked on I/O"},
        {METRIC_IO_PRESSURE_US, 9 * SECOND_US, "blocked on I/O"},
        {METRIC_IO_WAIT_US, SECOND_US, "sat idle"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        why_start_over(state);
        FIXTURE->job->state = JOB_TIMEOUT;
        why_add_node(FIXTURE, "node1", "bpf");
        add_samples(FIXTURE, cases[i].metric, cases[i].step);
        assert_contains(why_text(why_first_finding(FIXTURE), "summary"), cases[i].expected);
    }
    why_start_over(state);
    FIXTURE->job->state = JOB_TIMEOUT;
    assert_document(why_first_finding(FIXTURE), "{'summary': 'The job reached its time limit of 1h00m.'}");
}

TEST(the_node_that_fell_silent_is_the_one_that_failed)
{
    FIXTURE->job->state = JOB_NODE_FAILURE;
    why_add_node(FIXTURE, "node1", "bpf");
    NodeTotalsRecord *silent = why_add_node(FIXTURE, "node2", "bpf");
    silent->ended_us = UNKNOWN;
    silent->head.time_us = fixture_time(WHY_END - 300);
    assert_document(why_first_finding(FIXTURE), "{'code': 'node-failure', 'node': 'node2'}");
}

TEST(the_scheduler_may_say_who_cancelled_a_job)
{
    static const char *const cases[][2] = {{"CANCELLED by 4242", "by its owner."},
                                           {"CANCELLED by 0", "by root."},
                                           {"CANCELLED by 7", "by uid 7."}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        why_start_over(state);
        FIXTURE->job->state = JOB_CANCELLED;
        FIXTURE->job->scheduler_state = g_strdup(cases[i][0]);
        assert_contains(why_text(why_first_finding(FIXTURE), "summary"), cases[i][1]);
    }
}

TEST(a_hung_mount_is_named_only_to_a_job_that_used_it_and_stood_still)
{
    static const struct {
        const char *mount;
        gint64 cpu_us;
        const char *expected;
    } cases[] = {{"/home", 0, "hung-mount"},
                 {"/secret", 0, "timeout"},
                 {"/ho", 0, "timeout"},
                 {"/home", 10 * SECOND_US, "timeout"}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        why_start_over(state);
        FIXTURE->job->state = JOB_TIMEOUT;
        FIXTURE->job->directory = g_strdup("/home/alice");
        why_add_node(FIXTURE, "node1", "bpf");
        add_samples(FIXTURE, METRIC_CPU_US, cases[i].cpu_us);
        why_add_span(FIXTURE, "node1", cases[i].mount, HEALTH_HUNG, 100);
        assert_string_equal(why_text(why_first_finding(FIXTURE), "code"), cases[i].expected);
        g_autofree char *all = json_dumps(fixture_ask(FIXTURE, "why", "job=24"), 0);
        assert_null(strstr(all, "/secret"));
    }
}

TEST(a_stale_handle_on_a_failing_mount_is_the_mounts_fault)
{
    why_add_node(FIXTURE, "node1", "bpf");
    add_process(FIXTURE, 1, "/apps/solver", 3);
    FailedCallRecord *call = fixture_add(FIXTURE, RECORD_FAILED_CALL, "node1", WHY_END - 1);
    call->pid = 101;
    call->process_number = 1;
    call->call = CALL_OPEN;
    call->path = g_strdup("/scratch/in");
    call->error = g_strdup("ESTALE");
    assert_document(why_first_finding(FIXTURE), "{'code': 'unexplained'}");
    why_add_span(FIXTURE, "node1", "/scratch", HEALTH_FAILING, 100);
    assert_document(why_first_finding(FIXTURE), "{'code': 'hung-mount', 'subject': '/scratch'}");
}

static void *add_to_job_23(Fixture *fixture, RecordKind kind)
{
    Record *record = fixture_add(fixture, kind, "node1", -500);
    g_free(record->job);
    record->job = g_strdup("23");
    record->first_seen_us = fixture_time(-998);
    return record;
}

TEST(a_module_is_found_only_in_jobs_that_the_viewer_may_see)
{
    JobStateRecord *earlier = fixture_add_job(FIXTURE, "23", -1000);
    earlier->uid = 7;
    ((NodeTotalsRecord *)add_to_job_23(FIXTURE, RECORD_NODE_TOTALS))->run = 1;
    ExecutableRecord *executable = add_to_job_23(FIXTURE, RECORD_EXECUTABLE);
    UsesRecord *uses = add_to_job_23(FIXTURE, RECORD_USES);
    executable->run = uses->run = 1;
    executable->path = g_strdup("/apps/python3");
    uses->path = g_strdup("/apps/python3");
    uses->modules = LIST("gcc/13", "py-ase/3.22");
    PackageRecord *package = add_to_job_23(FIXTURE, RECORD_PACKAGE);
    package->executable = g_strdup("/apps/python3");
    package->language = g_strdup("python");
    package->name = g_strdup("ASE");
    package->path = g_strdup("/spack/py-ase-3.22-x7k2/lib/site-packages");
    why_add_node(FIXTURE, "node1", "bpf");
    add_process(FIXTURE, 1, "/apps/python3", 1);
    add_errors(FIXTURE, "ModuleNotFoundError: No module named 'ase'\n");

    assert_contains(why_text(why_first_finding(FIXTURE), "advice"),
                    "Job 23 had it from the module py-ase/3.22");
    FIXTURE->viewer = (Viewer){FIXTURE_UID};
    assert_null(strstr(why_text(why_first_finding(FIXTURE), "advice"), "py-ase"));
}

static void add_script(Fixture *fixture, const char *script)
{
    fixture_add_submission(fixture)->script = g_bytes_new(script, strlen(script));
}

static char *dump_for_sink(Fixture *fixture, gboolean may_quote)
{
    why_first_finding(fixture);
    g_autoptr(Job) job =
        store_load_job(fixture->store, &fixture->viewer, &(JobSelector){NULL, "24", UNKNOWN}, 0, NULL);
    g_autoptr(json_t) summary = job_summary(fixture->store, fixture->rules, job, may_quote, NULL);
    return json_dumps(summary, 0);
}

TEST(a_sinks_summary_quotes_script_and_errors_only_if_it_may_have_them)
{
    why_add_node(FIXTURE, "node1", "bpf");
    add_process(FIXTURE, 1, "/apps/python3", 1);
    add_errors(FIXTURE, "PermissionError: [Errno 13] Permission denied: 'patient17'\n");
    add_script(FIXTURE, "#!/bin/sh\ntrue\n#SBATCH --comment=patient18\n");
    g_autofree char *whole = dump_for_sink(FIXTURE, TRUE), *bare = dump_for_sink(FIXTURE, FALSE);
    assert_contains(whole, "patient17");
    assert_contains(whole, "patient18");
    assert_contains(bare, "permission-denied");
    assert_contains(bare, "ignored-directive");
    assert_null(strstr(bare, "patient"));
}

TEST(an_ignored_directive_comes_first_if_it_asks_for_what_ran_out)
{
    static const struct {
        JobState state;
        const char *option, *expected;
    } cases[] = {
        {JOB_OUT_OF_MEMORY, "--mem=32G", "so the job got a memory limit of 4.0 GiB in place of 32"},
        {JOB_TIMEOUT, "--time=5:00:00", "so the job got a time limit of 1h00m in place of 5h00m."},
        {JOB_OUT_OF_MEMORY, "--mem=2G", "The job ran out of memory."},
        {JOB_OUT_OF_MEMORY, "--time=5:00:00", "The job ran out of memory."},
        {JOB_TIMEOUT, "--mem=32G", "The job reached its time limit"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        why_start_over(state);
        FIXTURE->job->state = cases[i].state;
        g_autofree char *script = g_strdup_printf("#!/bin/sh\ncd /\n#SBATCH %s\n./solver\n", cases[i].option);
        add_script(FIXTURE, script);
        assert_contains(why_text(why_first_finding(FIXTURE), "summary"), cases[i].expected);
    }
}

TEST(an_open_that_failed_long_before_the_end_is_no_cause)
{
    for (int early = 0; early <= 1; early++) {
        why_start_over(state);
        why_add_node(FIXTURE, "node1", "bpf");
        add_process(FIXTURE, 1, "/apps/solver", 3);
        add_errors(FIXTURE, "cannot open restart.dat: No such file or directory\n");
        FailedCallRecord *call = fixture_add(FIXTURE, RECORD_FAILED_CALL, "node1", early ? 2 : WHY_END - 10);
        call->pid = 101;
        call->process_number = 1;
        call->call = CALL_OPEN;
        call->path = g_strdup("/scratch/restart.dat");
        call->error = g_strdup("ENOENT");
        assert_string_equal(why_text(why_first_finding(FIXTURE), "code"),
                            early ? "unexplained" : "missing-file");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_message_counts_only_for_a_process_that_can_have_written_it),
        FIXTURE_TEST(an_unseen_process_is_known_by_a_message_and_the_code_that_goes_with_it),
        FIXTURE_TEST(a_script_with_windows_line_endings_is_told_so),
        FIXTURE_TEST(advice_is_in_the_terms_of_the_scheduler),
        FIXTURE_TEST(a_timeout_tells_what_the_job_was_doing),
        FIXTURE_TEST(the_node_that_fell_silent_is_the_one_that_failed),
        FIXTURE_TEST(the_scheduler_may_say_who_cancelled_a_job),
        FIXTURE_TEST(a_hung_mount_is_named_only_to_a_job_that_used_it_and_stood_still),
        FIXTURE_TEST(a_stale_handle_on_a_failing_mount_is_the_mounts_fault),
        FIXTURE_TEST(a_module_is_found_only_in_jobs_that_the_viewer_may_see),
        FIXTURE_TEST(a_sinks_summary_quotes_script_and_errors_only_if_it_may_have_them),
        FIXTURE_TEST(an_ignored_directive_comes_first_if_it_asks_for_what_ran_out),
        FIXTURE_TEST(an_open_that_failed_long_before_the_end_is_no_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

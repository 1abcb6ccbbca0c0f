/* Failures that tests/e2e/test_why.py cannot stage, and who may learn what from a finding. */
#include <signal.h>

#include "api_fixture.h"

#include "api/case.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "sink/documents/summary.h"

#define FIXTURE ((Fixture *)*state)

enum {
    END = 578
};

static NodeTotalsRecord *add_node(Fixture *fixture, const char *node, const char *capture)
{
    NodeTotalsRecord *totals = fixture_add(fixture, RECORD_NODE_TOTALS, node, END);
    totals->run = 1;
    totals->uid = FIXTURE_UID;
    totals->capture = g_strdup(capture);
    totals->ended_us = fixture_time(END);
    return totals;
}

/* One on node1 that ran until the job's end. */
static ProcessRecord *add_process(Fixture *fixture, gint64 number, const char *executable, gint64 exit_code)
{
    ProcessRecord *process = fixture_add(fixture, RECORD_PROCESS, "node1", END);
    process->number = number;
    process->parent_number = number > 1 ? 1 : UNKNOWN;
    process->pid = 100 + number;
    process->executable = g_strdup(executable);
    process->arguments = LIST(executable);
    process->forked = FALSE;
    process->started_us = fixture_time((double)number);
    process->ended_us = fixture_time(END - (double)number / 1000);
    process->outcome = PROCESS_EXITED;
    process->exit_code = exit_code;
    return process;
}

static void add_errors(Fixture *fixture, const char *text)
{
    ErrorOutputRecord *output = fixture_add(fixture, RECORD_ERROR_OUTPUT, "node1", END);
    output->tail = g_bytes_new(text, strlen(text));
}

/* Every 10 s, with that metric growing by so much each time. */
static void add_samples(Fixture *fixture, Metric metric, gint64 step)
{
    for (int second = 0; second < END; second += 10) {
        SampleRecord *sample = fixture_add(fixture, RECORD_SAMPLE, "node1", second);
        sample->values[METRIC_CPU_US] = 0;
        sample->values[metric] = step * second / 10;
    }
}

static void add_span(Fixture *fixture, const char *path, MountHealth health, double since)
{
    MountHealthRecord *span = fixture_add(fixture, RECORD_MOUNT_HEALTH, "node1", END);
    g_clear_pointer(&span->head.job, g_free);
    span->head.first_seen_us = UNKNOWN;
    span->path = g_strdup(path);
    span->state = health;
    span->since_us = fixture_time(since);
}

static const json_t *first_finding(Fixture *fixture)
{
    return json_array_get(json_object_get(fixture_ask(fixture, "why", "job=24"), "findings"), 0);
}

static const char *text_of(const json_t *finding, const char *name)
{
    return json_string_value(json_object_get(finding, name));
}

static void start_over(void **state)
{
    fixture_tear_down(state);
    fixture_set_up(state);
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
        start_over(state);
        add_node(FIXTURE, "node1", "bpf");
        add_process(FIXTURE, 1, "/bin/bash", cases[i].exit_code);
        add_process(FIXTURE, 2, cases[i].program, cases[i].exit_code);
        add_errors(FIXTURE, cases[i].errors);
        assert_document(first_finding(FIXTURE), cases[i].expected);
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
        start_over(state);
        FIXTURE->job->exit_code = cases[i].exit_code;
        add_node(FIXTURE, "node1", "procfs");
        add_process(FIXTURE, 1, "/bin/bash", UNKNOWN)->outcome = PROCESS_GONE;
        add_errors(FIXTURE, cases[i].errors);
        assert_document(first_finding(FIXTURE), cases[i].expected);
    }
}

TEST(a_script_with_windows_line_endings_is_told_so)
{
    static const char script[] = "#!/bin/sh\r\n./solver\r\n";
    fixture_add_submission(FIXTURE)->script = g_bytes_new_static(script, strlen(script));
    assert_document(first_finding(FIXTURE), "{'code': 'bad-interpreter'}");
}

TEST(advice_is_in_the_terms_of_the_scheduler)
{
    static const char *const cases[][2] = {
        {"slurm", "--mem=8G"}, {"pbs", "mem="}, {"lsf", "mem="}, {"htcondor", "request_memory"}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        start_over(state);
        g_free(FIXTURE->job->scheduler);
        FIXTURE->job->scheduler = g_strdup(cases[i][0]);
        FIXTURE->job->state = JOB_OUT_OF_MEMORY;
        const json_t *finding = first_finding(FIXTURE);
        assert_contains(text_of(finding, "request"), cases[i][1]);
        assert_contains(text_of(finding, "advice"), text_of(finding, "request"));
        assert_contains(text_of(finding, "evidence"), "limit on the node was 4.0 GiB");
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
        start_over(state);
        FIXTURE->job->state = JOB_TIMEOUT;
        add_node(FIXTURE, "node1", "bpf");
        add_samples(FIXTURE, cases[i].metric, cases[i].step);
        assert_contains(text_of(first_finding(FIXTURE), "summary"), cases[i].expected);
    }
    start_over(state);
    FIXTURE->job->state = JOB_TIMEOUT;
    assert_document(first_finding(FIXTURE), "{'summary': 'The job reached its time limit of 1h00m.'}");
}

TEST(the_node_that_fell_silent_is_the_one_that_failed)
{
    FIXTURE->job->state = JOB_NODE_FAILURE;
    add_node(FIXTURE, "node1", "bpf");
    NodeTotalsRecord *silent = add_node(FIXTURE, "node2", "bpf");
    silent->ended_us = UNKNOWN;
    silent->head.time_us = fixture_time(END - 300);
    assert_document(first_finding(FIXTURE), "{'code': 'node-failure', 'node': 'node2'}");
}

TEST(the_scheduler_may_say_who_cancelled_a_job)
{
    static const char *const cases[][2] = {{"CANCELLED by 4242", "by its owner."},
                                           {"CANCELLED by 0", "by root."},
                                           {"CANCELLED by 7", "by uid 7."}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        start_over(state);
        FIXTURE->job->state = JOB_CANCELLED;
        FIXTURE->job->scheduler_state = g_strdup(cases[i][0]);
        assert_contains(text_of(first_finding(FIXTURE), "summary"), cases[i][1]);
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
        start_over(state);
        FIXTURE->job->state = JOB_TIMEOUT;
        FIXTURE->job->directory = g_strdup("/home/alice");
        add_node(FIXTURE, "node1", "bpf");
        add_samples(FIXTURE, METRIC_CPU_US, cases[i].cpu_us);
        add_span(FIXTURE, cases[i].mount, HEALTH_HUNG, 100);
        assert_string_equal(text_of(first_finding(FIXTURE), "code"), cases[i].expected);
        g_autofree char *all = json_dumps(fixture_ask(FIXTURE, "why", "job=24"), 0);
        assert_null(strstr(all, "/secret"));
    }
}

TEST(a_stale_handle_on_a_failing_mount_is_the_mounts_fault)
{
    add_node(FIXTURE, "node1", "bpf");
    add_process(FIXTURE, 1, "/apps/solver", 3);
    FailedCallRecord *call = fixture_add(FIXTURE, RECORD_FAILED_CALL, "node1", END - 1);
    call->pid = 101;
    call->process_number = 1;
    call->call = CALL_OPEN;
    call->path = g_strdup("/scratch/in");
    call->error = g_strdup("ESTALE");
    assert_document(first_finding(FIXTURE), "{'code': 'unexplained'}");
    add_span(FIXTURE, "/scratch", HEALTH_FAILING, 100);
    assert_document(first_finding(FIXTURE), "{'code': 'hung-mount', 'subject': '/scratch'}");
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
    add_node(FIXTURE, "node1", "bpf");
    add_process(FIXTURE, 1, "/apps/python3", 1);
    add_errors(FIXTURE, "ModuleNotFoundError: No module named 'ase'\n");

    assert_contains(text_of(first_finding(FIXTURE), "advice"), "Job 23 had it from the module py-ase/3.22");
    FIXTURE->viewer = (Viewer){FIXTURE_UID};
    assert_null(strstr(text_of(first_finding(FIXTURE), "advice"), "py-ase"));
}

static void add_script(Fixture *fixture, const char *script)
{
    fixture_add_submission(fixture)->script = g_bytes_new(script, strlen(script));
}

static char *dump_for_sink(Fixture *fixture, gboolean may_quote)
{
    first_finding(fixture);
    g_autoptr(Job) job =
        store_load_job(fixture->store, &fixture->viewer, &(JobSelector){NULL, "24", UNKNOWN}, 0, NULL);
    g_autoptr(json_t) summary = job_summary(fixture->store, fixture->rules, job, may_quote, NULL);
    return json_dumps(summary, 0);
}

TEST(a_sinks_summary_quotes_script_and_errors_only_if_it_may_have_them)
{
    add_node(FIXTURE, "node1", "bpf");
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
        start_over(state);
        FIXTURE->job->state = cases[i].state;
        g_autofree char *script = g_strdup_printf("#!/bin/sh\ncd /\n#SBATCH %s\n./solver\n", cases[i].option);
        add_script(FIXTURE, script);
        assert_contains(text_of(first_finding(FIXTURE), "summary"), cases[i].expected);
    }
}

TEST(an_open_that_failed_long_before_the_end_is_no_cause)
{
    for (int early = 0; early <= 1; early++) {
        start_over(state);
        add_node(FIXTURE, "node1", "bpf");
        add_process(FIXTURE, 1, "/apps/solver", 3);
        add_errors(FIXTURE, "cannot open restart.dat: No such file or directory\n");
        FailedCallRecord *call = fixture_add(FIXTURE, RECORD_FAILED_CALL, "node1", early ? 2 : END - 10);
        call->pid = 101;
        call->process_number = 1;
        call->call = CALL_OPEN;
        call->path = g_strdup("/scratch/restart.dat");
        call->error = g_strdup("ENOENT");
        assert_string_equal(text_of(first_finding(FIXTURE), "code"), early ? "unexplained" : "missing-file");
    }
}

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
        start_over(state);
        FIXTURE->job->state = timed_out ? JOB_TIMEOUT : JOB_FAILED;
        FIXTURE->job->exit_code = 1;
        add_node(FIXTURE, "node1", "bpf");
        add_span(FIXTURE, "/scratch", HEALTH_FAILING, 100);
        g_autoptr(Examined) examined = examine(FIXTURE);
        assert_int_equal(examined->mount_health->len, timed_out);
    }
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
    NodeTotalsRecord *totals = add_node(FIXTURE, "node1", "bpf");
    totals->head.time_us = totals->ended_us = job->ended_us;
    totals->usage.cpu_us = cpu_us;
    const json_t *finding = first_finding(FIXTURE);
    assert_document(finding, "{'code': 'idle-cpus'}");
    assert_contains(text_of(finding, "evidence"), "at most 4.0 CPUs");
    assert_contains(text_of(finding, "request"), "=4");
}

TEST(a_long_job_is_examined_on_few_of_its_samples)
{
    const int seconds = 2 * 24 * 3600;
    FIXTURE->job->head.time_us = FIXTURE->job->ended_us = fixture_time(seconds);
    add_node(FIXTURE, "node1", "bpf");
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
#define ANY_TIME PICK(UNKNOWN, 0, G_MAXINT64, fixture_time(1), fixture_time(2), fixture_time(END))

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
            g_ptr_array_add(job->nodes, record_ref(add_node(FIXTURE, "node1", "bpf")));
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
        FIXTURE_TEST(no_probes_are_read_for_a_job_that_exited_by_itself),
        FIXTURE_TEST(a_job_of_many_node_hours_is_told_the_cpus_of_its_busiest_phase),
        FIXTURE_TEST(a_long_job_is_examined_on_few_of_its_samples),
        FIXTURE_TEST(any_record_of_a_failed_job_gets_a_finding_in_whole_sentences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

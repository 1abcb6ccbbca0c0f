/* What counts as a difference between two jobs, and which earlier job is like one. */
#include <string.h>

#include "base/list.h"
#include "built_job.h"
#include "insight/diff/diff.h"
#include "insight/diff/similar.h"
#include "unit.h"

static Job *jobs[2];

static void set(char **member, const char *text)
{
    g_free(*member);
    *member = g_strdup(text);
}

static void set_list(GBytes **member, GBytes *list)
{
    g_clear_pointer(member, g_bytes_unref);
    *member = list;
}

static UsesRecord *run(Job *job, const char *path, const char *build_id)
{
    UsesRecord *uses = built_record(job->uses, RECORD_USES, 1);
    uses->path = g_strdup(path);
    uses->build_ids = build_id ? LIST(build_id) : NULL;
    uses->libraries = LIST("/usr/lib/libc.so.6");
    return uses;
}

static FileRecord *read_file(Job *job, const char *path, gint64 size_bytes)
{
    FileRecord *file = built_record(job->files, RECORD_FILE, 1);
    file->path = g_strdup(path);
    file->use.read_bytes = file->size_bytes = size_bytes;
    file->modified_us = BUILT_START_US - DAY_US;
    return file;
}

static void load(Job *job, const char *program, const char *name, const char *version, const char *path)
{
    PackageRecord *package = built_record(job->packages, RECORD_PACKAGE, 1);
    package->executable = g_strdup(program);
    package->language = g_strdup("python");
    package->name = g_strdup(name);
    package->version = g_strdup(version);
    package->path = g_strdup(path);
}

static UsesRecord *solver(int side)
{
    return jobs[side]->uses->pdata[0];
}

static void export(int side, GBytes *environment)
{
    set_list(&((EnvironmentRecord *)jobs[side]->environments->pdata[0])->environment, environment);
}

/* Two runs of one thing, 2024-10-04 at midnight, as jobs 4711 and 4850 with the pids 30001 and 30002. */
static int start(G_GNUC_UNUSED void **state)
{
    for (int side = 0; side < 2; side++) {
        Job *job = jobs[side] = built_job(1, 4);
        job->state->head.job = g_strdup(side ? "4850" : "4711");
        job->state->name = g_strdup("solve");
        job->state->directory = g_strdup("/home/a");
        job->state->submitted_us = BUILT_START_US - HOUR_US + side;
        job->state->nodes = LIST("cn-1");
        built_node(job, 1, 4)->kernel = g_strdup("5.14");
        built_script(job, "#!/bin/sh\nmodule load kit\nsolver in.dat\n");
        ((ProcessRecord *)built_record(job->processes, RECORD_PROCESS, 1))->pid = 30001 + side;
        ((EnvironmentRecord *)built_record(job->environments, RECORD_ENVIRONMENT, 1))->starts_step = TRUE;
        export(side, LIST("HOME=/home/a"));
        run(job, "/apps/solver", "aa");
        read_file(job, "/home/a/in.dat", 10);
    }
    return 0;
}

static int finish(G_GNUC_UNUSED void **state)
{
    job_free(jobs[0]);
    job_free(jobs[1]);
    return 0;
}

static void append_field(GString *text, const char *separator, const char *field)
{
    if (field)
        g_string_append(g_string_append(text, separator), field);
}

/* A line for each difference, and then for each doubt. */
static void expect(const char *wanted)
{
    g_autoptr(Diff) diff = diff_jobs(jobs[0], jobs[1]);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < diff->differences->len; i++) {
        const Difference *each = diff->differences->pdata[i];
        g_string_append_printf(text, "%s %c%s", section_names[each->section], "+-~"[each->change],
                               each -> name);
        append_field(text, " <", each->section == SECTION_INPUTS ? NULL : each->before);
        append_field(text, " >", each->section == SECTION_INPUTS ? NULL : each->after);
        append_field(text, ": ", each->detail);
        g_string_append_c(text, '\n');
    }
    for (guint i = 0; i < diff->doubts->len; i++) {
        const Doubt *doubt = diff->doubts->pdata[i];
        g_string_append_printf(text, "%s? %s\n", section_names[doubt->section], doubt->detail);
    }
    assert_string_equal(text->str, wanted);
}

static void expect_variable(const char *before, const char *after, guint differences)
{
    export(0, LIST(before));
    export(1, LIST(after));
    g_autoptr(Diff) diff = diff_jobs(jobs[0], jobs[1]);
    guint count = 0;
    for (guint i = 0; i < diff->differences->len; i++)
        count += ((const Difference *)diff->differences->pdata[i])->section == SECTION_ENVIRONMENT;
    if (count != differences)
        fail_msg("%s and %s give %u differences", before, after, count);
}

TEST(what_is_new_in_every_run_is_left_out)
{
    static const char *const noise[][2] = {
        {"X=4711", "X=4850"},
        {"X=/scratch/job04711/a", "X=/scratch/job04850/a"},
        {"X=log.30001", "X=log.30002"},
        {"X=out.4711.1", "X=out.4850.1"},
        {"X=/w/tmp.WCfZsbe2t5/a", "X=/w/tmp.abHsh0wr6O/a"},
        {"X=/w/tmpab_3xk9z", "X=/w/tmp0qqpl1mn"},
        {"X=/tmp/work.a8Xk2P/a", "X=/tmp/work.ZZq9bb/a"},
        {"X=/dev/shm/buffer-812", "X=/dev/shm/buffer-99123"},
        {"X=01a2abb9-2e59-7855-88f4-28ccdb2c31e2", "X=01a2abb9-2f13-7220-9897-2f3e0857c22b"},
        {"X=run-2024-10-03_23:59:01", "X=run-2024-10-04_00:10:44"},
        {"X=20241003-235901", "X=20241004-001044"},
        {"X=1728000001.25", "X=1728000444.5"},
        {"X=tcp://cn-1:40001", "X=tcp://gpu-7:51234"},
        {"MASTER_PORT=1", "MASTER_PORT=2"},
        {"SSH_CLIENT=a", "SHLVL=2"},
        {"PATH=/a:/b", "PATH=/a:/b:/a"},
    };
    static const char *const news[][2] = {
        {"X=4711", "X=4712"},
        {"X=30001", "X=30002"},
        {"X=/data/2019-01-01", "X=/data/2019-01-02"},
        {"X=/tmp/coarse", "X=/tmp/refined"},
        {"X=/tmp/sample1/a", "X=/tmp/sample2/a"},
        {"X=/data/a8Xk2P", "X=/data/ZZq9bb"},
        {"X=\xff/1", "X=\xfe/1"},
        {"X=", "X=1"},
        {"X=", "SHLVL=1"},
        {"PATH=/a:/b", "PATH=/b:/a"},
        {"SLURM_MPI_TYPE=pmi2", "SLURM_MPI_TYPE=pmix"},
        {"QUEUE=a", "QUEUE=b"},
    };
    set_list(&jobs[1]->state->nodes, LIST("gpu-7"));
    for (gsize i = 0; i < G_N_ELEMENTS(noise); i++)
        expect_variable(noise[i][0], noise[i][1], 0);
    for (gsize i = 0; i < G_N_ELEMENTS(news); i++)
        expect_variable(news[i][0], news[i][1], 1);

    set(&jobs[0]->state->head.job, "1");
    set(&jobs[1]->state->head.job, "2");
    expect_variable("X=/w/python2/1/a", "X=/w/python2/2/a", 0);
    expect_variable("THREADS=1", "THREADS=2", 1);
    expect_variable("X=/apps/1.0/a", "X=/apps/2.0/a", 1);
}

TEST(each_schedulers_own_variables_are_left_out)
{
    static const char *const cases[][3] = {
        {"slurm", "SLURM_TASK_PID=1", "SLURMD_NODENAME=a"},  {"pbs", "PBS_JOBCOOKIE=A", "TMPDIR=/x"},
        {"torque", "PBS_MOMPORT=1", "PBS_O_HOST=a"},         {"lsf", "LSB_JOBFILENAME=a", "LS_JOBPID=2"},
        {"gridengine", "SGE_STDOUT_PATH=a", "QUEUE=b"},      {"htcondor", "_CONDOR_SLOT=slot1", "TEMP=/x"},
        {"none", "SLURM_STEP_ID=1", "_CONDOR_ANCESTOR_7=1"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        set(&jobs[0]->state->scheduler, cases[i][0]);
        set(&jobs[1]->state->scheduler, cases[i][0]);
        expect_variable(cases[i][1], cases[i][2], 0);
    }
}

TEST(request_nodes_kernel_and_use_are_named)
{
    expect("");
    jobs[1]->state->cpus = 8;
    export(0, LIST("SLURM_NTASKS=4", "OMP_NUM_THREADS=4", "PATH=/a:/b"));
    export(1, LIST("SLURM_NTASKS=1", "OMP_NUM_THREADS=8", "PATH=/c:/a"));
    set_list(&jobs[1]->state->nodes, LIST("cn-2"));
    set(&((NodeTotalsRecord *)jobs[1]->nodes->pdata[0])->kernel, "6.1");
    jobs[0]->peak_memory_bytes = GIB;
    jobs[1]->peak_memory_bytes = 2 * GIB;
    jobs[0]->read_bytes = MIB;
    jobs[1]->read_bytes = 9 * MIB;
    jobs[1]->state->ended_us += HOUR_US;
    expect("request ~CPU count <4 >8\nrequest ~task count <4 >1\n"
           "environment ~PATH </a:/b >/c:/a: gains /c; loses /b\n"
           "nodes ~nodes <cn-1 >cn-2\nkernel ~kernel <5.14 >6.1\nuse ~peak memory <1.0 GiB >2.0 GiB\n");
    g_autoptr(Diff) diff = diff_jobs(jobs[0], jobs[1]);
    g_autofree char *summary = diff_summarize(diff);
    assert_string_equal(summary,
                        "the CPU count (4 to 8), the task count (4 to 1), the variable PATH (/a:/b to "
                        "/c:/a) and 1 more");
}

TEST(a_module_or_a_package_explains_its_own_files)
{
    solver(0)->modules = LIST("fftw/3.3.9", "gcc/12");
    solver(1)->modules = LIST("fftw/3.3.10", "gcc/12");
    set_list(&solver(0)->libraries,
             LIST("/sw/FFTW/3.3.9/libfftw.so.3", "/usr/lib/libz.so.1.2", "/p/tidy/a.so"));
    set_list(&solver(1)->libraries, LIST("/sw/FFTW/3.3.10/libfftw.so.3", "/usr/lib/libz.so.1.3",
                                         "/p/tidy/b.so", "/usr/lib/libm.so"));
    export(0, LIST("LD_LIBRARY_PATH=/sw/FFTW/3.3.9/lib:/x", "EBVERSIONFFTW=3.3.9", "LOADEDMODULES=a"));
    export(1, LIST("LD_LIBRARY_PATH=/sw/FFTW/3.3.10/lib:/x", "EBVERSIONFFTW=3.3.10",
                   "FFTW_DIR=/sw/FFTW/3.3.10"));
    load(jobs[0], "/apps/solver", "tidy", "1", "/p/tidy");
    load(jobs[1], "/apps/solver", "tidy", "2", "/p/tidy");
    read_file(jobs[1], "/p/tidy/table.csv", 5);
    read_file(jobs[1], "/mods/fftw/3.3.10.lua", 5);
    set_list(&run(jobs[1], "/usr/bin/python3", "bb")->libraries, LIST("/usr/lib/libexpat.so.1"));
    load(jobs[1], "/usr/bin/python3", "yaml", "6", "/p/yaml");
    expect("modules ~fftw <3.3.9 >3.3.10\nexecutables +/usr/bin/python3\n"
           "libraries ~libz </usr/lib/libz.so.1.2 >/usr/lib/libz.so.1.3: in solver\n"
           "libraries +/usr/lib/libm.so: in solver\npackages ~tidy <1 >2: python\n");
}

TEST(programs_are_paired_by_path_and_then_by_name)
{
    set_list(&solver(1)->build_ids, LIST("bb"));
    set_list(&run(jobs[0], "/old/bin/python3.11", "cc")->libraries, LIST("/old/lib/libssl.so.3"));
    set_list(&run(jobs[1], "/new/bin/python3.12", "dd")->libraries, LIST("/new/lib/libssl.so.3"));
    run(jobs[0], "/scratch/4711/tool", "ee");
    run(jobs[1], "/scratch/4850/tool", "ee");
    run(jobs[0], "/apps/step1", "ff");
    run(jobs[1], "/apps/step2", "ff");
    expect("executables ~/apps/solver <build aa >build bb: rebuilt\n"
           "executables ~python3.12 </old/bin/python3.11 >/new/bin/python3.12\n"
           "executables +/apps/step2\nexecutables -/apps/step1\n");
}

TEST(inputs_are_what_a_job_read_and_did_not_make)
{
    ((FileRecord *)jobs[1]->files->pdata[0])->modified_us += SECOND_US;
    for (int side = 0; side < 2; side++) {
        FileRecord *made = read_file(jobs[side], "/home/a/out", 5 + side);
        made->use.write_bytes = 5;
        made->modified_us = BUILT_START_US + 1;
        read_file(jobs[side], side ? "/s/4850/staged" : "/s/4711/staged", 7)->modified_us =
            BUILT_START_US - 9 + side;
        read_file(jobs[side], "/etc/hosts", 100 + side);
        read_file(jobs[side], "/data/mesh", side ? MIB : 3 * MIB);
    }
    read_file(jobs[0], "/data/gone", 1);
    read_file(jobs[1], "/data/gone", 0)->use.not_found = 1;
    read_file(jobs[1], "/data/new", 1);
    expect("inputs ~/data/mesh: 2.0 MiB smaller\ninputs ~/home/a/in.dat: written again, with the same size\n"
           "inputs +/data/new\ninputs -/data/gone: job 4850 did not find it\n");
}

TEST(an_edit_of_a_package_or_in_a_folder_named_like_a_module_shows)
{
    solver(1)->modules = LIST("vasp");
    for (int side = 0; side < 2; side++) {
        load(jobs[side], "/apps/solver", "mine", "0.1", "/src/mine");
        read_file(jobs[side], "/home/a/vasp/INCAR", 5 + side);
    }
    read_file(jobs[0], "/home/a/compiled_then.py", 1);
    read_file(jobs[1], "/home/a/compiled_now.py", 1);
    jobs[0]->state->started_us -= HOUR_US;
    read_file(jobs[1], "/src/mine/core.py", 1)->modified_us = BUILT_START_US - MINUTE_US;
    expect("modules +vasp\ninputs ~/home/a/vasp/INCAR: 1 B larger\n"
           "inputs ~/src/mine/core.py: written since job 4711 began\n");
}

TEST(another_directory_is_named_once)
{
    set(&jobs[1]->state->directory, "/home/b");
    set(&((FileRecord *)jobs[1]->files->pdata[0])->path, "/home/b/in.dat");
    export(1, LIST("HOME=/home/b"));
    expect("request ~directory </home/a >/home/b\n");
}

TEST(what_a_record_lacks_is_not_a_difference)
{
    read_file(jobs[1], "/data/new", 1);
    built_gap(jobs[0], "files-not-kept");
    load(jobs[0], "/apps/solver", "tidy", NULL, "/p/tidy");
    load(jobs[1], "/apps/solver", "tidy", "2", "/p/tidy");
    g_clear_pointer(&solver(0)->build_ids, g_bytes_unref);
    g_clear_pointer(&solver(0)->libraries, g_bytes_unref);
    g_clear_pointer(&jobs[0]->submission, record_unref);
    jobs[1]->state->memory_bytes = GIB;
    expect("script? the record of job 4711 has no script\nrequest? the record of job 4711 has no memory\n"
           "executables? whether /apps/solver changed, for lack of a build id\n"
           "libraries? the record of job 4711 has no libraries of /apps/solver\n"
           "packages? the record of job 4711 has no version of tidy\n"
           "inputs? 1 seen only in job 4850, but job 4711 has the gap files-not-kept\n");

    job_free(jobs[0]);
    jobs[0] = built_job(1, 4);
    jobs[0]->state->head.job = g_strdup("1");
    g_autoptr(Diff) diff = diff_jobs(jobs[0], jobs[1]);
    assert_int_equal(diff->differences->len, 0);
}

TEST(records_that_never_arrived_are_not_a_difference)
{
    run(jobs[1], "/apps/mesher", "bb");
    built_gap(jobs[0], "journal-full");
    expect("executables? 1 seen only in job 4850, but job 4711 has the gap journal-full\n");
    g_ptr_array_set_size(jobs[0]->gaps, 0);
    built_gap(jobs[0], "imported");
    expect("executables? 1 seen only in job 4850, but job 4711 has the gap imported\n");
}

TEST(use_that_may_differ_for_a_missing_node_says_so)
{
    for (int side = 0; side < 2; side++) {
        set_list(&jobs[side]->state->nodes, LIST("cn-1", "cn-2"));
        jobs[side]->peak_memory_bytes = GIB;
    }
    built_node(jobs[0], 2, 4)->kernel = g_strdup("5.14");
    jobs[0]->usage.cpu_us = jobs[1]->usage.cpu_us = HOUR_US;
    expect("");
    jobs[0]->usage.cpu_us = 2 * HOUR_US;
    g_autoptr(Diff) diff = diff_jobs(jobs[0], jobs[1]);
    assert_int_equal(diff->doubts->len, 1);
    assert_string_equal(((const Doubt *)diff->doubts->pdata[0])->detail,
                        "whether the figures are whole, since not all nodes of job 4850 have reported");
}

TEST(a_module_explains_only_variables_that_name_a_version)
{
    solver(0)->modules = LIST("kit/1.2");
    solver(1)->modules = LIST("kit/2.0");
    expect_variable("TACC_KIT_VER=1.2", "TACC_KIT_VER=2.0", 0);
    expect_variable("KIT_VERSION_MAJOR=1", "KIT_VERSION_MAJOR=2", 0);
    expect_variable("VERBOSE=1", "VERBOSE=2", 1);
    expect_variable("SOLVER=1", "SOLVER=2", 1);
}

TEST(jobs_that_had_no_script_lack_none)
{
    for (int side = 0; side < 2; side++)
        g_clear_pointer(&jobs[side]->submission->script, g_bytes_unref);
    expect("");
    built_gap(jobs[0], "script-expired");
    expect("script? neither record has any script\n");
}

TEST(a_section_is_bounded)
{
    for (int i = 0; i < 510; i++) {
        g_autofree char *path = g_strdup_printf("/data/%d", i);
        read_file(jobs[1], path, 1);
    }
    g_autoptr(Diff) diff = diff_jobs(jobs[0], jobs[1]);
    assert_int_equal(diff->differences->len, 500);
    assert_string_equal(((const Doubt *)diff->doubts->pdata[0])->detail,
                        "10 more differences are not listed");
}

static void expect_likeness(const char *wanted)
{
    g_autofree char *likeness = similar_success(jobs[1], jobs[0]);
    assert_string_equal(likeness ? likeness : "", wanted);
}

TEST(a_base_is_an_earlier_success_with_a_like_script)
{
    expect_likeness("the same name and directory, and the same script");
    assert_null(similar_success(jobs[0], jobs[1]));
    assert_null(similar_success(jobs[0], jobs[0]));
    jobs[0]->finding_codes = G_GINT64_CONSTANT(1) << CODE_HIDDEN_FAILURE;
    expect_likeness("");
    jobs[0]->finding_codes = G_GINT64_CONSTANT(1) << CODE_IDLE_CPUS;
    set(&jobs[0]->state->name, "other");
    expect_likeness("the same script");
    built_script(jobs[0], "#!/bin/sh\nmodule load kit\nmesher in.geo\n");
    expect_likeness("");
    set(&jobs[0]->state->name, "solve");
    set(&jobs[0]->state->directory, "/elsewhere");
    expect_likeness("the same name and a similar script");
    built_script(jobs[0], "#!/bin/sh\n# module load kit solver in.dat\nsleep 3\n");
    expect_likeness("");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(what_is_new_in_every_run_is_left_out),
        CASE(each_schedulers_own_variables_are_left_out),
        CASE(request_nodes_kernel_and_use_are_named),
        CASE(a_module_or_a_package_explains_its_own_files),
        CASE(programs_are_paired_by_path_and_then_by_name),
        CASE(inputs_are_what_a_job_read_and_did_not_make),
        CASE(an_edit_of_a_package_or_in_a_folder_named_like_a_module_shows),
        CASE(another_directory_is_named_once),
        CASE(what_a_record_lacks_is_not_a_difference),
        CASE(records_that_never_arrived_are_not_a_difference),
        CASE(use_that_may_differ_for_a_missing_node_says_so),
        CASE(a_module_explains_only_variables_that_name_a_version),
        CASE(jobs_that_had_no_script_lack_none),
        CASE(a_section_is_bounded),
        CASE(a_base_is_an_earlier_success_with_a_like_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/list.h"
#include "built_job.h"
#include "scheduler/dialect.h"
#include "unit.h"

#define NONE UNKNOWN

/* It got 2 nodes, 8 CPUs, 16 GiB, 2 GPUs and 90 minutes. */
static Job *submit(const char *scheduler, const char *script)
{
    Job *job = built_job(2, 8);
    g_free(job->state->scheduler);
    job->state->scheduler = g_strdup(scheduler);
    job->state->memory_bytes = 16 * GIB;
    job->state->gpus = 2;
    job->state->time_limit_us = 90 * MINUTE_US;
    if (script)
        built_script(job, script);
    return job;
}

TEST(each_scheduler_is_asked_in_its_own_terms)
{
    const Wish all = {2, 4, 12 * GIB, 4, 26 * HOUR_US + SECOND_US},
               memory = {NONE, NONE, 24 * GIB, NONE, NONE};
    const Wish cpus = {NONE, 4, NONE, NONE, NONE}, no_gpu = {NONE, NONE, NONE, 0, NONE};
    const struct {
        const char *scheduler, *script;
        Wish wish;
        const char *request;
    } cases[] = {
        {"slurm", NULL, all, "--nodes=2 --ntasks=2 --cpus-per-task=2 --mem=6G --gres=gpu:2 --time=26:01:00"},
        {"slurm", NULL, memory, "--mem=12G"},
        {"slurm", NULL, {NONE, NONE, 2 * GIB + 1, NONE, NONE}, "--mem=1100M"},
        {"slurm", "#SBATCH --mem-per-cpu 2G", memory, "--mem-per-cpu=3G"},
        {"slurm", "#SBATCH --mem-per-gpu=8G", memory, "--mem-per-gpu=12G"},
        {"slurm", "#SBATCH --cpus-per-gpu=4", cpus, "--cpus-per-gpu=2"},
        {"slurm", "#SBATCH -n8", cpus, "--ntasks=4"},
        {"slurm", "#SBATCH --ntasks-per-node=4", cpus, "--ntasks-per-node=2"},
        {"slurm", "#SBATCH -n 2 -c 4", cpus, "--cpus-per-task=2"},
        {"slurm", "#SBATCH -n 4 -c 2", {1, 1, NONE, NONE, NONE}, "--nodes=1 --ntasks=1 --cpus-per-task=1"},
        {"slurm", "#SBATCH --gpus=8", {NONE, NONE, NONE, 4, NONE}, "--gpus=4"},
        {"slurm", "#SBATCH --gres=gpu:a100:4", {NONE, NONE, NONE, 4, NONE}, "--gres=gpu:a100:2"},
        {"slurm", "#SBATCH --gpus-per-node=a100:4", {NONE, NONE, NONE, 4, NONE}, "--gpus-per-node=a100:2"},
        {"htcondor", NULL, all,
         "machine_count = 2, request_cpus = 2, request_memory = 6GB, request_gpus = 2, "
         "allowed_execute_duration = 93601"},
        {"pbs", NULL, all, "-l select=2:ncpus=2:mem=6gb:ngpus=2 -l walltime=26:01:00"},
        {"pbs", NULL, memory, "-l select=2:ncpus=4:mem=12gb:ngpus=1"},
        {"pbs", "#PBS -l select=2:ncpus=4:mpiprocs=4", cpus,
         "-l select=2:ncpus=2:mpiprocs=2:mem=8gb:ngpus=1"},
        {"pbs", NULL, no_gpu, "-l select=2:ncpus=4:mem=8gb"},
        {"torque", NULL, all, "-l nodes=2:ppn=2:gpus=2 -l mem=12gb -l walltime=26:01:00"},
        {"torque", "#PBS -lpmem=2gb", memory, "-l pmem=3gb"},
        {"gridengine", "#$ -pe mpi 8", all, "-pe mpi 4 -l h_vmem=3G -l gpu=1 -l h_rt=26:01:00"},
        {"gridengine", "#$ -cwd -l m_mem_free=2G", memory, "-l m_mem_free=3G"},
        {"lsf", NULL, all, "-n 4 -R \"span[ptile=2]\" -R \"rusage[mem=3GB]\" -gpu \"num=2\" -W 26:01"},
        {"lsf", "#BSUB -M 2000", memory, "-R \"rusage[mem=3GB]\" -M 12GB"},
        {"lsf", NULL, no_gpu, NULL},
        {"slurm", NULL, WISH_UNKNOWN, NULL},
        {LOGIN_SCHEDULER, NULL, all, NULL},
        {NULL, NULL, all, NULL},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = submit(cases[i].scheduler, cases[i].script);
        g_autofree char *request = dialect_spell_as_submitted(job->state, job->submission, &cases[i].wish);
        if (g_strcmp0(request, cases[i].request) != 0)
            fail_msg("case %zu gave %s", i, request ? request : "nothing");
    }
}

TEST(tasks_from_the_submit_line_outrank_the_scripts)
{
    g_autoptr(Job) job = submit("slurm", "#SBATCH -n 2\n");
    g_bytes_unref(job->submission->environment);
    job->submission->environment = LIST("SLURM_NTASKS=8");
    g_autofree char *request =
        dialect_spell_as_submitted(job->state, job->submission, &(Wish){NONE, 4, NONE, NONE, NONE});
    assert_string_equal(request, "--ntasks=4");
}

TEST(only_what_a_scheduler_ignores_is_called_ignored)
{
    static const char *const cases[][3] = {
        {"slurm", "#!/bin/sh\n\n  # a note\n#SBATCH -p a\ncd x\n#SBATCH -J b\n#SBATCH\t--hold", "6 7"},
        {"slurm", "#!/bin/sh\r\n\r\n#SBATCH -p a\r\ncd x\r\n#SBATCH -J b\r\n", "5"},
        {"slurm", "#!/bin/sh\n #SBATCH -p a\n\t#SBATCH -J b\n", "2 3"},
        {"slurm", "cd x\n##SBATCH -J b\n# SBATCH -J b\n# #SBATCH -J b\n#SBATCH lines go on top\n#PBS -N a",
         ""},
        {"slurm", "cat <<END\n#SBATCH -J b\n END\n#SBATCH -J b\nEND\n#SBATCH -J c\n", "6"},
        {"slurm", "cat <<-'A B' <<\\C\n\t#SBATCH -J b\n\tA B\n#SBATCH -J b\nC\n#SBATCH -J c\n", "6"},
        {"slurm", "id=$(sbatch << \"E\"\n#SBATCH -J it's\nE\n)\n#SBATCH -J c\n", "5"},
        {"slurm", "id=\"$(sbatch <<E\n#SBATCH -J \"a\nE\n)\"\n#SBATCH -J c\n", "5"},
        {"slurm", "echo \"#!/bin/sh\n#SBATCH -J \\\"\n#SBATCH -J b\" >x\n#SBATCH -J c\n", "4"},
        {"slurm", "script = \"\"\"\n#SBATCH -J b\n\"\"\"\n", ""},
        {"slurm", "cat <<<x # it's <<E\necho $((1<<2)) $# '<<E'\n#SBATCH -J c\n", "3"},
        {"slurm", "#SBATCH –-hold\n", ""},
        {"pbs", ":\n #PBS -N a\ncd x\n#PBS -q b\n", "4"},
        {"torque", "cd x\n#PBS -q b\n#SBATCH -J b\n", "2"},
        {"gridengine", "cd x\n#$ -cwd\n", ""},
        {"gridengine", " #$ -cwd\n", "1"},
        {"lsf", "cd x\n #BSUB -J a\n#BSUB –q b\n#BSUB −x\n#BSUB \xe2\x80", "3 4"},
        {"htcondor", "cd x\n#SBATCH -J b\n", ""},
        {"slurm", "", ""},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = submit(cases[i][0], cases[i][1]);
        g_autoptr(Directives) directives = directives_read(job->state, job->submission);
        g_autoptr(GString) lines = g_string_new(NULL);
        for (guint j = 0; j < directives->ignored->len; j++)
            g_string_append_printf(lines, "%s%u", j > 0 ? " " : "",
                                   g_array_index(directives->ignored, IgnoredDirective, j).line);
        if (!g_str_equal(lines->str, cases[i][2]))
            fail_msg("case %zu gave \"%s\"", i, lines->str);
    }
}

TEST(ignored_directives_are_quoted_with_their_lines)
{
    g_autoptr(Job) job = submit("slurm", "#!/bin/sh\nset -e\n#SBATCH --mem=99G\r\n");
    const Finding *found = *built_expect(job, NULL, "ignored-directive");
    assert_string_equal(found->summary, "The scheduler ignored the directive on line 3 of the script.");
    assert_string_equal(found->evidence, "Line 3, \"#SBATCH --mem=99G\", comes after the first command. "
                                         "The first command is on line 2.");

    built_script(job, "true\n#SBATCH --export=ALL,API_TOKEN=hunter2hunter2\n");
    found = *built_expect(job, NULL, "ignored-directive");
    assert_contains(found->evidence, "API_TOKEN=[redacted]");
    assert_contains(found->subject, "API_TOKEN=[redacted]");

    g_autoptr(GString) script = g_string_new(" #SBATCH -J a\ntrue\n");
    for (int i = 0; i < 999; i++)
        g_string_append(script, "#SBATCH -J b\n");
    built_script(job, script->str);
    found = *built_expect(job, NULL, "ignored-directive");
    assert_contains(found->summary, "1000 directives");
    assert_contains(found->evidence, "995 more");
    assert_string_equal(found->advice,
                        "Remove the space in front of directives. Move directives above the first command.");
}

TEST(a_grant_is_compared_with_the_script)
{
    static const char *const cases[][3] = {
        {"slurm", "#SBATCH -N2 -n 4 --cpus-per-task 2 --mem=8192 --gres=gpu:a100:1 -t 1:30:00 # -t 5", NULL},
        {"slurm", "#SBATCH -t 5\n#SBATCH --time=\"89:01\" --nodes=1-4 --mem-per-cpu=2g -G 2", NULL},
        {"slurm", "#SBATCH -t 0-1:30 --ntasks-per-node=2 --mem=0 --gpus-per-node=1", NULL},
        {"slurm", "#SBATCH -n 2 -c 3 -t 2-0 --time-min=60", NULL},
        {"slurm", "#SBATCH -n 1 --exclusive --mem=1G", NULL},
        {"slurm", "#SBATCH -N 9\n#SBATCH hetjob\n#SBATCH -N 7", NULL},
        {"slurm", "#SBATCH -N x -t soon --mem= -n 99999999999999999999 -- -c\n#SBATCH -J 'open", NULL},
        {"slurm", "#SBATCH -N 1 -t 1-2", "nodes 2, not 1; time 1h30m, not 1d02h"},
        {"slurm", "#SBATCH -n 3 --mem=4G --gpus=a:1,b:2",
         "CPUs 8, not 3; memory 16 GiB, not 8.0 GiB; GPUs 2, not 3"},
        {"slurm", "#SBATCH -t 88:59", "time 1h30m, not 1h28m"},
        {"pbs", "#PBS -l select=1:ncpus=2:mem=4gb+3:ncpus=2:mem=4gb,walltime=01:30:00", NULL},
        {"pbs", "#PBS -l select=2:ncpus=2:ngpus=1\n#PBS -l walltime=60",
         "CPUs 8, not 4; time 1h30m, not 1m00s"},
        {"torque", "#PBS -l nodes=2:ppn=4:gpus=1,pmem=2gb -l walltime=90:00", NULL},
        {"torque", "#PBS -l nodes=a:ppn=4+b:ppn=4,mem=2gb", "memory 16 GiB, not 2.0 GiB"},
        {"gridengine", "#$ -pe mpi 4-16 -l h_vmem=2G,h_rt=1:30: -soft -l h_rt=1", NULL},
        {"gridengine", "true\n#$ -pe smp 4", "CPUs 8, not 4"},
        {"gridengine", "#$ -soft -l h_vmem=1G\n#$ -l h_rt=60", "time 1h30m, not 1m00s"},
        {"lsf", "#BSUB -n 4,16 -W 1:30 -M 1", NULL},
        {"lsf", "#BSUB -n 8 -W 30", "time 1h30m, not 30m00s"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = submit(cases[i][0], cases[i][1]);
        Finding **found = built_expect(job, NULL, cases[i][2] ? "request-changed" : "");
        if (cases[i][2]) {
            g_autofree char *evidence = g_strdup_printf("It got %s.", cases[i][2]);
            assert_string_equal(found[0]->evidence, evidence);
        }
        job->state->started_us = UNKNOWN;
        built_expect(job, NULL, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scheduler_is_asked_in_its_own_terms),
        cmocka_unit_test(tasks_from_the_submit_line_outrank_the_scripts),
        cmocka_unit_test(only_what_a_scheduler_ignores_is_called_ignored),
        cmocka_unit_test(ignored_directives_are_quoted_with_their_lines),
        cmocka_unit_test(a_grant_is_compared_with_the_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

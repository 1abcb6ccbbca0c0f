/* Which jobs keep their error output, and what of it. */
#include "store_fixture.h"

#include <signal.h>
#include <string.h>

#include "recorder/observers/trouble.h"
#include "software/error_file.h"

#define BASH "/usr/bin/bash"

TEST(a_script_that_exits_with_0_is_judged_by_its_programs)
{
    const struct {
        Ended process;
        gint64 exit_code, signal, killer;
        int at_second; /* of 1000, in which the job uses 1000 s of CPU time */
        gboolean is_bad;
    } cases[] = {
        {{"/apps/solver", BASH, .cpu_us = 500 * SECOND_US}, 1, .at_second = 500, TRUE},
        {{"/apps/solver", BASH}, 1, .at_second = 999, TRUE},
        {{"/apps/solver", BASH}, 1, .at_second = 1, FALSE},
        {{"/usr/bin/cc", "/usr/bin/cmake"}, 1, .at_second = 999, FALSE},
        {{"/usr/bin/grep", BASH}, 1, .at_second = 999, FALSE},
        {{"/usr/bin/srun", BASH}, 128 + SIGPIPE, .at_second = 999, FALSE},
        {{BASH, BASH, .forked = TRUE}, 1, .at_second = 999, FALSE},
        {{BASH, BASH, .forked = TRUE}, 127, .at_second = 999, TRUE},
        {{"/usr/bin/yes", BASH}, UNKNOWN, SIGPIPE, KILLER_KERNEL, 999, FALSE},
        {{"/apps/monitor", BASH}, UNKNOWN, SIGKILL, KILLER_JOB, 999, FALSE},
        {{"/apps/rank", "/usr/bin/mpirun"}, UNKNOWN, SIGSEGV, KILLER_KERNEL, 1, TRUE},
        {{"/apps/solver", BASH}, UNKNOWN, SIGTERM, KILLER_SCHEDULER, 999, TRUE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        Trouble trouble = {0};
        trouble_note(&trouble, &cases[i].process,
                     &(RunEnd){cases[i].signal ? PROCESS_KILLED : PROCESS_EXITED,
                               cases[i].at_second * SECOND_US, cases[i].exit_code, cases[i].signal,
                               cases[i].killer});
        RunEnd script = {PROCESS_EXITED, 1000 * SECOND_US, .exit_code = 0};
        if (trouble_is_bad(&trouble, &script, 1000 * SECOND_US, 1000 * SECOND_US) != cases[i].is_bad)
            fail_msg("case %zu", i);
    }
}

TEST(a_cut_leaves_no_part_of_a_secret)
{
    const char *const cases[][2] = {
        {"KEN=hunter2\nnext\n", "next\n"},
        {"\nwhole\n", "whole\n"},
        {"9%\r100%", "100%"},
        {"KEN=hunter2 and no end of line\n", ""},
        {"AAAA\nBBBB\n-----END RSA PRIVATE KEY-----\nnext\n", "next\n"},
        {"x\n-----BEGIN PRIVATE KEY-----\nAAAA\n", "-----BEGIN PRIVATE KEY-----\nAAAA\n"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(error_file_safe_start(cases[i][0], strlen(cases[i][0])), cases[i][1]);
}

TEST(a_wide_job_keeps_those_of_its_first_nodes_in_any_order)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = record_batch_new();
    APPLY(fixture.store, "job_state job=1 uid=1 state=failed submitted=0 started=0 ended=9 time=9");
    for (int node = 10; node < 50; node++)
        g_ptr_array_add(batch,
                        record_from_text("error_output job=1 node=n%d first_seen=0 time=9 tail=oh", node));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    must_apply_disordered(fixture.store, batch, random, 7);
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "1", UNKNOWN);
    assert_int_equal(job->error_outputs->len, KEEP_ERROR_OUTPUTS);
    for (guint i = 0; i < KEEP_ERROR_OUTPUTS; i++)
        assert_true(record_equal(job->error_outputs->pdata[i], batch->pdata[i]));
    assert_string_equal(((const GapRecord *)job->gaps->pdata[0])->cause, "error-output-cut");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_script_that_exits_with_0_is_judged_by_its_programs),
        cmocka_unit_test(a_cut_leaves_no_part_of_a_secret),
        cmocka_unit_test(a_wide_job_keeps_those_of_its_first_nodes_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

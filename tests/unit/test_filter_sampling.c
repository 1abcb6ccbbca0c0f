#include "filter_rig.h"
#include "unit.h"

#define RANGES                                                                                               \
    "[sampling.minutes]\nshorter_than = 10min\nprobability = 50 %\n"                                         \
    "[sampling.seconds]\nshorter_than = 30s\nprobability = 0.1\n"

static ProcessRecord *after(gint64 number, gint64 run_time_us, ProcessOutcome outcome)
{
    ProcessRecord *process = sifted_process(number, "/a", outcome);
    process->head.time_us = SIFTED_START_US + run_time_us;
    process->ended_us =
        outcome == PROCESS_RUNNING || outcome == PROCESS_GONE ? UNKNOWN : process->head.time_us;
    return process;
}

static gboolean passes(Filter *filter, ProcessRecord *process)
{
    g_autoptr(RecordBatch) passed = SIFT(filter, process);
    return sifted_first(passed, RECORD_PROCESS) != NULL;
}

TEST(each_range_keeps_its_share_and_a_repeat_agrees)
{
    const gint64 cases[][3] = {{0, 160, 240},
                               {30 * SECOND_US - 1, 160, 240},
                               {30 * SECOND_US, 930, 1070},
                               {10 * MINUTE_US, 2000, 2000}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Filter) filter = sift_new(RANGES), other = sift_new(RANGES);
        int kept = 0;
        for (int number = 1; number <= 2000; number++) {
            gboolean passed = passes(filter, after(number, cases[i][0], PROCESS_EXITED));
            assert_int_equal(passes(other, after(number, cases[i][0], PROCESS_EXITED)), passed);
            kept += passed;
        }
        assert_in_range(kept, cases[i][1], cases[i][2]);
    }
}

TEST(failures_and_totals_always_pass)
{
    g_autoptr(Filter) filter = sift_new("[sampling.all]\nprobability = 0\n");
    ProcessRecord *failed = after(2, 1, PROCESS_EXITED);
    failed->exit_code = 1;
    NodeTotalsRecord *totals = sifted_totals(5);
    g_autoptr(RecordBatch) passed =
        SIFT(filter, after(1, 1, PROCESS_EXITED), failed, after(3, 1, PROCESS_KILLED),
             after(4, 1, PROCESS_GONE), sifted_executable("/a", 4, 10), totals);
    assert_ptr_equal(sifted_first(passed, RECORD_NODE_TOTALS), totals);
    assert_sifted(g_ptr_array_ref(passed),
                  "gap:processes-sampled=2 process:2 process:3 executable:/a node_totals");
}

/* Another filter judges the end, as after a restart. The probabilities fall as well as rise. */
TEST(what_is_shown_as_running_has_its_end_kept)
{
    const char *config = RANGES "[sampling.hours]\nshorter_than = 1h\nprobability = 0.3\n";
    const gint64 times_us[] = {SECOND_US, 29 * SECOND_US, 31 * SECOND_US,
                               MINUTE_US, 20 * MINUTE_US, 2 * HOUR_US};
    g_autoptr(Filter) later = sift_new(config);
    int shown = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(times_us); i++) {
        g_autoptr(Filter) filter = sift_new(config);
        for (int number = 1; number <= 200; number++) {
            if (!passes(filter, after(number, times_us[i], PROCESS_RUNNING)))
                continue;
            shown++;
            assert_true(passes(later, after(number, times_us[i] - 2 * SECOND_US, PROCESS_EXITED)));
            for (gsize j = i; j < G_N_ELEMENTS(times_us); j++)
                assert_true(passes(later, after(number, times_us[j], PROCESS_EXITED)));
        }
    }
    assert_in_range(shown, 320, 440);
}

TEST(an_idle_process_appears_once_it_is_old_enough)
{
    g_autoptr(Filter) filter = sift_new("[sampling.short]\nshorter_than = 30s\nprobability = 0\n");
    assert_sifted(SIFT(filter, after(1, 1, PROCESS_RUNNING), after(2, 1, PROCESS_RUNNING)), "");
    assert_sifted(SIFT(filter, after(2, 2, PROCESS_EXITED), after(2, 1, PROCESS_RUNNING)),
                  "gap:processes-sampled=1");
    NodeTotalsRecord *totals = sifted_totals(5);
    totals->head.time_us = SIFTED_START_US + MINUTE_US;
    assert_sifted(SIFT(filter, totals), "process:1 node_totals");
    /* However late its exit comes. */
    assert_sifted(SIFT(filter, after(1, SECOND_US, PROCESS_EXITED)), "process:1");
}

TEST(running_processes_beyond_the_memory_limit_are_counted)
{
    g_autoptr(Filter) filter = sift_new("[sampling.short]\nshorter_than = 30s\nprobability = 0\n");
    g_autofree char *command = g_strnfill(1 << 19, 'x');
    for (int number = 1; number <= 3; number++)
        assert_sifted(SIFT(filter, sifted_process(number, command, PROCESS_RUNNING)), "");
    assert_sifted(SIFT(filter, sifted_process(4, command, PROCESS_RUNNING)), "gap:processes-sampled=1");
    assert_sifted(SIFT(filter, after(4, 30 * SECOND_US, PROCESS_EXITED)),
                  "gap:processes-sampled=0 process:4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_range_keeps_its_share_and_a_repeat_agrees),
        cmocka_unit_test(failures_and_totals_always_pass),
        cmocka_unit_test(what_is_shown_as_running_has_its_end_kept),
        cmocka_unit_test(an_idle_process_appears_once_it_is_old_enough),
        cmocka_unit_test(running_processes_beyond_the_memory_limit_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/clock.h"
#include "recorder/observers/allowance.h"
#include "unit.h"

/* A job on one core, whose calls cost less at each step down. */
typedef struct {
    Allowance allowance;
    gint64 calls; /* a second */
    gint64 call_ns[DETAIL_COUNT];
    gint64 cost_ns; /* in all */
} Workload;

static Workload workload(gint64 calls, gint64 exact_ns, gint64 mounts_ns, gint64 slices_ns, gint64 least_ns)
{
    return (Workload){allowance_new(), calls, {exact_ns, mounts_ns, slices_ns, least_ns}};
}

/* Returns how many seconds it took. */
static int run_round(NodeAllowance *node, Workload *jobs, int count)
{
    int seconds = MAX(node->period, 1);
    for (Workload *job = jobs; job < jobs + count; job++) {
        Spending spending = {seconds * SECOND_US, SECOND_US, seconds * SECOND_US, job->calls,
                             job->calls * job->call_ns[job->allowance.detail]};
        job->cost_ns += spending.cost_ns;
        allowance_spend(&job->allowance, &spending, 0.02, node);
    }
    allowance_end_round(node);
    return seconds;
}

static int run_for(int seconds, NodeAllowance *node, Workload *jobs, int count)
{
    int passed = 0;
    while (passed < seconds)
        passed += run_round(node, jobs, count);
    return passed;
}

TEST(the_first_second_of_hook_time_is_free)
{
    NodeAllowance node = {0};
    Workload job = workload(1000000, 220, 100, 10, 5);
    run_for(5, &node, &job, 1);
    assert_int_equal(job.allowance.detail, DETAIL_EXACT);
    run_for(1, &node, &job, 1);
    assert_int_equal(job.allowance.detail, DETAIL_MOUNTS);
}

TEST(a_job_gives_up_no_more_than_it_must)
{
    static const struct {
        gint64 exact_ns, mounts_ns, slices_ns;
        Detail detail;
    } cases[] = {{19, 10, 10, DETAIL_EXACT},
                 {200, 19, 10, DETAIL_MOUNTS},
                 {200, 100, 19, DETAIL_SLICES},
                 {200, 100, 50, DETAIL_THIN_SLICES}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        NodeAllowance node = {0};
        Workload job = workload(1000000, cases[i].exact_ns, cases[i].mounts_ns, cases[i].slices_ns, 19);
        run_for(100, &node, &job, 1);
        assert_int_equal(job.allowance.detail, cases[i].detail);
        assert_int_equal(node.period, 0);
    }
}

TEST(the_node_is_detached_last_and_then_keeps_to_its_share)
{
    NodeAllowance node = {0};
    Workload job = workload(1000000, 300, 200, 120, 90);
    while (job.allowance.detail != DETAIL_THIN_SLICES) {
        assert_int_equal(node.period, 0);
        run_round(&node, &job, 1);
    }
    int seconds = run_for(3600, &node, &job, 1);
    assert_int_not_equal(node.period, 0);
    assert_true(job.cost_ns < 0.02e9 * seconds + 2e9);
}

TEST(quiet_neighbours_keep_the_hooks_and_stay_exact)
{
    NodeAllowance node = {0};
    Workload jobs[] = {workload(1000000, 300, 200, 120, 50), workload(100, 300, 0, 0, 0),
                       workload(100, 300, 0, 0, 0)};
    run_for(600, &node, jobs, 3);
    assert_int_equal(jobs[0].allowance.detail, DETAIL_THIN_SLICES);
    assert_int_equal(jobs[1].allowance.detail, DETAIL_EXACT);
    assert_int_equal(node.period, 0);
}

TEST(a_job_that_calms_down_is_exact_again_and_has_no_second_free_second)
{
    NodeAllowance node = {0};
    Workload job = workload(1000000, 300, 200, 120, 90);
    run_for(60, &node, &job, 1);
    job.calls = 1000;
    run_round(&node, &job, 1);
    assert_int_equal(node.period, 0);
    run_round(&node, &job, 1);
    assert_int_equal(job.allowance.detail, DETAIL_EXACT);
    job.calls = 1000000;
    run_round(&node, &job, 1);
    assert_int_equal(job.allowance.detail, DETAIL_MOUNTS);
}

TEST(a_share_is_a_percentage_or_none)
{
    double share;
    assert_true(allowance_parse_share("0.5 %", &share) && share == 0.005);
    assert_true(allowance_parse_share("None", &share) && share == 0);
    for (const char *const *text = (const char *const[]){"", "2", "0%", "-1%", "101%", "nan%", "2%x", NULL};
         *text; text++)
        assert_false(allowance_parse_share(*text, &share));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_second_of_hook_time_is_free),
        cmocka_unit_test(a_job_gives_up_no_more_than_it_must),
        cmocka_unit_test(the_node_is_detached_last_and_then_keeps_to_its_share),
        cmocka_unit_test(quiet_neighbours_keep_the_hooks_and_stay_exact),
        cmocka_unit_test(a_job_that_calms_down_is_exact_again_and_has_no_second_free_second),
        cmocka_unit_test(a_share_is_a_percentage_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

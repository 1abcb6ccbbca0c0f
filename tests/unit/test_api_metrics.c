#include "api_fixture.h"

#include <math.h>

#include "base/clock.h"
#include "base/error.h"

static SampleRecord *add_sample(Fixture *fixture, const char *node, double time, double cpu_seconds)
{
    SampleRecord *sample = fixture_add(fixture, RECORD_SAMPLE, node, time);
    sample->values[METRIC_CPU_US] = isnan(cpu_seconds) ? UNKNOWN : llround(cpu_seconds * SECOND_US);
    return sample;
}

static const json_t *ask_figure(Fixture *fixture, const char *parameters, const char *name)
{
    return json_object_get(json_object_get(fixture_ask(fixture, "timeline", parameters), "figures"), name);
}

static void assert_slice(const json_t *figure, gsize slice, const char *expected)
{
    assert_document(json_array_get(json_object_get(figure, "values"), slice), expected);
}

TEST(counters_come_with_their_rates)
{
    SampleRecord *first = add_sample(*state, "node1", 10, 20);
    first->values[METRIC_ALL_READ_BYTES] = 1000;
    first->values[METRIC_ANONYMOUS_BYTES] = 300;
    first->values[METRIC_SHARED_BYTES] = 20;
    first->values[METRIC_CACHE_BYTES] = 5000;
    add_sample(*state, "node1", 13, 21)->values[METRIC_ALL_READ_BYTES] = 1600;
    assert_document(
        fixture_ask(*state, "metrics", "job=24"),
        "[{'time':'2026-01-05T10:00:12.000Z','node':'node1','step':null,'cpu_seconds':20,'cpu_cores':2,"
        "'all_read_bytes':1000,'all_read_bytes_per_second':100,'memory_bytes':320,'cache_bytes':5000,"
        "'all_write_bytes':null,'all_write_bytes_per_second':null},"
        "{'cpu_seconds':21,'cpu_cores':0.333,'all_read_bytes_per_second':200,'memory_bytes':null}]");
}

TEST(a_counter_that_dips_or_restarts_gives_no_negative_and_no_spike)
{
    const double cpu_seconds[] = {10, 20, 0, 40, NAN, 60, 5, 15};
    for (gsize i = 0; i < G_N_ELEMENTS(cpu_seconds); i++)
        add_sample(*state, "node1", 10 * (double)(i + 1), cpu_seconds[i]);
    assert_document(fixture_ask(*state, "metrics", "job=24"),
                    "[{'cpu_cores':1},{'cpu_cores':1},{'cpu_cores':null},{'cpu_cores':1},{'cpu_cores':null},"
                    "{'cpu_cores':1},{'cpu_cores':null},{'cpu_cores':1}]");
}

TEST(samples_that_are_close_together_give_no_spike)
{
    add_sample(*state, "node1", 0.001, 0.01);
    add_sample(*state, "node1", 10, 9.99);
    add_sample(*state, "node1", 10.001, 10.01);
    assert_document(fixture_ask(*state, "metrics", "job=24"),
                    "[{'cpu_cores':null},{'cpu_cores':0.998},{'cpu_cores':1}]");
}

TEST(a_job_that_was_picked_up_late_has_no_first_rate)
{
    add_sample(*state, "node1", 301, 301)->head.first_seen_us = fixture_time(300);
    add_sample(*state, "node1", 311, 311)->head.first_seen_us = fixture_time(300);
    assert_document(fixture_ask(*state, "metrics", "job=24"), "[{'cpu_cores':null},{'cpu_cores':1}]");
}

TEST(a_step_is_measured_from_the_last_sample_before_it)
{
    for (int time = 10; time <= 40; time += 10)
        add_sample(*state, "node1", time, time);
    add_sample(*state, "node1", 30, 5)->step = g_strdup("0");
    add_sample(*state, "node1", 40, 15)->step = g_strdup("0");
    add_sample(*state, "node1", 10, 1)->step = g_strdup("batch");
    assert_document(fixture_ask(*state, "metrics", "job=24 step=0"),
                    "[{'step':'0','cpu_cores':0.5},{'step':'0','cpu_cores':1}]");
    assert_int_equal(json_array_size(fixture_ask(*state, "metrics", "job=24")), 4);
    assert_refused(*state, "metrics", "job=24 step=1", ERROR_NOT_FOUND, "(choose from 0, batch)");
}

TEST(the_timeline_sums_nodes_whose_samples_do_not_line_up)
{
    for (int time = 10; time <= 120; time += 10)
        add_sample(*state, "node1", time, time);
    add_sample(*state, "node2", 33, 66);
    add_sample(*state, "node2", 60, 120);
    assert_document(fixture_ask(*state, "timeline", "job=24"),
                    "{'nodes':['node1','node2'],'samples':14,'started':'2026-01-05T10:00:02.000Z',"
                    "'ended':'2026-01-05T10:02:02.000Z','figures':{'cpu_cores':{'min':1,'mean':2,'max':3}}}");
    const json_t *cpu = ask_figure(*state, "job=24", "cpu_cores");
    assert_slice(cpu, 59, "3");
    assert_slice(cpu, 60, "1");
    assert_document(ask_figure(*state, "job=24 node=node2", "cpu_cores"), "{'min':2,'max':2}");
    assert_null(ask_figure(*state, "job=24", "memory_bytes"));
}

TEST(the_timeline_has_the_slices_and_figures_that_are_asked_for)
{
    add_sample(*state, "node1", 10, 10)->values[METRIC_THREADS] = 4;
    add_sample(*state, "node1", 20, 40)->values[METRIC_THREADS] = 4;
    assert_document(ask_figure(*state, "job=24 slices=2 figures=cpu_cores", "cpu_cores"), "{'values':[1,3]}");
    assert_non_null(ask_figure(*state, "job=24 figures=cpu_cores,threads", "threads"));
    assert_null(ask_figure(*state, "job=24 figures=cpu_cores", "threads"));
    assert_document(fixture_ask(*state, "timeline", "job=24"), "{'every_seconds':null}");
    assert_document(fixture_ask(*state, "timeline", "job=24 every=1m"), "{'every_seconds':60}");
    assert_refused(*state, "timeline", "job=24 figures=cpu", ERROR_USAGE, "unknown figure \"cpu\"");
    assert_refused(*state, "timeline", "job=24 slices=0", ERROR_USAGE, "1 to 1000");
    assert_refused(*state, "timeline", "job=24 slices=1001", ERROR_USAGE, "1 to 1000");
}

TEST(parts_share_the_slices_of_the_whole)
{
    add_sample(*state, "node1", 10, 10);
    add_sample(*state, "node1", 20, 20);
    add_sample(*state, "node2", 10, 40);
    assert_document(
        fixture_ask(*state, "timeline", "job=24 slices=2 by=node"),
        "{'figures':{'cpu_cores':{'values':[5,1],'lowest':[1,1],'median':[2.5,1],'highest':[4,1]}},"
        "'parts':[{'node':'node1','step':null,'figures':{'cpu_cores':{'values':[1,1]}}},"
        "{'node':'node2','figures':{'cpu_cores':{'mean':4,'values':[4,null]}}}]}");
    assert_refused(*state, "timeline", "job=24 by=task", ERROR_USAGE, "add task=all");
    assert_refused(*state, "timeline", "job=24 by=subject", ERROR_USAGE, "add source=");
}

TEST(a_step_is_one_part_over_its_nodes_and_a_rank_counts_within_its_step)
{
    for (int i = 0; i < 8; i++) {
        for (int time = 10; time <= 20; time += 10) {
            SampleRecord *sample =
                add_sample(*state, i & 1 ? "node2" : "node1", time, i & 2 ? 3 * time : time);
            sample->step = g_strdup(i & 2 ? "1" : "0");
            sample->task = i & 4 ? i & 1 : UNKNOWN;
        }
    }
    assert_document(fixture_ask(*state, "timeline", "job=24 step=all by=step"),
                    "{'parts':[{'step':'0','node':null,'figures':{'cpu_cores':{'max':2}}},"
                    "{'step':'1','figures':{'cpu_cores':{'max':6}}}]}");
    assert_document(
        fixture_ask(*state, "timeline", "job=24 task=all by=task"),
        "{'parts':[{'step':'0','task':0},{'step':'1','task':0},{'step':'0','task':1,'node':'node2'},"
        "{'step':'1','task':1,'figures':{'cpu_cores':{'max':3}}}]}");
}

TEST(many_parts_have_a_spread_in_place_of_their_values)
{
    for (int node = 1; node <= 13; node++) {
        g_autofree char *name = g_strdup_printf("node%02d", node);
        add_sample(*state, name, 10, 10 * node);
    }
    const json_t *timeline = fixture_ask(*state, "timeline", "job=24 slices=1 by=node");
    assert_document(timeline, "{'figures':{'cpu_cores':{'lowest':[1],'median':[7],'highest':[13]}}}");
    const json_t *last = json_array_get(json_object_get(timeline, "parts"), 12);
    assert_document(last, "{'node':'node13','figures':{'cpu_cores':{'mean':13}}}");
    assert_null(json_object_get(json_object_get(json_object_get(last, "figures"), "cpu_cores"), "values"));
}

TEST(thinning_sees_a_restart_and_a_dip_inside_a_row)
{
    for (int time = 1; time <= 50; time++) {
        add_sample(*state, "node1", time, 2 * (time > 30 ? time - 30 : time));
        add_sample(*state, "node2", time, time == 30 ? 1 : 2 * time);
    }
    assert_document(fixture_ask(*state, "metrics", "job=24 every=1m"),
                    "[{'samples':50,'cpu_cores':2,'cpu_seconds':40},{'samples':50,'cpu_cores':2}]");
}

TEST(memory_holds_until_the_next_sample)
{
    add_sample(*state, "node1", 30, 1)->values[METRIC_ANONYMOUS_BYTES] = 100;
    add_sample(*state, "node1", 60, 1)->values[METRIC_ANONYMOUS_BYTES] = 400;
    add_sample(*state, "node1", 90, 1)->values[METRIC_ANONYMOUS_BYTES] = 0;
    assert_document(ask_figure(*state, "job=24", "memory_bytes"), "{'min':100,'mean':200,'max':400}");
}

TEST(time_between_stays_is_unknown)
{
    add_sample(*state, "node1", 40, 40);
    add_sample(*state, "node1", 80, 0)->head.first_seen_us = fixture_time(79);
    add_sample(*state, "node1", 120, 80)->head.first_seen_us = fixture_time(79);
    const json_t *cpu = ask_figure(*state, "job=24", "cpu_cores");
    assert_document(cpu, "{'min':1,'mean':1.5,'max':2}");
    assert_slice(cpu, 60, "null");
}

TEST(a_job_without_samples_has_empty_answers)
{
    assert_document(fixture_ask(*state, "metrics", "job=24"), "[]");
    assert_document(fixture_ask(*state, "timeline", "job=24"), "{'samples':0,'started':null,'nodes':[]}");
    assert_refused(*state, "metrics", "job=24 step=0", ERROR_NOT_FOUND, "none for any step");
}

static gint64 *add_source(Fixture *fixture, gint64 source, const char *subject, double time)
{
    SampleRecord *sample = add_sample(fixture, "node1", time, NAN);
    sample->source = source;
    sample->subject = g_strdup(subject);
    return sample->values;
}

TEST(tasks_are_chosen_by_number_or_all)
{
    for (gint64 i = 0; i < 4; i++) {
        SampleRecord *sample = add_sample(*state, "node1", i < 2 ? 0 : 10, i < 2 ? 0 : (double)i);
        sample->step = g_strdup("0");
        sample->task = i % 2;
    }
    assert_document(fixture_ask(*state, "metrics", "job=24 task=1"),
                    "[{'task':1},{'step':'0','cpu_cores':0.3}]");
    assert_document(fixture_ask(*state, "metrics", "job=24 step=0 task=all"),
                    "[{'task':0},{},{'task':1},{}]");
    assert_document(fixture_ask(*state, "metrics", "job=24"), "[]");
    assert_refused(*state, "metrics", "job=24 task=2", ERROR_NOT_FOUND, "(choose from 0, 1)");
    assert_refused(*state, "metrics", "job=24 task=all limit=1", ERROR_USAGE, "more than 1 series");
}

TEST(a_source_has_its_own_fields_and_says_what_it_covers)
{
    add_source(*state, SOURCE_ENERGY, NULL, 0)[METRIC_ENERGY_UJ] = 0;
    add_source(*state, SOURCE_ENERGY, NULL, 10)[METRIC_ENERGY_UJ] = 2500500000;
    add_source(*state, SOURCE_GPU, "GPU-a", 10)[METRIC_POWER_MW] = 70500;
    const json_t *rows = fixture_ask(*state, "metrics", "job=24 source=energy");
    assert_document(rows, "[{},{'covers':'node','energy_joules':2500.5,'mean_power_watts':250.05}]");
    assert_null(json_object_get(json_array_get(rows, 0), "cpu_cores"));
    assert_document(fixture_ask(*state, "timeline", "job=24 source=energy"), "{'covers':'node'}");
    assert_document(fixture_ask(*state, "metrics", "job=24 source=gpu subject=GPU-a"),
                    "[{'covers':'job','power_watts':70.5}]");
    assert_refused(*state, "metrics", "job=24 source=gpu subject=b", ERROR_NOT_FOUND, "(choose from GPU-a)");
    assert_refused(*state, "metrics", "job=24 source=gpu step=0", ERROR_USAGE, "no steps");
    assert_refused(*state, "metrics", "job=24 subject=/home", ERROR_USAGE, "--source");
}

TEST(a_mount_rests_at_zero_and_starts_again_with_the_agent)
{
    add_sample(*state, "node1", 0, 0);
    add_sample(*state, "node1", 120, 0);
    const gint64 bytes[] = {0, 100, 0, 500};
    for (gsize i = 0; i < G_N_ELEMENTS(bytes); i++)
        add_source(*state, SOURCE_MOUNT, "/scratch", 30 + 10 * (double)i)[METRIC_READ_BYTES] = bytes[i];
    assert_document(
        fixture_ask(*state, "metrics", "job=24 source=mount"),
        "[{},{'read_bytes_per_second':10},{'read_bytes_per_second':null},{'read_bytes_per_second':50}]");
    const json_t *read = ask_figure(*state, "job=24 source=mount", "read_bytes_per_second");
    assert_document(read, "{'min':0,'mean':5,'max':50}");
    assert_slice(read, 119, "0");
}

TEST(thinning_and_spans_keep_totals_and_rates)
{
    for (int time = 1; time <= 100; time++) {
        add_sample(*state, "node1", time, 2 * time);
        add_sample(*state, "node2", time, time);
    }
    const json_t *rows = fixture_ask(*state, "metrics", "job=24 limit=20");
    gint64 samples = 0;
    for (gsize i = 0; i < json_array_size(rows); i++)
        samples += json_get_number(json_array_get(rows, i), "samples");
    assert_int_equal(samples, 200);
    assert_in_range(json_array_size(rows), 10, 20);
    assert_document(json_array_get(rows, json_array_size(rows) - 1), "{'cpu_seconds':100,'cpu_cores':1}");
    assert_document(fixture_ask(*state, "metrics", "job=24 node=node1 every=1m"),
                    "[{'samples':58,'cpu_cores':2},{'samples':42,'cpu_seconds':200}]");
    assert_document(fixture_ask(*state, "metrics",
                                "job=24 node=node1 since=2026-01-05T10:00:52Z until=2026-01-05T10:00:53Z"),
                    "[{'cpu_seconds':100,'cpu_cores':2},{'cpu_seconds':102}]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(counters_come_with_their_rates),
        FIXTURE_TEST(a_counter_that_dips_or_restarts_gives_no_negative_and_no_spike),
        FIXTURE_TEST(samples_that_are_close_together_give_no_spike),
        FIXTURE_TEST(a_job_that_was_picked_up_late_has_no_first_rate),
        FIXTURE_TEST(a_step_is_measured_from_the_last_sample_before_it),
        FIXTURE_TEST(the_timeline_sums_nodes_whose_samples_do_not_line_up),
        FIXTURE_TEST(the_timeline_has_the_slices_and_figures_that_are_asked_for),
        FIXTURE_TEST(parts_share_the_slices_of_the_whole),
        FIXTURE_TEST(a_step_is_one_part_over_its_nodes_and_a_rank_counts_within_its_step),
        FIXTURE_TEST(many_parts_have_a_spread_in_place_of_their_values),
        FIXTURE_TEST(thinning_sees_a_restart_and_a_dip_inside_a_row),
        FIXTURE_TEST(memory_holds_until_the_next_sample),
        FIXTURE_TEST(time_between_stays_is_unknown),
        FIXTURE_TEST(a_job_without_samples_has_empty_answers),
        FIXTURE_TEST(tasks_are_chosen_by_number_or_all),
        FIXTURE_TEST(a_source_has_its_own_fields_and_says_what_it_covers),
        FIXTURE_TEST(a_mount_rests_at_zero_and_starts_again_with_the_agent),
        FIXTURE_TEST(thinning_and_spans_keep_totals_and_rates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

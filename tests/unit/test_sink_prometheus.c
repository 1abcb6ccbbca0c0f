#include "unit.h"

#include <string.h>

#include "base/clock.h"
#include "sink/prometheus/page.h"

#define NOW_US (1000 * DAY_US)
#define EXPIRY_US MINUTE_US

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Board, board_free)

static void *record_of(RecordKind kind, const char *job, gint64 time_us)
{
    Record *record = record_new(kind);
    record->job = g_strdup(job);
    record->node = g_strdup("n1");
    record->first_seen_us = 5;
    record->time_us = time_us;
    return record;
}

static SampleRecord *sample_of(const char *job, gint64 time_us, gint64 cpu_us)
{
    SampleRecord *sample = record_of(RECORD_SAMPLE, job, time_us);
    sample->values[METRIC_CPU_US] = cpu_us;
    return sample;
}

static void give(Board *board, void *record)
{
    board_take(board, record, NOW_US);
    record_unref(record);
}

static void give_end(Board *board, const char *job)
{
    NodeTotalsRecord *totals = record_of(RECORD_NODE_TOTALS, job, NOW_US);
    totals->ended_us = NOW_US;
    give(board, totals);
}

static guint count(const Board *board, const char *part)
{
    g_autoptr(GString) page = board_page(board);
    guint found = 0;
    for (const char *next = page->str; (next = strstr(next, part)); next++)
        found++;
    return found;
}

TEST(a_job_has_its_latest_sample_in_base_units_and_no_steps_or_unknowns)
{
    g_autoptr(Board) board = board_new(10, EXPIRY_US);
    give(board, sample_of("24", NOW_US, 1500000));
    give(board, sample_of("24", NOW_US - 1, 0));
    SampleRecord *step = sample_of("24", NOW_US + 1, 7);
    step->step = g_strdup("0");
    give(board, step);
    assert_int_equal(count(board, "counter\njobtrail_job_cpu_seconds_total{job_id=\"24\",node=\"n1\"} 1.5\n"),
                     1);
    assert_int_equal(count(board, "\njobtrail_job_"), 2);
}

TEST(an_ended_job_stays_away_until_it_comes_back_to_the_node)
{
    g_autoptr(Board) board = board_new(10, EXPIRY_US);
    give(board, sample_of("24", NOW_US, 1));
    give_end(board, "24");
    give(board, sample_of("24", NOW_US + 1, 2));
    assert_int_equal(count(board, "job_id"), 0);
    SampleRecord *again = sample_of("24", NOW_US + 2, 3 * SECOND_US);
    again->head.first_seen_us++;
    give(board, again);
    give_end(board, "24");
    assert_int_equal(count(board, "} 3\n"), 1);
}

TEST(history_and_silent_jobs_are_not_shown_and_a_name_lasts_as_long_as_its_job)
{
    g_autoptr(Board) board = board_new(10, EXPIRY_US);
    give(board, sample_of("23", NOW_US - DAY_US, 1));
    assert_int_equal(count(board, "job_id"), 0);
    JobStateRecord *running = record_of(RECORD_JOB_STATE, "24", NOW_US);
    running->state = JOB_RUNNING;
    running->name = g_strnfill(100000, 'x');
    give(board, running);
    give(board, sample_of("24", NOW_US + HOUR_US, 1));
    board_expire(board, NOW_US + HOUR_US);
    assert_int_equal(count(board, "name=\"xxx"), 1);
    assert_in_range(count(board, "x"), 200, 300);
    board_expire(board, NOW_US + 2 * HOUR_US);
    assert_int_equal(count(board, "job_id"), 0);
    assert_int_equal(board->series + g_hash_table_size(board->states) + g_hash_table_size(board->presences),
                     0);
}

TEST(series_are_bounded_and_one_job_cannot_take_them_all)
{
    g_autoptr(Board) board = board_new(130, EXPIRY_US);
    for (int i = 0; i < 200; i++) {
        SampleRecord *mount = sample_of("1", NOW_US, 1);
        mount->source = SOURCE_MOUNT;
        mount->subject = g_strdup_printf("/%d", i);
        give(board, mount);
    }
    give(board, sample_of("2", NOW_US, 1));
    give(board, sample_of("3", NOW_US, 1));
    give(board, sample_of("4", NOW_US, 1));
    assert_int_equal(count(board, "_cpu_seconds_total{"), 130);
    assert_int_equal(count(board, "\njobtrail_dropped_records_total 73\n"), 1);
    give_end(board, "1");
    give(board, sample_of("4", NOW_US, 1));
    assert_int_equal(count(board, "_cpu_seconds_total{"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_has_its_latest_sample_in_base_units_and_no_steps_or_unknowns),
        cmocka_unit_test(an_ended_job_stays_away_until_it_comes_back_to_the_node),
        cmocka_unit_test(history_and_silent_jobs_are_not_shown_and_a_name_lasts_as_long_as_its_job),
        cmocka_unit_test(series_are_bounded_and_one_job_cannot_take_them_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

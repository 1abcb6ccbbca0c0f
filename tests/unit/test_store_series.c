/* Samples on their way through blocks into chunks, and the questions about them. */
#include "store_fixture.h"

#include <sqlite3.h>

#include "base/error.h"
#include "store/series.h"

#define STAY "job=7 node=n1 first_seen=0"
#define COUNT(fixture, table) store_file_query((fixture).directory, "SELECT count(*) FROM " table)

static const JobSelector job_7 = {NULL, "7", UNKNOWN};

/* In the order in which they are loaded. */
static const char *const series_texts[] = {"step=-",
                                           "step=0",
                                           "step=0 task=2",
                                           "step=0 task=10",
                                           "source=mount subject=/home",
                                           "source=gpu subject=GPU-1"};

static RecordBatch *samples_of(const char *stay, int from_seconds, int to_seconds, int every_seconds)
{
    RecordBatch *batch = record_batch_new();
    for (gsize i = 0; i < G_N_ELEMENTS(series_texts); i++) {
        for (int time = from_seconds; time <= to_seconds; time += every_seconds)
            g_ptr_array_add(batch, record_from_text("sample %s %s time=%d cpu=%d", stay, series_texts[i],
                                                    time, time + (int)i));
    }
    return batch;
}

/* One batch for each time, as from an agent. */
static void apply_live(Store *store, const char *stay, int from_seconds, int to_seconds, int every_seconds)
{
    for (int time = from_seconds; time <= to_seconds; time += every_seconds) {
        g_autoptr(RecordBatch) batch = samples_of(stay, time, time, 1);
        must_apply(store, batch);
    }
}

static void assert_samples(Store *store, const RecordBatch *expected)
{
    g_autoptr(Job) job = must_load(store, &store_administrator, "7", UNKNOWN);
    assert_int_equal(job->samples->len, expected->len);
    for (guint i = 0; i < expected->len; i++)
        assert_true(record_equal(job->samples->pdata[i], expected->pdata[i]));
}

TEST(samples_come_back_once_and_in_order_before_and_after_their_stay_ends)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = samples_of(STAY, 0, 9000, 60);
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    must_apply_disordered(fixture.store, batch, random, 100);
    assert_samples(fixture.store, batch);
    APPLY(fixture.store, "node_totals " STAY " run=1 time=9000 ended=9000");
    assert_samples(fixture.store, batch);
    must_apply_disordered(fixture.store, batch, random, 100);
    assert_samples(fixture.store, batch);
    if (on_sqlite()) {
        assert_int_equal(COUNT(fixture, "chunks"), 2 * 3);
        assert_int_equal(COUNT(fixture, "blocks"), 0);
    }
}

TEST(of_two_samples_with_one_time_the_larger_holds_wherever_each_is)
{
    const char *const larger = "sample " STAY " time=5 cpu=2", *const smaller =
                                                                   "sample " STAY " time=5 cpu=1";
    const char *const end = "node_totals " STAY " run=1 time=9 ended=9";
    const char *const orders[][3] = {
        {larger, smaller, end}, {smaller, larger, end}, {larger, end, smaller}, {smaller, end, larger}};
    g_autoptr(RecordBatch) expected = record_batch_new();
    g_ptr_array_add(expected, record_from_text("%s", larger));
    for (gsize i = 0; i < G_N_ELEMENTS(orders); i++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        for (gsize j = 0; j < 3; j++)
            APPLY(fixture.store, orders[i][j]);
        assert_samples(fixture.store, expected);
    }
}

TEST(a_running_stay_is_merged_now_and_then_and_the_log_shrinks)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    apply_live(fixture.store, STAY, 0, 540, 60);
    assert_int_equal(COUNT(fixture, "blocks"), 10);
    assert_int_equal(COUNT(fixture, "chunks"), 0);
    apply_live(fixture.store, STAY, 600, 3540, 60);
    assert_in_range(COUNT(fixture, "blocks"), 0, 20);
    assert_int_equal(COUNT(fixture, "chunks"), 2);
    g_autoptr(RecordBatch) expected = samples_of(STAY, 0, 3540, 60);
    assert_samples(fixture.store, expected);
}

static void run_sql(const StoreFixture *fixture, const char *sql)
{
    g_autofree char *path = g_build_filename(fixture->directory, "store.sqlite", NULL);
    sqlite3 *database;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
}

TEST(a_stay_that_falls_silent_does_not_hold_the_log)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    apply_live(fixture.store, STAY, 0, 20, 10);
    APPLY(fixture.store, "sample job=8 node=n1 first_seen=0 time=5 cpu=1");
    APPLY(fixture.store, "node_totals job=8 node=n1 first_seen=0 run=1 time=9 ended=9");
    assert_int_equal(COUNT(fixture, "blocks"), 4);
    run_sql(&fixture, "UPDATE block_chains SET begun_us = begun_us - 3600000000");
    APPLY(fixture.store, "job_state job=9 state=pending submitted=0");
    assert_int_equal(COUNT(fixture, "blocks"), 0);
    g_autoptr(RecordBatch) expected = samples_of(STAY, 0, 20, 10);
    assert_samples(fixture.store, expected);
}

/* Writes "JOB/NODE/STEP/TASK/SUBJECT FIRST-LAST;" with times in seconds, and "." at a job's end. */
static gboolean describe(void *out, const Job *job, const Series *series, G_GNUC_UNUSED GError **error)
{
    if (!series)
        return g_string_append_c(out, '.') != NULL;
    g_string_append_printf(out, "%s/%s/%s", job->state->head.job, series->node,
                           series->step ? series->step : "");
    if (series->task != UNKNOWN)
        g_string_append_printf(out, "/%d", (int)series->task);
    g_string_append(out, series->subject ? series->subject : "");
    if (series->rows)
        g_string_append_printf(out, " %d-%d", (int)((series->rows[0].time_us - STORY_START_US) / SECOND_US),
                               (int)((series->rows[series->count - 1].time_us - STORY_START_US) / SECOND_US));
    return g_string_append_c(out, ';') != NULL;
}

#define FILTER(...)                                                                                          \
    ((SeriesFilter){                                                                                         \
        .task = UNKNOWN, .since_us = UNKNOWN, .until_us = UNKNOWN, .recent_us = UNKNOWN, __VA_ARGS__})
#pragma GCC diagnostic ignored "-Woverride-init"

static void assert_series(Store *store, SeriesFilter filter, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    assert_true(store_visit_series(store, &store_administrator, &job_7, &filter, describe, found, NULL));
    assert_string_equal(found->str, expected);
}

static void assert_filters(Store *store)
{
    assert_series(store, FILTER(.node = "n2", .without_rows = TRUE, .since_us = G_MAXINT64),
                  "7/n2/;7/n2/0;7/n2/0/2;7/n2/0/10;7/n2//home;7/n2/GPU-1;");
    assert_series(store, FILTER(.kinds = SERIES_JOB), "7/n1/ 0-7500;7/n2/ 0-60;");
    assert_series(store, FILTER(.node = "n2", .step = "0"), "7/n2/0 0-60;7/n2/0/2 0-60;7/n2/0/10 0-60;");
    assert_series(store,
                  FILTER(.task = 10, .since_us = STORY_START_US + 3000 * SECOND_US,
                         .until_us = STORY_START_US + 7200 * SECOND_US),
                  "7/n1/0/10 3000-7200;");
    assert_series(store, FILTER(.subject = "/home", .recent_us = 1), "7/n1//home 7200-7500;7/n2//home 0-60;");
    assert_series(store, FILTER(.kinds = SERIES_SOURCE(SOURCE_GPU), .recent_us = 4000 * SECOND_US),
                  "7/n1/GPU-1 3300-7500;7/n2/GPU-1 0-60;");
    assert_series(store, FILTER(.node = "n3"), "");
}

TEST(a_filter_chooses_series_and_times_from_blocks_and_chunks_alike)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    apply_live(fixture.store, STAY, 0, 7500, 300);
    apply_live(fixture.store, "job=7 node=n2 first_seen=0", 0, 60, 60);
    assert_filters(fixture.store);
    apply_live(fixture.store, STAY, 300, 300, 1);
    apply_live(fixture.store, STAY, 600, 600, 1);
    assert_filters(fixture.store);
    APPLY(fixture.store, "node_totals " STAY " run=1 time=7500 ended=7500");
    assert_filters(fixture.store);
}

TEST(only_the_viewers_jobs_give_series)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, "job_state job=7 uid=1 state=running submitted=0 started=0",
          "job_state job=8 uid=2 state=running submitted=1 started=1",
          "job_state job=9 uid=2 state=pending submitted=2");
    apply_live(fixture.store, STAY, 0, 30, 10);
    apply_live(fixture.store, "job=8 node=n1 first_seen=1", 10, 40, 10);
    SeriesFilter latest = FILTER(.kinds = SERIES_JOB, .recent_us = 1);
    g_autoptr(GString) found = g_string_new(NULL);
    assert_true(store_visit_series_of_jobs(fixture.store, USER(2), &(JobFilter)JOB_FILTER_INIT, &latest,
                                           describe, found, NULL));
    g_autoptr(GError) error = NULL;
    assert_false(store_visit_series(fixture.store, USER(2), &job_7, &latest, describe, found, &error));
    assert_int_equal(error->code, ERROR_NOT_FOUND);
    assert_string_equal(found->str, ".8/n1/ 30-40;.");
}

TEST(a_question_past_its_deadline_fails_and_the_next_is_answered)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    apply_live(fixture.store, STAY, 0, 10, 10);
    store_set_deadline(fixture.store, g_get_monotonic_time());
    g_autoptr(GError) error = NULL;
    assert_null(store_load_job(fixture.store, &store_administrator, &job_7, JOB_PART_SAMPLES, &error));
    assert_int_equal(error->code, ERROR_TIMEOUT);
    store_set_deadline(fixture.store, g_get_monotonic_time() + HOUR_US);
    assert_series(fixture.store, FILTER(.kinds = SERIES_JOB), "7/n1/ 0-10;");
}

static gboolean let_deadline_pass(void *store, G_GNUC_UNUSED const Job *job,
                                  G_GNUC_UNUSED const Series *series, G_GNUC_UNUSED GError **error)
{
    store_set_deadline(store, 0);
    return TRUE;
}

TEST(a_deadline_stops_a_question_that_is_under_way)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (int task = 0; task < 100; task++)
        g_ptr_array_add(batch, record_from_text("sample " STAY " step=0 task=%d time=0", task));
    must_apply(fixture.store, batch);
    g_autoptr(GError) error = NULL;
    assert_false(store_visit_series(fixture.store, &store_administrator, &job_7, &FILTER(), let_deadline_pass,
                                    fixture.store, &error));
    assert_int_equal(error->code, ERROR_TIMEOUT);
}

TEST(damaged_samples_are_reported)
{
    const char *const damages[] = {"UPDATE blocks SET data = x'01'", "UPDATE blocks SET previous = id",
                                   "DELETE FROM blocks WHERE id = 1",
                                   "INSERT INTO chunks VALUES (1, 1, 0, 500000, 0, 0, x'01')"};
    for (gsize i = 0; i < G_N_ELEMENTS(damages); i++) {
        g_auto(StoreFixture) fixture = store_fixture_new();
        apply_live(fixture.store, STAY, 0, 10, 10);
        run_sql(&fixture, damages[i]);
        g_autoptr(GError) error = NULL;
        assert_null(store_load_job(fixture.store, &store_administrator, &job_7, JOB_PART_SAMPLES, &error));
        assert_error_contains(error, "some samples cannot be unpacked");
    }
}

static void assert_cut_to(RecordBatch *batch, guint kept)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_ptr_array_add(batch, record_from_text("node_totals " STAY " time=99 ended=99"));
    must_apply(fixture.store, batch);
    g_autoptr(Job) job = must_load(fixture.store, &store_administrator, "7", UNKNOWN);
    assert_int_equal(job->samples->len, kept);
    assert_int_equal(job->gaps->len, 1);
    assert_string_equal(((GapRecord *)job->gaps->pdata[0])->cause, "samples-cut");
}

TEST(too_many_samples_in_an_hour_are_cut_with_a_gap_and_fail_no_batch)
{
    g_autoptr(RecordBatch) frequent = record_batch_new();
    for (int i = 0; i < 17000; i++)
        g_ptr_array_add(frequent, record_from_text("sample " STAY " time=%d.%03d cpu=1", i / 1000, i % 1000));
    assert_cut_to(frequent, 16384);

    g_autoptr(RecordBatch) large = record_batch_new();
    for (const char *letter = "abc"; *letter; letter++) {
        SampleRecord *sample = record_from_text("sample " STAY " time=1 source=mount cpu=1");
        sample->subject = g_strnfill(25000000, *letter);
        g_ptr_array_add(large, sample);
    }
    assert_cut_to(large, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_come_back_once_and_in_order_before_and_after_their_stay_ends),
        cmocka_unit_test(of_two_samples_with_one_time_the_larger_holds_wherever_each_is),
        SQLITE_TEST(cmocka_unit_test(a_running_stay_is_merged_now_and_then_and_the_log_shrinks)),
        SQLITE_TEST(cmocka_unit_test(a_stay_that_falls_silent_does_not_hold_the_log)),
        cmocka_unit_test(a_filter_chooses_series_and_times_from_blocks_and_chunks_alike),
        cmocka_unit_test(only_the_viewers_jobs_give_series),
        cmocka_unit_test(a_question_past_its_deadline_fails_and_the_next_is_answered),
        cmocka_unit_test(a_deadline_stops_a_question_that_is_under_way),
        SQLITE_TEST(cmocka_unit_test(damaged_samples_are_reported)),
        cmocka_unit_test(too_many_samples_in_an_hour_are_cut_with_a_gap_and_fail_no_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Work must not grow with the store. It is counted in steps of SQLite's machine, which load cannot sway. */
#include "store_fixture.h"

#include "store/sqlite/private.h"

enum {
    FIRST_JOB = 100000,
    SMALL = 6000, /* more than the store is willing to sort */
};

static void add_jobs(Store *store, int from, int to)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (int n = from; n < to; n++) {
        int id = FIRST_JOB + n, group = n / 100, time = 200 * n;
        g_autofree char *stay =
            g_strdup_printf("job=%d node=n%d first_seen=%d time=%d", id, group, time, time);
        g_ptr_array_add(batch,
                        record_from_text("job_state job=%d alias=%d_1 uid=%d user=u%d account=a%d nodes=n%d"
                                         " state=%s submitted=%d started=%d ended=%d",
                                         id, id, group, group, group, group, n < 10 ? "failed" : "completed",
                                         time, time, time + 5));
        if (n % 10 != 0)
            continue;
        g_ptr_array_add(
            batch, record_from_text("submission job=%d time=%d script=%d environment=N=%d", id, time, n, n));
        for (const char *const *kind = TEXTS("node_totals", "executable", "process", "environment", "sample");
             *kind; kind++)
            g_ptr_array_add(batch, record_from_text("%s %s", *kind, stay));
        g_ptr_array_add(batch, record_from_text("gap %s cause=c", stay));
    }
    must_apply(store, batch);
}

static int count_step(void *steps)
{
    (*(gint64 *)steps)++;
    return 0;
}

static void list(Store *store, const Viewer *viewer, JobFilter filter)
{
    filter.uid = filter.uid ? filter.uid : UNKNOWN;
    filter.since_us = filter.since_us ? filter.since_us : UNKNOWN;
    filter.until_us = filter.until_us ? filter.until_us : UNKNOWN;
    filter.ended_before_us = UNKNOWN;
    filter.limit = 5;
    g_autoptr(GPtrArray) jobs = store_list_jobs(store, viewer, &filter, NULL);
    assert_true(jobs && jobs->len > 0);
}

/* Returns the steps of each kind of work, with `count` jobs stored. */
static GArray *measure(Store *store, int count)
{
    const JobFilter filters[] = {
        {0},
        {.uid = 1},
        {.user = "u1"},
        {.account = "a1"},
        {.node = "n1"},
        {.job = "100100"},
        {.states = 1 << JOB_FAILED | 1 << JOB_RUNNING},
        {.states = 1 << JOB_COMPLETED},
        {.since_us = STORY_START_US},
        {.since_us = STORY_START_US + (count - 2) * 200 * SECOND_US},
        {.until_us = STORY_START_US + 5000 * SECOND_US},
    };
    GArray *counts = g_array_sized_new(FALSE, TRUE, sizeof(gint64), 32);
    gint64 steps = 0;
    sqlite3_progress_handler(store->database->handle, 1, count_step, &steps);
    for (gsize i = 0; i < G_N_ELEMENTS(filters); i++, steps = 0) {
        list(store, &store_administrator, filters[i]);
        g_array_append_val(counts, steps);
    }
    for (const char *const *name = TEXTS("100100", "100100_1", "last"); *name; name++, steps = 0) {
        job_free(must_load(store, USER(1), *name, UNKNOWN));
        g_array_append_val(counts, steps);
    }
    add_jobs(store, count, count + 10);
    g_array_append_val(counts, steps);
    sqlite3_progress_handler(store->database->handle, 0, NULL, NULL);
    return counts;
}

TEST(twice_the_jobs_take_no_more_work_to_list_load_or_add_to)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_jobs(fixture.store, 0, SMALL);
    g_autoptr(GArray) small = measure(fixture.store, SMALL);
    add_jobs(fixture.store, SMALL + 10, 2 * SMALL);
    g_autoptr(GArray) large = measure(fixture.store, 2 * SMALL);
    for (guint i = 0; i < small->len; i++) {
        gint64 before = g_array_index(small, gint64, i), after = g_array_index(large, gint64, i);
        if (before == 0 || after > before + before / 20)
            fail_msg("work %u grew from %" G_GINT64_FORMAT " steps to %" G_GINT64_FORMAT, i, before, after);
    }
}

TEST(all_of_many_running_jobs_are_listed_without_walking_the_ended_ones)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) running = record_batch_new();
    for (int n = 0; n < SMALL; n++)
        g_ptr_array_add(running, record_from_text("job_state job=%d uid=1 state=running submitted=0", n));
    must_apply(fixture.store, running);
    JobFilter filter = JOB_FILTER_INIT;
    filter.states = 1 << JOB_RUNNING;
    Database *database = fixture.store->database;
    gint64 steps[2] = {0};
    for (int i = 0; i < 2; i++) {
        add_jobs(fixture.store, 0, i * SMALL / 2);
        sqlite3_progress_handler(database->handle, 1, count_step, &steps[i]);
        g_autoptr(GArray) found = find_jobs(database, &store_administrator, &filter);
        sqlite3_progress_handler(database->handle, 0, NULL, NULL);
        assert_true(database_end(database, NULL));
        assert_int_equal(found->len, SMALL);
    }
    assert_in_range(steps[1], 1, steps[0] + SMALL / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twice_the_jobs_take_no_more_work_to_list_load_or_add_to),
        cmocka_unit_test(all_of_many_running_jobs_are_listed_without_walking_the_ended_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Pages of jobs and of scripts, for each kind of viewer. */
#include "store_fixture.h"

#include "store/paging.h"
#include "store/sqlite/private.h"

static const ClusterAccount accounts[] = {{"test", "a0"}, {"far", "a0"}, {"test", "a1"}, {0}};
static const Viewer coordinator = {.uid = 1, .coordinated = accounts};

static gboolean note_job(void *text, const Job *job, G_GNUC_UNUSED GError **error)
{
    g_string_append_printf(text, "%s/%s#%d ", job->state->head.cluster, job->state->head.job,
                           (int)job->state->attempt);
    return TRUE;
}

/* Follows the cursor through its text, as a client does. A `size` of UNKNOWN takes all at once. */
static char *read_all(Store *store, const Viewer *viewer, gint64 size, const char *search)
{
    GString *text = g_string_new(NULL);
    JobFilter filter = JOB_FILTER_INIT;
    filter.all_attempts = !search;
    filter.limit = size;
    g_auto(JobCursor) cursor = {0};
    for (;;) {
        g_autoptr(GPtrArray) matches =
            search ? store_search_page(store, viewer, &filter, &cursor, search, 0, NULL) : NULL;
        assert_true(search ? matches != NULL
                           : store_visit_page(store, viewer, &filter, &cursor, 0, note_job, text, NULL));
        for (guint i = 0; matches && i < matches->len; i++)
            note_job(text, ((ScriptMatch *)matches->pdata[i])->job, NULL);
        if (!cursor.job)
            return g_string_free(text, FALSE);
        g_autofree char *next = job_cursor_format(&cursor);
        job_cursor_clear(&cursor);
        assert_true(job_cursor_parse(next, &cursor));
    }
}

/* Arrays of three that share a script and a time, with two attempts of each task, on two clusters. */
static void add_arrays(Store *store, int from, int to)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (int n = 4 * from; n < 4 * to; n++) {
        int job = n / 4, first = job / 3 * 3, time = first / 6;
        const char *cluster = n % 2 ? "far" : "test";
        g_ptr_array_add(batch,
                        record_from_text("job_state cluster=%s job=%d submission_job=%d attempt=%d uid=%d "
                                         "account=a%d state=completed submitted=%d",
                                         cluster, job, first, n / 2 % 2, first / 3 % 2, first / 3 % 3, time));
        if (job == first)
            g_ptr_array_add(batch, record_from_text("submission cluster=%s job=%d time=%d script=echo",
                                                    cluster, job, time));
    }
    must_apply(store, batch);
}

TEST(pages_of_any_size_add_up_to_the_whole)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_arrays(fixture.store, 3, 21);
    const Viewer *viewers[] = {&store_administrator, USER(1), &coordinator};
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(viewers); i++) {
        const char *search = i % 2 ? "echo" : NULL;
        g_autofree char *whole = read_all(fixture.store, viewers[i / 2], UNKNOWN, search);
        assert_true(strlen(whole) > 40);
        for (gint64 size = TURNS(1, 5); size < 6; size++) {
            g_autofree char *paged = read_all(fixture.store, viewers[i / 2], size, search);
            assert_string_equal(paged, whole);
        }
    }
}

TEST(a_coordinator_sees_only_the_attempts_of_their_account_that_have_an_owner)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, "job_state job=1 uid=2 account=a0 submitted=1",
          "job_state job=1 attempt=1 uid=2 account=other submitted=1",
          "job_state job=2 account=a0 submitted=2",
          "job_state cluster=far job=3 uid=2 account=a1 submitted=3");
    g_autofree char *listed = read_all(fixture.store, &coordinator, UNKNOWN, NULL);
    assert_string_equal(listed, "test/1#0 ");
    assert_null(store_load_job(fixture.store, &coordinator, &(JobSelector){NULL, "1", 1}, 0, NULL));
}

static int count_step(void *steps)
{
    (*(gint64 *)steps)++;
    return 0;
}

static gint64 steps_of_a_page(Store *store, const Viewer *viewer, gint64 seconds)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.limit = 5;
    g_auto(JobCursor) cursor = {STORY_START_US + seconds * SECOND_US, g_strdup("99999"), g_strdup("far")};
    g_autoptr(GString) text = g_string_new(NULL);
    gint64 steps = 0;
    sqlite3_progress_handler(store->database->handle, 1, count_step, &steps);
    assert_true(store_visit_page(store, viewer, &filter, &cursor, 0, note_job, text, NULL) && cursor.job);
    sqlite3_progress_handler(store->database->handle, 0, NULL, NULL);
    return steps;
}

TEST(a_page_in_the_middle_takes_no_more_work_among_more_jobs)
{
    g_auto(StoreFixture) small = store_fixture_new(), large = store_fixture_new();
    add_arrays(small.store, 270, 360);
    add_arrays(large.store, 0, 720);
    const Viewer *viewers[] = {&store_administrator, USER(1), &coordinator,
                               &(Viewer){.clusters = TEXTS("far"), .cluster_administrator = TRUE}};
    for (gsize i = 0; i < G_N_ELEMENTS(viewers); i++)
        assert_in_range(steps_of_a_page(large.store, viewers[i], 57), 1,
                        steps_of_a_page(small.store, viewers[i], 57) * 11 / 10);
}

TEST(a_search_stops_reading_once_it_has_too_many_lines)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_arrays(fixture.store, 0, 30);
    g_autoptr(GPtrArray) matches = store_search_page(fixture.store, &store_administrator,
                                                     &(JobFilter)JOB_FILTER_INIT, NULL, "echo", 3, NULL);
    assert_int_equal(matches->len, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_of_any_size_add_up_to_the_whole),
        cmocka_unit_test(a_coordinator_sees_only_the_attempts_of_their_account_that_have_an_owner),
        SQLITE_TEST(cmocka_unit_test(a_page_in_the_middle_takes_no_more_work_among_more_jobs)),
        cmocka_unit_test(a_search_stops_reading_once_it_has_too_many_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

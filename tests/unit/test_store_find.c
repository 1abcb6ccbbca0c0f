/* Listing, naming jobs, and who may see them. */
#include "store_fixture.h"

#include "base/error.h"

static StoreFixture populated(void)
{
    StoreFixture fixture = store_fixture_new();
    APPLY(fixture.store,
          "job_state job=1 uid=1 user=ann account=a partition=p name=relax[1] state=completed nodes=n1,n2"
          " submitted=0 started=10 ended=100",
          "job_state job=2 uid=2 user=bob account=b partition=q name=train state=preempted nodes=n10 "
          "submitted=50"
          " started=60 ended=200",
          "job_state job=2 uid=2 user=bob account=b partition=q name=train attempt=1 state=running nodes=n2"
          " submitted=200 started=400",
          "job_state job=9 uid=1 user=ann alias=9_[4-8:2,11%2] state=pending submitted=300",
          "job_state job=10 uid=1 user=ann alias=9_2 state=failed submitted=300 started=301 ended=302",
          "job_state job=20 uid=2 user=bob alias=20+0 state=running submitted=500 started=500",
          "job_state job=21 uid=2 user=bob alias=20+1 state=running submitted=500 started=500",
          "submission job=30 time=600 script=secret");
    return fixture;
}

static void assert_listed(Store *store, const Viewer *viewer, const JobFilter *filter, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) jobs = store_list_jobs(store, viewer, filter, &error);
    assert_no_error(error);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < jobs->len; i++)
        g_string_append_printf(found, "%s%s", i ? " " : "", ((Job *)jobs->pdata[i])->state->head.job);
    assert_string_equal(found->str, expected);
}

#define LISTED(viewer, expected, ...)                                                                        \
    do {                                                                                                     \
        JobFilter filter = JOB_FILTER_INIT;                                                                  \
        (void)(__VA_ARGS__);                                                                                 \
        assert_listed(fixture.store, viewer, &filter, expected);                                             \
    } while (0)

#define AT(seconds) (STORY_START_US + (seconds)*SECOND_US)

TEST(each_filter_narrows_the_list)
{
    g_auto(StoreFixture) fixture = populated();
    const Viewer *all = &store_administrator;
    LISTED(all, "30 21 20 10 9 2 1", 0);
    LISTED(all, "30 21 20 10 9 2 2 1", filter.all_attempts = TRUE);
    LISTED(all, "30 21", filter.limit = 2);
    LISTED(all, "", filter.cluster = "other");
    LISTED(all, "10 9 1", filter.user = "ann");
    LISTED(all, "21 20 2", filter.uid = 2);
    LISTED(all, "1", filter.account = "a");
    LISTED(all, "2", filter.partition = "q");
    LISTED(all, "1", filter.name = "r*[?]");
    LISTED(all, "", filter.name = "[t]rain");
    LISTED(all, "2 1", filter.node = "n2");
    LISTED(all, "1", filter.node = "n1", filter.all_attempts = TRUE);
    LISTED(all, "30 10 9", filter.states = 1 << JOB_PENDING | 1 << JOB_FAILED);
    LISTED(all, "30 21 20 9 2", filter.since_us = AT(303));
    LISTED(all, "2 1", filter.since_us = AT(100), filter.until_us = AT(299));
    LISTED(all, "10 9", filter.job = "9");
    LISTED(all, "21 20", filter.job = "20");
    LISTED(all, "2", filter.job = "2");
    LISTED(all, "10", filter.job = "9_2");
    LISTED(all, "9", filter.job = "9_6");
}

static void assert_found(Store *store, const Viewer *viewer, const char *name, const char *id)
{
    g_autoptr(Job) job = must_load(store, viewer, name, UNKNOWN);
    assert_string_equal(job->state->head.job, id);
}

static char *refusal(Store *store, const Viewer *viewer, const char *name, gint64 attempt, ErrorCode code)
{
    g_autoptr(GError) error = NULL;
    assert_null(store_load_job(store, viewer, &(JobSelector){NULL, name, attempt}, ALL_PARTS, &error));
    assert_true(g_error_matches(error, ERROR_DOMAIN, code));
    return g_strdup(error->message);
}

TEST(jobs_answer_to_the_names_that_users_give_them)
{
    g_auto(StoreFixture) fixture = populated();
    const char *names[][2] = {{"9_2", "10"}, {"9_4", "9"},   {"9_11", "9"},
                              {"9", "9"},    {"20+1", "21"}, {"20", "20"}};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        assert_found(fixture.store, &store_administrator, names[i][0], names[i][1]);
    for (const char *const *name = TEXTS("9_5", "9_10", "9_", "9_4x", "", "%", "' OR 1 --", "3"); *name;
         name++)
        g_free(refusal(fixture.store, &store_administrator, *name, UNKNOWN, ERROR_NOT_FOUND));

    APPLY(fixture.store, "job_state job=8 uid=1 alias=9_4 state=running submitted=300 started=310",
          "job_state job=41 uid=1 alias=40_1 state=running submitted=700 started=710");
    assert_found(fixture.store, USER(1), "9_4", "8");
    assert_found(fixture.store, USER(1), "40", "41");
}

TEST(the_latest_attempt_is_given_unless_another_is_asked_for)
{
    g_auto(StoreFixture) fixture = populated();
    g_autoptr(Job) latest = must_load(fixture.store, USER(2), "2", UNKNOWN);
    g_autoptr(Job) first = must_load(fixture.store, USER(2), "2", 0);
    assert_int_equal(latest->state->attempt, 1);
    assert_int_equal(first->state->state, JOB_PREEMPTED);
    assert_int_equal(first->attempts, 2);
    g_autofree char *message = refusal(fixture.store, USER(2), "2", 5, ERROR_NOT_FOUND);
    assert_contains(message, "no recorded attempt 5 (its latest is 1)");
}

TEST(last_is_the_viewers_own)
{
    g_auto(StoreFixture) fixture = populated();
    assert_found(fixture.store, USER(1), "last", "10");
    assert_found(fixture.store, &(Viewer){1, TRUE}, "last", "10");
    assert_found(fixture.store, &store_administrator, "last", "30");
    g_free(refusal(fixture.store, USER(3), "last", UNKNOWN, ERROR_NOT_FOUND));
}

TEST(someone_elses_job_looks_the_same_as_no_job)
{
    g_auto(StoreFixture) fixture = populated();
    g_auto(StoreFixture) empty = store_fixture_new();
    for (const char *const *name = TEXTS("2", "20", "20+1", "30"); *name; name++) {
        for (gint64 attempt = 0; attempt <= 5; attempt += 5) {
            g_autofree char *hidden = refusal(fixture.store, USER(1), *name, attempt, ERROR_NOT_FOUND);
            g_autofree char *absent = refusal(empty.store, USER(1), *name, attempt, ERROR_NOT_FOUND);
            assert_string_equal(hidden, absent);
        }
    }
    LISTED(USER(1), "10 9 1", 0);
    LISTED(USER(1), "1", filter.node = "n2");
    LISTED(USER(1), "", filter.uid = 2);
    LISTED(USER(1), "", filter.user = "bob");
    LISTED(USER(1), "", filter.job = "20");
    LISTED(USER(1), "", filter.states = 1 << JOB_RUNNING);
    LISTED(USER(0), "", 0);
    LISTED(USER(UNKNOWN), "", 0);
}

TEST(an_id_on_two_clusters_is_a_choice_only_for_who_sees_both)
{
    g_auto(StoreFixture) fixture = populated();
    APPLY(fixture.store, "job_state cluster=other job=1 uid=2 state=pending submitted=900");
    g_autofree char *message = refusal(fixture.store, &store_administrator, "1", UNKNOWN, ERROR_USAGE);
    assert_contains(message, "both other and test");
    g_autoptr(Job) own = must_load(fixture.store, USER(1), "1", UNKNOWN);
    assert_string_equal(own->state->head.cluster, "test");
    g_autoptr(Job) chosen =
        store_load_job(fixture.store, &store_administrator, &(JobSelector){"test", "1", UNKNOWN}, 0, NULL);
    assert_true(record_equal(chosen->state, own->state));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_filter_narrows_the_list),
        cmocka_unit_test(jobs_answer_to_the_names_that_users_give_them),
        cmocka_unit_test(the_latest_attempt_is_given_unless_another_is_asked_for),
        cmocka_unit_test(last_is_the_viewers_own),
        cmocka_unit_test(someone_elses_job_looks_the_same_as_no_job),
        cmocka_unit_test(an_id_on_two_clusters_is_a_choice_only_for_who_sees_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Keeping each job's findings up to date, with an assessor whose rules the test knows. */
#include "store_fixture.h"

#include "base/error.h"
#include "store/findings.h"
#include "store/sqlite/private.h"
#include "store/storage.h"
#include "store/upkeep.h"

enum {
    FAILED,
    NO_ROOM,
    IDLE,
};

static int calls, spans;
static const char *refused_job;
static Store *rival; /* changes the job while it is being assessed */

static void count_span(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const MountHealthRecord *span)
{
    spans++;
}

static gboolean judge(Store *store, const JobSelector *selector, Assessment *found, GError **error)
{
    calls++;
    if (g_strcmp0(selector->job, refused_job) == 0)
        return fail(error, ERROR_FAILED, "damaged");
    g_autoptr(Job) job =
        store_load_job(store, &store_administrator, selector, JOB_PART_FILES | JOB_PART_TOTALS, error);
    if (rival)
        APPLY(g_steal_pointer(&rival), "failed_call job=1 node=n first_seen=0 time=9 pid=1 path=/full");
    if (job->state->state == JOB_FAILED)
        found->failure = job->failed_calls->len ? NO_ROOM : FAILED;
    found->codes = found->failure == UNKNOWN ? 0 : 1 << found->failure;
    if (job->usage.cpu_us == 0) {
        found->codes |= 1 << (found->waste = IDLE);
        found->wasted = found->wasted_by[IDLE] = (Waste){7, 3};
    }
    if (job->executables->len)
        found->executable = g_strdup(((const ExecutableRecord *)job->executables->pdata[0])->path);
    spans = 0;
    HealthFilter filter = {"test", job->state->ended_us - MINUTE_US, job->state->ended_us,
                           .nodes = job->state->nodes};
    return store_visit_mount_health(store, &filter, count_span, NULL, error);
}

/* Returns for how many jobs the assessor was called. */
static int assess(Store *store, gint64 fingerprint, AssessScope scope)
{
    g_autoptr(GError) error = NULL;
    calls = 0;
    store_assess_for(store, &(Assessor){fingerprint, judge}, scope, UNKNOWN, &error);
    assert_no_error(error);
    return calls;
}

static void add_job(Store *store, int id, int uid, int time, const char *state, int cpu)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_autofree char *stay =
        g_strdup_printf("job=%d node=n first_seen=%d time=%d run=1", id, time, time + 100);
    g_ptr_array_add(batch,
                    record_from_text("job_state job=%d uid=%d user=u%d account=a%d cpus=2 nodes=n state=%s"
                                     " submitted=%d started=%d ended=%d time=%d",
                                     id, uid, uid, uid, state, time, time, time + 100, time + 100));
    g_ptr_array_add(batch,
                    record_from_text("node_totals %s uid=%d cpu=%d ended=%d", stay, uid, cpu, time + 100));
    g_ptr_array_add(batch, record_from_text("executable %s path=/of/u%d", stay, uid));
    must_apply(store, batch);
}

static FindingsReport *report(Store *store, const Viewer *viewer, gboolean by_code)
{
    g_autoptr(GError) error = NULL;
    FindingsQuestion question = {{NULL, COHORT_ANY, UNKNOWN, UNKNOWN}, .by_code = by_code};
    FindingsReport *made = store_report_findings(store, viewer, &question, &error);
    assert_no_error(error);
    return made;
}

static FindingsRow total(Store *store, const Viewer *viewer)
{
    g_autoptr(FindingsReport) made = report(store, viewer, FALSE);
    return made->total;
}

static guint count_with(Store *store, const Viewer *viewer, int code)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.findings = 1 << code;
    g_autoptr(GPtrArray) jobs = store_list_jobs(store, viewer, &filter, NULL);
    return jobs->len;
}

static gboolean no_rest(G_GNUC_UNUSED void *context, G_GNUC_UNUSED gint64 duration_us)
{
    return TRUE;
}

static void expire(Store *store, DataKind kind)
{
    Retention retention = {0};
    retention.keep_us[kind] = DAY_US;
    Upkeep upkeep = {.rest = no_rest};
    assert_true(store_expire(store, &retention, STORY_START_US + 2 * DAY_US, &upkeep, NULL));
    assert_true(store_reclaim(store, &upkeep, NULL));
}

/* As if that much time had passed since each change. */
static void age_changes(const StoreFixture *fixture, int seconds)
{
    g_autofree char *sql = g_strdup_printf("UPDATE unassessed SET changed_us = %" G_GINT64_FORMAT,
                                           g_get_real_time() - seconds * SECOND_US);
    database_script(fixture->store->database, sql);
    assert_true(database_end(fixture->store->database, NULL));
}

TEST(a_job_is_assessed_once_after_its_end_and_again_for_a_late_record)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, "job_state job=1 uid=1 state=running submitted=0 started=0 time=0",
          "node_totals job=1 node=n first_seen=0 time=5 run=1 uid=1 cpu=1");
    assert_int_equal(assess(fixture.store, 1, ASSESS_ALL), 0);
    add_job(fixture.store, 1, 1, 0, "failed", 5);
    APPLY(fixture.store, "process job=1 node=n first_seen=0 time=9 number=1");
    g_autoptr(FindingsReport) early = report(fixture.store, USER(1), FALSE);
    assert_true(early->waiting == 1 && early->total.jobs == 0);
    assert_int_equal(assess(fixture.store, 1, ASSESS_ALL), 1);
    assert_int_equal(assess(fixture.store, 1, ASSESS_ALL), 0);
    assert_int_equal(count_with(fixture.store, USER(1), FAILED), 1);

    APPLY(fixture.store, "failed_call job=1 node=n first_seen=0 time=9 pid=1 path=/full");
    assert_int_equal(assess(fixture.store, 1, ASSESS_CHANGED), 1);
    assert_int_equal(count_with(fixture.store, USER(1), FAILED), 0);
    assert_int_equal(count_with(fixture.store, USER(1), NO_ROOM), 1);
    assert_int_equal(total(fixture.store, USER(1)).jobs, 1);

    APPLY(fixture.store, "mount_health node=n path=/a state=ok since=0 time=99",
          "mount_health node=m path=/b state=hung since=0 time=99");
    assert_int_equal(assess(fixture.store, 1, ASSESS_CHANGED), 0);
    APPLY(fixture.store, "mount_health node=n path=/b state=hung since=0 time=99");
    assert_int_equal(assess(fixture.store, 1, ASSESS_CHANGED), 1);
    assert_int_equal(spans, 2);
}

TEST(a_job_settles_later_while_a_node_has_more_to_say)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "failed", 5);
    add_job(fixture.store, 2, 1, 0, "failed", 5);
    APPLY(fixture.store, "node_totals job=2 node=m first_seen=0 time=5 run=1 uid=1");
    age_changes(&fixture, 2);
    assert_int_equal(assess(fixture.store, 1, ASSESS_SETTLED), 1);
    age_changes(&fixture, -3600);
    assert_int_equal(assess(fixture.store, 1, ASSESS_SETTLED), 1);
}

TEST(a_change_during_the_assessment_is_not_lost)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "failed", 5);
    g_autoptr(Store) other = rival = store_open(fixture.directory, STORE_WRITE, NULL);
    assert_int_equal(assess(fixture.store, 1, ASSESS_CHANGED), 2);
    assert_int_equal(count_with(fixture.store, USER(1), NO_ROOM), 1);
}

TEST(each_use_of_an_id_has_its_own_findings_and_viewers)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 2, 50000, "completed", 0);
    assess(fixture.store, 1, ASSESS_ALL);
    add_job(fixture.store, 1, 1, 0, "failed", 5);
    assert_int_equal(count_with(fixture.store, USER(1), IDLE), 0);
    assess(fixture.store, 1, ASSESS_ALL);
    FindingsRow first = total(fixture.store, USER(1)), second = total(fixture.store, USER(2));
    assert_true(first.jobs == 1 && first.failed_core_ms == 200000 && first.wasteful_jobs == 0);
    assert_true(second.jobs == 1 && second.failed_jobs == 0 && second.wasted.core_ms == 7);
    assert_int_equal(total(fixture.store, USER(3)).jobs, 0);
    Viewer coordinator = {3, .coordinated = (const ClusterAccount[]){{"test", "a2"}, {0}}};
    assert_int_equal(total(fixture.store, &coordinator).jobs, 1);
    assert_int_equal(count_with(fixture.store, &coordinator, IDLE), 1);
    assert_int_equal(count_with(fixture.store, &coordinator, FAILED), 0);
}

TEST(another_fingerprint_has_all_assessed_again_in_steps)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (int id = 0; id < 1200; id++)
        g_ptr_array_add(
            batch, record_from_text("job_state job=%d uid=1 state=failed submitted=0 ended=9 time=9", id));
    must_apply(fixture.store, batch);
    refused_job = "7";
    assert_int_equal(assess(fixture.store, 1, ASSESS_CHANGED), 1200);
    assert_int_equal(total(fixture.store, USER(1)).jobs, 1199);
    refused_job = NULL;
    assert_int_equal(assess(fixture.store, 1, ASSESS_ALL), 1);

    assert_int_equal(assess(fixture.store, 2, ASSESS_CHANGED), 0);
    gboolean more;
    assert_true(store_assess(fixture.store, &(Assessor){2, judge}, ASSESS_SETTLED, &more, NULL) && more);
    int first_step = calls;
    assert_in_range(first_step, 1, 600);
    assert_int_equal(total(fixture.store, USER(1)).failed_jobs, 1200);
    g_autoptr(Store) restarted = store_open(fixture.directory, STORE_WRITE, NULL);
    assert_int_equal(assess(restarted, 2, ASSESS_SETTLED), 1200 - first_step);
}

TEST(findings_outlast_their_evidence_and_their_job_but_not_an_erasure)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    add_job(fixture.store, 1, 1, 0, "failed", 0);
    add_job(fixture.store, 2, 2, 0, "failed", 5);
    APPLY(fixture.store, "failed_call job=1 node=n first_seen=0 time=9 pid=1 path=/full");
    assess(fixture.store, 1, ASSESS_ALL);
    expire(fixture.store, DATA_FILES);
    APPLY(fixture.store, "gap job=1 node=n first_seen=0 time=9 cause=late");
    assert_int_equal(assess(fixture.store, 2, ASSESS_ALL), 1);
    assert_int_equal(count_with(fixture.store, USER(1), NO_ROOM), 1);

    expire(fixture.store, DATA_JOBS);
    add_job(fixture.store, 3, 3, 200000, "completed", 5);
    assert_int_equal(assess(fixture.store, 3, ASSESS_ALL), 1);
    g_autoptr(FindingsReport) codes = report(fixture.store, USER(1), TRUE);
    assert_int_equal(codes->rows->len, 2);
    const FindingsRow *no_room = codes->rows->pdata[0], *idle = codes->rows->pdata[1];
    assert_true(no_room->code == NO_ROOM && no_room->failed_jobs == 1 && no_room->wasted.core_ms == 0);
    assert_true(idle->code == IDLE && idle->failed_jobs == 0 && idle->wasted.gpu_ms == 3);

    assert_true(store_erase(fixture.store, &(ErasedUser){"u1", UNKNOWN}, &(Upkeep){.rest = no_rest}, NULL));
    assert_int_equal(total(fixture.store, &store_administrator).jobs, 2);
    if (on_sqlite())
        assert_int_equal(
            store_file_query(fixture.directory, "SELECT count(*) FROM programs WHERE path = '/of/u1'"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_assessed_once_after_its_end_and_again_for_a_late_record),
        SQLITE_TEST(cmocka_unit_test(a_job_settles_later_while_a_node_has_more_to_say)),
        cmocka_unit_test(a_change_during_the_assessment_is_not_lost),
        cmocka_unit_test(each_use_of_an_id_has_its_own_findings_and_viewers),
        cmocka_unit_test(another_fingerprint_has_all_assessed_again_in_steps),
        cmocka_unit_test(findings_outlast_their_evidence_and_their_job_but_not_an_erasure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What goes into the store comes out again, exactly and within its bounds. */
#include "store_fixture.h"

#include <string.h>

#include "base/list.h"
#include "record/schema.h"
#include "record/wire.h"

#define JOB "job_state job=7 uid=1 state=completed submitted=0 started=1 ended=9000"
#define STAY "job=7 node=n1 first_seen=1"

static void assert_record(const void *record, const char *text)
{
    auto_record Record *expected = record_from_text("%s", text);
    g_autoptr(GString) found = g_string_new(NULL);
    wire_encode(record, found);
    if (!record_equal(record, expected))
        fail_msg("expected %s, found %s", text, found->str);
}

/* Gives every field that is still unknown a value of its own. */
static void *filled(void *record)
{
    gint64 number = G_MAXINT64;
    for (const Field *field = record_schema(((Record *)record)->kind)->fields + 4; field->name; field++) {
        g_autofree char *text = g_strconcat("'\";\xff\n", field->name, NULL);
        if (field_is_number(field) && FIELD_NUMBER(record, field) == UNKNOWN)
            FIELD_NUMBER(record, field) = field->type == FIELD_INTEGER ? (number = -number / 3) : 1;
        else if (field->type == FIELD_STRING && !FIELD_TEXT(record, field))
            FIELD_TEXT(record, field) = g_strdup(text);
        else if (field->type > FIELD_STRING && !FIELD_DATA(record, field))
            FIELD_DATA(record, field) = LIST("", text, "A=1", "A=1");
    }
    return record;
}

TEST(every_field_of_every_kind_survives)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = record_batch_new();
    const char *const *texts = TEXTS(JOB, "submission job=7 time=0", "node_totals uid=1 " STAY,
                                     "executable " STAY, "gap " STAY, "process " STAY, "environment " STAY,
                                     "sample " STAY, "uses " STAY, "package " STAY, "link uid=1 " STAY);
    for (; *texts; texts++)
        g_ptr_array_add(batch, filled(record_from_text("%s", *texts)));
    must_apply(fixture.store, batch);

    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_true(record_equal(job->state, batch->pdata[0]));
    assert_true(record_equal(job->submission, batch->pdata[1]));
    const RecordBatch *parts[] = {job->nodes,     job->executables,  job->gaps,
                                  job->processes, job->environments, job->samples,
                                  job->uses,      job->packages,     job->links};
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        assert_int_equal(parts[i]->len, 1);
        assert_true(record_equal(parts[i]->pdata[0], batch->pdata[2 + i]));
    }

    g_autoptr(Job) bare = store_load_job(fixture.store, USER(1), &(JobSelector){NULL, "7", UNKNOWN}, 0, NULL);
    assert_null(bare->submission);
    assert_int_equal(bare->nodes->len + bare->processes->len + bare->environments->len + bare->samples->len,
                     0);
}

TEST(a_link_of_one_cluster_does_not_replace_anothers)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, "link cluster=east node=n time=0 uid=1 build_id=b",
          "link cluster=west job=2 node=n first_seen=0 time=5 uid=1 build_id=b",
          "link cluster=north node=n time=0 uid=1 build_id=b",
          "link cluster=west node=n time=0 uid=1 build_id=b");
    g_autoptr(RecordBatch) links = store_find_links(fixture.store, USER(1), "b", NULL, NULL);
    assert_int_equal(links->len, 3);
}

TEST(empty_is_not_unknown)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    const char *const *texts =
        TEXTS("submission job=7 time=0 script= environment=", "process " STAY " step= arguments=",
              "environment " STAY " process_number=1 environment=", "environment " STAY " process_number=2",
              "environment " STAY " process_number=3 environment=A=1", JOB);
    must_apply_texts(fixture.store, texts);
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_record(job->submission, texts[0]);
    assert_record(job->processes->pdata[0], texts[1]);
    for (int i = 0; i < 3; i++)
        assert_record(job->environments->pdata[i], texts[2 + i]);
    assert_int_equal(job->usage.cpu_us, UNKNOWN);
}

TEST(totals_are_the_latest_of_each_run_summed)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, JOB, "node_totals " STAY " run=1 time=20 cpu=5 peak_memory_bytes=70",
          "node_totals " STAY " run=1 time=10 cpu=2",
          "node_totals " STAY " run=2 time=30 cpu=1 all_read_bytes=9",
          "node_totals job=7 node=n2 first_seen=2 run=1 time=30 cpu=10 peak_memory_bytes=50");
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->nodes->len, 3);
    assert_int_equal(job->usage.cpu_us, 16 * SECOND_US);
    assert_int_equal(job->usage.all_read_bytes, 9);
    assert_int_equal(job->usage.all_write_bytes, UNKNOWN);
    assert_int_equal(job->peak_memory_bytes, 70);
}

static GBytes *large_environment(const char *user, int variant)
{
    GString *list = g_string_new(NULL);
    g_string_append_printf(list, "USER=%s%c", user, 0);
    for (int i = 0; i < 200; i++) {
        g_autofree char *seed = g_strdup_printf("%s %d %d", user, i, i == 100 ? variant : 0);
        g_autofree char *value = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
        g_string_append_printf(list, "V%d=%s%c", i, value, 0);
    }
    return g_string_free_to_bytes(list);
}

TEST(scripts_and_environments_are_kept_once_and_as_differences)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = record_batch_new();
    for (int i = 0; i < 100; i++) {
        SubmissionRecord *submission = record_from_text("submission job=%d time=0 script=same", i);
        submission->environment = large_environment(i % 2 ? "ann" : "bob", i % 20);
        g_ptr_array_add(batch, submission);
    }
    EnvironmentRecord *run_time = record_from_text("environment " STAY);
    run_time->environment = large_environment("ann", 1000);
    g_ptr_array_add(batch, run_time);
    g_ptr_array_add(batch, record_from_text(JOB));
    must_apply(fixture.store, batch);

    if (on_sqlite()) {
        assert_int_equal(store_file_query(fixture.directory, "SELECT count(*) FROM blobs"), 1 + 20);
        assert_int_equal(
            store_file_query(fixture.directory, "SELECT count(*) FROM blobs WHERE length(data) > 200"), 2);
        assert_in_range(store_file_query(fixture.directory, "SELECT length(environment) FROM environments"),
                        1, 200);
    }
    for (int i = 0; i < 100; i++) {
        const Record *sent = batch->pdata[i];
        g_autoptr(Job) job = must_load(fixture.store, &store_administrator, sent->job, UNKNOWN);
        assert_true(record_equal(job->submission, sent));
        assert_true(i != 7 || record_equal(job->environments->pdata[0], run_time));
    }
}

/* Process N starts at N seconds. Those from 3000 to 3399 fail, and from 4000 to 4399 are heavy. */
static RecordBatch *many_processes(void)
{
    RecordBatch *batch = record_batch_new();
    for (int n = 1; n <= 5000; n++) {
        g_autofree char *head =
            g_strdup_printf("process job=7 node=n%d first_seen=1 number=%d started=%d", n % 3, n, n);
        g_ptr_array_add(batch, record_from_text("%s time=%d outcome=running", head, n));
        g_ptr_array_add(batch,
                        record_from_text("%s time=%d.5 ended=%d.5 outcome=exited exit_code=%d cpu_us=%d",
                                         head, n, n, n >= 3000 && n < 3400, n >= 4000 && n < 4400 ? n : 1));
    }
    return batch;
}

TEST(a_job_keeps_its_first_failed_and_heaviest_processes_in_any_order)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = many_processes();
    g_ptr_array_add(batch, record_from_text(JOB));
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    must_apply_disordered(fixture.store, batch, random, 1500);

    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->processes->len,
                     KEEP_FIRST_PROCESSES + KEEP_FAILED_PROCESSES + KEEP_HEAVIEST_PROCESSES);
    assert_int_equal(job->kept_processes, job->processes->len);
    for (guint i = 0; i < job->processes->len; i++) {
        const ProcessRecord *process = job->processes->pdata[i];
        gint64 n = process->number;
        assert_true(n <= KEEP_FIRST_PROCESSES || (n >= 3400 - KEEP_FAILED_PROCESSES && n < 3400) ||
                    (n >= 4400 - KEEP_HEAVIEST_PROCESSES && n < 4400));
        assert_int_equal(process->outcome, PROCESS_EXITED);
    }
}

TEST(a_wide_step_does_not_crowd_out_later_environments)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, record_from_text(JOB));
    for (int n = 0; n < 400; n++)
        g_ptr_array_add(batch,
                        record_from_text("environment job=7 node=n%d first_seen=1 time=%d executable=%s"
                                         " environment=RANK=%d",
                                         n, n, n == 399 ? "late" : "wide", n));
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    must_apply_disordered(fixture.store, batch, random, 100);

    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->environments->len, KEEP_ENVIRONMENTS);
    for (guint i = 0; i < KEEP_ENVIRONMENTS; i++)
        assert_true(
            record_equal(job->environments->pdata[i], batch->pdata[i < KEEP_ENVIRONMENTS - 1 ? i + 1 : 400]));
    assert_int_equal(job->gaps->len, 1);
    assert_string_equal(((GapRecord *)job->gaps->pdata[0])->cause, "environments-cut");
}

static void assert_gaps(Store *store, const Viewer *viewer, const char *id, const char *expected)
{
    g_autoptr(Job) job = must_load(store, viewer, id, UNKNOWN);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < job->gaps->len; i++) {
        const GapRecord *gap = job->gaps->pdata[i];
        g_string_append_printf(found, "%s%s:%s", i ? " " : "", gap->cause, gap->detail ? gap->detail : "");
    }
    assert_string_equal(found->str, expected);
}

TEST(a_gap_comes_with_the_jobs_that_it_can_have_affected)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store,
          "job_state job=7 uid=1 state=completed nodes=n1,n2 submitted=0 started=1000 ended=2000",
          "job_state job=7 uid=2 state=running nodes=n3 submitted=9000 started=9000",
          "gap job=7 node=n1 first_seen=1000 time=1500 cause=stay detail=own",
          "gap job=7 time=0 cause=id detail=first", "gap job=7 time=8990 cause=reused detail=second",
          "gap node=n2 time=1500 cause=node detail=others", "gap node=n2 time=500 cause=before-start",
          "gap node=n3 time=1500 cause=other-node", "gap node=n1 time=5000 cause=long",
          "gap node=n1 time=-5000 cause=long", "gap node=n1 time=3000 cause=after",
          "gap cluster=- time=500 cause=anywhere detail=all",
          "gap cluster=other time=500 cause=other-cluster",
          "gap time=99000 run=1800000000000000 cause=recent count=2",
          "gap time=98000 run=1800000000000000 cause=recent count=1",
          "gap time=5000 run=1800001900000000 cause=told-late count=50");
    assert_gaps(fixture.store, USER(1), "7", "anywhere: id:first long: node: stay:own told-late:");
    assert_gaps(fixture.store, USER(2), "7", "recent: reused:second");
    APPLY(fixture.store,
          "job_state job=8 uid=1 state=completed nodes=n2 submitted=400 started=1400 ended=1600");
    assert_gaps(fixture.store, &store_administrator, "8", "anywhere:all node:others");
    assert_gaps(fixture.store, &(Viewer){.clusters = TEXTS("test"), .cluster_administrator = TRUE}, "8",
                "anywhere: node:others");
}

TEST(records_that_cannot_be_placed_are_kept_once_and_cost_the_batch_nothing)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    for (int round = 0; round < 2; round++)
        APPLY(fixture.store, "foreign line={\"v\":1,\"kind\":\"weather\"}", "process job=7 number=1",
              "job_state uid=1", "sample job=7 node=n1 first_seen=1", JOB);
    if (on_sqlite())
        assert_int_equal(
            store_file_query(fixture.directory, "SELECT count(*) FROM unplaced JOIN blobs ON id = line"), 4);
    g_autoptr(Job) job = must_load(fixture.store, USER(1), "7", UNKNOWN);
    assert_int_equal(job->processes->len + job->samples->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_of_every_kind_survives),
        cmocka_unit_test(a_link_of_one_cluster_does_not_replace_anothers),
        cmocka_unit_test(empty_is_not_unknown),
        cmocka_unit_test(totals_are_the_latest_of_each_run_summed),
        cmocka_unit_test(scripts_and_environments_are_kept_once_and_as_differences),
        cmocka_unit_test(a_job_keeps_its_first_failed_and_heaviest_processes_in_any_order),
        cmocka_unit_test(a_wide_step_does_not_crowd_out_later_environments),
        cmocka_unit_test(a_gap_comes_with_the_jobs_that_it_can_have_affected),
        cmocka_unit_test(records_that_cannot_be_placed_are_kept_once_and_cost_the_batch_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

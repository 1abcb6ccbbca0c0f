/* Properties that hold for any history of records. */
#include "histories.h"
#include "seeded.h"

#include "record/schema.h"
#include "store/sqlite/private.h"

static StoreFixture quick_store(void)
{
    StoreFixture fixture = store_fixture_new();
    if (on_sqlite())
        database_script(fixture.store->database, "PRAGMA synchronous = OFF");
    return fixture;
}

TEST(repeats_and_disorder_change_no_answer)
{
    for (guint32 seed = 0; seed < TURNS(60, 2); seed++) {
        g_autoptr(GRand) random = seeded_random(seed);
        g_autoptr(RecordBatch) records = record_batch_new();
        for (guint i = 0; i < 20 + seed * 3; i++)
            g_ptr_array_add(records, chaotic_record(random));
        g_auto(StoreFixture) ordered = quick_store();
        g_auto(StoreFixture) disordered = quick_store();
        must_apply(ordered.store, records);
        must_apply_disordered(disordered.store, records, random, 8);
        g_autofree char *expected = dump_store(ordered.store);
        g_autofree char *found = dump_store(disordered.store);
        assert_contains(expected, "job_state");
        assert_same_lines(expected, found, seed);
        if (on_sqlite())
            assert_int_equal(
                store_file_query(disordered.directory,
                                 "SELECT count(*) FROM stays s WHERE NOT EXISTS"
                                 " (SELECT 1 FROM jobs j WHERE j.id = bound_to AND j.job = s.job "
                                 "AND coalesce(j.uid = s.uid, 1))"),
                0);
    }
}

/* Anyone with a token can send these. A batch that failed would be offered again for ever. */
TEST(no_number_however_absurd_fails_a_batch)
{
    const gint64 absurd[] = {G_MAXINT64, G_MAXINT64 - 1, G_MININT64 + 1, -1, -3, UNKNOWN};
    for (guint32 seed = 0; seed < TURNS(40, 1); seed++) {
        g_autoptr(GRand) random = seeded_random(seed);
        g_autoptr(RecordBatch) records = record_batch_new();
        for (guint i = 0; i < 200; i++) {
            Record *record = chaotic_record(random);
            for (const Field *field = record_schema(record->kind)->fields; field->name; field++) {
                if (field->type == FIELD_INTEGER && g_rand_int_range(random, 0, 4) == 0)
                    FIELD_NUMBER(record, field) = absurd[g_rand_int_range(random, 0, G_N_ELEMENTS(absurd))];
            }
            g_ptr_array_add(records, record);
        }
        g_auto(StoreFixture) disordered = quick_store();
        must_apply_disordered(disordered.store, records, random, 20);
        g_autofree char *found = dump_store(disordered.store);
        assert_contains(found, "job_state");
    }
}

/* Job 7, used by one user after another. Each script, and each stay's kernel, is its owner's uid. */
static RecordBatch *reuses_of_one_id(GRand *random)
{
    RecordBatch *records = record_batch_new();
    for (int uid = 1, time = 0; uid <= 5; uid++, time += g_rand_int_range(random, 130, 5000)) {
        gboolean spooled = g_rand_boolean(random);
        if (spooled)
            g_ptr_array_add(records, record_from_text("submission job=7 time=%d.5 script=%d", time, uid));
        int start = time + g_rand_int_range(random, 0, 300), end = start + g_rand_int_range(random, 1, 300);
        g_autofree char *job = g_strdup_printf("job_state job=7 submission_job=%s uid=%d submitted=%d",
                                               spooled ? "7" : "-", uid, time);
        g_ptr_array_add(records, record_from_text("%s time=%d state=pending", job, time));
        g_ptr_array_add(
            records, record_from_text("%s time=%d state=failed started=%d ended=%d", job, end, start, end));
        g_ptr_array_add(records, record_from_text("node_totals job=7 node=n first_seen=%d uid=%d kernel=%d",
                                                  start + g_rand_int_range(random, -60, 60), uid, uid));
        time = end + 60;
    }
    return records;
}

static guint count_own_parts(Store *store, int uid)
{
    g_autoptr(Job) job =
        store_load_job(store, USER(uid), &(JobSelector){NULL, "7", UNKNOWN}, ALL_PARTS, NULL);
    if (!job)
        return 0;
    if (job->submission)
        assert_int_equal(*(const char *)g_bytes_get_data(job->submission->script, NULL), '0' + uid);
    for (guint i = 0; i < job->nodes->len; i++)
        assert_int_equal(((NodeTotalsRecord *)job->nodes->pdata[i])->kernel[0], '0' + uid);
    return (job->submission != NULL) + job->nodes->len;
}

TEST(at_no_moment_does_a_user_see_another_users_parts)
{
    for (guint32 seed = 0; seed < TURNS(40, 1); seed++) {
        g_autoptr(GRand) random = seeded_random(seed);
        g_autoptr(RecordBatch) records = reuses_of_one_id(random);
        g_auto(StoreFixture) fixture = quick_store();
        guint parts = records->len - 5 * 2, seen = 0;
        while (records->len > 0) {
            g_autoptr(RecordBatch) batch = record_batch_new();
            guint index = g_rand_int_range(random, 0, records->len);
            g_ptr_array_add(batch, record_ref(records->pdata[index]));
            g_ptr_array_remove_index(records, index);
            must_apply(fixture.store, batch);
            seen = 0;
            for (int uid = 1; uid <= 5; uid++)
                seen += count_own_parts(fixture.store, uid);
        }
        assert_int_equal(seen, parts);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeats_and_disorder_change_no_answer),
        cmocka_unit_test(no_number_however_absurd_fails_a_batch),
        cmocka_unit_test(at_no_moment_does_a_user_see_another_users_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

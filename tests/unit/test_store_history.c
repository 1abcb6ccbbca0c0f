/* Properties that hold for any history of records. */
#include "store_fixture.h"

#include "base/list.h"
#include "record/schema.h"
#include "store/sqlite/private.h"

#define PICK(random, ...) pick(random, TEXTS(__VA_ARGS__))

static const char *pick(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, g_strv_length((char **)choices))];
}

/* Few values, so that keys collide, times tie, and every rule of binding meets the others. */
static void *chaotic_record(GRand *random)
{
    const char *kind =
        PICK(random, "submission", "job_state", "job_state", "node_totals", "node_totals", "gap cause=1");
    if (g_rand_boolean(random))
        kind = record_schema(g_rand_int_range(random, 0, RECORD_FOREIGN))->name;
    Record *record = record_from_text("%s job=%s", kind, PICK(random, "1", "2", "3"));
    const gint64 times[] = {0, 1, 60, 200, 500, 5000, 900000, G_MAXINT64 / SECOND_US};
    for (const Field *field = record_schema(record->kind)->fields + 2; field->name; field++) {
        gint64 small = g_rand_int_range(random, 0, 3);
        gint64 time_us = times[g_rand_int_range(random, 0, G_N_ELEMENTS(times))] * SECOND_US;
        gboolean optional = field->offset >= sizeof(Record) || record->kind == RECORD_GAP;
        if (optional && g_rand_int_range(random, 0, 8) == 0)
            continue;
        if (field_is_number(field)) {
            FIELD_NUMBER(record, field) = g_str_has_suffix(field->name, "_us") ? time_us : small;
        } else if (field->type == FIELD_STRING) {
            g_free(FIELD_TEXT(record, field));
            FIELD_TEXT(record, field) = g_strdup_printf("%d", (int)small + 1);
        } else {
            FIELD_DATA(record, field) = LIST(PICK(random, "a", "b"), "c");
        }
    }
    return record;
}

/* Every job, with all its parts, also those that a later one with the same id hides from store_load_job. */
static char *dump_store(Store *store)
{
    JobFilter filter = JOB_FILTER_INIT;
    filter.all_attempts = TRUE;
    store_begin(store, STORE_READ);
    g_autoptr(GArray) ids = find_jobs(store->database, &store_administrator, &filter);
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < ids->len; i++) {
        g_autoptr(Job) job = load_job(store->database, &store_administrator, g_array_index(ids, gint64, i),
                                      ALL_PARTS | JOB_PART_FILES);
        job_dump(job, out);
    }
    assert_true(database_end(store->database, NULL));
    return g_string_free(out, FALSE);
}

static void assert_same_lines(const char *expected, const char *found, guint32 seed)
{
    g_auto(GStrv) first = g_strsplit(expected, "\n", -1);
    g_auto(GStrv) second = g_strsplit(found, "\n", -1);
    for (guint i = 0; first[i] || second[i]; i++) {
        if (g_strcmp0(first[i], second[i]) != 0)
            fail_msg("seed %u:\n%s\n%s", seed, first[i] ? first[i] : "", second[i] ? second[i] : "");
    }
}

static StoreFixture quick_store(void)
{
    StoreFixture fixture = store_fixture_new();
    database_script(fixture.store->database, "PRAGMA synchronous = OFF");
    return fixture;
}

TEST(repeats_and_disorder_change_no_answer)
{
    for (guint32 seed = 0; seed < 60; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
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
        assert_int_equal(store_file_query(disordered.directory,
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
    for (guint32 seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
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
    for (guint32 seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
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

#include "journal_rig.h"

#include "store/store.h"

static Config *load_sinks(const char *directory, const char *text)
{
    g_autofree char *path = scratch_write(directory, "jobtrail.conf", text, -1);
    return config_load(path, (const ConfigKey *const[]){sink_keys, NULL}, NULL);
}

static void assert_job_arrives(const SinkSettings *settings, const char *store_directory)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(GError) error = NULL;
    void *sink = store_sink.open(settings, &error);
    assert_no_error(error);
    Journal *journal = rig_try_open(directory, MIB, NULL);
    assert_true(journal_add_sink(journal, "store", &store_sink, sink, NULL));
    journal_start(journal);
    auto_record SubmissionRecord *sent = numbered_record(RECORD_SUBMISSION, "7", g_get_real_time(), 100);
    rig_append(journal, record_ref(sent));
    rig_append(journal, numbered_record(RECORD_SUBMISSION, "7", g_get_real_time(), 2 * MIB));
    rig_close(journal);

    g_autoptr(Store) store = store_open(store_directory, STORE_READ, &error);
    assert_no_error(error);
    g_autoptr(Job) job =
        store_load_job(store, &(Viewer){.administrator = TRUE}, &(JobSelector){NULL, "7", UNKNOWN},
                       JOB_PART_SUBMISSION | JOB_PART_TOTALS, &error);
    assert_no_error(error);
    assert_true(g_bytes_equal(job->submission->script, sent->script));
    assert_int_equal(job->gaps->len, 1);
    assert_string_equal(((const GapRecord *)job->gaps->pdata[0])->cause, "journal-full");
}

TEST(records_and_gaps_reach_the_store_in_the_data_directory_or_at_its_path)
{
    auto_scratch char *data = scratch_new();
    auto_scratch char *other = scratch_new();
    g_autofree char *text = g_strdup_printf("[sink.far]\ntype = store\npath = %s\n", other);
    g_autoptr(Config) config = load_sinks(data, text);
    assert_job_arrives(&(SinkSettings){config, "sink.far", data}, other);
    assert_job_arrives(&(SinkSettings){config, NULL, data}, data);
}

TEST(a_store_that_cannot_be_made_fails_at_once)
{
    g_autoptr(GError) error = NULL;
    assert_null(store_sink.open(&(SinkSettings){.data_directory = "/dev/null/data"}, &error));
    assert_error_contains(error, "/dev/null/data");
}

TEST(a_wrong_type_lists_the_right_ones)
{
    assert_ptr_equal(sink_type_find("Store", NULL), &store_sink);
    g_autoptr(GError) wrong = NULL;
    assert_null(sink_type_find("shop", &wrong));
    assert_error_contains(wrong, "no sink of type \"shop\" (write one of: store");
    g_autoptr(GError) absent = NULL;
    assert_null(sink_type_find(NULL, &absent));
    assert_error_contains(absent, "needs a type");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_and_gaps_reach_the_store_in_the_data_directory_or_at_its_path),
        cmocka_unit_test(a_store_that_cannot_be_made_fails_at_once),
        cmocka_unit_test(a_wrong_type_lists_the_right_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <string.h>

#include "base/clock.h"
#include "program/settings.h"
#include "recorder/digest.h"
#include "scheduler/htcondor/bulletin.h"
#include "scheduler/htcondor/classad.h"
#include "scheduler/htcondor/cron.h"
#include "scheduler/htcondor/profile.h"

#define START_US (1700000000 * SECOND_US)

static void keep(void *ad, const char *name, const char *expression)
{
    assert_null(classad_expression(ad, name));
    classad_set(ad, name, expression);
}

static JobSummary *fullest_summary(void)
{
    static const char *const types[] = {"local", "tmpfs", "nfs",   "lustre",  "gpfs",   "beegfs",
                                        "ceph",  "afs",   "cvmfs", "network", "dcache", "tape"};
    JobSummary *summary = job_summary_new("ap#1.0", START_US);
    summary->step = g_strdup("slot1_1");
    summary->time_us = START_US + 10 * SECOND_US;
    summary->cpu_us = summary->peak_memory_bytes = summary->io_estimated = 1;
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autofree char *name = g_strnfill(300, (char)('"' + i));
        job_summary_add_storage(summary, &(StorageShare){(char *)types[i], 1, 2, 3});
        job_summary_add_software(summary, &(SoftwareShare){name, 1});
    }
    return summary;
}

static void check_limits(void *context, const char *name, const char *expression)
{
    const char *configuration = context;
    g_autofree char *listed = g_strdup_printf("PEAK:Jobtrail%s\\b", name);
    g_autoptr(ClassAd) ad = classad_new(NULL);
    classad_set(ad, name, expression);
    g_autofree char *text = classad_text(ad, name);
    assert_true(g_regex_match_simple(listed, configuration, 0, 0));
    assert_false(g_regex_match_simple("(Date|Provisioned)$", name, 0, 0));
    assert_true(strlen(expression) <= 993 && (!text || strlen(text) <= 256));
}

TEST(the_fullest_profile_is_within_the_limits_and_in_the_starters_list)
{
    g_autofree char *configuration = NULL;
    g_autofree char *path = g_build_filename(TEST_DATA, "../../share/htcondor/90-jobtrail.conf", NULL);
    assert_true(g_file_get_contents(path, &configuration, NULL, NULL));
    g_autoptr(JobSummary) summary = fullest_summary();
    profile_visit(summary, check_limits, configuration);

    g_autoptr(ClassAd) ad = classad_new(NULL);
    profile_visit(summary, keep, ad);
    assert_int_equal(classad_number(ad, "ReadBytes", 1), 12);
    assert_int_equal(classad_number(ad, "NfsMetadataCalls", 1), 3);
    assert_int_equal(classad_number(ad, "OtherWriteBytes", 1), 4);
}

TEST(what_is_unknown_is_left_out)
{
    g_autoptr(JobSummary) summary = job_summary_new("ap#1.0", START_US);
    job_summary_add_storage(summary, &(StorageShare){"nfs", UNKNOWN, UNKNOWN, UNKNOWN});
    g_autoptr(ClassAd) ad = classad_new(NULL);
    profile_visit(summary, keep, ad);
    assert_true(classad_is_empty(ad));
}

TEST(only_a_plain_slot_and_number_get_an_ad)
{
    static const char *const cases[][3] = {
        {"ap#1.0", "slot1_1", "== \"slot1_1@\" && TARGET.JobId == \"1.0\""},
        {"ap#1.0", "slot", "Constraint = TARGET.JobId"},
        {"ap#1.0", "local"},
        {"ap#1.0", "a\nb"},
        {"ap#1.0", NULL},
        {"ap#1\"", "slot1"},
        {"starter-7", "slot1"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(NodeSummary) node = node_summary_new();
        JobSummary *job = job_summary_new(cases[i][0], START_US);
        job->step = g_strdup(cases[i][1]);
        g_ptr_array_add(node->jobs, job);
        g_autoptr(GString) text = g_string_new(NULL);
        cron_write_ads(text, node, TRUE, START_US + HOUR_US);
        assert_true(g_str_has_suffix(text->str, "JobtrailMountsHealthy = undefined\n- node\n"));
        if (cases[i][2])
            assert_contains(text->str, cases[i][2]);
        else
            assert_null(strstr(text->str, "SlotMergeConstraint"));
    }
}

TEST(a_bulletin_outlasts_its_writer_but_is_then_not_current)
{
    auto_scratch char *directory = scratch_new();
    gboolean is_current = TRUE;
    g_autofree char *path = scratch_write(directory, BULLETIN_NAME, "{\"jobs\": [", -1);
    g_autoptr(GError) error = NULL;
    assert_null(bulletin_read(directory, &is_current, &error));
    assert_error_contains(error, "is damaged");

    NodeSummary *posted = node_summary_new();
    g_ptr_array_add(posted->jobs, fullest_summary());
    g_autoptr(json_t) expected = node_summary_to_json(posted);
    Bulletin *bulletin = bulletin_start(directory, NULL);
    bulletin_post(bulletin, node_summary_new());
    bulletin_post(bulletin, posted);
    bulletin_stop(bulletin);
    g_autoptr(NodeSummary) read = bulletin_read(directory, &is_current, NULL);
    g_autoptr(json_t) found = node_summary_to_json(read);
    assert_true(json_equal(found, expected) && !is_current);
}

static void ignore(G_GNUC_UNUSED void *data)
{
}

static void report(Digest *digest, const Record *stay, gint64 run, gint64 amount)
{
    NodeTotalsRecord *totals = record_new_like(RECORD_NODE_TOTALS, stay);
    MountRecord *mount = record_new_like(RECORD_MOUNT, stay);
    totals->run = mount->run = run;
    totals->usage.cpu_us = totals->peak_memory_bytes = mount->use.read_bytes = amount;
    mount->path = g_strdup("/home");
    mount->storage = g_strdup("nfs");
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, mount);
    g_ptr_array_add(batch, totals);
    digest_output(digest).offer(digest, batch);
}

TEST(a_digest_sums_runs_and_forgets_what_nobody_asks_for)
{
    g_autoptr(Config) config = settings_load("/dev/null", NULL);
    g_autoptr(Digest) digest = digest_new(config, (RecordOutput){0}, ignore, NULL);
    auto_record Record *stay = record_new(RECORD_GAP);
    stay->job = g_strdup("ap#1.0");
    stay->first_seen_us = stay->time_us = START_US;
    report(digest, stay, 1, 5);
    report(digest, stay, 1, 30);
    report(digest, stay, 2, 4);
    g_autoptr(JobSummary) summary = digest_summarise(digest, stay);
    assert_int_equal(summary->cpu_us, 34);
    assert_int_equal(summary->peak_memory_bytes, 30);
    assert_int_equal(g_array_index(summary->storage, StorageShare, 0).read_bytes, 34);
    digest_prune(digest);
    digest_prune(digest);
    assert_null(digest_summarise(digest, stay));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fullest_profile_is_within_the_limits_and_in_the_starters_list),
        cmocka_unit_test(what_is_unknown_is_left_out),
        cmocka_unit_test(only_a_plain_slot_and_number_get_an_ad),
        cmocka_unit_test(a_bulletin_outlasts_its_writer_but_is_then_not_current),
        cmocka_unit_test(a_digest_sums_runs_and_forgets_what_nobody_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

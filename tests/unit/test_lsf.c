#include "unit.h"

#include <string.h>

#include "accounting_rig.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "scheduler/lsf/accounting.h"
#include "scheduler/lsf/conf.h"
#include "scheduler/lsf/lsf.h"
#include "scheduler/lsf/spool.h"

#define FINISH(start, request, hosts, wait_status, info)                                                     \
    "\"JOB_FINISH\" \"9.11\" 900 12 7001 0 4 100 0 0 " #start " \"ann\" \"q\" \"" request                    \
    "\" \"\" \"\" \"login\" "                                                                                \
    "\"/work\" \"\" \"%J.%I\" \"/e\" \"100.12\" 0 " hosts                                                    \
    " 32 60.0 \"a \"\"b\"\"[3]\" \"\"\"x\"\"\" 10.5 1.5 "                                                    \
    "0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 -1 \"\" \"p\" " #wait_status                                            \
    " 4 \"\" \"\" 3 2048 0 \"\" \"\" \"\" \"\" 0 \"\" " #info                                                \
    " \"\" -1 \"/ann\" \"select[a job's description]\" 1 n1 9 0 1 2 0 600 0 77 \"select[x] " request "\" -1"
#define ONE_HOST "1 \"4*n1\""

TEST(a_record_gives_the_task_its_request_and_its_files)
{
    g_auto(AccountingRig) rig = accounting_rig_open(&lsf_accounting);
    const JobStateRecord *job =
        accounting_rig_read(&rig, FINISH(200, "", "3 \"2*n1\" \"n2.example.org\" \"n2\"", 35840, 5), TRUE);
    assert_no_error(rig.error);
    g_autoptr(GBytes) nodes = LIST("n1", "n2");
    assert_true(g_bytes_equal(job->nodes, nodes));
    assert_string_equal(job->head.job, "12[3]");
    assert_string_equal(job->submission_job, "12");
    assert_string_equal(job->name, "a \"b\"[3]");
    assert_string_equal(job->stdout_path, "/work/12.3");
    assert_string_equal(job->stderr_path, "/e");
    assert_string_equal(job->reason, "TERM_RUNLIMIT");
    assert_int_equal(job->state, JOB_TIMEOUT);
    assert_int_equal(job->exit_code, 140);
    assert_int_equal(job->time_limit_us, 10 * MINUTE_US);
    assert_int_equal(rig.entry.cpu_us, 12 * SECOND_US);
    assert_int_equal(rig.entry.peak_memory_bytes, UNKNOWN);
}

TEST(memory_is_known_only_where_its_meaning_is)
{
    static const struct {
        const char *line;
        gint64 bytes;
    } cases[] = {
        {FINISH(200, "rusage[tmp=5:mem=100.00/task]", ONE_HOST, 9, 0), 400 * MIB},
        {FINISH(200, "rusage[mem=2GB/host]", "2 \"n1\" \"3*n2\"", 9, 0), 4 * GIB},
        {FINISH(200, "rusage[mem=100/job]", ONE_HOST, 9, 0), 100 * MIB},
        {FINISH(200, "rusage[mem=100]", "4 \"a\" \"b\" \"c\" \"d\"", 9, 0), 400 * MIB},
        {FINISH(200, "rusage[mem=100]", ONE_HOST, 9, 0), UNKNOWN},
        {FINISH(200, "rusage[gpumem=100/job] select[mem=5/job]", ONE_HOST, 9, 0), UNKNOWN},
    };
    g_auto(AccountingRig) rig = accounting_rig_open(&lsf_accounting);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(accounting_rig_read(&rig, cases[i].line, TRUE)->memory_bytes, cases[i].bytes);
}

TEST(each_new_run_is_an_attempt_and_a_repeated_record_is_not)
{
    g_auto(AccountingRig) rig = accounting_rig_open(&lsf_accounting);
    assert_int_equal(accounting_rig_read(&rig, FINISH(200, "", ONE_HOST, 9, 0), TRUE)->signal, 9);
    assert_int_equal(accounting_rig_read(&rig, FINISH(200, "", ONE_HOST, 9, 0), TRUE)->attempt, 0);
    accounting_rig_restart(&rig);
    assert_int_equal(accounting_rig_read(&rig, FINISH(300, "", ONE_HOST, 9, 0), TRUE)->attempt, 1);
}

TEST(a_users_text_cannot_pass_for_a_record)
{
    g_auto(GStrv) parts = g_strsplit(FINISH(200, "", ONE_HOST, 9, 0), "\"", -1);
    g_autofree char *doubled = g_strjoinv("\"\"", parts);
    g_auto(AccountingRig) rig = accounting_rig_open(&lsf_accounting);
    assert_null(accounting_rig_read(&rig, doubled, TRUE));
    assert_error_contains(rig.error, "quotes");
    assert_null(accounting_rig_read(&rig, FINISH(200, "", "2147483647 \"n1\"", 9, 0), TRUE));
    assert_null(accounting_rig_read(&rig, FINISH(200, "", "2 \"n1\"", 9, 0), TRUE));
    assert_error_contains(rig.error, "not those of a JOB_FINISH");
}

TEST(a_cut_line_gives_nothing_wrong)
{
    assert_cuts_mislead_nobody(&lsf_accounting, FINISH(200, "rusage[mem=100/job]", ONE_HOST, 33280, 14));
}

static void assert_script(const char *input, const char *script)
{
    char *text = g_strconcat("#! /bin/sh\n\nA='it's\n# LSBATCH: User input\n'; export A\nB=''; export B\n"
                             "$LSB_TRAPSIGS\n# LSBATCH: User input\n",
                             input, "\nExitStat=$?\nwait\n# LSBATCH: End user input\ntrue\n", NULL);
    g_autoptr(GBytes) content = g_bytes_new_take(text, strlen(text));
    auto_record SubmissionRecord *submission = lsf_job_file_parse(content);
    g_autoptr(GBytes) environment = LIST("A=it's\n# LSBATCH: User input\n", "B=");
    g_autoptr(GBytes) expected = g_bytes_new(script, strlen(script));
    assert_true(g_bytes_equal(submission->environment, environment));
    assert_true(g_bytes_equal(submission->script, expected));
    *g_strrstr(text, "ExitStat") = '\0';
    assert_true(strstr(input, "End user") || !lsf_job_file_parse(content));
}

TEST(a_job_file_gives_the_users_input_alone)
{
    assert_script("sleep 1", "sleep 1");
    assert_script("(cat <<_USER_\\SCRIPT_\n#!/bin/sh\nC='x'; export C\n\n_USER_SCRIPT_\n) > x.shell\n",
                  "#!/bin/sh\nC='x'; export C\n");
    assert_script("a\n# LSBATCH: End user input\nb", "a\n# LSBATCH: End user input\nb");
}

TEST(a_job_file_full_of_unclosed_variables_is_given_up)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(text, "A='\n");
    g_autoptr(GBytes) content = g_string_free_to_bytes(
        g_string_append(text, "# LSBATCH: User input\nx\n# LSBATCH: End user input\n"));
    assert_null(lsf_job_file_parse(content));
}

TEST(cgroups_of_this_clusters_jobs_are_found)
{
    const char *const cases[][3] = {
        {"/lsf/c/job.12.345.1700000000", "12", "/lsf/c/job.12.345.1700000000"},
        {"/lsf/c/job.12[3].345.17/leaf", "12[3]", "/lsf/c/job.12[3].345.17"},
        {"/lsf/c/job.12.345.17/job-mps-service", "12", "/lsf/c/job.12.345.17"},
        {"/lsf/other/job.12.345.17/lsf/c/job.1.2.3"},
        {"/lsf/c/job.12["},
        {"/lsf/c"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(JobPlace) place;
        assert_int_equal(lsf_locate("c", cases[i][0], &place), cases[i][1] != NULL);
        assert_true(g_strcmp0(place.job, cases[i][1]) == 0 && g_strcmp0(place.step_path, cases[i][2]) == 0);
    }
}

TEST(among_several_clusters_this_one_has_the_logs)
{
    auto_scratch char *top = scratch_new();
    g_autofree char *text = g_strdup_printf("LSB_SHAREDIR=%s\nLSF_MASTER_LIST=\"m1 M2.example.org\"\n", top);
    g_autofree char *path = scratch_write(top, "lsf.conf", text, -1);
    g_free(scratch_write(top, "lsf.cluster.ocean", "", 0));
    g_free(scratch_write(top, "lsf.cluster.ocean.bak", "", 0));
    g_autoptr(Config) config = config_load(NULL, (const ConfigKey *const[]){lsf_scheduler.keys, NULL}, NULL);
    config_override(config, "lsf", "conf", path);
    g_autoptr(GError) error = NULL;
    assert_null(lsf_conf_load(config, "m2", &error));
    assert_error_contains(error, "set cluster in [lsf]");

    g_free(scratch_write(top, "ocean/logdir/lsb.acct", "", 0));
    g_autoptr(LsfConf) master = lsf_conf_load(config, "m2", NULL);
    g_autoptr(LsfConf) node = lsf_conf_load(config, "m", NULL);
    assert_string_equal(master->cluster, "ocean");
    assert_true(master->is_master && !node->is_master);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_gives_the_task_its_request_and_its_files),
        cmocka_unit_test(memory_is_known_only_where_its_meaning_is),
        cmocka_unit_test(each_new_run_is_an_attempt_and_a_repeated_record_is_not),
        cmocka_unit_test(a_users_text_cannot_pass_for_a_record),
        cmocka_unit_test(a_cut_line_gives_nothing_wrong),
        cmocka_unit_test(a_job_file_gives_the_users_input_alone),
        cmocka_unit_test(a_job_file_full_of_unclosed_variables_is_given_up),
        cmocka_unit_test(cgroups_of_this_clusters_jobs_are_found),
        cmocka_unit_test(among_several_clusters_this_one_has_the_logs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

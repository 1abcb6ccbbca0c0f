#include "unit.h"

#include <string.h>

#include "base/list.h"
#include "scheduler/pbs/cgroups.h"
#include "scheduler/pbs/job_file.h"
#include "scheduler/pbs/node_jobs.h"
#include "scheduler/pbs/pbs.h"
#include "scheduler/pbs/torque_spool.h"

static void assert_job(const PbsConf *conf, const char *job_path, const char *below, const char *job)
{
    CgroupAnchor anchors[PBS_ANCHOR_ROOM];
    pbs_set_anchors(anchors, conf);
    g_autofree char *path = g_strconcat(job_path, below, NULL);
    g_auto(JobPlace) place;
    pbs_locate(anchors, path, &place);
    if (g_strcmp0(place.job, job) != 0 || g_strcmp0(place.job_path, job ? job_path : NULL) != 0)
        fail_msg("%s is taken for job %s in %s", path, place.job, place.job_path);
}

TEST(each_form_of_cgroup_names_its_job)
{
    const PbsConf torque = {.is_torque = TRUE}, openpbs = {0}, renamed = {.cgroup_prefix = "site"};
    assert_job(&torque, "/torque/12.head.example.org", "/R0.t1", "12");
    assert_job(&torque, "/torque/12[3].head", "", "12[3]");
    assert_job(&openpbs, "/pbspro/12.head", "", "12");
    assert_job(&openpbs, "/pbspro.slice/pbspro-12\\x5b3\\x5d.head\\x2da.slice", "", "12[3]");
    assert_job(&openpbs, "/pbs_jobs.service/jobid/12[0].head", "/pbspro/13.head", "12[0]");
    assert_job(&openpbs, "/pbs_jobs.service/jobs/12", "", "12");
    assert_job(&openpbs, "/pbs_jobs.service/jobs/12.4", "/1", "12.4");
    assert_job(&renamed, "/site.service/jobid/12.head", "", "12");

    const char *const others[] = {"/pbs_jobs.service",
                                  "/pbs_jobs.service/jobid",
                                  "/pbspro/12.head.orphan",
                                  "/pbspro.slice/pbs",
                                  "/pbspro.slice/pbspro-.slice",
                                  "/torque/12.head",
                                  "/user.slice/user@7.service/pbspro/12.head",
                                  "/pbs_jobs.service/x/12"};
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        assert_job(&openpbs, others[i], "", NULL);
}

TEST(a_numbered_cgroup_is_the_job_that_the_spool_has)
{
    auto_scratch char *spool = scratch_new();
    g_free(scratch_write(spool, "12.head.JB", "", 0));
    PbsNodeJobs *jobs = pbs_node_jobs_new(spool);
    pbs_node_jobs_note(jobs, "13[0].head.JB");
    const char *const cases[][2] = {{"12.1", "12"}, {"12.2", "12"}, {"13.1", "13[0]"}, {"13.2", NULL}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *job = pbs_node_jobs_name(jobs, cases[i][0]);
        assert_int_equal(g_strcmp0(job, cases[i][1]), 0);
    }
    pbs_node_jobs_free(jobs);
}

/* No shorter start of the file may give another environment. */
static void assert_environment(const char *file, gsize size, GBytes *expected)
{
    for (gsize length = 1; length <= size; length++) {
        char *start = g_malloc0(length + 1);
        g_autoptr(GBytes) content = g_bytes_new_take(memcpy(start, file, length), length);
        g_autoptr(PbsAttributes) attributes = pbs_job_file_parse(content);
        g_autoptr(GBytes) environment = attributes ? pbs_job_file_environment(attributes) : NULL;
        assert_true(environment ? g_bytes_equal(environment, expected) : length < size);
    }
}

TEST(the_environment_in_xml_is_unescaped)
{
    static const char file[] =
        "<?xml version=\"1.0\"?>\n<job><attributes><empty/><Resource_List><mem>1gb</mem>"
        "</Resource_List><Variable_List flags=\"3\">A=1,2,B=&lt;&amp;amp;&#xE9;&#13;\xff&,"
        "C=</Variable_List></attributes></job>";
    g_autoptr(GBytes) expected = LIST("A=1,2", "B=<&amp;\xc3\xa9\r\xff&", "C=");
    assert_environment(file, strlen(file), expected);
}

TEST(torques_job_file_overrules_the_account_in_a_line)
{
    auto_scratch char *spool = scratch_new();
    g_free(scratch_write(spool, "12.head.JB",
                         "<?xml version=\"1.0\"?>\n<job><attributes><euser>alice</euser><ctime>5</ctime>"
                         "<Account_Name>physics</Account_Name></attributes></job>\n",
                         -1));
    auto_record JobStateRecord *line = record_new(RECORD_JOB_STATE);
    line->head.job = g_strdup("12");
    line->account = g_strdup("forged");
    torque_spool_vouch(spool, "12.head", line);
    assert_string_equal(line->account, "physics");
}

TEST(the_environment_in_structs_is_found_by_its_sizes)
{
    static const char decoy[] = "a job that is named Variable_List\0X=1",
                      value[] = "Variable_List\0A=1\\,B=\\\\,C=";
    g_autoptr(GString) file = g_string_new_len(decoy, sizeof decoy);
    const gint32 sizes[] = {140, sizeof "Variable_List", 0, 20, 1, 0};
    g_string_append_len(g_string_append_len(file, (const char *)sizes, sizeof sizes), value, sizeof value);
    const gint32 user_sizes[] = {120, sizeof "euser", 0, 4, 1, 0};
    g_string_append_len(g_string_append_len(file, (const char *)user_sizes, sizeof user_sizes), "euser\0ann",
                        10);
    g_autoptr(GBytes) expected = LIST("A=1,B=\\", "C=");
    assert_environment(file->str, file->len, expected);
}

TEST(pbs_conf_gives_the_roles_and_the_hook_its_prefix)
{
    auto_scratch char *home = scratch_new();
    g_autofree char *text =
        g_strdup_printf("# PBS_START_SERVER=1\nexport PBS_SERVER='head.example.org:15001'\r\n"
                        "PBS_START_MOM = 1 # yes\nPBS_MOM_HOME=%s\n",
                        home);
    g_autofree char *path = scratch_write(home, "pbs.conf", text, -1);
    g_free(scratch_write(home, "mom_priv/hooks/pbs_cgroups.CF", "{\"cgroup_prefix\": \"site\"}", -1));
    g_autoptr(Config) config = config_load(NULL, (const ConfigKey *const[]){pbs_scheduler.keys, NULL}, NULL);
    config_override(config, "pbs", "conf", path);
    g_autoptr(PbsConf) conf = pbs_conf_load(config, NULL);
    assert_string_equal(conf->cluster, "head");
    assert_string_equal(conf->cgroup_prefix, "site");
    assert_true(conf->is_node && !conf->is_server);

    g_free(scratch_write(home, "pbs.conf", "PBS_SERVER=\n", -1));
    g_autoptr(GError) error = NULL;
    assert_null(pbs_conf_load(config, &error));
    assert_error_contains(error, "set cluster in [pbs]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_of_cgroup_names_its_job),
        cmocka_unit_test(a_numbered_cgroup_is_the_job_that_the_spool_has),
        cmocka_unit_test(the_environment_in_xml_is_unescaped),
        cmocka_unit_test(torques_job_file_overrules_the_account_in_a_line),
        cmocka_unit_test(the_environment_in_structs_is_found_by_its_sizes),
        cmocka_unit_test(pbs_conf_gives_the_roles_and_the_hook_its_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

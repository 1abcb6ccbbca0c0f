#include "unit.h"

#include "base/clock.h"
#include "base/files.h"
#include "scheduler/slurm/conf.h"

static SlurmConf *try_load(const char *directory, const char *text, GError **error)
{
    g_autofree char *path = scratch_write(directory, "slurm.conf", text, -1);
    return slurm_conf_load(path, error);
}

static SlurmConf *load(const char *directory, const char *text)
{
    g_autoptr(GError) error = NULL;
    SlurmConf *conf = try_load(directory, text, &error);
    assert_no_error(error);
    return conf;
}

TEST(unset_keys_have_slurms_defaults)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(SlurmConf) conf = load(directory, "ClusterName=a");
    assert_string_equal(conf->spool, "/var/spool");
    assert_int_equal(conf->min_job_age_us, 300 * SECOND_US);
    assert_true(conf->cgroup_tracking);
    assert_false(conf->cgroup_gathering || conf->cgroup_tasks || conf->has_accounting ||
                 conf->completion_log);
}

TEST(case_comments_quotes_and_continuations_are_read_as_slurm_does)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(SlurmConf) conf = load(directory, "# ClusterName=comment\r\n"
                                                "  CLUSTERNAME = Big # the name\r\n"
                                                "MinJobAge=1 minjobage=7 statesavelocation=\"/a b/c\\#d\"\n"
                                                "ProctrackType=proctrack/linuxproc \\\n"
                                                "   TaskPlugin=task/affinity,task/cgroup\n"
                                                "NodeName=n1 \\\n MinJobAge=9\n"
                                                "AccountingStorageType=accounting_storage/slurmdbd\n"
                                                "JobCompType=jobcomp/filetxt\nJobCompLoc=/log\\");
    assert_string_equal(conf->cluster, "big");
    assert_string_equal(conf->spool, "/a b/c#d");
    assert_int_equal(conf->min_job_age_us, 7 * SECOND_US);
    assert_false(conf->cgroup_tracking);
    assert_true(conf->cgroup_tasks && conf->has_accounting);
    assert_string_equal(conf->completion_log, "/log");
}

TEST(includes_may_be_relative_nested_wild_or_named_for_the_cluster)
{
    auto_scratch char *directory = scratch_new();
    g_free(scratch_write(directory, "more/big.conf", "include more/d/*.conf\ninclude none/*\n", -1));
    g_free(scratch_write(directory, "more/d/1.conf", "StateSaveLocation=/first\n", -1));
    g_free(scratch_write(directory, "more/d/2.conf", "StateSaveLocation=/second\n", -1));
    g_free(scratch_write(directory, "empty", "", 0));
    g_autoptr(SlurmConf) conf = load(directory, "ClusterName=Big\nINCLUDE\tmore/%c.conf \nInclude empty\n");
    assert_string_equal(conf->spool, "/second");
}

TEST(a_bad_file_is_named_with_its_cure)
{
    const char *cases[][2] = {
        {"", "slurm.conf sets no ClusterName (name the real slurm.conf"},
        {"ClusterName=a\nInclude gone.conf", "gone.conf: "},
        {"Include slurm.conf", "slurm.conf includes itself"},
    };
    auto_scratch char *directory = scratch_new();
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(try_load(directory, cases[i][0], &error));
        assert_error_contains(error, cases[i][1]);
    }
}

TEST(a_host_finds_its_rank_among_the_controllers)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(SlurmConf) conf = load(directory, "ClusterName=a\nSlurmctldHost=head(10.0.0.1)\n"
                                                "SlurmctldHost=b1,b2\nSlurmctldHost=c.one.example\n");
    const struct {
        const char *host;
        int rank;
    } cases[] = {{"head", 0},           {"HEAD.example", 0}, {"b2", 1},  {"c", 2},
                 {"c.two.example", -1}, {"head2", -1},       {"hea", -1}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(slurm_conf_controller_rank(conf, cases[i].host), cases[i].rank);

    g_autoptr(SlurmConf) old = load(directory, "ClusterName=a\nBackupController=two\nControlMachine=one\n");
    assert_int_equal(slurm_conf_controller_rank(old, "two"), 1);
    g_autoptr(SlurmConf) alone = load(directory, "ClusterName=a\nSlurmctldHost=localhost\n");
    assert_int_equal(slurm_conf_controller_rank(alone, "laptop"), 0);
}

TEST(the_heartbeat_says_which_controller_is_in_charge)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *text = g_strdup_printf(
        "ClusterName=a\nSlurmctldHost=one\nSlurmctldHost=two\nStateSaveLocation=%s", directory);
    g_autoptr(SlurmConf) conf = load(directory, text);
    assert_true(slurm_conf_is_in_charge(conf, 0));
    assert_false(slurm_conf_is_in_charge(conf, 1));
    const guint64 beat[] = {GUINT64_TO_BE(1700000000), GUINT64_TO_BE(1)};
    g_free(scratch_write(directory, "heartbeat", (const char *)beat, sizeof beat));
    assert_false(slurm_conf_is_in_charge(conf, 0));
    assert_true(slurm_conf_is_in_charge(conf, 1));
}

TEST(of_hosts_that_share_a_rank_the_one_that_runs_slurmctld_is_in_charge)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *pid_file = scratch_write(directory, "pid", "1\n", -1);
    g_autofree char *text =
        g_strdup_printf("ClusterName=a\nSlurmctldHost=x,y\nSlurmctldPidFile=%s", pid_file);
    g_autoptr(SlurmConf) conf = load(directory, text);
    assert_false(slurm_conf_is_in_charge(conf, 0));
    auto_descriptor file = open(pid_file, O_WRONLY | O_CLOEXEC);
    assert_int_equal(fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}), 0);
    assert_true(slurm_conf_is_in_charge(conf, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unset_keys_have_slurms_defaults),
        cmocka_unit_test(case_comments_quotes_and_continuations_are_read_as_slurm_does),
        cmocka_unit_test(includes_may_be_relative_nested_wild_or_named_for_the_cluster),
        cmocka_unit_test(a_bad_file_is_named_with_its_cure),
        cmocka_unit_test(a_host_finds_its_rank_among_the_controllers),
        cmocka_unit_test(the_heartbeat_says_which_controller_is_in_charge),
        cmocka_unit_test(of_hosts_that_share_a_rank_the_one_that_runs_slurmctld_is_in_charge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

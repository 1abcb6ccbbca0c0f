#include "unit.h"

#include "base/list.h"
#include "scheduler/slurm/cgroups.h"

#define V1 "/slurm/uid_7/job_24"
#define V2 "/system.slice/slurmstepd.scope/job_24"
#define SLUID "/hpc.slice/n_1_slurmstepd.scope/sEKNKTV3WPV500"

static const char *shown(const char *text)
{
    return text ? text : "-";
}

/* "JOB NODE UID JOB_PATH STEP STEP_PATH", with a ? after a provisional job. */
static void assert_place(const char *path, const char *node, const char *expected)
{
    g_auto(JobPlace) place = {0};
    g_autofree char *found = NULL;
    if (slurm_locate(path, node, &place))
        found = g_strdup_printf("%s%s %s %d %s %s %s", place.job, place.provisional ? "?" : "",
                                shown(place.node), place.uid == UNKNOWN ? -1 : (int)place.uid, place.job_path,
                                shown(place.step), shown(place.step_path));
    assert_string_equal(shown(found), shown(expected));
}

TEST(every_form_is_placed)
{
    const char *cases[][2] = {
        {V1, "24 - 7 " V1 " - -"},
        {V1 "/step_batch", "24 - 7 " V1 " batch " V1 "/step_batch"},
        {V1 "/step_0+1/task_3", "24 - 7 " V1 " 0+1 " V1 "/step_0+1"},
        {"/slurm_n_1/uid_0/job_1", "1 n_1 0 /slurm_n_1/uid_0/job_1 - -"},
        {"/slurm" V1 "/", "24 - 7 /slurm" V1 " - -"},
        {V2, "24 - -1 " V2 " - -"},
        {V2 "/step_0", "24 - -1 " V2 " - -"},
        {V2 "/step_0/slurm", "24 - -1 " V2 " - -"},
        {V2 "/step_extern/user/task_special", "24 - -1 " V2 " extern " V2 "/step_extern/user"},
        {"/pod" V2 "/step_interactive/user",
         "24 - -1 /pod" V2 " interactive /pod" V2 "/step_interactive/user"},
        {SLUID "/step_2/user/task_0", "sEKNKTV3WPV500? n_1 -1 " SLUID " 2 " SLUID "/step_2/user"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_place(cases[i][0], NULL, cases[i][1]);
}

TEST(a_task_cgroups_name_gives_its_number_only_on_v1)
{
    const struct {
        const char *path, *cgroup;
        gint64 task;
        gboolean has_tasks, has_one_task;
    } cases[] = {
        {V1 "/step_0/task_3/task_4", "task_3", 3, TRUE},
        {V1 "/step_0/task_99999999999999999999", "task_99999999999999999999", UNKNOWN, TRUE},
        {V1 "/step_batch", NULL, 0, TRUE, TRUE},
        {V1 "/step_extern/task_0"},
        {V2 "/step_0/user/task_3", "task_3", UNKNOWN, TRUE},
        {V2 "/step_0/user/task_special", NULL, 0, TRUE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(JobPlace) place = {0};
        assert_true(slurm_locate(cases[i].path, NULL, &place));
        assert_string_equal(shown(place.task_cgroup), shown(cases[i].cgroup));
        assert_int_equal(place.task_cgroup ? place.task : 0, cases[i].task);
        assert_int_equal(place.task_variable != NULL, cases[i].has_tasks);
        assert_int_equal(place.has_one_task, cases[i].has_one_task);
    }
}

TEST(other_cgroups_are_in_no_job)
{
    const char *paths[] = {"",
                           "/",
                           "/slurm",
                           "/slurm/system",
                           "/slurm/uid_7",
                           "/slurm/uid_7/job_",
                           "/slurm/uid_x/job_1",
                           "/slurmy/uid_7/job_1",
                           "/system.slice/slurmstepd.scope",
                           "/system.slice/slurmstepd.scope/system",
                           "/system.slice/slurmstepd.scope/job_1x",
                           "/system.slice/slurmstepd.scope/sEKNKTV3WPV50I",
                           "/system.slice/slurmd.service/job_1"};
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++)
        assert_place(paths[i], NULL, NULL);
}

TEST(cgroups_that_a_user_makes_never_pass_as_another_job)
{
    assert_place(V1 "/step_0/slurm/uid_8/job_9/step_1", NULL, "24 - 7 " V1 " 0 " V1 "/step_0");
    assert_place(V2 "/step_0/user/task_0/slurmstepd.scope/job_9/step_1/slurm", NULL,
                 "24 - -1 " V2 " 0 " V2 "/step_0/user");
    assert_place(SLUID "/step_0/user/task_0/n2_slurmstepd.scope/job_9/step_1/user", "n2", NULL);
    assert_place("/user.slice/user-7.slice/user@7.service" V2 "/step_0/user", NULL, NULL);
}

TEST(a_node_takes_its_own_jobs_and_the_plain_form)
{
    assert_place("/slurm_n1/uid_7/job_1", "n1", "1 n1 7 /slurm_n1/uid_7/job_1 - -");
    assert_place("/slurm_n10/uid_7/job_1", "n1", NULL);
    assert_place(V1, "n1", "24 - 7 " V1 " - -");
}

static gboolean is_anchor(const CgroupAnchor *anchors, const char *name)
{
    for (; anchors->text; anchors++) {
        if (cgroup_anchor_matches(anchors, name))
            return TRUE;
    }
    return FALSE;
}

TEST(anchors_follow_the_version_and_the_node)
{
    const SlurmConf conf = {.cgroup_tracking = TRUE};
    const char *names[2][3] = {{"slurm", "slurm_n1", "slurm_n2"},
                               {"slurmstepd.scope", "n1_slurmstepd.scope", "n2_slurmstepd.scope"}};
    for (gboolean unified = FALSE; unified <= TRUE; unified++) {
        g_autofree CgroupAnchor *all = slurm_anchors_new(&conf, unified, NULL);
        g_autofree CgroupAnchor *one = slurm_anchors_new(&conf, unified, "n1");
        assert_int_equal(all->hierarchy, unified ? CGROUP_UNIFIED : CGROUP_FREEZER);
        for (int i = 0; i < 3; i++) {
            assert_true(is_anchor(all, names[unified][i]));
            assert_int_equal(is_anchor(one, names[unified][i]), i < 2);
        }
        assert_false(is_anchor(all, "slurmd.service"));
    }
}

TEST(the_v1_hierarchy_follows_the_plugins)
{
    g_autofree CgroupAnchor *gathered =
        slurm_anchors_new(&(SlurmConf){.cgroup_gathering = TRUE, .cgroup_tasks = TRUE}, FALSE, NULL);
    g_autofree CgroupAnchor *bound = slurm_anchors_new(&(SlurmConf){.cgroup_tasks = TRUE}, FALSE, NULL);
    g_autofree CgroupAnchor *none = slurm_anchors_new(&(SlurmConf){0}, FALSE, NULL);
    assert_int_equal(gathered[1].hierarchy, CGROUP_CPUACCT);
    assert_int_equal(bound[1].hierarchy, CGROUP_CPUSET);
    assert_null(none->text);
}

TEST(a_sluid_is_named_by_the_title_of_roots_slurmstepd)
{
    const struct {
        const char *uid, *title, *job;
    } cases[] = {
        {"0", "slurmstepd: [24.batch]", "24"},         {"0", "slurmstepd: [24.extern stepmgr]", "24"},
        {"0", "slurmstepd: [sEKNKTV3WPV500.0]", NULL}, {"0", "/usr/sbin/slurmstepd", NULL},
        {"7", "slurmstepd: [24.batch]", NULL},
    };
    auto_scratch char *directory = scratch_new();
    g_autofree char *job = g_build_filename(directory, "job", NULL);
    assert_null(slurm_name_job(job, directory));
    g_free(scratch_write(job, "step_0/slurm/cgroup.procs", "", 0));
    g_free(scratch_write(job, "step_batch/slurm/cgroup.procs", "4\n5\n", -1));
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *status = g_strdup_printf("Name:\tslurmstepd\nUid:\t%s\t0\t0\t0\n", cases[i].uid);
        g_free(scratch_write(directory, "5/status", status, -1));
        g_free(scratch_write(directory, "5/cmdline", cases[i].title, -1));
        g_autofree char *name = slurm_name_job(job, directory);
        assert_string_equal(shown(name), shown(cases[i].job));
    }
}

TEST(only_slurmstepd_and_the_extern_sleep_are_slurms)
{
    g_autoptr(GBytes) forever = LIST("sleep", "100000000");
    g_autoptr(GBytes) title = LIST("slurmstepd: [1.0]");
    g_autoptr(GBytes) brief = LIST("sleep", "1");
    assert_true(slurm_owns_process("0", 0, "/usr/sbin/slurmstepd", NULL));
    assert_true(slurm_owns_process("0", 0, "/usr/sbin/slurmstepd (deleted)", NULL));
    assert_true(slurm_owns_process("extern", 0, "/usr/bin/coreutils", forever));
    assert_true(slurm_owns_process("0", 7, "/usr/sbin/slurmstepd-wlm", title));
    assert_false(slurm_owns_process("0", 7, "/home/a/slurmstepd", NULL));
    assert_false(slurm_owns_process("extern", 7, "/usr/bin/sleep", forever));
    assert_false(slurm_owns_process("batch", 0, "/usr/bin/sleep", forever));
    assert_false(slurm_owns_process("extern", 0, "/usr/bin/sleep", brief));
    assert_false(slurm_owns_process("extern", 0, NULL, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_placed),
        cmocka_unit_test(a_task_cgroups_name_gives_its_number_only_on_v1),
        cmocka_unit_test(other_cgroups_are_in_no_job),
        cmocka_unit_test(cgroups_that_a_user_makes_never_pass_as_another_job),
        cmocka_unit_test(a_node_takes_its_own_jobs_and_the_plain_form),
        cmocka_unit_test(anchors_follow_the_version_and_the_node),
        cmocka_unit_test(the_v1_hierarchy_follows_the_plugins),
        cmocka_unit_test(a_sluid_is_named_by_the_title_of_roots_slurmstepd),
        cmocka_unit_test(only_slurmstepd_and_the_extern_sleep_are_slurms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

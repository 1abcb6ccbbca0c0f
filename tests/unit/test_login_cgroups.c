#include "scheduler/login_cgroups.h"
#include "unit.h"

#define ALICE "/user.slice/user-42.slice"

TEST(sessions_are_found_below_a_listed_cgroup_alone)
{
    const struct {
        const char *listed, *path, *session;
        gint64 uid;
    } cases[] = {
        {"/user.slice", ALICE "/session-3.scope", ALICE "/session-3.scope", 42},
        {"/user.slice", ALICE "/session-c1.scope/user-0.slice/session-2.scope", ALICE "/session-c1.scope",
         42},
        {ALICE, ALICE "/session-3.scope", ALICE "/session-3.scope", 42},
        {"/logins", "/logins/alice/below", "/logins/alice", UNKNOWN},
        {"/user.slice", "/user.slice"},
        {"/user.slice", ALICE},
        {"/user.slice", ALICE "/user@42.service/session-3.scope"},
        {"/user.slice", ALICE "/session-.scope"},
        {"/user.slice", "/other" ALICE "/session-3.scope"},
        {ALICE, "/user.slice/user-43.slice/session-3.scope"},
        {"/logins", "/logins2/alice"},
        {"/system.slice", "/system.slice/slurmstepd.scope/job_1"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(JobPlace) place = {0};
        gboolean found = login_cgroups_locate(cases[i].listed, cases[i].path, &place);
        if (g_strcmp0(place.job_path, cases[i].session) != 0 || found != (cases[i].session != NULL) ||
            (found && place.uid != cases[i].uid))
            fail_msg("wrong place for %s", cases[i].path);
    }
}

TEST(ids_differ_by_host_boot_and_cgroup)
{
    const char *const cases[][4] = {
        {"login1", "boot1", ALICE "/session-3.scope", "login1-3-"},
        {"login1", "boot2", ALICE "/session-3.scope", "login1-3-"},
        {"login2", "boot1", ALICE "/session-3.scope", "login2-3-"},
        {"login1", "boot1", "/logins/a_1", "login1-a-1-"},
        {"login1", "boot1", "/logins/a+1", "login1-a-1-"},
    };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        char *job = login_cgroups_job(cases[i][0], cases[i][1], cases[i][2]);
        assert_true(g_str_has_prefix(job, cases[i][3]));
        assert_true(g_hash_table_add(seen, job));
    }
}

TEST(the_list_is_cleaned_or_refused)
{
    g_auto(GStrv) paths = login_cgroups_parse("user.slice, /a//b/ a/bc", NULL);
    g_autofree char *joined = g_strjoinv(" ", paths);
    assert_string_equal(joined, "/user.slice /a/b /a/bc");
    const char *const cases[][2] = {
        {"/", "below the top"},    {"/sys/fs/cgroup/user.slice", "as in user.slice"},
        {"a/../b", "leading dot"}, {"a/b/c/d/e", "4 levels"},
        {"a/b a", "overlap"},      {"a b c d e", "at most 4"},
        {",", "names none"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(login_cgroups_parse(cases[i][0], &error));
        assert_error_contains(error, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sessions_are_found_below_a_listed_cgroup_alone),
        cmocka_unit_test(ids_differ_by_host_boot_and_cgroup),
        cmocka_unit_test(the_list_is_cleaned_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

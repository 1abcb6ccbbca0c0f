/* Starters, their logs, and the layouts of cgroups and scratch directories. */
#include "unit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#include "base/clock.h"
#include "base/list.h"
#include "scheduler/htcondor/layout.h"
#include "scheduler/htcondor/naming.h"
#include "scheduler/htcondor/owner_file.h"

#define USER_UID 4242
#define AT "01/05/26 10:00:00 "
#define START(note, id)                                                                                      \
    AT note "** PID = 59\n" AT note "Communicating with shadow <10.0.0.1:1?alias=ap&noUDP>\n" AT note        \
            "Starting a VANILLA universe job with ID: " id "\n"
#define RUN(note, user) AT note "Running job as user " user "\n"
#define PID "(pid:59) "
#define AD(cluster, schedd) "ClusterId = " cluster "\nGlobalJobId = \"" schedd "#9.9#1\"\nProcId = 0\n"

TEST(every_layout_of_cgroups_gives_the_slots)
{
    const struct {
        const char *base, *slot, *below;
    } cases[] = {
        {"htcondor", "/htcondor/condor_var_lib_condor_execute_slot1_3@host", ""},
        {"htcondor", "/htcondor/condor_execute_4711", "/sshd"},
        {"htcondor", "/system.slice/htcondor/condor_execute_slot1_3@host", "/htcondor/condor_pilot_slot1@x"},
        {"htcondor", "/htcondor/_var_lib_condor_execute_slot1_3@host", ""},
        {"htcondor", "/system.slice/htcondor/_execute_slot1@host.slice", "/_execute_slot1@host.scope"},
        {"/system.slice/condor.service", "/system.slice/condor.service/condor_execute_slot2@host", ""},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat(cases[i].slot, cases[i].below, NULL);
        g_autofree char *slot = condor_slot_cgroup(cases[i].base, path);
        assert_string_equal(slot, cases[i].slot);
    }
    assert_null(condor_slot_cgroup("htcondor", "/"));
    assert_null(condor_slot_cgroup("htcondor", "/htcondor/"));
    assert_null(condor_slot_cgroup("htcondor", "/system.slice/condor.service"));
}

TEST(only_htcondors_own_plugins_are_not_the_jobs)
{
    g_autoptr(GBytes) program = LIST("/lib/condor/curl_plugin", "-infile", "a");
    g_autoptr(GBytes) script = LIST("/usr/bin/env", "python3", "/lib/condor/box_plugin.py");
    g_autoptr(GBytes) users = LIST("/home/a/curl_plugin"), init = LIST("/lib/condor/condor_pid_ns_init");
    assert_true(condor_is_transfer_plugin("/lib/condor", program));
    assert_true(condor_is_transfer_plugin("/lib/condor", script));
    g_autoptr(GBytes) disguised = LIST("/home/a/job", "/lib/condor/curl_plugin");
    assert_false(condor_is_transfer_plugin("/lib/condor", disguised));
    assert_false(condor_is_transfer_plugin("/lib/condor", users));
    assert_false(condor_is_transfer_plugin("/lib/condor", init));
}

TEST(the_starters_clean_up_is_not_the_jobs)
{
    g_autoptr(GBytes) scratch = LIST("/bin/rm", "-rf", "/execute/dir_59");
    g_autoptr(GBytes) other = LIST("/bin/rm", "-rf", "/home/a/dir_59x"), bare = LIST("/bin/rm");
    assert_true(condor_is_clean_up("/usr/bin/rm", scratch));
    assert_false(condor_is_clean_up("/home/a/rm", scratch));
    assert_false(condor_is_clean_up("/usr/bin/rm", other));
    assert_false(condor_is_clean_up("/usr/bin/rm", bare));
}

TEST(the_log_names_a_job_only_beyond_doubt)
{
    const struct {
        const char *log, *number;
        gboolean has_slot_user;
    } cases[] = {
        {START(PID, "7.0") RUN(PID, "alice"), "7.0"},
        {START("", "7.0") RUN("", "alice") AT "** PID = 60\n" RUN("", "nobody"), "7.0"},
        {START("(fd:3) " PID "(D_ALWAYS) ", "7.0") RUN(PID, "nobody"), "7.0", TRUE},
        {START(PID, "7.0") AT PID "SLOT1_USER set, so running job as s1\n" RUN(PID, "s1"), "7.0", TRUE},
        {START(PID, "7.0") RUN("(pid:590) ", "alice")},
        {START(PID, "7.0") AT PID "Running job as user ali"},
        {START(PID, "7.0") RUN(PID, "alice") START(PID, "8.0")},
        {START(PID, "7.0/..") RUN(PID, "alice")},
        {START(PID, "7.0") RUN(PID, "alice") "01/05/26 11:00:00 " PID "** PID = 59\n"},
        {""},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup(cases[i].log);
        g_auto(StarterWord) word = {0};
        if (starter_log_parse(text, 59, SECOND_US, &word) != (cases[i].number != NULL))
            fail_msg("case %zu", i);
        if (cases[i].number) {
            assert_string_equal(word.number, cases[i].number);
            assert_string_equal(word.submit_hosts[0], "ap");
            assert_int_equal(word.has_slot_user, cases[i].has_slot_user);
        }
    }
}

static void write_file(const char *directory, const char *name, const char *text)
{
    g_free(scratch_write(directory, name, text, -1));
}

/* The log has just been rotated, and its directory is also EXECUTE. */
static char *name_job(const char *directory, gboolean trusts_names, gboolean as_slot_user)
{
    g_autofree char *log = g_build_filename(directory, "StarterLog", NULL);
    g_autofree char *history = g_build_filename(directory, "startd_history", NULL);
    write_file(directory, "StarterLog.slot1.old", START(PID, "7.0"));
    write_file(directory, "StarterLog.slot1", as_slot_user ? RUN(PID, "nobody") : RUN(PID, "alice"));
    g_autoptr(GPtrArray) execute = g_ptr_array_new();
    g_ptr_array_add(execute, "/nonexistent");
    g_ptr_array_add(execute, (char *)directory);
    CondorConf conf = {.starter_log = log, .startd_history = history, .execute_directories = execute};
    Naming naming = {59, clock_boot_us() - MINUTE_US};
    g_autoptr(GBytes) arguments = LIST("condor_starter", "-f", "-a", "slot1", "10.0.0.1");
    starter_call_parse(arguments, &naming.call);
    char *job = naming_try(&naming, &(NamingOptions){&conf, trusts_names, -1});
    naming_clear(&naming);
    return job;
}

static void give_to_user(const char *path)
{
    assert_int_equal(chown(path, USER_UID, USER_UID), 0);
}

TEST(an_ad_in_any_scratch_layout_chooses_only_among_its_hosts_schedds)
{
    if (geteuid() != 0)
        skip();
    const struct {
        const char *path, *ad, *job;
        gboolean trusts_names;
    } cases[] = {
        {"dir_59/.job.ad", AD("7", "two@ap"), "two@ap#7.0"},
        {"dir_59/scratch/.job.ad", AD("7", "two@ap"), "two@ap#7.0"},
        {"dir_59/user/.job.ad", AD("7", "two@ap"), "two@ap#7.0"},
        {"dir_59/.job.ad", AD("8", "two@ap"), "ap#7.0"},
        {"dir_59/.job.ad", AD("7", "elsewhere"), "ap#7.0"},
        {"dir_59/.job.ad", "", "ap#7.0"},
        {"dir_59/.job.ad", AD("7", "moving@"), "moving@#7.0", TRUE},
        {"startd_history", AD("7", "old@ap") "***\n" AD("7", "two@ap") "***\n" AD("8", "x@ap") "***\n",
         "two@ap#7.0"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_scratch char *directory = scratch_new();
        g_autofree char *path = scratch_write(directory, cases[i].path, cases[i].ad, -1);
        g_autofree char *parent = g_path_get_dirname(path),
                        *top = g_build_filename(directory, "dir_59", NULL);
        chmod(directory, 0755);
        chmod(top, 0755);
        give_to_user(path);
        give_to_user(parent);
        g_autofree char *job = name_job(directory, cases[i].trusts_names, FALSE);
        assert_string_equal(job, cases[i].job);
    }
}

#define MACHINE(slot) "Name = \"" slot "@node\"\nRemoteScheddName = \"two@ap\"\n"

typedef enum {
    UNTOUCHED,
    REMOVED,
    REWRITTEN,
    WRITABLE,
    KEPT_FROM_BEFORE,
    HARD_LINKED,
    SOFT_LINKED,
} Tampering;

static void tamper(const char *path, Tampering tampering)
{
    g_autofree char *other = g_strconcat(path, ".other", NULL);
    chmod(path, tampering == WRITABLE ? 0666 : 0644);
    if (tampering == REWRITTEN)
        give_to_user(path);
    if (tampering == KEPT_FROM_BEFORE)
        assert_int_equal(utime(path, &(struct utimbuf){.modtime = time(NULL) - 3600}), 0);
    if (tampering == REMOVED || tampering == SOFT_LINKED)
        assert_int_equal(rename(path, other), 0);
    if (tampering == SOFT_LINKED)
        assert_int_equal(symlink(other, path), 0);
    if (tampering == HARD_LINKED)
        assert_int_equal(link(path, other), 0);
}

TEST(a_slot_users_job_gets_its_schedd_from_the_starters_own_file_or_none)
{
    if (geteuid() != 0)
        skip();
    const struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order that reads best */
        const char *ad;
        Tampering tampering;
        const char *job;
        gboolean trusts_names;
    } cases[] = {
        {MACHINE("slot1"), UNTOUCHED, "two@ap#7.0"},
        {MACHINE("slot1"), UNTOUCHED, "two@ap#7.0", TRUE},
        {MACHINE("slot1"), REMOVED, "forged@ap#7.0", TRUE},
        {MACHINE("slot1"), REMOVED},
        {MACHINE("slot1"), REWRITTEN},
        {MACHINE("slot1"), WRITABLE},
        {MACHINE("slot1"), KEPT_FROM_BEFORE},
        {MACHINE("slot1"), HARD_LINKED},
        {MACHINE("slot1"), SOFT_LINKED},
        {MACHINE("slot10")},
        {MACHINE("slot1") AD("7", "two@ap")},
        {"Name = \"slot1@node\"\n"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_scratch char *directory = scratch_new();
        write_file(directory, "dir_59/.job.ad", AD("7", "forged@ap"));
        g_autofree char *path = scratch_write(directory, "dir_59/.machine.ad", cases[i].ad, -1);
        g_autofree char *top = g_path_get_dirname(path), *job_ad = g_build_filename(top, ".job.ad", NULL);
        chmod(directory, 0755);
        give_to_user(top);
        give_to_user(job_ad);
        tamper(path, cases[i].tampering);
        g_autofree char *job = name_job(directory, cases[i].trusts_names, TRUE);
        if (g_strcmp0(job, cases[i].job) != 0)
            fail_msg("case %zu is named %s", i, job);
    }
}

TEST(a_users_path_gives_only_what_the_user_can_read)
{
    if (geteuid() != 0)
        skip();
    auto_scratch char *directory = scratch_new();
    chmod(directory, 0755);
    g_autofree char *secret = scratch_write(directory, "secret", "#!secret", -1);
    g_autofree char *large = scratch_write(directory, "large", "#!0123456789", -1);
    g_autofree char *fifo = g_build_filename(directory, "fifo", NULL);
    chmod(secret, 0660);
    give_to_user(large);
    assert_int_equal(mkfifo(fifo, 0644), 0);
    const char *const refused[][2] = {{secret, "denied"},
                                      {large, "too large"},
                                      {fifo, "nvalid"},
                                      {"/dev/zero", "nvalid"},
                                      {"/proc/self/mem", "denied"}};
    Identity user = {USER_UID, USER_UID};
    for (gsize i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(owner_file_read(&(OwnerFile){&user, refused[i][0], "#!", 10, -1}, NULL, &error));
        assert_error_contains(error, refused[i][1]);
    }
    g_autoptr(GBytes) other = owner_file_read(&(OwnerFile){&user, large, "ELF", 10, -1}, NULL, NULL);
    g_autoptr(GBytes) own =
        owner_file_read(&(OwnerFile){&user, "/proc/self/cmdline", "", 999, -1}, NULL, NULL);
    assert_int_equal(g_bytes_get_size(other) + g_bytes_get_size(own), 0);
    assert_null(owner_file_read(&(OwnerFile){&(Identity){0}, secret, "", 10, -1}, NULL, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_of_cgroups_gives_the_slots),
        cmocka_unit_test(only_htcondors_own_plugins_are_not_the_jobs),
        cmocka_unit_test(the_starters_clean_up_is_not_the_jobs),
        cmocka_unit_test(the_log_names_a_job_only_beyond_doubt),
        cmocka_unit_test(an_ad_in_any_scratch_layout_chooses_only_among_its_hosts_schedds),
        cmocka_unit_test(a_slot_users_job_gets_its_schedd_from_the_starters_own_file_or_none),
        cmocka_unit_test(a_users_path_gives_only_what_the_user_can_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

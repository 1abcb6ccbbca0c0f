/* Stays driven by made-up events, for the cases that a real scheduler does not give on demand. */
#include "roster_rig.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/list.h"
#include "capture/proc_reader.h"
#include "recorder/tasks.h"

TEST(records_wait_for_a_provisional_jobs_id)
{
    Stay *stay = roster_rig_add_cgroup(1, "/sEKNKTV3WPV500/0");
    roster_rig_start(1, 100, "/bin/true", 7);
    roster_rig_end(1, 100, 5, (SignalSender){0});
    roster_report(&rig.roster, stay);
    assert_int_equal(rig.sent->len, 0);

    rig.known_name = "42";
    roster_report(&rig.roster, stay);
    assert_int_equal(roster_rig_count_sent(RECORD_PROCESS), 1);
    for (guint i = 0; i < rig.sent->len; i++)
        assert_string_equal(((Record *)rig.sent->pdata[i])->job, "42");
}

TEST(a_job_that_is_never_named_keeps_its_cgroups_name)
{
    roster_rig_close_stay(roster_rig_add_cgroup(1, "/sEKNKTV3WPV500/0"));
    assert_string_equal(((const Record *)roster_rig_last_sent(RECORD_NODE_TOTALS))->job, "sEKNKTV3WPV500");
    assert_int_equal(roster_rig_gap_count("job-unnamed"), 1);
}

TEST(the_owner_is_the_first_user_and_the_schedulers_helper_is_nobodys)
{
    Stay *stay = roster_rig_add_cgroup(1, "/1/0");
    roster_rig_start(1, 100, "/helper", 3);
    roster_rig_start(1, 101, "/bin/mount", 0);
    roster_rig_start(1, 102, "/bin/sh", 7);
    roster_rig_start(1, 103, "/bin/other", 8);
    roster_rig_end(1, 100, 500, (SignalSender){0});
    roster_rig_end(1, 102, 20, (SignalSender){0});
    roster_rig_close_stay(stay);
    const NodeTotalsRecord *totals = roster_rig_last_sent(RECORD_NODE_TOTALS);
    assert_int_equal(totals->uid, 7);
    assert_int_equal(totals->processes, 3);
    assert_int_equal(totals->usage.cpu_us, 20);
}

TEST(root_is_no_owner_for_having_run_first)
{
    Stay *stay = roster_rig_add_cgroup(1, "/1/0");
    roster_rig_start(1, 100, "/bin/mount", 0);
    assert_false(stay_has_owner(stay, 0));
    roster_rig_start(1, 101, "/bin/sh", 7);
    assert_true(stay_has_owner(stay, 7));
}

static gboolean sweep_in_part(G_GNUC_UNUSED void *source)
{
    return FALSE;
}

static const CaptureType hampered = {"made-up", FALSE, .sweep = sweep_in_part};

static ProcessEvent read_own_process(void)
{
    ProcessEvent event;
    assert_int_equal(proc_read_usage(getpid(), &event), PROC_READ);
    event.group = 1;
    return event;
}

TEST(a_program_that_is_looked_up_is_of_the_user_that_runs_it_by_then)
{
    rig.roster.host.capture.type = &hampered;
    roster_rig_add_cgroup(1, "/1/0");
    ProcessEvent earlier = read_own_process();
    earlier.uid++;
    rig.listener.process(&rig.roster, &earlier);
    assert_int_equal(tracker_find(&rig.roster.tracker, earlier.process)->uid, getuid());
}

TEST(a_sweep_that_could_not_read_all_is_a_gap_and_ends_only_what_is_gone)
{
    rig.roster.host.capture.type = &hampered;
    Stay *stay = roster_rig_add_cgroup(1, "/1/0");
    const ProcessId unread = read_own_process().process, gone = process_id((1 << 22) - 1, 1);
    roster_rig_start(1, unread, "/bin/hung", 7);
    roster_rig_start(1, gone, "/bin/true", 7);
    g_usleep(10);
    assert_false(roster_sweep(&rig.roster));
    assert_non_null(tracker_find(&rig.roster.tracker, unread));
    assert_null(tracker_find(&rig.roster.tracker, gone));
    roster_rig_close_stay(stay);
    assert_int_equal(roster_rig_gap_count("processes-unread"), 1);
}

TEST(of_a_killer_in_another_job_only_the_uid_is_kept)
{
    Stay *stay = roster_rig_add_cgroup(1, "/1/0");
    roster_rig_add_cgroup(2, "/2/0");
    roster_rig_start(1, 100, "/bin/victim", 7);
    roster_rig_start(2, 200, "/home/other/secret-project", 0);
    roster_rig_end(1, 100, 1, (SignalSender){SENDER_PROCESS, 0, 2, 200});
    roster_rig_close_stay(stay);
    const ProcessRecord *victim = roster_rig_last_sent(RECORD_PROCESS);
    assert_int_equal(victim->killer, KILLER_OUTSIDE);
    assert_int_equal(victim->killer_uid, 0);
    assert_int_equal(victim->killer_pid, UNKNOWN);
    assert_null(victim->killer_executable);
}

static void claim(EventType type, GroupId group, ProcessId process, gint64 uid)
{
    ProcessEvent event = roster_rig_event_of(type, group, process);
    event.claimed = TRUE;
    event.uid = uid;
    event.program.executable = "/claimed";
    rig.listener.process(&rig.roster, &event);
}

TEST(a_claim_changes_no_process_of_another_job_or_user)
{
    Stay *own = roster_rig_add_cgroup(1, "/1/0"), *other = roster_rig_add_cgroup(2, "/2/0");
    roster_rig_start(1, 100, "/bin/roots", 0);
    roster_rig_start(2, 200, "/home/other/secret-project", 8);
    for (ProcessId process = 100; process <= 200; process += 100) {
        claim(EVENT_EXEC, 1, process, 7);
        claim(EVENT_EXIT, 1, process, 7);
    }
    assert_int_equal(own->meter.processes + other->meter.processes, 2);
    assert_int_equal(g_hash_table_size(own->executables) + g_hash_table_size(other->executables), 2);
}

TEST(a_claim_that_came_first_gives_way_to_the_kernel)
{
    Stay *own = roster_rig_add_cgroup(1, "/1/0"), *other = roster_rig_add_cgroup(2, "/2/0");
    claim(EVENT_EXEC, 1, 200, 7);
    roster_rig_start(2, 200, "/home/other/secret-project", 8);
    assert_int_equal(own->meter.processes, 0);
    assert_int_equal(other->uid, 8);
    assert_false(g_hash_table_contains(other->executables, "/claimed"));
}

TEST(a_reused_pid_is_another_process_even_before_the_first_ones_exit)
{
    Stay *stay = roster_rig_add_cgroup(1, "/1/0");
    roster_rig_start(1, process_id(9, 1), "/bin/first", 7);
    roster_rig_start(1, process_id(9, 2), "/bin/second", 7);
    roster_rig_end(1, process_id(9, 1), 30, (SignalSender){0});
    assert_int_equal(stay_executable(stay, "/bin/first")->totals->usage.cpu_us, 30);
    assert_int_equal(stay->meter.processes, 1);
}

TEST(executables_and_steps_are_bounded_and_totals_stay_exact)
{
    Stay *stay = roster_rig_add_cgroup(1, "/1");
    for (GroupId group = 2; group < 2 + MOST_EXECUTABLES + 10; group++) {
        g_autofree char *path = g_strdup_printf("/1/%d", (int)group);
        roster_rig_add_cgroup(group, path);
        roster_rig_start(group, group, path, 7);
        roster_rig_end(group, group, 3, (SignalSender){0});
        rig.listener.cgroup_removed(&rig.roster, group);
    }
    assert_int_equal(stay_executable(stay, OTHER_EXECUTABLES)->totals->usage.cpu_us, 30);
    roster_rig_close_stay(stay);
    assert_int_equal(roster_rig_count_sent(RECORD_EXECUTABLE), MOST_EXECUTABLES + 1);
    assert_int_equal(roster_rig_gap_count("executables-merged"), 10);
    assert_int_equal(roster_rig_count_sent(RECORD_SAMPLE), 2 * (MOST_SAMPLED_STEPS + 1));
    assert_int_equal(roster_rig_gap_count("steps-not-sampled"), MOST_EXECUTABLES + 10 - MOST_SAMPLED_STEPS);
    const NodeTotalsRecord *totals = roster_rig_last_sent(RECORD_NODE_TOTALS);
    assert_int_equal(totals->usage.cpu_us, 3 * (MOST_EXECUTABLES + 10));
    assert_int_equal(totals->unattributed_cpu_us, 0);
}

static const Process *start_with_long_arguments(GroupId group, ProcessId process)
{
    g_autofree char *word = g_strnfill(MOST_ARGUMENT_BYTES - 100, 'x');
    g_autoptr(GBytes) arguments = LIST(word);
    ProcessEvent event = roster_rig_event_of(EVENT_EXEC, group, process);
    event.program = (Program){"/bin/rank", "/", arguments};
    rig.listener.process(&rig.roster, &event);
    return tracker_find(&rig.roster.tracker, process);
}

TEST(each_jobs_live_processes_hold_a_bounded_amount_of_text)
{
    const gsize whole_bytes = MOST_ARGUMENT_BYTES - 99;
    Stay *crowded = roster_rig_add_cgroup(1, "/1/0");
    roster_rig_add_cgroup(2, "/2/0");
    gint64 cut = 0;
    for (ProcessId process = 1; process <= 1500; process++)
        cut += g_bytes_get_size(start_with_long_arguments(1, process)->run.arguments) < 300;
    assert_in_range(cut, 450, 500);
    assert_string_equal(process_executable(tracker_find(&rig.roster.tracker, 1500)), "/bin/rank");
    assert_int_equal(g_bytes_get_size(start_with_long_arguments(2, 2000)->run.arguments), whole_bytes);
    roster_rig_end(1, 1, 3, (SignalSender){0});
    assert_int_equal(g_bytes_get_size(start_with_long_arguments(1, 2001)->run.arguments), whole_bytes);
    roster_rig_close_stay(crowded);
    assert_int_equal(roster_rig_gap_count("arguments-cut"), cut);
}

static void run_task(GroupId group, ProcessId process, const char *variable)
{
    g_autoptr(GBytes) environment = LIST(variable);
    ProcessEvent event = roster_rig_event_of(EVENT_ENVIRONMENT, group, process);
    event.environment = environment;
    roster_rig_start(group, process, "/bin/rank", 7);
    rig.listener.process(&rig.roster, &event);
    roster_rig_end(group, process, 3, (SignalSender){0});
}

static gint64 sum_task_samples(const char *step, Metric metric)
{
    gint64 sum = 0;
    for (guint i = 0; i < rig.sent->len; i++) {
        const SampleRecord *sample = rig.sent->pdata[i];
        if (sample->head.kind == RECORD_SAMPLE && sample->task != UNKNOWN && g_str_equal(sample->step, step))
            sum = known_sum(sum, sample->values[metric]);
    }
    return sum;
}

TEST(tasks_are_bounded_but_the_script_is_always_sampled)
{
    Stay *stay = roster_rig_add_cgroup(1, "/1/ranks");
    for (int rank = 0; rank < MOST_SAMPLED_TASKS + 10; rank++) {
        g_autofree char *variable = g_strdup_printf("RANK=%d", rank);
        run_task(1, 100 + rank, variable);
    }
    run_task(1, 1, "RANK=-1");
    run_task(1, 2, "OTHER=1");
    roster_rig_add_cgroup(2, "/1/script");
    run_task(2, 3, "RANK=5");
    assert_int_equal(tracker_find_group(&rig.roster.tracker, 1)->step->tasks->len, MOST_SAMPLED_TASKS + 1);
    roster_rig_close_stay(stay);
    assert_int_equal(sum_task_samples("ranks", METRIC_CPU_US), 3 * MOST_SAMPLED_TASKS);
    assert_int_equal(sum_task_samples("script", METRIC_CPU_US), 3);
    assert_int_equal(roster_rig_gap_count("tasks-not-sampled"), 10);
    assert_int_equal(roster_rig_gap_count("tasks-unknown"), 2);
}

TEST(long_link_lines_are_held_within_a_limit_and_given_back)
{
    enum {
        LINKERS = 200
    };
    Stay *stay = roster_rig_add_cgroup(1, "/1/0");
    g_autofree char *word = g_strnfill(MOST_LINK_ARGUMENT_BYTES - 1, 'x');
    g_autoptr(GBytes) arguments = LIST(word);
    for (ProcessId process = 1; process <= LINKERS; process++) {
        ProcessEvent event = roster_rig_event_of(EVENT_EXEC, 1, process);
        event.program = (Program){"/bin/ld", "/", arguments};
        rig.listener.process(&rig.roster, &event);
    }
    const Run *first = &tracker_find(&rig.roster.tracker, 1)->run;
    const Run *last = &tracker_find(&rig.roster.tracker, LINKERS)->run;
    assert_true(first->long_arguments && !first->arguments_cut);
    assert_true(!last->long_arguments && last->arguments_cut);
    for (ProcessId process = 1; process <= LINKERS; process++)
        roster_rig_end(1, process, 3, (SignalSender){0});
    assert_int_equal(stay->link_bytes, 0);
}

TEST(totals_wait_for_a_checkpoint_but_not_at_the_end)
{
    Stay *stay = roster_rig_add_cgroup(1, "/1/0");
    roster_rig_start(1, 100, "/bin/sh", 7);
    assert_true(directory_remove(rig.directory));
    roster_report(&rig.roster, stay);
    assert_int_equal(roster_rig_count_sent(RECORD_PROCESS), 1);
    assert_int_equal(roster_rig_count_sent(RECORD_NODE_TOTALS) + roster_rig_count_sent(RECORD_EXECUTABLE), 0);
    roster_rig_close_stay(stay);
    assert_int_equal(((const ExecutableRecord *)roster_rig_last_sent(RECORD_EXECUTABLE))->runs, 1);
    assert_true(directory_make_private(rig.directory, NULL));
}

TEST(a_checkpoint_holds_no_arguments_and_a_damaged_one_harms_no_other)
{
    gint64 first_seen_us = roster_rig_add_cgroup(1, "/1/0")->head->first_seen_us;
    roster_rig_start(1, 100, "/bin/sh", 7);
    roster_clear(&rig.roster);
    g_autoptr(GDir) listing = g_dir_open(rig.directory, 0, NULL);
    g_autofree char *path = g_build_filename(rig.directory, g_dir_read_name(listing), NULL);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    assert_null(strstr(text, "hunter2"));
    g_autofree char *damaged = scratch_write(rig.directory, "0-0.json", text, (gssize)strlen(text) / 2);

    roster_rig_open();
    const NodeTotalsRecord *totals = roster_rig_last_sent(RECORD_NODE_TOTALS);
    assert_int_equal(totals->head.first_seen_us, first_seen_us);
    assert_true(totals->ended_us >= first_seen_us);
    assert_int_equal(totals->uid, 7);
    assert_int_equal(roster_rig_gap_count("agent-down"), 1);
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(damaged, G_FILE_TEST_EXISTS));
}

TEST(a_last_report_is_offered_again_after_a_restart)
{
    Stay *stay = roster_rig_add_cgroup(1, "/1/0");
    roster_rig_start(1, 100, "/bin/sh", 7);
    roster_report(&rig.roster, stay);
    roster_rig_end(1, 100, 20, (SignalSender){0});
    roster_rig_close_stay(stay);
    auto_record NodeTotalsRecord *last = record_ref(roster_rig_last_sent(RECORD_NODE_TOTALS));
    roster_clear(&rig.roster);
    g_ptr_array_set_size(rig.sent, 0);

    roster_rig_open();
    assert_true(record_equal(roster_rig_last_sent(RECORD_NODE_TOTALS), last));
    assert_int_equal(((const ExecutableRecord *)roster_rig_last_sent(RECORD_EXECUTABLE))->usage.cpu_us, 20);
    assert_int_equal(roster_rig_count_sent(RECORD_PROCESS) + roster_rig_gap_count("agent-down"), 0);
}

TEST(cgroups_that_are_left_behind_end_their_stay_and_can_begin_another)
{
    Stay *first = roster_rig_add_cgroup(1, "/1");
    roster_rig_add_cgroup(2, "/1/0");
    roster_end_if_empty(&rig.roster, first, clock_boot_us());
    roster_rig_start(2, 100, "/bin/sh", 7);
    roster_end_if_empty(&rig.roster, first, clock_boot_us() + 1);
    assert_int_equal(first->ended_us, 0);
    roster_rig_end(2, 100, 20, (SignalSender){0});
    roster_end_if_empty(&rig.roster, first, clock_boot_us() + 1);
    assert_int_not_equal(first->ended_us, 0);
    roster_close_stay(&rig.roster, first);

    roster_rig_start(2, 101, "/bin/sh", 7);
    Stay *second = tracker_find_group(&rig.roster.tracker, 1)->stay;
    assert_int_equal(second->process_count, 1);
    rig.listener.cgroup_removed(&rig.roster, 2);
    assert_int_equal(second->ended_us, 0);
    rig.listener.cgroup_removed(&rig.roster, 1);
    assert_int_not_equal(second->ended_us, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(records_wait_for_a_provisional_jobs_id),
        RIGGED(a_job_that_is_never_named_keeps_its_cgroups_name),
        RIGGED(the_owner_is_the_first_user_and_the_schedulers_helper_is_nobodys),
        RIGGED(root_is_no_owner_for_having_run_first),
        RIGGED(a_program_that_is_looked_up_is_of_the_user_that_runs_it_by_then),
        RIGGED(a_sweep_that_could_not_read_all_is_a_gap_and_ends_only_what_is_gone),
        RIGGED(of_a_killer_in_another_job_only_the_uid_is_kept),
        RIGGED(a_claim_changes_no_process_of_another_job_or_user),
        RIGGED(a_claim_that_came_first_gives_way_to_the_kernel),
        RIGGED(a_reused_pid_is_another_process_even_before_the_first_ones_exit),
        RIGGED(each_jobs_live_processes_hold_a_bounded_amount_of_text),
        RIGGED(executables_and_steps_are_bounded_and_totals_stay_exact),
        RIGGED(tasks_are_bounded_but_the_script_is_always_sampled),
        RIGGED(long_link_lines_are_held_within_a_limit_and_given_back),
        RIGGED(a_last_report_is_offered_again_after_a_restart),
        RIGGED(cgroups_that_are_left_behind_end_their_stay_and_can_begin_another),
        RIGGED(totals_wait_for_a_checkpoint_but_not_at_the_end),
        RIGGED(a_checkpoint_holds_no_arguments_and_a_damaged_one_harms_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

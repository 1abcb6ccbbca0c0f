/* Stays driven by made-up events, for the cases that a real scheduler does not give on demand. */
#include "unit.h"

#include <signal.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/list.h"
#include "recorder/descent.h"
#include "recorder/roster.h"
#include "recorder/tasks.h"

typedef struct {
    Roster roster;
    CaptureListener listener;
    RecordBatch *sent;
    char *directory;
    const char *known_name; /* what the scheduler says of a provisional job */
} Rig;

static Rig rig;

/* Paths are /JOB and /JOB/STEP. A job that starts with "s" is provisional. The steps "ranks" and
 * "script" have tasks. */
static gboolean locate(G_GNUC_UNUSED void *self, const char *path, JobPlace *place)
{
    g_auto(GStrv) names = g_strsplit(path + 1, "/", -1);
    *place = (JobPlace){g_strdup(names[0]),
                        names[0][0] == 's',
                        NULL,
                        UNKNOWN,
                        g_strconcat("/", names[0], NULL),
                        g_strdup(names[1]),
                        names[1] ? g_strdup(path) : NULL};
    place->has_one_task = g_strcmp0(names[1], "script") == 0;
    place->task_variable = place->has_one_task || g_strcmp0(names[1], "ranks") == 0 ? "RANK" : NULL;
    return TRUE;
}

static const char *cluster(G_GNUC_UNUSED void *self)
{
    return "test";
}

static char *name_job(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const char *directory)
{
    return g_strdup(rig.known_name);
}

static gboolean owns_process(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const char *step,
                             G_GNUC_UNUSED gint64 uid, const char *executable,
                             G_GNUC_UNUSED GBytes *arguments)
{
    return g_str_equal(executable, "/helper");
}

static gboolean locate_launcher(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const Launcher *launcher,
                                JobPlace *place)
{
    *place = (JobPlace){g_strdup(rig.known_name ? rig.known_name : "starter"), !rig.known_name,
                        .uid = UNKNOWN, .step = g_strdup("batch")};
    return TRUE;
}

static const Descent descent = {(const LauncherRule[]){{"starter", "daemon"}, {0}}, locate_launcher};

static void keep(G_GNUC_UNUSED void *context, RecordBatch *batch)
{
    for (guint i = 0; i < batch->len; i++)
        g_ptr_array_add(rig.sent, record_ref(batch->pdata[i]));
}

static void open_roster(void)
{
    static const SchedulerType type = {"made-up",
                                       .cluster = cluster,
                                       .locate = locate,
                                       .name_job = name_job,
                                       .owns_process = owns_process,
                                       .descent = &descent};
    static const Scheduler schedulers[] = {{&type}, {0}};
    static const CaptureType exact = {"made-up", TRUE};
    host_init(&rig.roster.host, (RecordOutput){.offer = keep}, "node1");
    roster_init(&rig.roster, schedulers, rig.directory);
    rig.roster.host.capture.type = &exact;
    rig.roster.host.capture.sees_all = TRUE;
    rig.listener = roster_listener(&rig.roster);
    roster_end_catching_up(&rig.roster);
}

static int set_up(G_GNUC_UNUSED void **state)
{
    rig = (Rig){.sent = record_batch_new(), .directory = scratch_new()};
    open_roster();
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    roster_clear(&rig.roster);
    g_ptr_array_unref(rig.sent);
    scratch_clear(&rig.directory);
    return 0;
}

static Stay *add_cgroup(GroupId group, const char *path)
{
    rig.listener.cgroup_added(&rig.roster, &(CgroupEvent){group, path, CGROUP_UNIFIED, clock_boot_us()});
    return tracker_find_group(&rig.roster.tracker, group)->stay;
}

static ProcessEvent event_of(EventType type, GroupId group, ProcessId process)
{
    ProcessEvent event = process_event_new(type);
    event.group = group;
    event.process = process;
    event.time_us = clock_boot_us();
    return event;
}

static void start(GroupId group, ProcessId process, const char *executable, gint64 uid)
{
    g_autoptr(GBytes) arguments = LIST(executable, "--password=hunter2");
    ProcessEvent event = event_of(EVENT_EXEC, group, process);
    event.uid = uid;
    event.program = (Program){executable, "/", arguments};
    rig.listener.process(&rig.roster, &event);
}

static void end(GroupId group, ProcessId process, gint64 cpu_us, SignalSender sender)
{
    ProcessEvent event = event_of(EVENT_EXIT, group, process);
    event.usage.cpu_us = cpu_us;
    event.wait_status = sender.kind == SENDER_UNKNOWN ? 0 : SIGKILL;
    event.sender = sender;
    rig.listener.process(&rig.roster, &event);
}

static void close_stay(Stay *stay)
{
    stay->ended_us = clock_boot_us();
    roster_close_stay(&rig.roster, stay);
}

static guint count_sent(RecordKind kind)
{
    guint count = 0;
    for (guint i = 0; i < rig.sent->len; i++)
        count += ((Record *)rig.sent->pdata[i])->kind == kind;
    return count;
}

static const void *last_sent(RecordKind kind)
{
    for (guint i = rig.sent->len; i-- > 0;) {
        if (((Record *)rig.sent->pdata[i])->kind == kind)
            return rig.sent->pdata[i];
    }
    fail_msg("no record of kind %d", kind);
}

static gint64 gap_count(const char *cause)
{
    gint64 count = 0;
    for (guint i = 0; i < rig.sent->len; i++) {
        const GapRecord *gap = rig.sent->pdata[i];
        if (gap->head.kind == RECORD_GAP && g_str_equal(gap->cause, cause))
            count = gap->count;
    }
    return count;
}

TEST(records_wait_for_a_provisional_jobs_id)
{
    Stay *stay = add_cgroup(1, "/sEKNKTV3WPV500/0");
    start(1, 100, "/bin/true", 7);
    end(1, 100, 5, (SignalSender){0});
    roster_report(&rig.roster, stay);
    assert_int_equal(rig.sent->len, 0);

    rig.known_name = "42";
    roster_report(&rig.roster, stay);
    assert_int_equal(count_sent(RECORD_PROCESS), 1);
    for (guint i = 0; i < rig.sent->len; i++)
        assert_string_equal(((Record *)rig.sent->pdata[i])->job, "42");
}

TEST(a_job_that_is_never_named_keeps_its_cgroups_name)
{
    close_stay(add_cgroup(1, "/sEKNKTV3WPV500/0"));
    assert_string_equal(((const Record *)last_sent(RECORD_NODE_TOTALS))->job, "sEKNKTV3WPV500");
    assert_int_equal(gap_count("job-unnamed"), 1);
}

TEST(the_owner_is_the_first_user_and_the_schedulers_helper_is_nobodys)
{
    Stay *stay = add_cgroup(1, "/1/0");
    start(1, 100, "/helper", 3);
    start(1, 101, "/bin/mount", 0);
    start(1, 102, "/bin/sh", 7);
    start(1, 103, "/bin/other", 8);
    end(1, 100, 500, (SignalSender){0});
    end(1, 102, 20, (SignalSender){0});
    close_stay(stay);
    const NodeTotalsRecord *totals = last_sent(RECORD_NODE_TOTALS);
    assert_int_equal(totals->uid, 7);
    assert_int_equal(totals->processes, 3);
    assert_int_equal(totals->usage.cpu_us, 20);
}

TEST(of_a_killer_in_another_job_only_the_uid_is_kept)
{
    Stay *stay = add_cgroup(1, "/1/0");
    add_cgroup(2, "/2/0");
    start(1, 100, "/bin/victim", 7);
    start(2, 200, "/home/other/secret-project", 0);
    end(1, 100, 1, (SignalSender){SENDER_PROCESS, 0, 2, 200});
    close_stay(stay);
    const ProcessRecord *victim = last_sent(RECORD_PROCESS);
    assert_int_equal(victim->killer, KILLER_OUTSIDE);
    assert_int_equal(victim->killer_uid, 0);
    assert_int_equal(victim->killer_pid, UNKNOWN);
    assert_null(victim->killer_executable);
}

static void claim(EventType type, GroupId group, ProcessId process, gint64 uid)
{
    ProcessEvent event = event_of(type, group, process);
    event.claimed = TRUE;
    event.uid = uid;
    event.program.executable = "/claimed";
    rig.listener.process(&rig.roster, &event);
}

TEST(a_claim_changes_no_process_of_another_job_or_user)
{
    Stay *own = add_cgroup(1, "/1/0"), *other = add_cgroup(2, "/2/0");
    start(1, 100, "/bin/roots", 0);
    start(2, 200, "/home/other/secret-project", 8);
    for (ProcessId process = 100; process <= 200; process += 100) {
        claim(EVENT_EXEC, 1, process, 7);
        claim(EVENT_EXIT, 1, process, 7);
    }
    assert_int_equal(own->meter.processes + other->meter.processes, 2);
    assert_int_equal(g_hash_table_size(own->executables) + g_hash_table_size(other->executables), 2);
}

TEST(a_claim_that_came_first_gives_way_to_the_kernel)
{
    Stay *own = add_cgroup(1, "/1/0"), *other = add_cgroup(2, "/2/0");
    claim(EVENT_EXEC, 1, 200, 7);
    start(2, 200, "/home/other/secret-project", 8);
    assert_int_equal(own->meter.processes, 0);
    assert_int_equal(other->uid, 8);
    assert_false(g_hash_table_contains(other->executables, "/claimed"));
}

TEST(a_reused_pid_is_another_process_even_before_the_first_ones_exit)
{
    Stay *stay = add_cgroup(1, "/1/0");
    start(1, process_id(9, 1), "/bin/first", 7);
    start(1, process_id(9, 2), "/bin/second", 7);
    end(1, process_id(9, 1), 30, (SignalSender){0});
    assert_int_equal(stay_executable(stay, "/bin/first")->totals->usage.cpu_us, 30);
    assert_int_equal(stay->meter.processes, 1);
}

TEST(executables_and_steps_are_bounded_and_totals_stay_exact)
{
    Stay *stay = add_cgroup(1, "/1");
    for (GroupId group = 2; group < 2 + MOST_EXECUTABLES + 10; group++) {
        g_autofree char *path = g_strdup_printf("/1/%d", (int)group);
        add_cgroup(group, path);
        start(group, group, path, 7);
        end(group, group, 3, (SignalSender){0});
        rig.listener.cgroup_removed(&rig.roster, group);
    }
    assert_int_equal(stay_executable(stay, OTHER_EXECUTABLES)->totals->usage.cpu_us, 30);
    close_stay(stay);
    assert_int_equal(count_sent(RECORD_EXECUTABLE), MOST_EXECUTABLES + 1);
    assert_int_equal(gap_count("executables-merged"), 10);
    assert_int_equal(count_sent(RECORD_SAMPLE), 2 * (MOST_SAMPLED_STEPS + 1));
    assert_int_equal(gap_count("steps-not-sampled"), MOST_EXECUTABLES + 10 - MOST_SAMPLED_STEPS);
    const NodeTotalsRecord *totals = last_sent(RECORD_NODE_TOTALS);
    assert_int_equal(totals->usage.cpu_us, 3 * (MOST_EXECUTABLES + 10));
    assert_int_equal(totals->unattributed_cpu_us, 0);
}

static const Process *start_with_long_arguments(GroupId group, ProcessId process)
{
    g_autofree char *word = g_strnfill(MOST_ARGUMENT_BYTES - 100, 'x');
    g_autoptr(GBytes) arguments = LIST(word);
    ProcessEvent event = event_of(EVENT_EXEC, group, process);
    event.program = (Program){"/bin/rank", "/", arguments};
    rig.listener.process(&rig.roster, &event);
    return tracker_find(&rig.roster.tracker, process);
}

TEST(each_jobs_live_processes_hold_a_bounded_amount_of_text)
{
    const gsize whole_bytes = MOST_ARGUMENT_BYTES - 99;
    Stay *crowded = add_cgroup(1, "/1/0");
    add_cgroup(2, "/2/0");
    gint64 cut = 0;
    for (ProcessId process = 1; process <= 1500; process++)
        cut += g_bytes_get_size(start_with_long_arguments(1, process)->run.arguments) < 300;
    assert_in_range(cut, 450, 500);
    assert_string_equal(process_executable(tracker_find(&rig.roster.tracker, 1500)), "/bin/rank");
    assert_int_equal(g_bytes_get_size(start_with_long_arguments(2, 2000)->run.arguments), whole_bytes);
    end(1, 1, 3, (SignalSender){0});
    assert_int_equal(g_bytes_get_size(start_with_long_arguments(1, 2001)->run.arguments), whole_bytes);
    close_stay(crowded);
    assert_int_equal(gap_count("arguments-cut"), cut);
}

static void run_task(GroupId group, ProcessId process, const char *variable)
{
    g_autoptr(GBytes) environment = LIST(variable);
    ProcessEvent event = event_of(EVENT_ENVIRONMENT, group, process);
    event.environment = environment;
    start(group, process, "/bin/rank", 7);
    rig.listener.process(&rig.roster, &event);
    end(group, process, 3, (SignalSender){0});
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
    Stay *stay = add_cgroup(1, "/1/ranks");
    for (int rank = 0; rank < MOST_SAMPLED_TASKS + 10; rank++) {
        g_autofree char *variable = g_strdup_printf("RANK=%d", rank);
        run_task(1, 100 + rank, variable);
    }
    run_task(1, 1, "RANK=-1");
    run_task(1, 2, "OTHER=1");
    add_cgroup(2, "/1/script");
    run_task(2, 3, "RANK=5");
    assert_int_equal(tracker_find_group(&rig.roster.tracker, 1)->step->tasks->len, MOST_SAMPLED_TASKS + 1);
    close_stay(stay);
    assert_int_equal(sum_task_samples("ranks", METRIC_CPU_US), 3 * MOST_SAMPLED_TASKS);
    assert_int_equal(sum_task_samples("script", METRIC_CPU_US), 3);
    assert_int_equal(gap_count("tasks-not-sampled"), 10);
    assert_int_equal(gap_count("tasks-unknown"), 2);
}

TEST(long_link_lines_are_held_within_a_limit_and_given_back)
{
    enum {
        LINKERS = 200
    };
    Stay *stay = add_cgroup(1, "/1/0");
    g_autofree char *word = g_strnfill(MOST_LINK_ARGUMENT_BYTES - 1, 'x');
    g_autoptr(GBytes) arguments = LIST(word);
    for (ProcessId process = 1; process <= LINKERS; process++) {
        ProcessEvent event = event_of(EVENT_EXEC, 1, process);
        event.program = (Program){"/bin/ld", "/", arguments};
        rig.listener.process(&rig.roster, &event);
    }
    const Run *first = &tracker_find(&rig.roster.tracker, 1)->run;
    const Run *last = &tracker_find(&rig.roster.tracker, LINKERS)->run;
    assert_true(first->long_arguments && !first->arguments_cut);
    assert_true(!last->long_arguments && last->arguments_cut);
    for (ProcessId process = 1; process <= LINKERS; process++)
        end(1, process, 3, (SignalSender){0});
    assert_int_equal(stay->link_bytes, 0);
}

TEST(totals_wait_for_a_checkpoint_but_not_at_the_end)
{
    Stay *stay = add_cgroup(1, "/1/0");
    start(1, 100, "/bin/sh", 7);
    assert_true(directory_remove(rig.directory));
    roster_report(&rig.roster, stay);
    assert_int_equal(count_sent(RECORD_PROCESS), 1);
    assert_int_equal(count_sent(RECORD_NODE_TOTALS) + count_sent(RECORD_EXECUTABLE), 0);
    close_stay(stay);
    assert_int_equal(((const ExecutableRecord *)last_sent(RECORD_EXECUTABLE))->runs, 1);
    assert_true(directory_make_private(rig.directory, NULL));
}

TEST(a_checkpoint_holds_no_arguments_and_a_damaged_one_harms_no_other)
{
    gint64 first_seen_us = add_cgroup(1, "/1/0")->head->first_seen_us;
    start(1, 100, "/bin/sh", 7);
    roster_clear(&rig.roster);
    g_autoptr(GDir) listing = g_dir_open(rig.directory, 0, NULL);
    g_autofree char *path = g_build_filename(rig.directory, g_dir_read_name(listing), NULL);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    assert_null(strstr(text, "hunter2"));
    g_autofree char *damaged = scratch_write(rig.directory, "0-0.json", text, (gssize)strlen(text) / 2);

    open_roster();
    const NodeTotalsRecord *totals = last_sent(RECORD_NODE_TOTALS);
    assert_int_equal(totals->head.first_seen_us, first_seen_us);
    assert_true(totals->ended_us >= first_seen_us);
    assert_int_equal(totals->uid, 7);
    assert_int_equal(gap_count("agent-down"), 1);
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(damaged, G_FILE_TEST_EXISTS));
}

TEST(a_last_report_is_offered_again_after_a_restart)
{
    Stay *stay = add_cgroup(1, "/1/0");
    start(1, 100, "/bin/sh", 7);
    roster_report(&rig.roster, stay);
    end(1, 100, 20, (SignalSender){0});
    close_stay(stay);
    auto_record NodeTotalsRecord *last = record_ref(last_sent(RECORD_NODE_TOTALS));
    roster_clear(&rig.roster);
    g_ptr_array_set_size(rig.sent, 0);

    open_roster();
    assert_true(record_equal(last_sent(RECORD_NODE_TOTALS), last));
    assert_int_equal(((const ExecutableRecord *)last_sent(RECORD_EXECUTABLE))->usage.cpu_us, 20);
    assert_int_equal(count_sent(RECORD_PROCESS) + gap_count("agent-down"), 0);
}

TEST(cgroups_that_are_left_behind_end_their_stay_and_can_begin_another)
{
    Stay *first = add_cgroup(1, "/1");
    add_cgroup(2, "/1/0");
    roster_end_if_empty(&rig.roster, first, clock_boot_us());
    start(2, 100, "/bin/sh", 7);
    roster_end_if_empty(&rig.roster, first, clock_boot_us() + 1);
    assert_int_equal(first->ended_us, 0);
    end(2, 100, 20, (SignalSender){0});
    roster_end_if_empty(&rig.roster, first, clock_boot_us() + 1);
    assert_int_not_equal(first->ended_us, 0);
    roster_close_stay(&rig.roster, first);

    start(2, 101, "/bin/sh", 7);
    Stay *second = tracker_find_group(&rig.roster.tracker, 1)->stay;
    assert_int_equal(second->process_count, 1);
    rig.listener.cgroup_removed(&rig.roster, 2);
    assert_int_equal(second->ended_us, 0);
    rig.listener.cgroup_removed(&rig.roster, 1);
    assert_int_not_equal(second->ended_us, 0);
}

#define RIGGED(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static Stay *add_launcher(int pid)
{
    GroupId group = lineage_group(process_id(pid, 1));
    Launcher launcher = {descent.rules, pid, clock_boot_us(), "/starter"};
    return rig.listener.launcher_added(&rig.roster, group, &launcher)
               ? tracker_find_group(&rig.roster.tracker, group)->stay
               : NULL;
}

TEST(a_launcher_without_a_name_or_a_process_leaves_no_record)
{
    Stay *stay = add_launcher(100);
    stay->nameless_since_us -= HOUR_US;
    roster_report(&rig.roster, stay);
    rig.listener.launcher_ended(&rig.roster, stay->group);
    roster_close_stay(&rig.roster, stay);
    assert_int_equal(rig.sent->len, 0);
}

TEST(a_launchers_job_is_named_after_its_end_and_tells_of_what_it_left_running)
{
    Stay *stay = add_launcher(100);
    stay->nameless_since_us -= HOUR_US;
    start(stay->group, process_id(101, 1), "/daemon", 1000);
    roster_report(&rig.roster, stay);
    assert_int_equal(rig.sent->len, 0);

    rig.listener.launcher_ended(&rig.roster, stay->group);
    assert_true(stay->ended_us && descent_awaits_name(&rig.roster, stay));
    rig.known_name = "7";
    assert_false(descent_awaits_name(&rig.roster, stay));
    roster_close_stay(&rig.roster, stay);
    assert_string_equal(((const Record *)last_sent(RECORD_NODE_TOTALS))->job, "7");
    assert_int_equal(gap_count("job-unnamed"), 0);
    assert_int_equal(gap_count("processes-left-running"), 1);
}

TEST(launchers_of_one_job_share_a_stay_and_a_later_one_begins_another)
{
    rig.known_name = "7";
    Stay *stay = add_launcher(100);
    assert_ptr_equal(add_launcher(200), stay);
    rig.listener.launcher_ended(&rig.roster, lineage_group(process_id(100, 1)));
    assert_int_equal(stay->ended_us, 0);
    rig.listener.launcher_ended(&rig.roster, lineage_group(process_id(200, 1)));
    assert_int_not_equal(stay->ended_us, 0);
    assert_ptr_not_equal(add_launcher(300), stay);
}

TEST(a_launcher_inside_a_batch_job_starts_no_job)
{
    add_cgroup(1, "/1/0");
    start(1, process_id(100, 1), "/pilot", 0);
    assert_null(add_launcher(100));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(records_wait_for_a_provisional_jobs_id),
        RIGGED(a_job_that_is_never_named_keeps_its_cgroups_name),
        RIGGED(the_owner_is_the_first_user_and_the_schedulers_helper_is_nobodys),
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
        RIGGED(a_launcher_without_a_name_or_a_process_leaves_no_record),
        RIGGED(a_launchers_job_is_named_after_its_end_and_tells_of_what_it_left_running),
        RIGGED(launchers_of_one_job_share_a_stay_and_a_later_one_begins_another),
        RIGGED(a_launcher_inside_a_batch_job_starts_no_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Stays of jobs that are known by descent from a launcher. */
#include "roster_rig.h"

#include "base/clock.h"
#include "recorder/descent.h"

static Stay *add_launcher(int pid)
{
    GroupId group = lineage_group(process_id(pid, 1));
    Launcher launcher = {roster_rig_descent.rules, pid, clock_boot_us(), "/starter"};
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
    roster_rig_start(stay->group, process_id(101, 1), "/daemon", 1000);
    roster_report(&rig.roster, stay);
    assert_int_equal(rig.sent->len, 0);

    rig.listener.launcher_ended(&rig.roster, stay->group);
    assert_true(stay->ended_us && descent_awaits_name(&rig.roster, stay));
    rig.known_name = "7";
    assert_false(descent_awaits_name(&rig.roster, stay));
    roster_close_stay(&rig.roster, stay);
    assert_string_equal(((const Record *)roster_rig_last_sent(RECORD_NODE_TOTALS))->job, "7");
    assert_int_equal(roster_rig_gap_count("job-unnamed"), 0);
    assert_int_equal(roster_rig_gap_count("processes-left-running"), 1);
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
    roster_rig_add_cgroup(1, "/1/0");
    roster_rig_start(1, process_id(100, 1), "/pilot", 0);
    assert_null(add_launcher(100));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(a_launcher_without_a_name_or_a_process_leaves_no_record),
        RIGGED(a_launchers_job_is_named_after_its_end_and_tells_of_what_it_left_running),
        RIGGED(launchers_of_one_job_share_a_stay_and_a_later_one_begins_another),
        RIGGED(a_launcher_inside_a_batch_job_starts_no_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include "accounting_rig.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "scheduler/pbs/accounting.h"

#define AT "01/05/2026 10:00:00;"
#define TORQUE(start) "user=ann group=g jobname=j queue=q ctime=100 start=" #start " owner=ann@login "
#define OPENPBS(start)                                                                                       \
    "user=ann project=_pbs_project_default ctime=100 start=" #start " exec_vnode=(n1:ncpus=1) "

static const JobStateRecord *read_line(AccountingRig *rig, const char *line)
{
    const JobStateRecord *job = accounting_rig_read(rig, line, TRUE);
    assert_no_error(rig->error);
    return job;
}

TEST(torque_counts_the_slots_that_it_gave)
{
    g_auto(AccountingRig) rig = accounting_rig_open(&pbs_accounting);
    const JobStateRecord *job =
        read_line(&rig, AT "E;12.head.example.org;" TORQUE(
                            200) "exec_host=n1.example.org/0-3,6+n2/0+n2/1 "
                                 "Resource_List.ncpus=1 Resource_List.nodes=1:ppn=5:gpus=2+n2:ppn=2:gpus=1 "
                                 "Resource_List.pmem=1gb "
                                 "Resource_List.walltime=100:00:00 end=300 Exit_status=0 "
                                 "resources_used.mem=5kb account=a user=root");
    g_autoptr(GBytes) nodes = LIST("n1", "n2");
    assert_true(g_bytes_equal(job->nodes, nodes));
    assert_string_equal(job->scheduler, "torque");
    assert_string_equal(job->head.cluster, "head");
    assert_string_equal(job->user, "ann");
    assert_string_equal(job->account, "a");
    assert_int_equal(job->cpus, 7);
    assert_int_equal(job->memory_bytes, 7 * GIB);
    assert_int_equal(job->gpus, 3);
    assert_int_equal(job->time_limit_us, 100 * HOUR_US);
    assert_int_equal(job->source, STATE_FROM_LOG);
    assert_int_equal(rig.entry.peak_memory_bytes, UNKNOWN);
}

TEST(an_exit_status_means_what_its_writer_means)
{
#define END(start, status) AT "E;1;" start(200) "Resource_List.walltime=00:01:00 end=300 Exit_status=" status
    static const struct {
        const char *line;
        JobState state;
        gint64 exit_code, signal;
    } cases[] = {
        {END(TORQUE, "137"), JOB_FAILED, 137, UNKNOWN},
        {END(TORQUE, "265"), JOB_FAILED, UNKNOWN, 9},
        {END(TORQUE, "10009"), JOB_FAILED, UNKNOWN, 9},
        {END(TORQUE, "-10"), JOB_OUT_OF_MEMORY, UNKNOWN, UNKNOWN},
        {END(TORQUE, "-11"), JOB_TIMEOUT, UNKNOWN, UNKNOWN},
        {END(OPENPBS, "-10"), JOB_FAILED, UNKNOWN, UNKNOWN},
        {END(OPENPBS, "-20"), JOB_NODE_FAILURE, UNKNOWN, UNKNOWN},
        {END(OPENPBS, "-29"), JOB_TIMEOUT, UNKNOWN, UNKNOWN},
        {END(OPENPBS, "271 resources_used.walltime=00:01:05"), JOB_TIMEOUT, UNKNOWN, 15},
        {END(OPENPBS, "0 resources_used.walltime=00:01:05"), JOB_COMPLETED, 0, UNKNOWN},
    };
    g_auto(AccountingRig) rig = accounting_rig_open(&pbs_accounting);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        const JobStateRecord *job = read_line(&rig, cases[i].line);
        if (job->state != cases[i].state || job->exit_code != cases[i].exit_code ||
            job->signal != cases[i].signal)
            fail_msg("misread %s", cases[i].line);
    }
}

TEST(torques_attempts_are_counted_across_restarts)
{
    static const struct {
        const char *line;
        gint64 attempt;
        JobState state;
    } story[] = {
        {AT "Q;1;queue=q", 0, JOB_PENDING},
        {AT "S;1;" TORQUE(200), 0, JOB_RUNNING},
        {AT "R;1;", 0, JOB_UNKNOWN},
        {AT "E;1;" TORQUE(200) "end=250 Exit_status=271", 0, JOB_UNKNOWN}, /* where it logs a rerun's usage */
        {AT "S;1;" TORQUE(300), 1, JOB_RUNNING},
        {AT "S;1;" TORQUE(400), 2, JOB_RUNNING}, /* a node refused it */
        {AT "D;1;requestor=ann@login", 2, JOB_RUNNING},
        {AT "E;1;" TORQUE(400) "end=500 Exit_status=271", 2, JOB_CANCELLED},
        {AT "Q;1;queue=q", 0, JOB_PENDING},
    };
    g_auto(AccountingRig) rig = accounting_rig_open(&pbs_accounting);
    for (gsize i = 0; i < G_N_ELEMENTS(story); i++) {
        const JobStateRecord *job = read_line(&rig, story[i].line);
        if (!job || job->attempt != story[i].attempt || job->state != story[i].state)
            fail_msg("misread line %zu", i + 1);
        accounting_rig_restart(&rig);
    }
}

TEST(a_job_that_waits_for_its_rerun_can_be_deleted)
{
    g_auto(AccountingRig) rig = accounting_rig_open(&pbs_accounting);
    assert_int_equal(read_line(&rig, AT "R;1;" OPENPBS(200) "end=250 Exit_status=-11 run_count=3")->attempt,
                     2);
    const JobStateRecord *job = read_line(&rig, AT "D;1;requestor=ann@login");
    assert_int_equal(job->attempt, 3);
    assert_int_equal(job->state, JOB_CANCELLED);
    assert_int_equal(job->started_us, UNKNOWN);
}

TEST(a_deletion_counts_for_a_job_whose_start_was_not_seen_and_for_an_arrays_tasks)
{
    g_auto(AccountingRig) rig = accounting_rig_open(&pbs_accounting);
    assert_null(read_line(&rig, AT "D;1;requestor=root@head"));
    assert_null(read_line(&rig, AT "D;2[];requestor=root@head"));
    assert_null(read_line(&rig, AT "D;3[1-4];requestor=root@head"));
    const JobStateRecord *job = read_line(&rig, AT "E;1;" OPENPBS(200) "end=250 Exit_status=271 run_count=2");
    assert_int_equal(job->state, JOB_CANCELLED);
    assert_int_equal(job->attempt, 1);
    job = read_line(&rig, AT "E;2[5];" OPENPBS(200) "end=250 Exit_status=271");
    assert_int_equal(job->state, JOB_CANCELLED);
    assert_string_equal(job->alias, "2_5");
}

TEST(bad_lines_are_refused_with_their_reason)
{
    static const char *const cases[][2] = {
        {"13/45/2026 10:00:00;E;1;", "does not start with a time"},
        {AT "E", "no type and id"},
        {AT "E;x.head;", "is no job id"},
        {AT "S;2;queue=q", "no user or no ctime"},
        {AT "E;2;" TORQUE(200), "no end time"},
        {AT "E;1;user=eve ctime=100 end=300", "another user"},
    };
    g_auto(AccountingRig) rig = accounting_rig_open(&pbs_accounting);
    read_line(&rig, AT "S;1;" TORQUE(200));
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_null(accounting_rig_read(&rig, cases[i][0], TRUE));
        assert_error_contains(rig.error, cases[i][1]);
    }
}

TEST(a_line_full_of_unclosed_quotes_is_read)
{
    g_autoptr(GString) line = g_string_new(AT "S;1;" TORQUE(200));
    while (line->len < MIB)
        g_string_append(line, "a=\"x ");
    g_auto(AccountingRig) rig = accounting_rig_open(&pbs_accounting);
    assert_string_equal(read_line(&rig, g_string_append(line, "account='a b'")->str)->account, "a b");
}

TEST(a_cut_line_gives_nothing_wrong)
{
#define USED "exec_host=n1/0 end=300 Exit_status=12 resources_used.cput=101:02:03 resources_used.mem=2048kb "
    assert_cuts_mislead_nobody(&pbs_accounting,
                               AT "E;1.head;" TORQUE(200) USED "resources_used.walltime=00:01:40");
    assert_cuts_mislead_nobody(&pbs_accounting, AT "E;1.head;" OPENPBS(200) USED "run_count=2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(torque_counts_the_slots_that_it_gave),
        cmocka_unit_test(an_exit_status_means_what_its_writer_means),
        cmocka_unit_test(torques_attempts_are_counted_across_restarts),
        cmocka_unit_test(a_job_that_waits_for_its_rerun_can_be_deleted),
        cmocka_unit_test(a_deletion_counts_for_a_job_whose_start_was_not_seen_and_for_an_arrays_tasks),
        cmocka_unit_test(bad_lines_are_refused_with_their_reason),
        cmocka_unit_test(a_line_full_of_unclosed_quotes_is_read),
        cmocka_unit_test(a_cut_line_gives_nothing_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

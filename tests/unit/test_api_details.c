#include "api_fixture.h"

#include "base/error.h"
#include "base/list.h"

static void add_environment(Fixture *fixture, gint64 number, const char *step, const char *executable,
                            GBytes *list)
{
    EnvironmentRecord *record = fixture_add(fixture, RECORD_ENVIRONMENT, "node1", (double)number);
    record->process_number = number;
    record->step = g_strdup(step);
    record->executable = g_strdup(executable);
    record->starts_step = number != 2;
    record->environment = list;
}

static void add_environments(Fixture *fixture)
{
    add_environment(fixture, 1, "batch", "/bin/bash", LIST("KEPT=1", "CHANGED=new", "ADDED="));
    add_environment(fixture, 2, "batch", "/apps/gmx", LIST("WHO=gmx"));
    add_environment(fixture, 3, "0", "/apps/mpi", LIST("WHO=mpi"));
}

static ProcessRecord *add_process(Fixture *fixture, const char *node, gint64 number)
{
    ProcessRecord *process = fixture_add(fixture, RECORD_PROCESS, node, 20);
    process->number = number;
    process->outcome = PROCESS_EXITED;
    process->exit_code = 0;
    return process;
}

TEST(a_script_keeps_its_exact_bytes)
{
    fixture_add_submission(*state)->script = g_bytes_new("a\0\xff\r\n", 5);
    assert_document(fixture_ask(*state, "script", "job=24"), "{'id':'24','script_base64':'YQD/DQo='}");
}

TEST(a_job_with_no_submission_says_where_else_to_look)
{
    assert_refused(*state, "script", "job=24", ERROR_NOT_FOUND, "job 24 has no script");
    assert_refused(*state, "env", "job=24", ERROR_NOT_FOUND, "jobtrail env 24 --list");
    add_environments(*state);
    assert_refused(*state, "env", "job=24 diff=true", ERROR_NOT_FOUND, "no submitted environment");
    assert_document(fixture_ask(*state, "env", "job=24 step=0"), "{'WHO':'mpi'}");
}

TEST(the_submitted_environment_is_a_flat_object)
{
    fixture_add_submission(*state)->environment =
        LIST("B=x=y", "A=first", "A=second", "EMPTY=", "junk", "BYTES=\xe9", "N\xff=1");
    const json_t *environment = fixture_ask(*state, "env", "job=24");
    assert_document(environment, "{'A':'first','B':'x=y','EMPTY':'','BYTES':'\\ufffd','BYTES_base64':'6Q==',"
                                 "'N\\\\xff':'1'}");
    assert_int_equal(json_object_size(environment), 6);
}

TEST(a_run_time_environment_is_chosen_by_step_or_executable)
{
    fixture_add_submission(*state)->environment = LIST("KEPT=1", "CHANGED=old", "REMOVED=2");
    add_environments(*state);
    assert_document(fixture_ask(*state, "env", "job=24 step=batch"), "{'CHANGED':'new'}");
    assert_document(fixture_ask(*state, "env", "job=24 executable=/apps/gmx"), "{'WHO':'gmx'}");
    assert_document(fixture_ask(*state, "env", "job=24 executable=mpi"), "{'WHO':'mpi'}");
    assert_refused(*state, "env", "job=24 executable=mx", ERROR_NOT_FOUND, "--list");
    assert_refused(*state, "env", "job=24 node=node2", ERROR_NOT_FOUND, "--list");
    assert_document(
        fixture_ask(*state, "env", "job=24 diff=true"),
        "[{'name':'ADDED','submitted':null,'value':''},{'name':'CHANGED','submitted':'old','value':'new'},"
        "{'name':'REMOVED','submitted':'2','value':null}]");
    assert_document(
        fixture_ask(*state, "env", "job=24 list=true step=batch"),
        "[{'node':'node1','step':'batch','starts_step':true,'executable':'/bin/bash','variables':3,"
        "'started':'2026-01-05T10:00:03.000Z'},{'starts_step':false,'process_number':2}]");
}

TEST(a_process_has_every_field_and_its_killer)
{
    ProcessRecord *process = add_process(*state, "node1", 2);
    process->parent_number = 1;
    process->pid = 101;
    process->parent_pid = 100;
    process->executable = g_strdup("/bin/sleep");
    process->arguments = LIST("sleep", "");
    process->forked = FALSE;
    process->started_us = fixture_time(1.5);
    process->usage.cpu_us = 1;
    process->outcome = PROCESS_KILLED;
    process->exit_code = UNKNOWN;
    process->signal = 9;
    process->killer = KILLER_JOB;
    process->killer_pid = 100;
    process->killer_executable = g_strdup("/bin/bash");
    add_process(*state, "node1", 1);
    assert_document(
        fixture_ask(*state, "procs", "job=24"),
        "[{'number':1,'parent_number':null,'outcome':'exited','exit_code':0,'killed_by':null},"
        "{'node':'node1','number':2,'parent_number':1,'pid':101,'parent_pid':100,'uid':null,'step':null,"
        "'executable':'/bin/sleep','arguments':['sleep',''],'directory':null,'forked':false,"
        "'started':'2026-01-05T10:00:03.500Z','ended':null,'cpu_seconds':0.000001,"
        "'peak_memory_bytes':null,'outcome':'killed','exit_code':null,'signal':9,"
        "'killed_by':{'kind':'job','uid':null,'pid':100,'executable':'/bin/bash'}}]");
}

TEST(processes_are_told_apart_by_stay_and_filtered)
{
    add_process(*state, "node1", 1);
    ProcessRecord *again = add_process(*state, "node1", 1);
    again->head.first_seen_us = fixture_time(10);
    again->exit_code = 2;
    add_process(*state, "node2", 1);
    assert_document(fixture_ask(*state, "procs", "job=24"),
                    "[{'node':'node1','stay':0},{'node':'node1','stay':1},{'node':'node2','stay':0}]");
    assert_document(fixture_ask(*state, "procs", "job=24 failed=true"), "[{'stay':1,'exit_code':2}]");
    assert_document(fixture_ask(*state, "procs", "job=24 node=node2"), "[{'node':'node2'}]");
    assert_refused(*state, "procs", "job=24 node=node3", ERROR_NOT_FOUND, "(choose from node1, node2)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_script_keeps_its_exact_bytes),
        FIXTURE_TEST(a_job_with_no_submission_says_where_else_to_look),
        FIXTURE_TEST(the_submitted_environment_is_a_flat_object),
        FIXTURE_TEST(a_run_time_environment_is_chosen_by_step_or_executable),
        FIXTURE_TEST(a_process_has_every_field_and_its_killer),
        FIXTURE_TEST(processes_are_told_apart_by_stay_and_filtered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

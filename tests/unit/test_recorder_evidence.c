/* Made-up failed calls, and which of them are kept. */
#include <errno.h>

#include "files_rig.h"
#include "unit.h"

static void tell(EventType type, ProcessId process, int exit_code)
{
    ProcessEvent event = process_event_new(type);
    event.group = 1;
    event.process = event.image = process;
    event.parent = 1;
    event.uid = 7;
    event.time_us = ++files_rig.now_us;
    event.usage.cpu_us = 0;
    event.program.executable = "/bin/program";
    event.wait_status = exit_code << 8;
    files_rig.capture.listener.process(&files_rig.roster, &event);
}

static void refuse(ProcessId process, FailedCall call, const char *path, int error)
{
    FailedCallEvent event = {1, ++files_rig.now_us, process, call, path, error, 1};
    files_rig.capture.files.failed_call(files_rig.capture.files.context, &event);
}

static void search(ProcessId process, FailedCall call, const char *name, int directories)
{
    for (int i = 0; i < directories; i++) {
        g_autofree char *path = g_strdup_printf("/%d/%s", i, name);
        refuse(process, call, path, ENOENT);
    }
}

static char *summarise(void)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < files_rig.sent->len; i++) {
        const FailedCallRecord *call = files_rig.sent->pdata[i];
        if (call->head.kind == RECORD_FAILED_CALL)
            g_string_append_printf(text, "%d %s %s %s %d;", (int)call->pid, failed_call_names[call->call],
                                   call->path, call->error, (int)call->count);
    }
    return g_string_free(text, FALSE);
}

static void assert_kept(const char *expected)
{
    files_rig_end();
    g_autofree char *summary = summarise();
    assert_string_equal(summary, expected);
}

TEST(failed_opens_count_only_if_the_process_fails_and_searches_push_none_out)
{
    for (ProcessId process = 1; process <= 2; process++) {
        tell(EVENT_EXEC, process, 0);
        refuse(process, CALL_OPEN, "/data/input", EACCES);
        refuse(process, CALL_OPEN, "/data/input", EACCES);
        search(process, CALL_OPEN, "table.h", 100);
        search(process, CALL_OPEN, "libx.so.1", 100);
        tell(EVENT_EXIT, process, process == 2);
    }
    assert_kept("2 open /data/input EACCES 2;2 open /0/table.h ENOENT 1;2 open /99/table.h ENOENT 1;"
                "2 open /99/libx.so.1 ENOENT 1;");
    const FailedCallRecord *call = files_rig_last(RECORD_FAILED_CALL);
    assert_string_equal(call->executable, "/bin/program");
    assert_int_equal(call->process_number, 2);
}

TEST(a_search_that_ends_in_an_exec_is_no_failed_exec)
{
    tell(EVENT_EXEC, 1, 0);
    for (ProcessId process = 2; process <= 3; process++)
        tell(EVENT_FORK, process, 0);
    for (ProcessId process = 1; process <= 3; process++)
        search(process, CALL_EXEC, "tool", 20);
    for (ProcessId process = 1; process <= 2; process++)
        tell(EVENT_EXEC, process, 0);
    for (ProcessId process = 1; process <= 3; process++)
        tell(EVENT_EXIT, process, process < 3);
    assert_kept("3 exec /19/tool ENOENT 1;");
}

TEST(a_write_without_room_is_told_while_its_process_runs)
{
    tell(EVENT_EXEC, 1, 0);
    refuse(1, CALL_WRITE, "/scratch/out", EDQUOT);
    assert_int_equal(files_rig_report(1, RECORD_FAILED_CALL), 1);
    refuse(1, CALL_WRITE, "/scratch/out", EDQUOT);
    assert_kept("1 write /scratch/out EDQUOT 1;1 write /scratch/out EDQUOT 2;");
}

TEST(a_storm_of_failures_is_bounded_and_keeps_the_latest_of_each_sort)
{
    tell(EVENT_EXEC, 1, 0);
    refuse(1, CALL_EXEC, "/bin/rare", ENOEXEC);
    guint sent = 0;
    for (ProcessId process = 2; process <= 5001; process++) {
        tell(EVENT_EXEC, process, 0);
        refuse(process, CALL_OPEN, "/input", ENOENT);
        search(process, CALL_OPEN, "libc.so.6", 3);
        tell(EVENT_EXIT, process, 1);
        sent += process % 100 ? 0 : files_rig_report(1, RECORD_FAILED_CALL);
    }
    assert_true(sent <= KEEP_FAILED_CALLS);
    tell(EVENT_EXIT, 1, 0);
    files_rig_end();
    g_autofree char *summary = summarise();
    assert_contains(summary, "1 exec /bin/rare ENOEXEC 1;");
    assert_contains(summary, ";5001 open /input ENOENT 1;");
    assert_int_equal(files_rig_gap("failed-calls-not-kept"), 5000 - KEEP_FAILED_CALLS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_TEST(failed_opens_count_only_if_the_process_fails_and_searches_push_none_out),
        FILES_TEST(a_search_that_ends_in_an_exec_is_no_failed_exec),
        FILES_TEST(a_write_without_room_is_told_while_its_process_runs),
        FILES_TEST(a_storm_of_failures_is_bounded_and_keeps_the_latest_of_each_sort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

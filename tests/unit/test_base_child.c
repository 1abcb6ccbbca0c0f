#include "unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"

static const ChildCommand patient = {.timeout_us = MINUTE_US, .max_output_bytes = MIB, .cancel = -1};

static gboolean keep(void *output, const char *piece, gsize size, G_GNUC_UNUSED GError **error)
{
    g_string_append_len(output, piece, (gssize)size);
    return TRUE;
}

static char *run_shell(ChildCommand command, const char *script, GError **error)
{
    command.arguments = (const char *[]){"/bin/sh", "-c", script, NULL};
    command.environment = (const char *[]){"PATH=/usr/bin:/bin", "GIVEN=1", NULL};
    GString *output = g_string_new(NULL);
    gboolean succeeded = child_run(&command, keep, output, error);
    assert_int_equal(succeeded, *error == NULL);
    return g_string_free(output, FALSE);
}

static void assert_fails(ChildCommand command, const char *script, const char *message)
{
    g_autoptr(GError) error = NULL;
    g_free(run_shell(command, script, &error));
    assert_error_contains(error, message);
}

TEST(the_child_gets_only_the_given_environment_and_no_input)
{
    g_setenv("INHERITED", "1", TRUE);
    g_autoptr(GError) error = NULL;
    g_autofree char *output = run_shell(patient, "cat; echo \"$GIVEN,$INHERITED\"; echo noise >&2", &error);
    assert_no_error(error);
    assert_string_equal(output, "1,\n");
}

TEST(a_failure_quotes_the_first_line_of_standard_error)
{
    assert_fails(patient, "echo no controller >&2; seq 100000 >&2; exit 1", "/bin/sh failed: no controller");
    assert_fails(patient, "kill -9 $$", "/bin/sh failed: it gave no reason");

    ChildCommand missing = patient;
    missing.arguments = (const char *[]){"/no/such/program", NULL};
    missing.environment = missing.arguments + 1;
    g_autoptr(GError) error = NULL;
    assert_false(child_run(&missing, keep, NULL, &error));
    assert_error_contains(error, "cannot run /no/such/program");
}

TEST(a_child_that_hangs_is_ended_with_or_without_its_pipes)
{
    ChildCommand hasty = patient;
    hasty.timeout_us = 50 * MILLISECOND_US;
    assert_fails(hasty, "exec sleep 1000", "did not answer within 50 ms");
    assert_fails(hasty, "exec sleep 1000 >&- 2>&-", "did not answer within 50 ms");
}

TEST(a_child_that_prints_without_end_is_killed_and_reaped)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *output = run_shell(patient, "echo $$; exec yes", &error);
    assert_error_contains(error, "printed too much");
    assert_int_equal(kill((pid_t)strtol(output, NULL, 10), 0), -1);
}

TEST(a_command_can_be_cancelled)
{
    auto_descriptor cancel = eventfd(1, EFD_CLOEXEC);
    ChildCommand cancelled = patient;
    cancelled.cancel = cancel;
    assert_fails(cancelled, "exec sleep 1000", "was cancelled");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_child_gets_only_the_given_environment_and_no_input),
        cmocka_unit_test(a_failure_quotes_the_first_line_of_standard_error),
        cmocka_unit_test(a_child_that_hangs_is_ended_with_or_without_its_pipes),
        cmocka_unit_test(a_child_that_prints_without_end_is_killed_and_reaped),
        cmocka_unit_test(a_command_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/doctor/checkup.h"

static json_t *run_checks(const Check *checks, gint64 patience_us)
{
    g_autoptr(json_t) facts = json_object();
    Checkup checkup = {.patience_us = patience_us, .facts = facts, .lines = json_array()};
    checkup_run(&checkup, checks);
    return checkup.lines;
}

static void assert_line(const json_t *lines, gsize index, const char *state, const char *summary)
{
    assert_string_equal(json_get_text(json_array_get(lines, index), "state"), state);
    assert_contains(json_get_text(json_array_get(lines, index), "summary"), summary);
}

static void hang(Checkup *checkup)
{
    checkup_note(checkup, "first", TRUE);
    for (;;)
        pause();
}

static void speak_and_die(Checkup *checkup)
{
    checkup_say(checkup, CHECK_OK, NULL, "so far");
    raise(SIGKILL);
}

static void succeed(Checkup *checkup)
{
    checkup_note(checkup, checkup->check, TRUE);
    checkup_say(checkup, CHECK_OK, NULL, "a\033[2J\nb");
}

static void blame(Checkup *checkup)
{
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_FAILED, "it (the thing) failed (mend the thing)");
    checkup_blame(checkup, CHECK_BROKEN, "unused", error);
}

TEST(a_check_that_hangs_is_broken_and_hands_on_nothing)
{
    g_autoptr(json_t) lines =
        run_checks((const Check[]){{"first", hang}, {"second", succeed, "first"}, {0}}, 50 * MILLISECOND_US);
    assert_line(lines, 0, "broken", "did not finish");
    assert_line(lines, 1, "unchecked", "needs the first");
}

TEST(a_check_that_dies_keeps_its_lines_and_stops_no_other)
{
    g_autoptr(json_t) lines = run_checks(
        (const Check[]){{"first", speak_and_die}, {"second", succeed}, {"third", blame, "second"}, {0}},
        HOUR_US);
    assert_line(lines, 0, "ok", "so far");
    assert_line(lines, 1, "broken", "died");
    assert_line(lines, 2, "ok", "a\\x1b[2J\\nb");
    assert_string_equal(json_get_text(json_array_get(lines, 3), "summary"), "it (the thing) failed");
    assert_string_equal(json_get_text(json_array_get(lines, 3), "advice"), "mend the thing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_check_that_hangs_is_broken_and_hands_on_nothing),
        cmocka_unit_test(a_check_that_dies_keeps_its_lines_and_stops_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

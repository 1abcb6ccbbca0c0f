/* Reading and writing sizes, durations, times, text, lists and log lines. */
#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define REFUSED G_MININT64
#define MONDAY_US (G_GINT64_CONSTANT(1767607200) * SECOND_US) /* 2026-01-05T10:00:00Z */

typedef struct {
    const char *text;
    gint64 number;
} Case;

static void check_parser(gboolean (*parse)(const char *text, gint64 *number), const Case *cases)
{
    for (; cases->text; cases++) {
        gint64 number;
        if (!parse(cases->text, &number))
            number = REFUSED;
        if (number != cases->number)
            fail_msg("\"%s\" gave %" G_GINT64_FORMAT, cases->text, number);
    }
}

static void check_formatter(char *(*format)(gint64 number), const Case *cases)
{
    for (; cases->text; cases++) {
        g_autofree char *text = format(cases->number);
        assert_string_equal(text, cases->text);
    }
}

#define CASES(...) ((const Case[]){__VA_ARGS__, {0}})

TEST(sizes_are_read_and_written)
{
    check_parser(units_parse_size,
                 CASES({"512", 512}, {"64K", 64 * KIB}, {"256 MB", 256 * MIB}, {"1.5GiB", 1536 * MIB},
                       {"2t", 2048 * GIB}, {"", REFUSED}, {"-1", REFUSED}, {"1e3", REFUSED},
                       {"0x10", REFUSED}, {"1,5G", REFUSED}, {"1k|kb", REFUSED}, {"M", REFUSED},
                       {"99999999T", REFUSED}));
    check_formatter(units_format_size,
                    CASES({"0 B", 0}, {"999 B", 999}, {"1.0 KiB", 1000}, {"1.5 MiB", 1536 * KIB},
                          {"10 MiB", 10 * MIB - 1}, {"700 MiB", 700 * MIB}, {"8.0 EiB", G_MAXINT64}));
}

TEST(durations_are_read_and_written)
{
    check_parser(units_parse_duration,
                 CASES({"10", 10 * SECOND_US}, {"250ms", 250 * MILLISECOND_US}, {"0.5s", SECOND_US / 2},
                       {"5 Min", 5 * MINUTE_US}, {"2h", 2 * HOUR_US}, {"7d", 7 * DAY_US}, {"1:30", REFUSED},
                       {"1h30m", REFUSED}, {"inf", REFUSED}));
    check_formatter(units_format_duration,
                    CASES({"0 ms", 0}, {"0.6 ms", 600}, {"42 ms", 42000}, {"1.0 s", SECOND_US - 1},
                          {"1m00s", MINUTE_US - 1}, {"9m38s", 578 * SECOND_US}, {"1h00m", HOUR_US - 1},
                          {"2h05m", 125 * MINUTE_US}, {"3d04h", 76 * HOUR_US}));
}

static char *format_milliseconds(gint64 time_us)
{
    return clock_format(time_us, CLOCK_MILLISECONDS);
}

TEST(times_are_read_and_written)
{
    check_parser(clock_parse, CASES({"2026-01-05T10:00:00Z", MONDAY_US},
                                    {"2026-01-05T11:00:00.25+01:00", MONDAY_US + 250000},
                                    {"2026-01-05T12:00:00", MONDAY_US}, {"2026-01-05 12:00", MONDAY_US},
                                    {"2026-01-05", MONDAY_US - 12 * HOUR_US}, {"2026-02-30", REFUSED},
                                    {"01/05/2026", REFUSED}, {"", REFUSED}));
    check_formatter(format_milliseconds,
                    CASES({"2026-01-05T10:00:00.250Z", MONDAY_US + 250999}, {"1969-12-31T23:59:59.999Z", -1},
                          {"0001-01-01T00:00:00.000Z", -G_GINT64_CONSTANT(62135596800) * SECOND_US}));
    g_autofree char *whole = clock_format(MONDAY_US + 999999, CLOCK_SECONDS);
    assert_string_equal(whole, "2026-01-05T10:00:00Z");
    assert_null(clock_format(G_MININT64, CLOCK_SECONDS));
    assert_null(clock_format(G_MAXINT64, CLOCK_SECONDS));
}

TEST(users_text_cannot_drive_a_terminal)
{
    const char *const cases[][2] = {
        {"caf\xc3\xa9 \xe6\x97\xa5", "caf\xc3\xa9 \xe6\x97\xa5"},
        {"a\n\t\r\x1b[2J\x7f", "a\\n\\t\\r\\x1b[2J\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},
        {"\xe2\x80\x8f", "\\xe2\\x80\\x8f"},
        {"caf\xe9 \xe6\x97", "caf\\xe9 \\xe6\\x97"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *printable = text_printable(cases[i][0]);
        assert_string_equal(printable, cases[i][1]);
    }
}

TEST(words_and_numbers_are_found_in_text)
{
    assert_string_equal(text_nearest("PROC", (const char *const[]){"jobs", "procs", "script", NULL}),
                        "procs");
    assert_null(text_nearest("x", (const char *const[]){NULL}));
    check_parser(text_to_integer,
                 CASES({"-12", -12}, {"9223372036854775807", G_MAXINT64}, {"9223372036854775808", REFUSED},
                       {"12x", REFUSED}, {" 1", REFUSED}, {"", REFUSED}));
    const char *lines = "inactive_anon 1\nanon_thp 2\nanon 4096\nVmHWM:\t  12 kB\nmax max\n";
    assert_int_equal(text_find_number(lines, "anon", -1), 4096);
    assert_int_equal(text_find_number(lines, "VmHWM:", -1), 12);
    assert_int_equal(text_find_number(lines, "max", -1), -1);
    assert_int_equal(text_find_number(lines, "file", -1), -1);
}

TEST(lists_keep_empty_items_and_end_in_a_nul)
{
    g_autoptr(GBytes) list = LIST("AB=1", "", "A=2", "A=3");
    g_autoptr(GBytes) unended = list_new("AB=1\0\0A=2\0A=3", 13);
    g_autoptr(GBytes) empty = list_new(NULL, 0);
    assert_true(g_bytes_equal(list, unended));
    assert_int_equal(list_length(list), 4);
    assert_int_equal(list_length(empty), 0);
    assert_null(list_next(NULL, NULL));
    assert_string_equal(list_lookup(list, "A"), "2");
    assert_null(list_lookup(list, "B"));
}

TEST(an_error_has_its_cause_and_its_cure)
{
    g_autoptr(GError) error = NULL;
    errno = ENOENT;
    assert_false(fail_errno(&error, "cannot read %s", "x"));
    assert_int_equal(errno, ENOENT);
    assert_false(error_advise(&error, "make %s", "it"));
    assert_int_equal(error->code, ERROR_NOT_FOUND);
    assert_string_equal(error->message, "cannot read x: no such file or directory (make it)");
}

TEST(the_log_has_one_line_for_each_message_and_each_fault)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "log", "", 0);
    auto_descriptor original = dup(STDERR_FILENO);
    auto_descriptor file = open(path, O_WRONLY);
    dup2(file, STDERR_FILENO);

    g_set_prgname("tester");
    g_unsetenv("JOBTRAIL_DEBUG");
    log_line("job %s", "a\ntester: ready");
    log_debug("hidden");
    LogFault fault = {0};
    log_recovery(&fault, "never broken");
    log_fault(&fault, "down %d", 1);
    log_fault(&fault, "down %d", 2);
    fault.logged_us -= MINUTE_US;
    log_fault(&fault, "down %d", 3);
    log_recovery(&fault, "up");
    log_recovery(&fault, "still up");

    dup2(original, STDERR_FILENO);
    char text[256];
    file_read_small(AT_FDCWD, path, text, sizeof text);
    assert_string_equal(text, "tester: job a\\ntester: ready\ntester: down 1\ntester: down 3\ntester: up\n");
}

int main(void)
{
    g_setenv("TZ", "EAST-2", TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_and_written),
        cmocka_unit_test(durations_are_read_and_written),
        cmocka_unit_test(times_are_read_and_written),
        cmocka_unit_test(users_text_cannot_drive_a_terminal),
        cmocka_unit_test(words_and_numbers_are_found_in_text),
        cmocka_unit_test(lists_keep_empty_items_and_end_in_a_nul),
        cmocka_unit_test(an_error_has_its_cause_and_its_cure),
        cmocka_unit_test(the_log_has_one_line_for_each_message_and_each_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

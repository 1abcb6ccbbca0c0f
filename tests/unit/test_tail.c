#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "collector.h"
#include "scheduler/follower.h"

typedef struct {
    char *directory;
    char *path;
    TailNaming naming;
    Tail *tail;
    time_t clock; /* for the files' times, so that their order does not depend on the kernel's ticks */
} Bed;

static int set_up(void **state)
{
    Bed *bed = *state = g_new0(Bed, 1);
    bed->directory = scratch_new();
    bed->path = g_build_filename(bed->directory, "log", NULL);
    bed->clock = 1000000000;
    return chdir(bed->directory);
}

static int tear_down(void **state)
{
    Bed *bed = *state;
    g_clear_pointer(&bed->tail, tail_free);
    scratch_clear(&bed->directory);
    g_free(bed->path);
    g_free(bed);
    return 0;
}

static void add(Bed *bed, const char *name, const char *text)
{
    auto_descriptor file = open(name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    assert_true(file_write_all(file, text, strlen(text)));
    bed->clock++;
    assert_int_equal(futimens(file, (struct timespec[]){{bed->clock}, {bed->clock}}), 0);
}

static void restart(Bed *bed, gint64 backlog_bytes)
{
    g_autofree char *place = bed->tail ? tail_place(bed->tail) : NULL;
    g_clear_pointer(&bed->tail, tail_free);
    bed->tail = tail_new(bed->path, bed->naming, place, backlog_bytes);
}

/* Each line is followed by a blank, or by "~" if it had no end. A "!" before it is a gap. */
static void assert_reads(const Bed *bed, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (TailLine line; tail_next(bed->tail, &line);)
        g_string_append_printf(text, "%s%s%s", line.after_a_gap ? "!" : "", line.text,
                               line.ended ? " " : "~");
    assert_string_equal(text->str, expected);
}

TEST(a_line_waits_for_its_end_also_across_a_restart)
{
    Bed *bed = *state;
    restart(bed, 0);
    assert_reads(bed, "");
    add(bed, "log", "a\r\nb");
    assert_reads(bed, "a ");
    restart(bed, 0);
    assert_reads(bed, "");
    add(bed, "log", "c\nd\n");
    assert_reads(bed, "bc d ");
}

TEST(the_first_start_takes_whole_lines_of_the_backlog)
{
    Bed *bed = *state;
    add(bed, "log.1", "old\n");
    add(bed, "log", "one\ntwo\nsix\n");
    const char *const expected[] = {
        [0] = "", [4] = "six ", [7] = "six ", [8] = "two six ", [99] = "one two six "};
    for (gsize bytes = 0; bytes < G_N_ELEMENTS(expected); bytes++) {
        g_clear_pointer(&bed->tail, tail_free);
        restart(bed, (gint64)bytes);
        if (expected[bytes])
            assert_reads(bed, expected[bytes]);
    }
}

TEST(a_renamed_file_is_read_until_the_next_one_is_written_to)
{
    Bed *bed = *state;
    add(bed, "log", "a\n");
    restart(bed, MIB);
    assert_reads(bed, "a ");
    rename("log", "log-20260105");
    add(bed, "log", "");
    assert_reads(bed, "");
    add(bed, "log-20260105", "b\nc");
    assert_reads(bed, "b ");
    add(bed, "log", "d\n");
    assert_reads(bed, "c~d ");
}

TEST(several_rotations_are_followed_whether_or_not_it_ran_meanwhile)
{
    Bed *bed = *state;
    add(bed, "log.7", "older\n");
    add(bed, "log", "a\n");
    restart(bed, MIB);
    assert_reads(bed, "a ");
    for (int stopped = 0; stopped < 2; stopped++) {
        add(bed, "log", "b\n");
        rename("log", stopped ? "log.2" : "log.4");
        add(bed, stopped ? "log.1" : "log.3", "c\n");
        add(bed, "log.1.gz", "packed\n");
        add(bed, "log", "d\n");
        if (stopped)
            restart(bed, MIB);
        assert_reads(bed, "b c d ");
    }
}

TEST(a_file_that_was_copied_and_emptied_goes_on_in_its_copy)
{
    Bed *bed = *state;
    add(bed, "log", "a\n");
    restart(bed, MIB);
    assert_reads(bed, "a ");
    add(bed, "log.1", "a\nb\n");
    assert_int_equal(truncate("log", 0), 0);
    add(bed, "log", "longer than before\n");
    assert_reads(bed, "b longer than before ");
}

TEST(a_place_that_is_gone_is_a_gap)
{
    Bed *bed = *state;
    add(bed, "log", "a\n");
    restart(bed, MIB);
    assert_reads(bed, "a ");
    assert_int_equal(truncate("log", 0), 0);
    assert_reads(bed, "");
    add(bed, "log", "b\n");
    assert_reads(bed, "!b ");
    unlink("log");
    add(bed, "log", "c\n");
    restart(bed, MIB);
    assert_reads(bed, "!c ");
}

TEST(daily_files_are_read_in_the_order_of_their_names)
{
    Bed *bed = *state;
    bed->naming = TAIL_DAILY;
    mkdir("log", 0700);
    add(bed, "log/20251230", "old\n");
    add(bed, "log/20251231", "a\n");
    restart(bed, MIB);
    assert_reads(bed, "a ");
    add(bed, "log/20251231", "b\n");
    add(bed, "log/20260101", "c\n");
    assert_reads(bed, "b c ");
    restart(bed, MIB);
    add(bed, "log/20260102", "");
    add(bed, "log/20260103", "d\n");
    add(bed, "log/20260101", "late\n");
    add(bed, "log/20260104", "e\n");
    add(bed, "log/20251230", "touched\n");
    assert_reads(bed, "late d e ");
}

TEST(a_long_line_is_kept_and_an_endless_one_is_a_gap)
{
    Bed *bed = *state;
    g_autofree char *endless = g_strnfill(3 * MIB, 'x');
    add(bed, "log", endless + 3 * MIB - 300 * KIB);
    add(bed, "log", "\n");
    add(bed, "log", endless);
    restart(bed, G_MAXINT64);
    TailLine line;
    assert_true(tail_next(bed->tail, &line));
    assert_int_equal(strlen(line.text), 300 * KIB);
    assert_reads(bed, "");
    add(bed, "log", "x\na\n");
    assert_reads(bed, "!a ");
}

static gboolean parse_id(G_GNUC_UNUSED void *parser, char *line, G_GNUC_UNUSED gboolean ended,
                         AccountingEntry *entry, GError **error)
{
    if (!g_ascii_isdigit(*line))
        return fail(error, ERROR_INVALID, "it is no id");
    entry->state = record_new(RECORD_JOB_STATE);
    entry->state->head.job = g_strdup(line);
    return TRUE;
}

TEST(a_follower_keeps_its_place_only_once_the_states_are_safe)
{
    Bed *bed = *state;
    g_autoptr(Collector) collector = collector_open();
    SchedulerSettings settings = {.state_directory = bed->directory, .output = collector_output(collector)};
    FollowerOptions options = {&(AccountingFormat){"test", parse_id}, bed->path, TAIL_ROTATED, "c", "place"};
    add(bed, "log", "1\n\nbad\n");
    follower_stop(follower_start(&settings, options, NULL));
    add(bed, "log", "2\n");
    collector_set_mood(collector, COLLECTOR_REFUSES);
    follower_stop(follower_start(&settings, options, NULL));
    collector_set_mood(collector, COLLECTOR_ACCEPTS);
    follower_stop(follower_start(&settings, options, NULL));

    assert_int_equal(collector_count(collector, RECORD_JOB_STATE), 2);
    const JobStateRecord *second = collector_last(collector, RECORD_JOB_STATE, "2");
    assert_string_equal(second->head.cluster, "c");
    assert_int_equal(collector_count(collector, RECORD_GAP), 1);
    assert_contains(((const GapRecord *)collector_nth(collector, RECORD_GAP, 0))->detail,
                    "byte 3: it is no id");
}

#define BED_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BED_TEST(a_line_waits_for_its_end_also_across_a_restart),
        BED_TEST(the_first_start_takes_whole_lines_of_the_backlog),
        BED_TEST(a_renamed_file_is_read_until_the_next_one_is_written_to),
        BED_TEST(several_rotations_are_followed_whether_or_not_it_ran_meanwhile),
        BED_TEST(a_file_that_was_copied_and_emptied_goes_on_in_its_copy),
        BED_TEST(a_place_that_is_gone_is_a_gap),
        BED_TEST(daily_files_are_read_in_the_order_of_their_names),
        BED_TEST(a_long_line_is_kept_and_an_endless_one_is_a_gap),
        BED_TEST(a_follower_keeps_its_place_only_once_the_states_are_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

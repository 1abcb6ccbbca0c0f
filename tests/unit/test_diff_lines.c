/* Unified diffs: what they look like, that they apply, and that hard texts are no trouble. */
#include <string.h>

#include "insight/diff/lines.h"
#include "unit.h"

static LineDiff *diff_of(const GString *before, const GString *after)
{
    g_autoptr(GBytes) a = g_bytes_new(before->str, before->len), b = g_bytes_new(after->str, after->len);
    return line_diff_new(a, "a", b, "b");
}

static char *text_of(const LineDiff *diff)
{
    gsize size;
    const char *text = g_bytes_get_data(diff->text, &size);
    return g_strndup(text ? text : "", size);
}

TEST(hunks_are_as_patch_reads_them)
{
    static const char *const cases[][3] = {
        {"x\n", "x\n", ""},
        {"", "x\n", "@@ -0,0 +1 @@\n+x\n"},
        {"x\ny\n", "", "@@ -1,2 +0,0 @@\n-x\n-y\n"},
        {"x\n", "x", "@@ -1 +1 @@\n-x\n+x\n\\ No newline at end of file\n"},
        {"x\n\xff\n", "x\r\n\xff\n", "@@ -1,2 +1,2 @@\n-x\n+x\r\n \xff\n"},
        {"a\n1\n2\n3\n4\n5\n6\nb\n", "1\n2\n3\n4\n5\n6\n",
         "@@ -1,8 +1,6 @@\n-a\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n"},
        {"a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\n",
         "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-b\n"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) before = g_string_new(cases[i][0]), after = g_string_new(cases[i][1]);
        g_autoptr(LineDiff) diff = diff_of(before, after);
        g_autofree char *text = text_of(diff);
        g_autofree char *wanted = g_strconcat(*cases[i][2] ? "--- a\n+++ b\n" : "", cases[i][2], NULL);
        assert_string_equal(text, wanted);
    }
}

/* Each line of both texts is a letter and its end. */
static void assert_applies(const LineDiff *diff, const GString *before, const GString *after)
{
    g_autofree char *text = text_of(diff);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) made = g_string_new(NULL);
    gsize at = 0;
    for (char **line = *text ? lines + 2 : lines; *line && **line; line++) {
        if (**line == '@') {
            for (gsize first = g_ascii_strtoull(*line + strlen("@@ -"), NULL, 10); at / 2 + 1 < first; at++)
                g_string_append_c(made, before->str[at]);
            continue;
        }
        if (**line != '+') {
            assert_int_equal((*line)[1], before->str[at]);
            at += 2;
        }
        if (**line != '-')
            g_string_append_printf(made, "%s\n", *line + 1);
    }
    assert_string_equal(g_string_append(made, before->str + at)->str, after->str);
}

static GString *random_lines(GRand *random, int count, int letters)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_c(g_string_append_c(text, (char)('a' + g_rand_int_range(random, 0, letters))), '\n');
    return text;
}

enum {
    MOST_LINES = 40
};

static guint longest_common(const GString *a, const GString *b)
{
    guint table[MOST_LINES + 1][MOST_LINES + 1] = {0};
    for (gsize x = 0; x < a->len / 2; x++) {
        for (gsize y = 0; y < b->len / 2; y++)
            table[x + 1][y + 1] =
                a->str[2 * x] == b->str[2 * y] ? table[x][y] + 1 : MAX(table[x][y + 1], table[x + 1][y]);
    }
    return table[a->len / 2][b->len / 2];
}

TEST(random_diffs_apply_and_are_the_shortest)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (int i = 0; i < 3000; i++) {
        int letters = g_rand_int_range(random, 1, 12);
        g_autoptr(GString) before = random_lines(random, g_rand_int_range(random, 0, MOST_LINES), letters);
        g_autoptr(GString) after = random_lines(random, g_rand_int_range(random, 0, MOST_LINES), letters);
        g_autoptr(LineDiff) diff = diff_of(before, after);
        assert_applies(diff, before, after);
        assert_int_equal(diff->removed, before->len / 2 - longest_common(before, after));
    }
}

TEST(many_edits_in_a_long_script_stay_apart)
{
    g_autoptr(GString) before = g_string_new(NULL), after = g_string_new(NULL);
    for (int i = 0; i < 100000; i++) {
        g_string_append_printf(before, "solve --case %d\n\n", i);
        g_string_append_printf(after, "solve --case %d%s\n\n", i, i % 50 ? "" : " --fast");
    }
    g_autoptr(LineDiff) diff = diff_of(before, after);
    assert_int_equal(diff->added, 2000);
    assert_int_equal(diff->removed, 2000);
    assert_false(diff->cut);
}

/* An exact search would take some 10^12 steps. */
TEST(four_megabytes_with_nothing_to_hold_on_to_are_cut)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    g_autoptr(GString) before = random_lines(random, 2 << 20, 2), after = random_lines(random, 2 << 20, 2);
    g_autoptr(LineDiff) diff = diff_of(before, after);
    assert_true(diff->cut && diff->added > 0);
    assert_int_equal(diff->added, diff->removed);
    assert_int_equal(g_bytes_get_size(diff->text), LONGEST_LINE_DIFF);
}

TEST(a_nul_is_a_byte_like_another)
{
    g_autoptr(GString) before = g_string_new_len("a\0b\n", 4), after = g_string_new_len("a\0c\n", 4);
    g_autoptr(LineDiff) diff = diff_of(before, after);
    static const char wanted[] = "--- a\n+++ b\n@@ -1 +1 @@\n-a\0b\n+a\0c\n";
    assert_int_equal(g_bytes_get_size(diff->text), sizeof wanted - 1);
    assert_memory_equal(g_bytes_get_data(diff->text, NULL), wanted, sizeof wanted - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hunks_are_as_patch_reads_them),
        cmocka_unit_test(random_diffs_apply_and_are_the_shortest),
        cmocka_unit_test(many_edits_in_a_long_script_stay_apart),
        cmocka_unit_test(four_megabytes_with_nothing_to_hold_on_to_are_cut),
        cmocka_unit_test(a_nul_is_a_byte_like_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

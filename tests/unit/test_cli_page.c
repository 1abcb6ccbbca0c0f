#include "documents.h"
#include "unit.h"

#include "cli/csv.h"
#include "cli/render.h"
#include "cli/table.h"

static Page *unicode_page(int width)
{
    return page_new((Terminal){.width = width, .unicode = TRUE});
}

TEST(users_text_cannot_drive_the_terminal)
{
    g_autoptr(Page) page = page_new((Terminal){.width = 80, .colour = TRUE, .unicode = TRUE});
    page_put(page, STYLE_BAD, "\033]0;x\a\r\n\xc2\x9b\xff\xc3\xa9");
    assert_string_equal(page->text->str, "\033[31m\\x1b]0;x\\x07\\r\\n\\xc2\\x9b\\xff\xc3\xa9\033[0m");
}

TEST(outside_utf8_all_is_ascii)
{
    g_autoptr(Page) page = page_new((Terminal){.width = 20});
    page_put(page, STYLE_BAD, "\xc3\x9b and a long tail");
    assert_string_equal(page->text->str, "\\xc3\\x9b and a lo...");
}

TEST(cuts_count_columns_not_bytes)
{
    g_autoptr(Page) page = unicode_page(80);
    assert_string_equal(page_cut(page, "計算計算", 8, CUT_END), "計算計算");
    assert_string_equal(page_cut(page, "計算計算", 6, CUT_END), "計算…");
    assert_string_equal(page_cut(page, "/計算/計算", 6, CUT_START), "…/計算");
    assert_string_equal(page_cut(page, "abc", 0, CUT_END), "");
}

TEST(long_text_wraps_below_its_start_and_loses_nothing)
{
    g_autoptr(Page) page = unicode_page(20);
    page_put(page, STYLE_PLAIN, "Key ");
    page_put_wrapped(page, STYLE_PLAIN, "one two three four /a/very/long/path/name");
    assert_string_equal(page->text->str, "Key one two three\n    four\n    /a/very/long/pat\n    h/name\n");
}

TEST(a_table_gives_up_optional_columns_and_then_the_start_of_paths)
{
    static const Column columns[] = {
        {"N", COLUMN_RIGHT}, {"UNUSED"}, {"NOTE", COLUMN_OPTIONAL}, {"PATH", COLUMN_PATH}, {0}};
    static const char *const cells[] = {"100", NULL, "fine", "/apps/gromacs/bin/gmx",
                                        NULL,  NULL, "",     "/bin/sh"};
    const struct {
        int width;
        const char *text;
    } cases[] = {
        {32, "  N  NOTE  PATH\n100  fine  /apps/gromacs/bin/gmx\n  -        /bin/sh\n"},
        {31, "  N  PATH\n100  /apps/gromacs/bin/gmx\n  -  /bin/sh\n"},
        {20, "  N  PATH\n100  …romacs/bin/gmx\n  -  /bin/sh\n"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Page) page = unicode_page(cases[i].width);
        g_autoptr(Table) table = table_new(page, columns, 0);
        for (gsize cell = 0; cell < G_N_ELEMENTS(cells); cell++)
            table_add(table, cells[cell]);
        table_print(table);
        assert_string_equal(page->text->str, cases[i].text);
    }
}

TEST(node_names_fold_into_ranges)
{
    const char *cases[][2] = {
        {"{'n':['node1']}", "node1"},
        {"{'n':['node1','node2','node3','node7','gpu1','login']}", "node[1-3,7],gpu1,login"},
        {"{'n':['n08','n09','n10','n12','n13']}", "n[08-10,12-13]"},
        {"{'n':['n9','n10','n011','n','r1n1','r2n1']}", "n[9-10,011],n,r1n1,r2n1"},
    };
    g_autoptr(Page) page = unicode_page(80);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) object = document_parse(cases[i][0]);
        assert_string_equal(format_nodes(page, object, "n"), cases[i][1]);
    }
}

TEST(a_sparkline_starts_at_zero_and_leaves_the_unknown_blank)
{
    g_autoptr(json_t) values = document_parse("[0,1,2,3,null,null,7,70]");
    g_autoptr(Page) page = unicode_page(80);
    g_autoptr(Page) ascii = page_new((Terminal){.width = 80});
    assert_string_equal(render_sparkline(page, values, 7, 8), "▁▂▃▄  ██");
    assert_string_equal(render_sparkline(page, values, 0, 4), "▁▁ ▁");
    assert_string_equal(render_sparkline(ascii, values, 7, 8), "_.:-  ##");
}

TEST(csv_is_quoted_and_holds_no_formula)
{
    g_autoptr(json_t) rows = document_parse(
        "[{'a':'=1+1','b':{'c':-0.1}},{'a':' @x','b':null},{'a':'x,\\u0022y\\u0022\\nz','b':{'c':true}},"
        "{'a':['-l','a b']},{'a':'x;=1'},{'a':'\\t+1'}]");
    g_autoptr(Page) page = unicode_page(20);
    csv_render(page, rows, "a,b.c");
    assert_string_equal(page->text->str,
                        "a,b.c\r\n'=1+1,-0.1\r\n' @x,\r\n\"x,\"\"y\"\"\nz\",true\r\n'-l 'a b',\r\n"
                        "\"x;=1\",\r\n\"'\t+1\",\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_text_cannot_drive_the_terminal),
        cmocka_unit_test(outside_utf8_all_is_ascii),
        cmocka_unit_test(cuts_count_columns_not_bytes),
        cmocka_unit_test(long_text_wraps_below_its_start_and_loses_nothing),
        cmocka_unit_test(a_table_gives_up_optional_columns_and_then_the_start_of_paths),
        cmocka_unit_test(node_names_fold_into_ranges),
        cmocka_unit_test(a_sparkline_starts_at_zero_and_leaves_the_unknown_blank),
        cmocka_unit_test(csv_is_quoted_and_holds_no_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

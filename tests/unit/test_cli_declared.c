/* The file of declared software, as people and spreadsheets write it. */
#include "documents.h"
#include "unit.h"

#include "cli/declared.h"

/* "ACCOUNT=SOFTWARE " for each, or the error's message. */
static char *read_sized(const char *data, gssize size)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "plan.csv", data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) declared = declared_read(path, &error);
    GString *text = g_string_new(error ? error->message : NULL);
    for (guint i = 0; declared && i < declared->len; i++) {
        const Declaration *declaration = declared->pdata[i];
        g_string_append_printf(text, "%s=%s ", declaration->account, declaration->software);
    }
    return g_string_free(text, FALSE);
}

#define EXPECTED "chem=GROMACS chem=VASP m\u00fcller=R "

TEST(every_spelling_of_one_table_reads_alike)
{
    const char *const files[] = {
        "account,software\nchem,GROMACS\nchem,VASP\nm\u00fcller,R\n",
        "account,software\nchem,GROMACS,VASP,\nm\u00fcller,R",
        "account,software\rchem,GROMACS; VASP.\rm\xfcller,R\r",
        "\ufeffAccount;Software\r\nchem;GROMACS, VASP\r\n;\r\nmu\u0308ller;R\u00a0\r\n",
        "sep=;\nProject;Notes;Applications\nchem;\"a \"\"b\"\";c\";\"GROMACS\nVASP\"\nm\u00fcller;;\uff32\n",
        "Software, by account\n\nSoftware:\tAccount:\nGROMACS\tchem\nVASP\t\n# it's \"old\nR\tm\u00fcller\n",
        "project,account,software,software\nx, chem , \"GROMACS\" ,VASP\n,account,software\n,m\u00fcller,R",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *found = read_sized(files[i], -1);
        assert_string_equal(found, EXPECTED);
    }
    for (int big = 0; big < 2; big++) {
        gsize size;
        g_autofree char *wide =
            g_convert(files[3], -1, big ? "UTF-16BE" : "UTF-16LE", "UTF-8", NULL, &size, NULL);
        g_autofree char *found = read_sized(wide, (gssize)size);
        assert_string_equal(found, EXPECTED);
    }
}

TEST(a_file_that_leaves_doubt_is_refused_with_its_line)
{
    const char *const cases[][2] = {
        {"", "has no header"},
        {"chem,GROMACS\n", "start it with the line account,software"},
        {"account,software\nchem,\n", "names no software"},
        {"account,software\n,R\n", "plan.csv:2: the row has no account"},
        {"account,software\na,\"b\nc\"\nchem,\"R\n", "plan.csv:4: a quote is never closed"},
        {"account,software,hours\nchem,GROMACS,VASP,100\n", "plan.csv:2: the row has more cells"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = read_sized(cases[i][0], -1);
        assert_contains(found, cases[i][1]);
    }
    g_autofree char *workbook = read_sized("PK\3\4\24\0\0\0", 8);
    assert_contains(workbook, "save it as CSV");
}

TEST(each_account_is_set_against_its_own_declarations)
{
    Declaration plan[] = {
        {"CHEM", "quantum espresso"}, {"chem", "VASP"}, {"chem", "vasp"}, {"idle", "R"}, {"phys", "gro*"}};
    g_autoptr(GPtrArray) declared = g_ptr_array_new();
    for (gsize i = 0; i < G_N_ELEMENTS(plan); i++)
        g_ptr_array_add(declared, &plan[i]);
    g_autoptr(json_t) used = document_parse("[{'account': null, 'software': 'R'},"
                                            " {'account': 'chem', 'software': 'GROMACS', 'jobs': 2},"
                                            " {'account': 'chem', 'software': 'QuantumESPRESSO'},"
                                            " {'account': 'phys', 'software': 'GROMACS'},"
                                            " {'account': 'phys', 'software': null}]");
    g_autoptr(json_t) rows = declared_compare(declared, used, NULL);
    assert_document(rows, "[{'account': null, 'status': 'undeclared'},"
                          " {'software': 'GROMACS', 'status': 'undeclared', 'jobs': 2},"
                          " {'software': 'QuantumESPRESSO', 'status': 'declared'},"
                          " {'account': 'chem', 'software': 'VASP', 'status': 'unused', 'jobs': 0},"
                          " {'account': 'idle', 'software': 'R', 'status': 'unused'},"
                          " {'account': 'phys', 'status': 'declared'}, {'status': 'undeclared'}]");
    json_array_clear(used);
    g_autoptr(json_t) narrowed = declared_compare(declared, used, "idle");
    assert_document(narrowed, "[{'account': 'idle'}]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_one_table_reads_alike),
        cmocka_unit_test(a_file_that_leaves_doubt_is_refused_with_its_line),
        cmocka_unit_test(each_account_is_set_against_its_own_declarations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

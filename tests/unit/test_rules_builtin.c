/* The built-in rules, on the paths in data/rules/paths.txt. */
#include "unit.h"

#include "software/rules.h"
#include "software/rules/codes.h"

static Rules *load_builtin(void)
{
    static const ConfigKey *const tables[] = {rules_keys, NULL};
    g_autoptr(Config) config = config_load(NULL, tables, NULL);
    return rules_load(config, NULL);
}

static const char *or_dash(const char *text)
{
    return text ? text : "-";
}

/* As the file has it: software, version and owner, and the local version if `whole`. */
static char *describe(const Rules *rules, const SoftwareClue *clue, gboolean whole, char **rule)
{
    g_auto(SoftwareName) name;
    rules_identify(rules, clue, &name);
    *rule = g_strdup_printf("[%s]", name.rule ? name.rule : "none");
    return g_strjoin(" | ", or_dash(name.software), or_dash(name.version),
                     name.user_compiled ? "user" : "site", whole ? or_dash(name.local_version) : NULL, NULL);
}

/* `question` is a path, perhaps followed by a package and its version. */
static gboolean check(const Rules *rules, const char *heading, const char *question, const char *expected)
{
    g_auto(GStrv) words = g_strsplit(question, " ", -1);
    g_auto(GStrv) fields = g_strsplit(expected, "|", -1);
    SoftwareClue clue = {words[0], words[1], words[1] ? words[2] : NULL};
    g_autofree char *rule = NULL;
    g_autofree char *found = describe(rules, &clue, g_strv_length(fields) > 3, &rule);
    if (g_str_equal(found, expected) && g_str_equal(rule, heading))
        return TRUE;
    print_error("%s\n  is  %s %s\n  not %s %s\n", question, found, rule, expected, heading);
    return FALSE;
}

TEST(paths_of_real_layouts_are_named)
{
    g_autoptr(Rules) rules = load_builtin();
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(TEST_DATA "/rules/paths.txt", &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const char *heading = "";
    int checked = 0, wrong = 0;
    for (char **line = lines; *line; line++) {
        if (**line == '[')
            heading = *line;
        if (**line != '/')
            continue;
        g_auto(GStrv) sides = g_strsplit(*line, " => ", 2);
        assert_non_null(sides[1]);
        wrong += !check(rules, heading, sides[0], sides[1]);
        checked++;
    }
    assert_int_equal(wrong, 0);
    assert_true(checked > 100);
}

TEST(no_name_or_executable_belongs_to_two_codes)
{
    for (const Code *code = codes; code->name; code++) {
        g_auto(GStrv) aliases = g_strsplit(code->aliases, " ", -1);
        g_auto(GStrv) executables = g_strsplit(code->executables, " ", -1);
        assert_ptr_equal(code_named(code->name, strlen(code->name)), code);
        for (char **alias = aliases; *alias; alias++)
            assert_ptr_equal(code_named(*alias, strlen(*alias)), code);
        for (char **executable = executables; *executable; executable++)
            assert_ptr_equal(code_of_executable(g_strdelimit(*executable, "#*", '\0')), code);
    }
}

TEST(a_replaced_file_and_foreign_bytes_keep_their_names)
{
    g_autoptr(Rules) rules = load_builtin();
    g_auto(SoftwareName) replaced, foreign;
    rules_identify(rules, &(SoftwareClue){"/home/a/bin/vasp_std (deleted)"}, &replaced);
    rules_identify(rules, &(SoftwareClue){"/apps/caf\xe9/1.2/bin/\xff"}, &foreign);
    assert_string_equal(replaced.software, "VASP");
    assert_string_equal(foreign.software, "caf\xe9");
    assert_string_equal(foreign.version, "1.2");
}

/* The sanitizers judge this one too. */
TEST(jumbled_paths_never_give_an_empty_name)
{
    static const char *const pieces[] = {
        "/",
        "/",
        "/",
        "/",
        "/",
        "/",
        "-",
        "-",
        "_",
        ".",
        "+",
        "1",
        "2.0",
        "v",
        "R",
        "g16",
        "\xff",
        "\n",
        "/apps/",
        "/home/",
        "/cvmfs/",
        "/usr/",
        "bin",
        "gcc",
        "vasp",
        "python",
        "eessi",
        "compat",
        "software",
        "spack",
        "conda",
        "pkgs",
        "envs",
        "store",
        "oneapi",
        "mpi",
        "views",
        "LCG_",
        "-foss-",
        "abcdefg",
        "easybuild",
        "abcdefghijklmnopqrstuvwxyz234567",
        "compilers_and_libraries_",
        "hpc_sdk/Linux_",
        "rocky",
    };
    g_autoptr(Rules) rules = load_builtin();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 30000; round++) {
        g_autoptr(GString) path = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 0, round % 100 ? 20 : 600); left > 0; left--)
            g_string_append(path, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_auto(SoftwareName) name;
        rules_identify(rules, &(SoftwareClue){path->str}, &name);
        if (g_strcmp0(name.software, "") == 0 || g_strcmp0(name.version, "") == 0 ||
            (name.software && !name.rule))
            fail_msg("%s is \"%s\" \"%s\"", path->str, or_dash(name.software), or_dash(name.version));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_of_real_layouts_are_named),
        cmocka_unit_test(no_name_or_executable_belongs_to_two_codes),
        cmocka_unit_test(a_replaced_file_and_foreign_bytes_keep_their_names),
        cmocka_unit_test(jumbled_paths_never_give_an_empty_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

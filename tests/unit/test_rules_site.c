/* A site's rules: sections of the configuration file, SAMS's files and Lmod's reverse map. */
#include "unit.h"

#include "software/rules.h"

#define SAMS "[software]\nsams_rules = other\n"
#define MAP "[software]\nlmod_reverse_map = other\n"
#define SAMS_RULES "sams.software.Regexp:\n  rules:\n"

/* Writes the files "conf" and "other". */
static Rules *try_load(const char *settings, const char *other, GError **error)
{
    static const ConfigKey *const tables[] = {rules_keys, NULL};
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "conf", settings, -1);
    g_autofree char *other_path = other ? scratch_write(directory, "other", other, -1) : NULL;
    g_autoptr(Config) config = config_load(path, tables, error);
    return config ? rules_load(config, error) : NULL;
}

static Rules *load(const char *settings, const char *other)
{
    g_autoptr(GError) error = NULL;
    Rules *rules = try_load(settings, other, &error);
    assert_no_error(error);
    return rules;
}

/* `expected` is "SOFTWARE|VERSION|LOCAL VERSION|MODULE|RULE", and then "|user" and "|ignored" if so. */
static void expect(const Rules *rules, const char *path, const char *expected)
{
    g_auto(SoftwareName) name;
    rules_identify(rules, &(SoftwareClue){path, .user = "alice", .account = "chem"}, &name);
    g_autofree char *rule = name.rule ? g_path_get_basename(name.rule) : NULL;
    const char *fields[] = {name.software, name.version, name.local_version, name.module, rule};
    g_autoptr(GString) found = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
        g_string_append_printf(found, "%s%s", i ? "|" : "", fields[i] ? fields[i] : "-");
    g_string_append_printf(found, "%s%s", name.user_compiled ? "|user" : "", name.ignored ? "|ignored" : "");
    assert_string_equal(found->str, expected);
}

TEST(the_first_rule_wins_over_later_and_built_in_ones)
{
    g_autoptr(Rules) rules =
        load("[rule.z]\npath = ^/apps/gromacs/\npath = /mdrun$\nsoftware = md\n"
             "[rule.a]\npath = ^/apps/(?<software>\\w+)/(\\d+)\\.(\\d+)\n"
             "version = {2}\nlocal_version = {{{2}_{3}}} for {job.user} of {job.account}\n",
             NULL);
    expect(rules, "/apps/gromacs/2024.1/bin/gmx", "md|-|-|-|conf:2");
    expect(rules, "/home/alice/mdrun", "md|-|-|-|conf:2");
    expect(rules, "/apps/vasp/6.4/vasp", "vasp|6|{6_4} for alice of chem|-|conf:6");
    expect(rules, "/sw/vasp/6.4/vasp", "VASP|6.4|6.4|-|built-in: application tree");
}

TEST(a_rule_with_no_name_keeps_the_built_in_one)
{
    g_autoptr(Rules) rules = load("[rule.quiet]\npath = ^/usr/bin/sleep$\nignore = yes\n"
                                  "[rule.contrib]\npath = ^/apps/(?<own>contrib/)?\nuser_compiled = {own}\n"
                                  "[rule.staff]\npath = ^/home/staff/\nuser_compiled = no\n",
                                  NULL);
    expect(rules, "/usr/bin/sleep", "sleep|-|-|-|conf:2|ignored");
    expect(rules, "/apps/contrib/vasp/6.4/vasp", "VASP|6.4|6.4|-|conf:5|user");
    expect(rules, "/apps/vasp/6.4/vasp", "VASP|6.4|6.4|-|conf:5");
    expect(rules, "/home/staff/vasp_std", "VASP|-|-|-|conf:8");
}

TEST(every_rewrite_applies_in_order)
{
    g_autoptr(Rules) rules =
        load("[rewrite.short]\nmatch_software = ^VASP$\nmatch_version = ^(\\d+)\\.\n"
             "version = {1}\nlocal_version = {software}-{version}\n"
             "[rewrite.old]\nmatch_version = ^5$\nsoftware = old {software}\nignore = yes\n",
             NULL);
    expect(rules, "/apps/vasp/6.4.2/vasp", "VASP|6|VASP-6.4.2|-|built-in: application tree");
    expect(rules, "/apps/vasp/5.4.4/vasp", "old VASP|5|VASP-5.4.4|-|built-in: application tree|ignored");
    expect(rules, "/apps/cp2k/5.1/cp2k", "CP2K|5.1|5.1|-|built-in: application tree");
}

TEST(a_pattern_may_start_with_text_that_a_match_lacks)
{
    g_autoptr(Rules) rules = load("[rule.a]\npath = ^/apps?/one\npath = /first/|/second/\npath = (?i)/loud/\n"
                                  "software = a\n",
                                  NULL);
    expect(rules, "/app/one", "a|-|-|-|conf:2");
    expect(rules, "/x/second/run", "a|-|-|-|conf:2");
    expect(rules, "/x/LOUD/run", "a|-|-|-|conf:2");
}

TEST(hostile_paths_are_harmless)
{
    g_autoptr(Rules) rules = load("[rule.runaway]\npath = (a+)+b\nsoftware = never\n"
                                  "[rule.deep]\npath = ^/(?:a|c)*d\nsoftware = never\n"
                                  "[rule.next]\npath = ^/(?<software>.)/(?<version>[^/]+)|a!$\n",
                                  NULL);
    g_autofree char *letters = g_strnfill(4000, 'a');
    g_autofree char *path = g_strconcat("/", letters, "!bd/a!", NULL);
    expect(rules, path, "-|-|-|-|conf:8");
    expect(rules, "/\xe5/\xff\x85/x", "\xe5|\xff\x85|-|-|conf:8");
    expect(rules, "/å/{job.user}/x", "å|{job.user}|-|-|conf:8");
}

TEST(sams_rules_mean_what_they_mean_in_sams)
{
    g_autoptr(Rules) rules = load("[software]\nsams_rules = " TEST_DATA "/rules/sams.yaml, other\n"
                                  "[rule.own]\npath = own$\nsoftware = own\n",
                                  SAMS_RULES "  - {match: /pkg/, software: second}\n");
    expect(rules, "/pkg/cp2k/8.1-gpu/run", "cp2k|8.1|8.1-gpu 100%|-|sams.yaml:7");
    expect(rules, "/pkg/cp2k/8.1-gpu/own", "own|-|-|-|conf:4");
    expect(rules, "/pkg/run", "second|-|-|-|other:3");
    expect(rules, "/pkg/vasp6/6.4.2/run", "VASP|6.4|vasp6/6.4.2|-|sams.yaml:7");
    expect(rules, "/pkg/myvasp/6.4.2/run", "myvasp|6.4.2|6.4.2 100%|-|sams.yaml:7");
    expect(rules, "/home/%(who)s/run", "by alice|-|%(who)s for chem|-|sams.yaml:11|user");
    expect(rules, "/home/bartholomew/run", "-|-|-|-|built-in: user directory|user");
    expect(rules, "/scratch/bob/run", "by alice|-|bob for chem|-|sams.yaml:17|user");
    expect(rules, "/scratch/bob/run\n", "-|-|-|-|built-in: user directory|user");
    expect(rules, "/bin/ls", "system|1.10|-|-|sams.yaml:19|ignored");
    expect(rules, "/usr/bin/ls", "ls|-|-|-|built-in: file name");
}

TEST(the_reverse_map_gives_modules_and_names)
{
    g_autoptr(Rules) rules = load(
        MAP,
        "{\"reverseMapT\": {\"/x/a/bin\": {\"pkg\": \"lammps/stable\"}, \"/x/a/scripts/\": "
        "\"bio/kit/1.9(gcc/12)\","
        "\"/usr/local/bin\": \"aaa/1\", \"/apps/bin\": \"aaa/1\", \"/home/admin/qe/lib64\": \"qe/7.2-gpu\","
        "\"/sw/software/R/4.3.2-gfbf-2023a/bin\": \"R/4.3\", \"/x/plain/bin\": \"plain\"}}");
    expect(rules, "/x/a/libexec/deep/run", "LAMMPS|stable|stable|lammps/stable|built-in: Lmod module");
    expect(rules, "/x/a/scripts/run", "kit|1.9|1.9|bio/kit/1.9|built-in: Lmod module");
    expect(rules, "/x/plain/bin/run", "plain|-|-|plain|built-in: Lmod module");
    expect(rules, "/x/ab/bin/run", "-|-|-|-|-");
    expect(rules, "/home/admin/qe/bin/pw.x", "Quantum ESPRESSO|7.2|7.2-gpu|qe/7.2-gpu|built-in: Lmod module");
    expect(rules, "/sw/software/R/4.3.2-gfbf-2023a/bin/R",
           "R|4.3.2|4.3.2-gfbf-2023a|R/4.3|built-in: EasyBuild");
    expect(rules, "/usr/local/bin/run", "run|-|-|-|built-in: file name");
    expect(rules, "/apps/kit/2/run", "kit|2|2|-|built-in: application tree");
    g_autofree char *modules = g_strjoinv(" ", (char **)rules_modules(rules));
    assert_string_equal(modules, "R/4.3 aaa/1 bio/kit/1.9 lammps/stable plain qe/7.2-gpu");

    g_autoptr(Rules) empty = load(MAP, "\xef\xbb\xbf{\"reverseMapT\": []}");
    assert_null(*rules_modules(empty));
}

TEST(a_fault_is_named_with_its_place)
{
    static const char *const cases[][3] = {
        {"[rule.a]\nsoftware = x\n", NULL, "conf:2: [rule.a] matches nothing"},
        {"[rule.a]\npath = x\n", NULL, "conf:2: [rule.a] does nothing"},
        {"[rule.a]\npath = (x\n", NULL, "conf:2: "},
        {"[rule.a]\npath = (x)\nsoftware = {2}\n", NULL, "conf:3: \"{2}\" uses the group 2"},
        {"[rule.a]\npath = x\nsoftware = {version}\n", NULL, "conf:3: \"{version}\" uses the group"},
        {"[rule.a]\npath = x\nsoftware = {x\n", NULL, "conf:3: cannot understand"},
        {"[rule.a]\npath = (?P<x>x)\nsoftware = %(x)s\n", NULL, "conf:3: cannot understand"},
        {"[rule.a]\npath = (x)\nsoftware = \\1\n", NULL, "conf:3: cannot understand"},
        {"[rule.a]\npath = (x)\nsoftware = $1\n", NULL, "conf:3: cannot understand"},
        {"[rule.a]\npath = (x)\nsoftware = ${1}\n", NULL, "conf:3: cannot understand"},
        {"[rule.a]\npath = x\nuser_compiled = nej\n", NULL, "conf:3: user_compiled cannot be"},
        {"[rewrite.a]\nsoftware = x\n", NULL, "conf:2: [rewrite.a] matches nothing"},
        {"[rewrite.a]\nsoftware = x\nmatch_version = *\n", NULL, "conf:3: "},
        {SAMS, NULL, "other: no such file or directory (mend sams_rules in [software])"},
        {SAMS, "", "other has no rules under sams.software.Regexp"},
        {SAMS, "a: b\n\tc: d\n", "other:2: "},
        {SAMS, "a: b\n\nc: \xe5\xe5\n", "other:3: "},
        {SAMS, SAMS_RULES "    match: x\n", "other:3: rules is not a list"},
        {SAMS, SAMS_RULES "  - x\n", "other:3: this rule matches nothing"},
        {SAMS, SAMS_RULES "  - &a {<<: *a}\n", "other:3: this rule matches nothing"},
        {SAMS, SAMS_RULES "  - match:\n    software: x\n", "other:3: this rule matches nothing"},
        {SAMS, SAMS_RULES "  - match: x\n", "other:3: this rule names nothing"},
        {SAMS, SAMS_RULES "  - match: [a]\n", "other:3: match is not text"},
        {SAMS, SAMS_RULES "  - software: x\n    match: (\n", "other:4: "},
        {SAMS, SAMS_RULES "  - match: x\n    software: 5%\n", "other:4: cannot understand"},
        {SAMS, SAMS_RULES "  - match: x\n    software: '%(a)s'\n", "other:4: \"%(a)s\" uses the group a"},
        {SAMS, SAMS_RULES "  - match: x\n    ignore: maybe\n", "other:4: ignore is neither"},
        {SAMS, SAMS_RULES "  rewrite:\n  - match: {software: x}\n", "other:4: this rewrite is not whole"},
        {MAP, "\nreverseMapT = {}\n", "other:2: this is not JSON"},
        {MAP, "{}", "other has no reverseMapT"},
        {MAP, "{\"reverseMapT\": {\"/a\": 1}}", "other names no module for /a"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Rules) rules = try_load(cases[i][0], cases[i][1], &error);
        assert_error_contains(error, cases[i][2]);
        assert_null(rules);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_rule_wins_over_later_and_built_in_ones),
        cmocka_unit_test(a_rule_with_no_name_keeps_the_built_in_one),
        cmocka_unit_test(every_rewrite_applies_in_order),
        cmocka_unit_test(a_pattern_may_start_with_text_that_a_match_lacks),
        cmocka_unit_test(hostile_paths_are_harmless),
        cmocka_unit_test(sams_rules_mean_what_they_mean_in_sams),
        cmocka_unit_test(the_reverse_map_gives_modules_and_names),
        cmocka_unit_test(a_fault_is_named_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

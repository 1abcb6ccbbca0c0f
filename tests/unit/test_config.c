#include "unit.h"

#include <string.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/units.h"

static const ConfigKey first_keys[] = {
    {"journal", "max_size", CONFIG_SIZE, "256M", "1M"},
    {"sample", "interval", CONFIG_DURATION, "10s"},
    {"sample", "depth", CONFIG_INTEGER, NULL, "1"},
    {"sample", "enabled", CONFIG_BOOLEAN, "yes"},
    {0},
};

static const ConfigKey second_keys[] = {
    {"capture", "source", CONFIG_CHOICE, "auto", "auto bpf procfs"},
    {"redact", "name", CONFIG_PATTERNS},
    {"sink.*", "path", CONFIG_TEXT},
    {0},
};

static const ConfigKey *const tables[] = {first_keys, second_keys, NULL};

static Config *load(const char *text, gssize size, GError **error)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "site.conf", text, size);
    return config_load(path, tables, error);
}

static Config *load_good(const char *text)
{
    g_autoptr(GError) error = NULL;
    Config *config = load(text, -1, &error);
    assert_no_error(error);
    return config;
}

TEST(without_a_file_or_a_line_the_fallbacks_hold)
{
    Config *configs[] = {config_load(NULL, tables, NULL), load_good(""), load_good("\xef\xbb\xbf"),
                         load_good("# x\n[journal]")};
    for (gsize i = 0; i < G_N_ELEMENTS(configs); i++) {
        g_autoptr(Config) config = configs[i];
        assert_int_equal(config_number(config, "journal", "max_size"), 256 * MIB);
        assert_int_equal(config_number(config, "sample", "enabled"), TRUE);
        assert_int_equal(config_number(config, "sample", "depth"), 0);
        assert_null(config_text(config, "sink.a", "path"));
    }
}

TEST(every_type_is_read)
{
    g_autoptr(Config) config =
        load_good("[sample]\ninterval = 2 min\ndepth = 3\nenabled = Off\n[capture]\nsource = BPF\n"
                  "[sink.B]\npath = /b\n[redact]\nname = ^A;#\nname = B$\n[sink.a]\npath = /a\n");
    assert_int_equal(config_number(config, "sample", "interval"), 2 * MINUTE_US);
    assert_int_equal(config_number(config, "sample", "depth"), 3);
    assert_int_equal(config_number(config, "sample", "enabled"), FALSE);
    assert_string_equal(config_text(config, "capture", "source"), "bpf");
    assert_string_equal(config_text(config, "sink.a", "path"), "/a");

    g_autofree const char **patterns = config_values(config, "redact", "name");
    g_autofree const char **sinks = config_sections(config, "sink.");
    g_autofree char *all_patterns = g_strjoinv(" ", (char **)patterns);
    g_autofree char *all_sinks = g_strjoinv(" ", (char **)sinks);
    assert_string_equal(all_patterns, "^A;# B$");
    assert_string_equal(all_sinks, "sink.b sink.a");
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
    const char *const texts[] = {
        "[sink.a]\npath=/a b",
        "\xef\xbb\xbf[sink.a]\r\npath = /a b\r\n",
        "\xef\xbb\xbf  # note\r[sink.a]\rpath = /a b\r",
        "\n\n  [ SINK.A ]  \n\n\t PATH \t:  /a b \t\n\n",
        "[sink.a] # note\n; note\npath = /a b ; note\n",
        "[sink.a]\npath = /a b\t# it's a \"note\"\n",
        "[sink.a]\npath = \"/a b\"\n",
        "[sink.a]\npath = '/a b' # it's a note\n",
        "[sink.a]\n\xc2\xa0\xc2\xa0path\xc2\xa0=\xc2\xa0/a b\xc2\xa0\n",
        "[sink.a]\npath = \xe2\x80\x9c/a b\xe2\x80\x9d\n",
        "# caf\xe9\n[sink.a]\npath = /a b\n",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Config) config = load_good(texts[i]);
        assert_string_equal(config_text(config, "sink.a", "path"), "/a b");
    }
}

TEST(values_are_kept_whole)
{
    g_autofree char *long_value = g_strnfill(5000, 'x');
    const char *const cases[][2] = {
        {"\"a ; b # c\"", "a ; b # c"},
        {"a#b;c=d:e", "a#b;c=d:e"},
        {"' a '", " a "},
        {"\"a\" or \"b\"", "\"a\" or \"b\""},
        {"\"open", "\"open"},
        {"/\xc3\x85/voil\xc3\xa0", "/\xc3\x85/voil\xc3\xa0"},
        {long_value, long_value},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("[sink.a]\npath = %s ; note\n", cases[i][0]);
        g_autoptr(Config) config = load_good(text);
        assert_string_equal(config_text(config, "sink.a", "path"), cases[i][1]);
    }
}

TEST(a_bad_line_is_named_with_its_cure)
{
    const char *const cases[][2] = {
        {"[journal]\n\nmax_sise = 1G",
         "site.conf:3: unknown key max_sise in [journal] (did you mean max_size in [journal]?)"},
        {"[jornal]\nmax_size = 1G", "(did you mean max_size in [journal]?)"},
        {"[journal]\ninterval = 1", "(did you mean interval in [sample]?)"},
        {"depth = 1", ":1: unknown key depth before any section"},
        {"[sink]\npath = /a", "(did you mean path in [sink.NAME]?)"},
        {"[sink.]\npath = /a", "(did you mean path in [sink.NAME]?)"},
        {"[sink.a123456789b123456789c123456789d123456789e123456789]\npath = /a",
         ":1: this section's name is too long"},
        {"[journal]\nmax_size = 1,5G", ":2: max_size cannot be \"1,5G\" (write a size"},
        {"[journal]\nmax_size = 256", "(write 1M or more)"},
        {"[journal]\nmax_size =", "max_size has no value"},
        {"[journal]\nmax_size = # 1G", "max_size has no value"},
        {"[journal]\r\nmax_size = 1G\r\nMAX_SIZE = 2G", ":3: max_size is also set on line 2"},
        {"[sample]\nenabled = maybe", "(write yes or no)"},
        {"[sample]\ndepth = 1.5", "(write a whole number)"},
        {"[capture]\nsource = magic", "(write one of: auto bpf procfs)"},
        {"[redact]\nname = (", "(write a Perl-style regular expression)"},
        {"[journal\nmax_size = 1G", ":1: cannot understand this line"},
        {"[journal] max_size = 1G", ":1: cannot understand this line"},
        {"[journal]\nmax_size 1G\nother = 1", ":2: cannot understand this line"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        if (load(cases[i][0], -1, &error))
            fail_msg("accepted: %s", cases[i][0]);
        assert_error_contains(error, cases[i][1]);
    }
}

TEST(what_is_no_text_file_is_refused)
{
    g_autoptr(GError) binary = NULL;
    assert_null(load("PK\3\4\0\0", 6, &binary));
    assert_error_contains(binary, "save it as plain text");
    g_autoptr(GError) missing = NULL;
    assert_null(config_load("/nonexistent/site.conf", tables, &missing));
    assert_error_contains(missing, "cannot read /nonexistent/site.conf: no such file");
    g_autoptr(GError) directory = NULL;
    assert_null(config_load("/", tables, &directory));
    assert_error_contains(directory, "is a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_file_or_a_line_the_fallbacks_hold),
        cmocka_unit_test(every_type_is_read),
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(values_are_kept_whole),
        cmocka_unit_test(a_bad_line_is_named_with_its_cure),
        cmocka_unit_test(what_is_no_text_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

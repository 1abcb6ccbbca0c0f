/* packaging/jobtrail.conf against the tables of keys. */
#include "unit.h"

#include "program/settings.c" // NOLINT(bugprone-suspicious-include): its tables are private

#define COMMENTED_FILE TEST_DATA "/../../packaging/jobtrail.conf"
#define EXAMPLE "  # example"

static char *read_commented_file(void)
{
    char *text = NULL;
    assert_true(g_file_get_contents(COMMENTED_FILE, &text, NULL, NULL));
    return text;
}

/* The file as it would be with every key and section switched on. */
static char *uncomment(const char *text)
{
    g_autoptr(GRegex) mark = g_regex_new("^#(?=\\[|\\w+ = )", G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace_literal(mark, text, -1, 0, "", 0, NULL);
}

TEST(it_shows_every_key_with_its_default)
{
    g_autofree char *commented = read_commented_file();
    g_autofree char *text = uncomment(commented);
    g_autoptr(GKeyFile) shown = g_key_file_new();
    assert_true(g_key_file_load_from_data(shown, text, -1, G_KEY_FILE_NONE, NULL));
    for (const ConfigKey *const *table = all_tables(); *table; table++) {
        for (const ConfigKey *key = *table; key->name; key++) {
            g_auto(GStrv) parts = g_strsplit(key->section, "*", 2);
            g_autofree char *section = g_strjoinv("NAME", parts);
            g_autofree char *value = g_key_file_get_value(shown, section, key->name, NULL);
            if (!value ||
                !(key->fallback ? g_str_equal(value, key->fallback) : g_str_has_suffix(value, EXAMPLE)))
                fail_msg("[%s] in packaging/jobtrail.conf needs the line \"#%s = %s\"", section, key->name,
                         key->fallback ? key->fallback : "VALUE" EXAMPLE);
        }
    }
}

TEST(every_key_that_it_shows_is_accepted)
{
    g_autofree char *commented = read_commented_file();
    g_autofree char *text = uncomment(commented);
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "jobtrail.conf", text, -1);
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = settings_load(path, &error);
    assert_no_error(error);
    assert_string_equal(config_text(config, "client", "server_user"), "jobtrail");
}

TEST(as_shipped_it_sets_nothing)
{
    g_autoptr(Config) config = settings_load(COMMENTED_FILE, NULL);
    assert_non_null(config);
    for (const ConfigKey *const *table = all_tables(); *table; table++) {
        for (const ConfigKey *key = *table; key->name; key++)
            assert_null(config_place(config, key->section, key->name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_shows_every_key_with_its_default),
        cmocka_unit_test(every_key_that_it_shows_is_accepted),
        cmocka_unit_test(as_shipped_it_sets_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every file that a site writes by hand, in every way that an editor saves one. */
#include "unit.h"

#include <string.h>
#include <sys/stat.h>

#include "base/credentials.h"
#include "base/saved_text.h"
#include "program/settings.h"
#include "server/secret.h"
#include "sink/token_file.h"
#include "software/rules.h"

typedef struct {
    const char *before, *line_end, *encoding;
} Saving;

static const Saving savings[] = {
    {"", "\n", "UTF-8"},
    {"", "\r\n", "UTF-8"},
    {"", "\r", "UTF-8"},
    {"\n \n", "\n\n", "UTF-8"},
    {BYTE_ORDER_MARK, "\r\n", "UTF-8"},
    {BYTE_ORDER_MARK, "\r\n", "UTF-16LE"},
    {BYTE_ORDER_MARK, "\n", "UTF-16BE"},
    {"", "\r\n", "UTF-16LE"},
};

/* What the file means, or NULL with an error. */
typedef char *Reader(const char *path, GError **error);

static char *read_bytes(Reader *read, const char *bytes, gsize size, GError **error)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "saved", bytes, (gssize)size);
    assert_int_equal(chmod(path, 0600), 0);
    return read(path, error);
}

static void assert_means(Reader *read, const char *text, const char *meaning)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (const Saving *saving = savings; saving < savings + G_N_ELEMENTS(savings); saving++) {
        gsize size;
        g_autoptr(GError) error = NULL;
        g_autofree char *joined = g_strjoinv(saving->line_end, lines);
        g_autofree char *whole = g_strconcat(saving->before, joined, NULL);
        g_autofree char *bytes = g_convert(whole, -1, saving->encoding, "UTF-8", NULL, &size, NULL);
        g_autofree char *found = read_bytes(read, bytes, size, &error);
        assert_no_error(error);
        assert_string_equal(found, meaning);
    }
    g_autoptr(GError) error = NULL;
    assert_null(read_bytes(read, "PK\3\4\0\0", 6, &error));
    assert_error_contains(error, "text");
}

static char *name_software(const Config *config, GError **error)
{
    g_autoptr(Rules) rules = config ? rules_load(config, error) : NULL;
    if (!rules)
        return NULL;
    g_auto(SoftwareName) name;
    rules_identify(rules, &(SoftwareClue){"/x/bär/3/bin/run"}, &name);
    return g_strdup_printf("%s %s", name.software, name.version);
}

static char *read_config(const char *path, GError **error)
{
    g_autoptr(Config) config = settings_read(path, error);
    return name_software(config, error);
}

static char *read_rule_file(const char *key, const char *path, GError **error)
{
    g_autoptr(Config) config = settings_read("/dev/null", NULL);
    config_override(config, "software", key, path);
    return name_software(config, error);
}

static char *read_sams(const char *path, GError **error)
{
    return read_rule_file("sams_rules", path, error);
}

static char *read_map(const char *path, GError **error)
{
    return read_rule_file("lmod_reverse_map", path, error);
}

static char *read_tokens(const char *path, GError **error)
{
    g_autoptr(GArray) tokens = token_file_read(path, error);
    GString *all = tokens ? g_string_new(NULL) : NULL;
    for (guint i = 0; tokens && i < tokens->len; i++) {
        const Token *token = &g_array_index(tokens, Token, i);
        g_string_append_printf(all, "<%s %s %s>", token->secret, token->role == ROLE_NODE ? "node" : "other",
                               token->cluster ? token->cluster : "any");
    }
    return all ? g_string_free(all, FALSE) : NULL;
}

static char *read_key(const char *path, GError **error)
{
    return secret_read_file(path, "session_key_file", error);
}

TEST(naming_rules_in_the_configuration)
{
    assert_means(read_config, "[rule.a]\npath = ^/x/bär/(\\d)\nsoftware = Bär\nversion = {1}\n", "Bär 3");
    assert_means(read_config, " [ Rule.A ] \n\tPATH=^/x/bär/(\\d) \n Software =Bär\nVERSION : {1} ", "Bär 3");
}

TEST(the_rules_of_sams)
{
    assert_means(read_sams,
                 "sams.software.Regexp:\n  rules:\n    - match: '^/x/bär/(?P<v>\\d)'\n      software: Bär\n"
                 "      version: '%(v)s'\n",
                 "Bär 3");
    assert_means(
        read_sams,
        "SAMS.software.regexp: \n  Rules: \n    - Match: '^/x/bär/(?P<v>\\d)' \n      Software: Bär \n"
        "      Version: '%(v)s'",
        "Bär 3");
}

TEST(the_reverse_map_of_lmod)
{
    assert_means(read_map, "{\"reverseMapT\": {\n \"/x/bär/3/bin\": {\"pkg\": \"Bär/3.1\"}\n}}\n", "Bär 3.1");
}

TEST(tokens)
{
    const char *meaning = "<aB= other any><cD== node East>";
    assert_means(read_tokens, "aB=\ncD== role=node cluster=East\n", meaning);
    assert_means(read_tokens, "# agents\n aB= \n\tcD==" NO_BREAK_SPACE "Role = NODE\tCLUSTER= East # note",
                 meaning);
}

TEST(a_token_line_that_could_grant_more_than_it_says_is_refused)
{
    const char *const lines[] = {"Role=node aB", "aB role node", "aB cluster= role=node",
                                 "aB cluster = # none"};
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(read_bytes(read_tokens, lines[i], strlen(lines[i]), &error));
        assert_error_contains(error, "saved:1: cannot understand this line");
    }
}

TEST(passwords_and_keys)
{
    assert_means(password_file_read, "päss word\n", "päss word");
    assert_means(read_key, " 0123456789abcdef0123456789abcdef \n", "0123456789abcdef0123456789abcdef");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(naming_rules_in_the_configuration),
        cmocka_unit_test(the_rules_of_sams),
        cmocka_unit_test(the_reverse_map_of_lmod),
        cmocka_unit_test(tokens),
        cmocka_unit_test(a_token_line_that_could_grant_more_than_it_says_is_refused),
        cmocka_unit_test(passwords_and_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

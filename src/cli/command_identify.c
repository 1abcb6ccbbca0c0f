#include <stdlib.h>
#include <string.h>

#include "cli/call.h"
#include "software/rules.h"
#include "software/system_package.h"

#define COLUMNS "path,software,version,local_version,user_compiled,ignored,module,rule,resolved_path"

/* Takes out . and .. by the text alone, as the path need not exist. */
static char *make_absolute(const char *path)
{
    g_autofree char *directory = g_path_is_absolute(path) ? g_strdup("/") : g_get_current_dir();
    g_autofree char *whole = g_build_filename(directory, path, NULL);
    g_auto(GStrv) pieces = g_strsplit(whole, "/", -1);
    GString *result = g_string_new(NULL);
    for (char **piece = pieces; *piece; piece++) {
        if (g_str_equal(*piece, "..") && result->len > 0)
            g_string_truncate(result, strrchr(result->str, '/') - result->str);
        else if (**piece && !g_str_equal(*piece, ".") && !g_str_equal(*piece, ".."))
            g_string_append_printf(result, "/%s", *piece);
    }
    if (result->len == 0 || g_str_has_suffix(path, "/"))
        g_string_append_c(result, '/');
    return g_string_free(result, FALSE);
}

static json_t *describe(const Rules *rules, const char *given)
{
    g_autofree char *path = make_absolute(given), *resolved = realpath(given, NULL);
    g_autofree char *package = NULL, *package_version = NULL;
    gboolean is_file = resolved && g_file_test(resolved, G_FILE_TEST_IS_REGULAR);
    if (is_file)
        system_package_of(resolved, &package, &package_version);
    g_auto(SoftwareName) name;
    rules_identify(rules, &(SoftwareClue){path, package, package_version}, &name);

    json_t *entry = json_object();
    json_put_text(entry, "path", given);
    json_put_text(entry, "software", name.software);
    json_put_text(entry, "version", name.version);
    json_put_text(entry, "local_version", name.local_version);
    json_object_set_new(entry, "user_compiled", json_boolean(name.user_compiled));
    json_object_set_new(entry, "ignored", json_boolean(name.ignored));
    json_put_text(entry, "module", name.module);
    json_put_text(entry, "rule", name.rule);
    json_put_text(entry, "resolved_path", is_file && !g_str_equal(resolved, path) ? resolved : NULL);
    return entry;
}

static void put_fact(Page *page, const char *label, const char *value)
{
    page_put_fact(page, label, 17, value);
}

static const char *field(Page *page, const json_t *entry, const char *name, const char *fallback)
{
    char *text = json_dup_text(entry, name);
    return text ? page_keep(page, text) : fallback;
}

static void put_entry(Page *page, const json_t *entry)
{
    const char *version = field(page, entry, "version", NULL);
    const char *local_version = field(page, entry, "local_version", NULL);
    if (page->text->len > 0)
        page_end_line(page);
    page_put_wrapped(page, STYLE_STRONG, field(page, entry, "path", ""));
    put_fact(page, "Software", field(page, entry, "software", "unknown"));
    put_fact(page, "Version", version);
    put_fact(page, "Local version", g_strcmp0(version, local_version) != 0 ? local_version : NULL);
    put_fact(page, "Module", field(page, entry, "module", NULL));
    put_fact(page, "User compiled", json_is_true(json_object_get(entry, "user_compiled")) ? "yes" : "no");
    put_fact(page, "Ignored", json_is_true(json_object_get(entry, "ignored")) ? "yes" : NULL);
    put_fact(page, "Rule", field(page, entry, "rule", "none matches"));
    put_fact(page, "Recorded as", field(page, entry, "resolved_path", NULL));
}

static gboolean perform(Call *call, GError **error)
{
    const Rules *rules = call_rules(call, error);
    if (!rules)
        return FALSE;
    g_autoptr(json_t) document = json_array();
    for (char **path = call->operands; *path; path++)
        json_array_append_new(document, describe(rules, *path));
    if (call_put_data(call, document, COLUMNS))
        return TRUE;
    for (gsize i = 0; i < json_array_size(document); i++)
        put_entry(call->page, json_array_get(document, i));
    return TRUE;
}

const Command command_identify = {
    "identify", "name the software at each path, and the rule that says so", OPERAND_WORDS, "PATH...", NULL,
    perform,
};

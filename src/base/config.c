#include "base/config.h"

#include <errno.h>
#include <ini.h>
#include <string.h>

#include "base/config_private.h"
#include "base/error.h"
#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_FILE_BYTES MIB
#define MAX_SECTION_BYTES 48 /* inih cuts longer names without a word */

/* Otherwise the byte 0x85, which many characters contain, would end a line. */
#define BYTES_OF_A_LINE (G_REGEX_RAW | G_REGEX_NEWLINE_LF)

typedef struct {
    Config *config;
    char **lines;
    guint line; /* the one being parsed, from 1 */
    GError *error;
} Parser;

static void entry_free(gpointer data)
{
    ConfigEntry *entry = data;
    g_free(entry->section);
    g_free(entry->value);
    g_free(entry);
}

Config *config_new(const char *path)
{
    Config *config = g_new(Config, 1);
    *config = (Config){g_strdup(path), g_ptr_array_new(), g_ptr_array_new_with_free_func(entry_free)};
    return config;
}

void config_add_entry(Config *config, const ConfigEntry *entry)
{
    ConfigEntry *copy = g_new(ConfigEntry, 1);
    *copy = (ConfigEntry){g_strdup(entry->section), entry->key, g_strdup(entry->value), entry->line};
    g_ptr_array_add(config->entries, copy);
}

static char *replace_all(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, BYTES_OF_A_LINE, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

static gboolean in_section(const ConfigKey *key, const char *section)
{
    return g_pattern_match_simple(key->section, section) && !g_str_has_suffix(section, ".");
}

static const ConfigKey *find_key(const Config *config, const char *section, const char *name)
{
    for (guint i = 0; i < config->keys->len; i++) {
        const ConfigKey *key = config->keys->pdata[i];
        if (g_ascii_strcasecmp(key->name, name) == 0 && in_section(key, section))
            return key;
    }
    return NULL;
}

static const ConfigEntry *find_entry(const Config *config, const char *section, const ConfigKey *key)
{
    for (guint i = 0; i < config->entries->len; i++) {
        const ConfigEntry *entry = config->entries->pdata[i];
        if (entry->key == key && g_str_equal(entry->section, section))
            return entry;
    }
    return NULL;
}

static gboolean is_among(const char *word, const char *choices)
{
    g_auto(GStrv) words = g_strsplit(choices, " ", -1);
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return g_strv_contains((const char *const *)words, lower);
}

static gboolean parse_number(ConfigType type, const char *text, gint64 *value)
{
    if (type == CONFIG_SIZE)
        return units_parse_size(text, value);
    if (type == CONFIG_DURATION)
        return units_parse_duration(text, value);
    if (type == CONFIG_INTEGER)
        return text_to_integer(text, value);
    gboolean flag, parsed = text_to_boolean(text, &flag);
    *value = flag;
    return parsed;
}

static gboolean check_number(const ConfigKey *key, const char *value, GError **error)
{
    static const char *const forms[] = {
        [CONFIG_INTEGER] = "a whole number",
        [CONFIG_BOOLEAN] = "yes or no",
        [CONFIG_SIZE] = "a size such as 256M",
        [CONFIG_DURATION] = "a duration such as 10s or 5m",
    };
    gint64 number, least;
    if (!parse_number(key->type, value, &number))
        return fail(error, ERROR_INVALID, "%s cannot be \"%s\" (write %s)", key->name, value,
                    forms[key->type]);
    if (key->allowed && parse_number(key->type, key->allowed, &least) && number < least)
        return fail(error, ERROR_INVALID, "%s cannot be %s (write %s or more)", key->name, value,
                    key->allowed);
    return TRUE;
}

static gboolean check_value(const ConfigKey *key, const char *value, GError **error)
{
    if (!*value)
        return fail(error, ERROR_INVALID, "%s has no value (give one, or remove the line)", key->name);
    if (key->type == CONFIG_TEXT)
        return TRUE;
    if (key->type == CONFIG_CHOICE)
        return is_among(value, key->allowed) ||
               fail(error, ERROR_INVALID, "%s cannot be \"%s\" (write one of: %s)", key->name, value,
                    key->allowed);
    if (key->type == CONFIG_PATTERNS) {
        g_autoptr(GRegex) pattern = g_regex_new(value, G_REGEX_RAW, 0, error);
        return pattern || error_advise(error, "write a Perl-style regular expression");
    }
    return check_number(key, value, error);
}

/* The section counts in the distance, so a right key under a wrong heading finds its heading. */
static gboolean reject_key(const Config *config, const char *section, const char *name, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) same_name = g_ptr_array_new();
    for (guint i = 0; i < config->keys->len; i++) {
        const ConfigKey *key = config->keys->pdata[i];
        g_autofree char *heading = replace_all(key->section, "\\*", "NAME");
        char *text = g_strdup_printf("%s in [%s]", key->name, in_section(key, section) ? section : heading);
        g_ptr_array_add(known, text);
        if (g_ascii_strcasecmp(key->name, name) == 0)
            g_ptr_array_add(same_name, text);
    }
    GPtrArray *choices = same_name->len > 0 ? same_name : known;
    g_ptr_array_add(choices, NULL);
    g_autofree char *given = *section ? g_strdup_printf("%s in [%s]", name, section)
                                      : g_strdup_printf("%s before any section", name);
    return fail(error, ERROR_INVALID, "unknown key %s (did you mean %s?)", given,
                text_nearest(given, (const char *const *)choices->pdata));
}

/* Takes off a comment, and the quotes that keep spaces, # and ; in a value. Editors curl quotes. */
static char *clean_value(const char *text)
{
    const char *pattern =
        "^[ \t]*(?|\"([^\"]*)\"|'([^']*)'|“(.*)”|‘(.*)’|(?=[#;])().*|(.*?))(?:[ \t]+[#;].*)?$";
    return replace_all(text, pattern, "\\1");
}

static gboolean add_entry(Parser *parser, const char *heading, const char *name, const char *text)
{
    g_autofree char *section = g_strstrip(g_ascii_strdown(heading, -1));
    g_autofree char *value = clean_value(text);
    const ConfigKey *key = find_key(parser->config, section, name);
    if (!key)
        return reject_key(parser->config, section, name, &parser->error);
    const ConfigEntry *earlier = find_entry(parser->config, section, key);
    if (earlier && key->type != CONFIG_PATTERNS)
        return fail(&parser->error, ERROR_INVALID, "%s is also set on line %u (keep one of them)", key->name,
                    earlier->line);
    if (!check_value(key, value, &parser->error))
        return FALSE;

    g_autofree char *lower = key->type == CONFIG_CHOICE ? g_ascii_strdown(value, -1) : NULL;
    config_add_entry(parser->config, &(ConfigEntry){section, key, lower ? lower : value, parser->line});
    return TRUE;
}

static int on_entry(void *data, const char *section, const char *name, G_GNUC_UNUSED const char *value)
{
    Parser *parser = data;
    return add_entry(parser, section, name, strpbrk(parser->lines[parser->line - 1], "=:") + 1);
}

static gboolean reject_line(GError **error)
{
    return fail(error, ERROR_INVALID, "cannot understand this line (write [section] or key = value)");
}

/* inih would drop whatever follows a heading. */
static gboolean check_heading(const char *line, GError **error)
{
    if (!g_regex_match_simple("^\\[[^]]*\\][ \t]*([#;].*)?$", line, BYTES_OF_A_LINE, 0))
        return reject_line(error);
    return strcspn(line + 1, "]") <= MAX_SECTION_BYTES ||
           fail(error, ERROR_INVALID, "this section's name is too long (keep it to %d bytes)",
                MAX_SECTION_BYTES);
}

/* inih takes an indented line for a continuation, has a short line buffer and ends a value at a semicolon
 * even within quotes. So it gets each line stripped, and on_entry goes back to the whole line for the value.
 */
static char *next_line(char *buffer, int size, void *data)
{
    Parser *parser = data;
    if (parser->error || !parser->lines[parser->line])
        return NULL;
    const char *line = g_strstrip(parser->lines[parser->line++]);
    g_strlcpy(buffer, line, size - 2);
    return *line != '[' || check_heading(line, &parser->error) ? buffer : NULL;
}

static gboolean parse_file(Config *config, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, MAX_FILE_BYTES);
    if (!bytes) {
        fail_errno(error, "cannot read %s", path);
        return error_advise(error, "name a readable file with --config");
    }
    g_autofree char *text = saved_text_decode(bytes);
    if (!text || g_bytes_get_size(bytes) == MAX_FILE_BYTES)
        return fail(error, ERROR_INVALID, "%s is not a short text file (save it as plain text, in UTF-8)",
                    path);

    /* These come with pasted text, and nobody can see them. */
    g_autofree char *plain = replace_all(text, BYTE_ORDER_MARK "|" NO_BREAK_SPACE, " ");
    g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
    Parser parser = {.config = config, .lines = lines};
    int bad_line = ini_parse_stream(next_line, &parser, on_entry, &parser);
    if (bad_line == 0 && !parser.error)
        return TRUE;
    if (bad_line == 0) {
        bad_line = (int)parser.line;
    } else if (!parser.error || (guint)bad_line != parser.line) {
        g_clear_error(&parser.error);
        reject_line(&parser.error);
    }
    g_propagate_prefixed_error(error, parser.error, "%s:%d: ", path, bad_line);
    return FALSE;
}

Config *config_load(const char *path, const ConfigKey *const *tables, GError **error)
{
    g_autoptr(Config) config = config_new(path);
    for (; *tables; tables++) {
        for (const ConfigKey *key = *tables; key->name; key++)
            g_ptr_array_add(config->keys, (gpointer)key);
    }
    return !path || parse_file(config, path, error) ? g_steal_pointer(&config) : NULL;
}

void config_free(Config *config)
{
    g_ptr_array_unref(config->keys);
    g_ptr_array_unref(config->entries);
    g_free(config->path);
    g_free(config);
}

static const ConfigKey *declared_key(const Config *config, const char *section, const char *name)
{
    const ConfigKey *key = find_key(config, section, name);
    if (!key)
        g_error("configuration key %s in [%s] is not declared", name, section);
    return key;
}

const char *config_text(const Config *config, const char *section, const char *name)
{
    const ConfigKey *key = declared_key(config, section, name);
    const ConfigEntry *entry = find_entry(config, section, key);
    return entry ? entry->value : key->fallback;
}

void config_override(Config *config, const char *section, const char *name, const char *value)
{
    ConfigEntry *entry = g_new(ConfigEntry, 1);
    *entry = (ConfigEntry){g_strdup(section), declared_key(config, section, name), g_strdup(value)};
    g_ptr_array_insert(config->entries, 0, entry);
}

gint64 config_number(const Config *config, const char *section, const char *name)
{
    const char *text = config_text(config, section, name);
    gint64 value = 0;
    if (text)
        parse_number(declared_key(config, section, name)->type, text, &value);
    return value;
}

const char **config_values(const Config *config, const char *section, const char *name)
{
    const ConfigKey *key = declared_key(config, section, name);
    const char **values = g_new0(const char *, config->entries->len + 1);
    for (guint i = 0, count = 0; i < config->entries->len; i++) {
        const ConfigEntry *entry = config->entries->pdata[i];
        if (entry->key == key && g_str_equal(entry->section, section))
            values[count++] = entry->value;
    }
    return values;
}

const char **config_sections(const Config *config, const char *prefix)
{
    const char **sections = g_new0(const char *, config->entries->len + 1);
    for (guint i = 0, count = 0; i < config->entries->len; i++) {
        const ConfigEntry *entry = config->entries->pdata[i];
        if (g_str_has_prefix(entry->section, prefix) && !g_strv_contains(sections, entry->section))
            sections[count++] = entry->section;
    }
    return sections;
}

char *config_place(const Config *config, const char *section, const char *name)
{
    const ConfigEntry *entry = find_entry(config, section, declared_key(config, section, name));
    return entry ? g_strdup_printf("%s:%u", config->path, entry->line) : NULL;
}

char *config_resolve_path(const Config *config, const char *path)
{
    if (!config->path || g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *directory = g_path_get_dirname(config->path);
    return g_build_filename(directory, path, NULL);
}

gboolean config_blame(const Config *config, const char *section, const char *name, GError **error)
{
    g_autofree char *place = config_place(config, section, name);
    g_prefix_error(error, "%s%s[%s]: ", place ? place : "", place ? ": " : "", section);
    return FALSE;
}

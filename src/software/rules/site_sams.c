/* SAMS's YAML: the lists `rules` and `rewrite` under sams.software.Regexp. The rest of a file is not ours. */
#include "software/rules/site.h"

#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/text.h"
#include "software/rules/text_file.h"

#define SECTION "sams.software.Regexp"
#define MAX_MERGES 64 /* followed in one search; an anchor may include itself */

typedef struct {
    const char *path;
    yaml_document_t document;
} Reader;

typedef gboolean (*EntryReader)(Reader *reader, const yaml_node_t *entry, Rule *rule, GError **error);
typedef gboolean (*RuleSetter)(Rule *rule, Field field, const char *text, const char *place, GError **error);

static char *place_of(const Reader *reader, const yaml_node_t *node)
{
    return g_strdup_printf("%s:%zu", reader->path, node->start_mark.line + 1);
}

static gboolean reject(const Reader *reader, const yaml_node_t *node, const char *what, const char *fault,
                       GError **error)
{
    g_autofree char *place = place_of(reader, node);
    return fail(error, ERROR_INVALID, "%s: %s %s", place, what, fault);
}

/* NULL for a list or a map. */
static const char *text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    gboolean null = g_str_equal(text, "~") || g_ascii_strcasecmp(text, "null") == 0;
    return null && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? "" : text;
}

static const yaml_node_t *node_at(Reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

/* Of keys that repeat, the last counts, as in Python. */
static const yaml_node_t *own_value(Reader *reader, const yaml_node_t *map, const char *key)
{
    if (map->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.top; pair > map->data.mapping.pairs.start;) {
        pair--;
        const char *name = text_of(node_at(reader, pair->key));
        if (name && g_ascii_strcasecmp(name, key) == 0)
            return node_at(reader, pair->value);
    }
    return NULL;
}

/* Looks also in the maps that "<<" merges in. */
static const yaml_node_t *value_of(Reader *reader, const yaml_node_t *map, const char *key)
{
    g_autoptr(GQueue) maps = g_queue_new();
    for (int merges = 0; map && merges < MAX_MERGES; merges++, map = g_queue_pop_head(maps)) {
        const yaml_node_t *value = own_value(reader, map, key), *merged = own_value(reader, map, "<<");
        if (value)
            return value;
        if (merged)
            g_queue_push_head(maps, (void *)merged);
        if (map->type != YAML_SEQUENCE_NODE)
            continue;
        for (const int *item = map->data.sequence.items.top; item > map->data.sequence.items.start;)
            g_queue_push_head(maps, (void *)node_at(reader, *--item));
    }
    return NULL;
}

static gboolean read_value(Reader *reader, const yaml_node_t *map, const char *key, RuleSetter set,
                           Rule *rule, Field field, GError **error)
{
    const yaml_node_t *node = value_of(reader, map, key);
    if (!node)
        return TRUE;
    if (!text_of(node))
        return reject(reader, node, key, "is not text (put its value in quotes)", error);
    g_autofree char *place = place_of(reader, node);
    return set(rule, field, text_of(node), place, error);
}

static gboolean read_name(Reader *reader, const yaml_node_t *map, RuleSetter set, Rule *rule, GError **error)
{
    for (Field field = 0; field < NAME_FIELDS; field++) {
        if (!read_value(reader, map, field_name(field, DIALECT_SAMS), set, rule, field, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean has_name(Reader *reader, const yaml_node_t *map)
{
    for (Field field = 0; field < NAME_FIELDS; field++) {
        if (value_of(reader, map, field_name(field, DIALECT_SAMS)))
            return TRUE;
    }
    return FALSE;
}

static gboolean read_flag(Reader *reader, const yaml_node_t *map, const char *key, gboolean *flag,
                          GError **error)
{
    const yaml_node_t *node = value_of(reader, map, key);
    const char *text = node ? text_of(node) : "";
    *flag = FALSE;
    if (text && (!*text || text_to_boolean(text, flag)))
        return TRUE;
    return reject(reader, node, key, "is neither true nor false (write one of them)", error);
}

static gboolean read_rule(Reader *reader, const yaml_node_t *entry, Rule *rule, GError **error)
{
    gboolean user_provided;
    const yaml_node_t *match = value_of(reader, entry, "match");
    if (!match || g_strcmp0(text_of(match), "") == 0)
        return reject(reader, entry, "this rule", "matches nothing (add match: 'REGULAR-EXPRESSION')", error);
    if (!read_value(reader, entry, "match", rule_set_pattern, rule, FIELD_PATH, error) ||
        !read_name(reader, entry, rule_set_template, rule, error) ||
        !read_flag(reader, entry, "ignore", &rule->ignore, error) ||
        !read_flag(reader, entry, "user_provided", &user_provided, error))
        return FALSE;
    if (!rule->templates[FIELD_SOFTWARE] && !rule->ignore)
        return reject(reader, entry, "this rule", "names nothing (add software: NAME)", error);
    return rule_set_template(rule, FIELD_USER_COMPILED, user_provided ? "yes" : "", rule->place, error);
}

static gboolean read_rewrite(Reader *reader, const yaml_node_t *entry, Rule *rule, GError **error)
{
    const yaml_node_t *match = value_of(reader, entry, "match"), *update = value_of(reader, entry, "update");
    if (!has_name(reader, match) || !has_name(reader, update))
        return reject(reader, entry, "this rewrite",
                      "is not whole (give it match and update, each with software, version or versionstr)",
                      error);
    return read_name(reader, match, rule_set_pattern, rule, error) &&
           read_name(reader, update, rule_set_template, rule, error);
}

static gboolean read_list(Reader *reader, const yaml_node_t *section, const char *key, EntryReader read,
                          GPtrArray *rules, GError **error)
{
    const yaml_node_t *list = value_of(reader, section, key);
    if (!list || g_strcmp0(text_of(list), "") == 0)
        return TRUE;
    if (list->type != YAML_SEQUENCE_NODE)
        return reject(reader, list, key, "is not a list (start each entry with a dash)", error);
    for (const int *item = list->data.sequence.items.start; item < list->data.sequence.items.top; item++) {
        const yaml_node_t *entry = node_at(reader, *item);
        g_autofree char *place = place_of(reader, entry);
        Rule *rule = rule_new(DIALECT_SAMS, place);
        g_ptr_array_add(rules, rule);
        if (!read(reader, entry, rule, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_document(Reader *reader, SiteRules *site, GError **error)
{
    const yaml_node_t *section = value_of(reader, yaml_document_get_root_node(&reader->document), SECTION);
    if (!value_of(reader, section, "rules") && !value_of(reader, section, "rewrite"))
        return fail(error, ERROR_INVALID,
                    "%s has no rules under " SECTION " (name the file that sams-software-updater reads)",
                    reader->path);
    return read_list(reader, section, "rules", read_rule, site->rules, error) &&
           read_list(reader, section, "rewrite", read_rewrite, site->rewrites, error);
}

/* For a bad byte, libyaml gives an offset and no line. */
static gsize problem_line(const yaml_parser_t *parser, const char *text)
{
    if (parser->error != YAML_READER_ERROR)
        return parser->problem_mark.line + 1;
    gsize line = 1;
    for (gsize i = 0; i < parser->problem_offset && text[i]; i++)
        line += text[i] == '\n';
    return line;
}

static gboolean parse(Reader *reader, const char *text, GError **error)
{
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const guchar *)text, strlen(text));
    gboolean parsed = yaml_parser_load(&parser, &reader->document);
    if (!parsed)
        fail(error, ERROR_INVALID, "%s:%zu: %s (write YAML in UTF-8, indented with spaces)", reader->path,
             problem_line(&parser, text), parser.problem);
    yaml_parser_delete(&parser);
    return parsed;
}

gboolean site_rules_read_sams(SiteRules *site, const char *path, GError **error)
{
    g_autofree char *text = text_file_read(path, "sams_rules", error);
    Reader reader = {path};
    if (!text || !parse(&reader, text, error))
        return FALSE;
    gboolean read = read_document(&reader, site, error);
    yaml_document_delete(&reader.document);
    return read;
}

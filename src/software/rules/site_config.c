/* The [rule.NAME] and [rewrite.NAME] sections of the configuration file. */
#include "software/rules/site.h"

#include "base/error.h"
#include "base/text.h"

typedef struct {
    const Config *config;
    const char *name;
} Section;

static char *place_of(const Section *section, const char *key)
{
    return config_place(section->config, section->name, key);
}

static gboolean has_any_template(const Rule *rule)
{
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (rule->templates[field])
            return TRUE;
    }
    return FALSE;
}

/* Where a rule gives no value for a field, a group of the field's name does. */
static gboolean read_name(Rule *rule, const Section *section, GError **error)
{
    const Pattern *path = rule->patterns[FIELD_PATH];
    for (Field field = 0; field < NAME_FIELDS; field++) {
        const char *key = field_name(field, DIALECT_OWN);
        const char *text = config_text(section->config, section->name, key);
        g_autofree char *place = place_of(section, key);
        g_autofree char *group = g_strdup_printf("{%s}", key);
        if (!text && path && pattern_has_group(path, key))
            text = group;
        if (text && !rule_set_template(rule, field, text, place, error))
            return FALSE;
    }
    rule->ignore = config_number(section->config, section->name, "ignore") != 0;
    return TRUE;
}

static gboolean read_user_compiled(Rule *rule, const Section *section, GError **error)
{
    const char *text = config_text(section->config, section->name, "user_compiled");
    g_autofree char *place = place_of(section, "user_compiled");
    gboolean fixed = FALSE;
    if (!text)
        return TRUE;
    if (text_to_boolean(text, &fixed))
        return rule_set_template(rule, FIELD_USER_COMPILED, fixed ? "yes" : "", place, error);
    if (!g_regex_match_simple("^\\{\\w+\\}$", text, G_REGEX_RAW, 0))
        return fail(error, ERROR_INVALID, "%s: user_compiled cannot be \"%s\" (write yes, no or {GROUP})",
                    place, text);
    return rule_set_template(rule, FIELD_USER_COMPILED, text, place, error);
}

/* "FILE:LINE" of one of the section's keys. */
static char *section_place(const Section *section, const char *kind)
{
    for (const ConfigKey *key = rules_keys; key->name; key++) {
        char *place = g_str_equal(key->section, kind) ? place_of(section, key->name) : NULL;
        if (place)
            return place;
    }
    g_return_val_if_reached(NULL);
}

static gboolean check_effect(const Rule *rule, const Section *section, GError **error)
{
    if (has_any_template(rule) || config_text(section->config, section->name, "ignore"))
        return TRUE;
    return fail(error, ERROR_INVALID, "%s: [%s] does nothing (add software = NAME, or ignore = yes)",
                rule->place, section->name);
}

static gboolean read_rule(SiteRules *site, const Section *section, GError **error)
{
    g_autofree char *place = section_place(section, "rule.*");
    g_autofree const char **paths = config_values(section->config, section->name, "path");
    if (!*paths)
        return fail(error, ERROR_INVALID, "%s: [%s] matches nothing (add path = REGULAR-EXPRESSION)", place,
                    section->name);
    for (const char **path = paths; *path; path++) {
        Rule *rule = rule_new(DIALECT_OWN, place);
        g_ptr_array_add(site->rules, rule);
        if (!rule_set_pattern(rule, FIELD_PATH, *path, place, error) || !read_name(rule, section, error) ||
            !read_user_compiled(rule, section, error) || !check_effect(rule, section, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_rewrite(SiteRules *site, const Section *section, GError **error)
{
    g_autofree char *place = section_place(section, "rewrite.*");
    Rule *rule = rule_new(DIALECT_OWN, place);
    g_ptr_array_add(site->rewrites, rule);
    gboolean matches = FALSE;
    for (Field field = 0; field < NAME_FIELDS; field++) {
        g_autofree char *key = g_strconcat("match_", field_name(field, DIALECT_OWN), NULL);
        g_autofree char *key_place = place_of(section, key);
        const char *text = config_text(section->config, section->name, key);
        if (text && !rule_set_pattern(rule, field, text, key_place, error))
            return FALSE;
        matches |= text != NULL;
    }
    if (!matches)
        return fail(error, ERROR_INVALID,
                    "%s: [%s] matches nothing (add match_software = REGULAR-EXPRESSION)", place,
                    section->name);
    return read_name(rule, section, error) && check_effect(rule, section, error);
}

gboolean site_rules_read_config(SiteRules *site, const Config *config, GError **error)
{
    g_autofree const char **names = config_sections(config, "");
    for (const char **name = names; *name; name++) {
        Section section = {config, *name};
        if (g_str_has_prefix(*name, "rule.") && !read_rule(site, &section, error))
            return FALSE;
        if (g_str_has_prefix(*name, "rewrite.") && !read_rewrite(site, &section, error))
            return FALSE;
    }
    return TRUE;
}

#include "software/rules.h"

#include "software/rules/builtin.h"
#include "software/rules/reverse_map.h"
#include "software/rules/site.h"

const ConfigKey rules_keys[] = {
    {"software", "sams_rules", CONFIG_TEXT},
    {"software", "lmod_reverse_map", CONFIG_TEXT},
    {"rule.*", "path", CONFIG_PATTERNS},
    {"rule.*", "software", CONFIG_TEXT},
    {"rule.*", "version", CONFIG_TEXT},
    {"rule.*", "local_version", CONFIG_TEXT},
    {"rule.*", "user_compiled", CONFIG_TEXT},
    {"rule.*", "ignore", CONFIG_BOOLEAN},
    {"rewrite.*", "match_software", CONFIG_TEXT},
    {"rewrite.*", "match_version", CONFIG_TEXT},
    {"rewrite.*", "match_local_version", CONFIG_TEXT},
    {"rewrite.*", "software", CONFIG_TEXT},
    {"rewrite.*", "version", CONFIG_TEXT},
    {"rewrite.*", "local_version", CONFIG_TEXT},
    {"rewrite.*", "ignore", CONFIG_BOOLEAN},
    {0},
};

struct Rules {
    SiteRules *site;
    ReverseMap *map;
};

typedef gboolean (*FileReader)(Rules *rules, const char *path, GError **error);

static gboolean read_sams(Rules *rules, const char *path, GError **error)
{
    return site_rules_read_sams(rules->site, path, error);
}

static gboolean read_map(Rules *rules, const char *path, GError **error)
{
    return reverse_map_read(rules->map, path, error);
}

/* The key holds paths between commas. */
static gboolean read_files(Rules *rules, const Config *config, const char *key, FileReader read,
                           GError **error)
{
    const char *value = config_text(config, "software", key);
    g_auto(GStrv) written = g_strsplit(value ? value : "", ",", -1);
    for (char **each = written; *each; each++) {
        if (!*g_strstrip(*each))
            continue;
        g_autofree char *path = config_resolve_path(config, *each);
        if (!read(rules, path, error))
            return FALSE;
    }
    return TRUE;
}

Rules *rules_load(const Config *config, GError **error)
{
    g_autoptr(Rules) rules = g_new(Rules, 1);
    *rules = (Rules){site_rules_new(), reverse_map_new()};
    if (!site_rules_read_config(rules->site, config, error) ||
        !read_files(rules, config, "sams_rules", read_sams, error) ||
        !read_files(rules, config, "lmod_reverse_map", read_map, error))
        return NULL;
    return g_steal_pointer(&rules);
}

void rules_free(Rules *rules)
{
    site_rules_free(rules->site);
    reverse_map_free(rules->map);
    g_free(rules);
}

void rules_identify(const Rules *rules, const SoftwareClue *clue, SoftwareName *name)
{
    *name = (SoftwareName){.module = g_strdup(reverse_map_find(rules->map, clue->path))};
    builtin_identify(clue, name);
    site_rules_apply(rules->site, clue, name);
}

void software_name_clear(SoftwareName *name)
{
    g_free(name->software);
    g_free(name->version);
    g_free(name->local_version);
    g_free(name->module);
    g_free(name->rule);
    *name = (SoftwareName){0};
}

const char *const *rules_modules(const Rules *rules)
{
    return reverse_map_modules(rules->map);
}

const char *rules_module_of(const Rules *rules, const char *path)
{
    return reverse_map_find(rules->map, path);
}

static gboolean any_uses_owner(const GPtrArray *rules)
{
    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        for (Field field = 0; field < FIELD_COUNT; field++) {
            const char *const *blanks =
                rule->templates[field] ? template_blanks(rule->templates[field]) : NULL;
            if (blanks && (g_strv_contains(blanks, BLANK_USER) || g_strv_contains(blanks, BLANK_ACCOUNT)))
                return TRUE;
        }
    }
    return FALSE;
}

gboolean rules_use_owner(const Rules *rules)
{
    return any_uses_owner(rules->site->rules) || any_uses_owner(rules->site->rewrites);
}

#include "base/config_changes.h"

#include <string.h>

#include "base/config_private.h"

const ConfigKey config_all_keys[] = {{"*", "*"}, {0}};

static gboolean is_chosen(const ConfigEntry *entry, const ConfigKey *keys)
{
    while (keys->name && !(g_pattern_match_simple(keys->section, entry->section) &&
                           g_pattern_match_simple(keys->name, entry->key->name)))
        keys++;
    return keys->name != NULL;
}

static char *join_values(const Config *config, const char *section, const char *name)
{
    g_autofree const char **values = config_values(config, section, name);
    return g_strjoinv("\n", (char **)values);
}

static gboolean means_the_same(const Config *first, const Config *second, const ConfigEntry *entry)
{
    const char *section = entry->section, *name = entry->key->name;
    const char *before = config_text(first, section, name), *after = config_text(second, section, name);
    if (!before || !after)
        return FALSE;
    if (entry->key->type == CONFIG_TEXT || entry->key->type == CONFIG_CHOICE)
        return g_str_equal(before, after);
    if (entry->key->type != CONFIG_PATTERNS)
        return config_number(first, section, name) == config_number(second, section, name);
    g_autofree char *all_before = join_values(first, section, name);
    g_autofree char *all_after = join_values(second, section, name);
    return g_str_equal(all_before, all_after);
}

static void list_changes(const Config *config, const Config *other, const ConfigKey *keys, GPtrArray *names)
{
    for (guint i = 0; i < config->entries->len; i++) {
        const ConfigEntry *entry = config->entries->pdata[i];
        if (!is_chosen(entry, keys) || means_the_same(config, other, entry))
            continue;
        g_autofree char *name = g_strdup_printf("%s in [%s]", entry->key->name, entry->section);
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
}

char *config_name_changes(const Config *first, const Config *second, const ConfigKey *keys)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    list_changes(second, first, keys, names);
    list_changes(first, second, keys, names);
    g_ptr_array_add(names, NULL);
    return names->pdata[0] ? g_strjoinv(", ", (char **)names->pdata) : NULL;
}

/* Only among sections with names of the site's own does the order matter. */
static gboolean is_reordered(const Config *first, const Config *second, const char *pattern)
{
    if (!g_str_has_suffix(pattern, ".*"))
        return FALSE;
    g_autofree char *prefix = g_strndup(pattern, strlen(pattern) - 1);
    g_autofree const char **before = config_sections(first, prefix);
    g_autofree const char **after = config_sections(second, prefix);
    guint same = 0;
    while (before[same] && g_strcmp0(before[same], after[same]) == 0)
        same++;
    return before[same] || after[same];
}

gboolean config_differs(const Config *first, const Config *second, const ConfigKey *keys)
{
    g_autofree char *changes = config_name_changes(first, second, keys);
    while (keys->name && !is_reordered(first, second, keys->section))
        keys++;
    return changes || keys->name;
}

void config_take_values(Config *config, const Config *source, const ConfigKey *keys)
{
    for (guint i = config->entries->len; i-- > 0;) {
        if (is_chosen(config->entries->pdata[i], keys))
            g_ptr_array_remove_index(config->entries, i);
    }
    for (guint i = 0; i < source->entries->len; i++) {
        if (is_chosen(source->entries->pdata[i], keys))
            config_add_entry(config, source->entries->pdata[i]);
    }
}

const char *config_file(const Config *config)
{
    return config->path;
}

Config *config_copy(const Config *config)
{
    Config *copy = config_new(config->path);
    for (guint i = 0; i < config->keys->len; i++)
        g_ptr_array_add(copy->keys, config->keys->pdata[i]);
    config_take_values(copy, config, config_all_keys);
    return copy;
}

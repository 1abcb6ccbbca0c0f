#include "software/rules/reverse_map.h"

#include <string.h>

#include "base/error.h"
#include "base/order.h"
#include "record/json.h"
#include "software/rules/text_file.h"
#include "software/rules/words.h"

#define CURE "make it with spider -o jsonReverseMapT $MODULEPATH"

struct ReverseMap {
    GHashTable *modules;     /* a set, which owns the names */
    GHashTable *directories; /* those in the file, to their modules */
    GHashTable *trees;       /* the parents of its bin and lib */
    const char **sorted;
};

ReverseMap *reverse_map_new(void)
{
    ReverseMap *map = g_new(ReverseMap, 1);
    map->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->trees = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->sorted = g_new0(const char *, 1);
    return map;
}

void reverse_map_free(ReverseMap *map)
{
    g_hash_table_unref(map->modules);
    g_hash_table_unref(map->directories);
    g_hash_table_unref(map->trees);
    g_free(map->sorted);
    g_free(map);
}

/* xalt_rmapT writes "openmpi/4.1(gcc/12.2)" for a module that needs another loaded first. */
static const char *add_module(ReverseMap *map, const char *written)
{
    g_autofree char *name = g_strndup(written, strcspn(written, "("));
    if (!g_hash_table_contains(map->modules, name))
        g_hash_table_add(map->modules, g_strdup(name));
    return g_hash_table_lookup(map->modules, name);
}

/* A module that adds /usr/local/bin or /apps/bin to the PATH does not own all that is there. */
static gboolean is_common(const char *directory)
{
    const char *last = strrchr(directory, '/');
    return !last || last == directory || word_kind(last + 1) == WORD_SITE ||
           word_kind(last + 1) == WORD_USER || g_str_equal(directory, "/usr/local");
}

/* Where several modules share a directory, the choice must not depend on the file's order. */
static void claim(GHashTable *table, const char *directory, const char *module)
{
    const char *earlier = g_hash_table_lookup(table, directory);
    if (!earlier || strcmp(module, earlier) < 0)
        g_hash_table_insert(table, g_strdup(directory), (void *)module);
}

static void add_directory(ReverseMap *map, const char *written, const char *module)
{
    g_autofree char *directory = g_strdup(written);
    for (gsize size = strlen(directory); size > 0 && directory[size - 1] == '/';)
        directory[--size] = '\0';
    if (is_common(directory))
        return;
    g_autofree char *tree = g_path_get_dirname(directory);
    if (word_kind(strrchr(directory, '/') + 1) == WORD_INSIDE) {
        if (is_common(tree))
            return;
        claim(map->trees, tree, module);
    }
    claim(map->directories, directory, module);
}

static void sort_modules(ReverseMap *map)
{
    guint count;
    g_free(map->sorted);
    map->sorted = (const char **)g_hash_table_get_keys_as_array(map->modules, &count);
    qsort(map->sorted, count, sizeof *map->sorted, order_texts);
}

static gboolean add_entries(ReverseMap *map, const char *path, json_t *entries, GError **error)
{
    /* Lua has one kind of table, and writes an empty one as an array. */
    if (!json_is_object(entries) && !(json_is_array(entries) && json_array_size(entries) == 0))
        return fail(error, ERROR_INVALID, "%s has no reverseMapT (" CURE ")", path);
    const char *directory;
    json_t *entry;
    json_object_foreach(entries, directory, entry)
    {
        const char *module = json_string_value(json_is_object(entry) ? json_object_get(entry, "pkg") : entry);
        if (!module || !*module)
            return fail(error, ERROR_INVALID, "%s names no module for %s (" CURE ")", path, directory);
        add_directory(map, directory, add_module(map, module));
    }
    sort_modules(map);
    return TRUE;
}

gboolean reverse_map_read(ReverseMap *map, const char *path, GError **error)
{
    g_autofree char *text = text_file_read(path, "lmod_reverse_map", error);
    if (!text)
        return FALSE;
    json_error_t fault;
    g_autoptr(json_t) document = json_loads(text, 0, &fault);
    if (!document)
        return fail(error, ERROR_INVALID, "%s:%d: this is not JSON: %s (" CURE ")", path, fault.line,
                    fault.text);
    return add_entries(map, path, json_object_get(document, "reverseMapT"), error);
}

const char *reverse_map_find(const ReverseMap *map, const char *path)
{
    if (g_hash_table_size(map->directories) == 0)
        return NULL;
    g_autofree char *directory = g_strdup(path);
    const char *module = NULL;
    for (char *end; !module && (end = strrchr(directory, '/'));) {
        *end = '\0';
        module = g_hash_table_lookup(map->directories, directory);
        if (!module)
            module = g_hash_table_lookup(map->trees, directory);
    }
    return module;
}

const char *const *reverse_map_modules(const ReverseMap *map)
{
    return map->sorted;
}

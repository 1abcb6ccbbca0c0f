/* Modules and language packages, which are known by name and version. */
#include <string.h>

#include "base/list.h"
#include "insight/diff/comparison.h"

/* Maps each name to the set of its versions, in which "" is unknown. */
static GHashTable *catalogue_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
}

/* Takes the name. */
static void catalogue_add(GHashTable *catalogue, char *name, const char *version)
{
    GHashTable *versions = g_hash_table_lookup(catalogue, name);
    if (versions)
        g_free(name);
    else
        g_hash_table_insert(catalogue, name,
                            versions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
    if (*version)
        g_hash_table_add(versions, g_strdup(version));
}

/* NULL if it lacks the name, and "" if no version is known. */
static const char *catalogue_versions(Comparison *comparison, GHashTable *catalogue, const char *name)
{
    GHashTable *set = g_hash_table_lookup(catalogue, name);
    if (!set)
        return NULL;
    g_autoptr(GPtrArray) versions = sorted_keys(set);
    g_ptr_array_add(versions, NULL);
    return comparison_keep(comparison, g_strjoinv(", ", (char **)versions->pdata));
}

static GPtrArray *names_in_either(GHashTable *before, GHashTable *after)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < 2; i++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, i ? after : before);
        for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
            g_hash_table_add(names, name);
    }
    return sorted_keys(names);
}

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static GHashTable *list_modules(const Side *side)
{
    GHashTable *catalogue = catalogue_new();
    g_autoptr(GBytes) modules = records_unite(side->job->uses, offsetof(UsesRecord, modules));
    for (const char *module = NULL; (module = list_next(modules, module));) {
        const char *slash = strrchr(module, '/');
        catalogue_add(catalogue, g_strndup(module, slash ? (gsize)(slash - module) : strlen(module)),
                      slash ? slash + 1 : "");
    }
    return catalogue;
}

static void note_own_module(Comparison *comparison, const Side *side, const char *name, const char *versions)
{
    if (versions && !*versions)
        g_ptr_array_add(side->modules, (void *)comparison_printf(comparison, "%s", name));
    g_auto(GStrv) each = g_strsplit(versions ? versions : "", ", ", -1);
    for (char **version = each; *version; version++)
        g_ptr_array_add(side->modules, (void *)comparison_printf(comparison, "%s/%s", name, *version));
}

typedef struct {
    const char *name;
    gboolean is_root;
} Setting;

static char *no_stem(G_GNUC_UNUSED const char *path)
{
    return g_strdup("");
}

static void take_setting(Comparison *comparison, const char *before, const char *after, void *context)
{
    const Setting *setting = context;
    if (comparison_is_alike(comparison, before, after))
        return;
    comparison_add(comparison, SECTION_MODULES, change_between(before, after), setting->name, before, after,
                   NULL);
    if (setting->is_root && before && after) {
        g_ptr_array_add(comparison->before.roots, (void *)comparison_printf(comparison, "%s", before));
        g_ptr_array_add(comparison->after.roots, (void *)comparison_printf(comparison, "%s", after));
    }
}

static void compare_settings(Comparison *comparison, gsize offset, Setting setting)
{
    g_autoptr(GBytes) a = records_unite(comparison->before.job->uses, offset);
    g_autoptr(GBytes) b = records_unite(comparison->after.job->uses, offset);
    g_autoptr(GHashTable) before = set_of_list(a), after = set_of_list(b);
    comparison_pair(comparison, before, after, no_stem, take_setting, &setting);
}

void compare_modules(Comparison *comparison)
{
    if (!comparison_knows(comparison, SECTION_MODULES, comparison->before.job->uses->len > 0,
                          comparison->after.job->uses->len > 0, "modules, libraries or packages"))
        return;
    g_autoptr(GHashTable) before = list_modules(&comparison->before),
                          after = list_modules(&comparison->after);
    g_autoptr(GPtrArray) names = names_in_either(before, after);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const char *a = catalogue_versions(comparison, before, name);
        const char *b = catalogue_versions(comparison, after, name);
        if (g_strcmp0(a, b) != 0 && comparison_add(comparison, SECTION_MODULES, change_between(a, b), name,
                                                   unless_empty(a), unless_empty(b), NULL)) {
            note_own_module(comparison, &comparison->before, name, a);
            note_own_module(comparison, &comparison->after, name, b);
        }
    }
    compare_settings(comparison, offsetof(UsesRecord, environments), (Setting){"virtual environment", TRUE});
    compare_settings(comparison, offsetof(UsesRecord, containers), (Setting){"container image", FALSE});
}

/* The key is the language and the name, with a slash between them. */
static void add_packages(GHashTable *catalogue, const Program *program)
{
    for (PackageName package = {0}; package_next(program->packages, &package);)
        catalogue_add(catalogue, g_strconcat(package.language, "/", package.name, NULL), package.version);
}

static GHashTable *list_packages(const Side *side)
{
    GHashTable *catalogue = catalogue_new();
    for (guint i = 0; i < side->programs->len; i++)
        add_packages(catalogue, side->programs->pdata[i]);
    return catalogue;
}

/* An interpreter that only one job ran explains its packages. */
static GHashTable *list_packages_of_pairs(const Comparison *comparison)
{
    GHashTable *catalogue = catalogue_new();
    for (guint i = 0; i < comparison->program_pairs->len; i++) {
        const ProgramPair *pair = &g_array_index(comparison->program_pairs, ProgramPair, i);
        add_packages(catalogue, pair->before);
        add_packages(catalogue, pair->after);
    }
    return catalogue;
}

void compare_packages(Comparison *comparison)
{
    if (comparison->before.job->uses->len == 0 || comparison->after.job->uses->len == 0)
        return;
    g_autoptr(GHashTable) before = list_packages(&comparison->before),
                          after = list_packages(&comparison->after);
    g_autoptr(GHashTable) of_pairs = list_packages_of_pairs(comparison);
    g_autoptr(GPtrArray) keys = names_in_either(before, after);
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i], *name = strchr(key, '/') + 1;
        const char *a = catalogue_versions(comparison, before, key);
        const char *b = catalogue_versions(comparison, after, key);
        if (g_strcmp0(a, b) == 0 || (!(a && b) && !g_hash_table_contains(of_pairs, key)))
            continue;
        if (a && b &&
            !comparison_knows(comparison, SECTION_PACKAGES, *a != '\0', *b != '\0',
                              comparison_printf(comparison, "version of %s", name)))
            continue;
        g_autofree char *language = g_strndup(key, name - 1 - key);
        comparison_add(comparison, SECTION_PACKAGES, change_between(a, b), name, unless_empty(a),
                       unless_empty(b), unless_empty(language));
    }
}

/* Executables, and the libraries of those that both jobs ran. */
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "insight/diff/comparison.h"

enum {
    BUILD_ID_DIGITS = 12
};

typedef struct {
    GHashTable *before, *after; /* Programs by path */
    GPtrArray *unidentified;
} Executables;

static GHashTable *programs_by_path(const Side *side)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < side->programs->len; i++) {
        Program *program = side->programs->pdata[i];
        if (program->totals->path && *program->totals->path == '/')
            g_hash_table_insert(table, program->totals->path, program);
    }
    return table;
}

/* python3.11 and python3.12 are one program, and libfoo-2.1.so.3 and libfoo.so.4 one library. */
static char *stem_of(const char *path)
{
    char *stem = g_path_get_basename(path), *ending = strstr(stem, ".so");
    gsize length = ending ? (gsize)(ending - stem) : strlen(stem), kept = length;
    while (kept > 1 && strchr("0123456789.-", stem[kept - 1]))
        kept--;
    /* The 2 of bzip2, and the 1 of step1, are part of the name. */
    if (!memchr(stem + kept, '.', length - kept) && stem[kept] != '-')
        kept = length;
    stem[kept] = '\0';
    return stem;
}

static const char *describe_package(Comparison *comparison, const Program *program)
{
    const UsesRecord *uses = program->uses;
    if (!uses->system_package || !uses->system_version)
        return NULL;
    return comparison_printf(comparison, "%s %s", uses->system_package, uses->system_version);
}

static const char *describe_build(Comparison *comparison, const Program *program)
{
    GBytes *ids = program->uses->build_ids;
    guint count = list_length(ids);
    const char *text = comparison_printf(comparison, "build %.*s", BUILD_ID_DIGITS, list_next(ids, NULL));
    return count > 1 ? comparison_printf(comparison, "%s and %u more", text, count - 1) : text;
}

/* The store gives only the links that the viewer may see. */
static const char *describe_rebuilding(Comparison *comparison, const Program *program)
{
    const RecordBatch *links = comparison->after.job->links;
    for (guint i = 0; i < links->len; i++) {
        const LinkRecord *link = links->pdata[i];
        if (g_strcmp0(link->build_id, list_next(program->uses->build_ids, NULL)) == 0)
            return comparison_join(
                comparison, "rebuilt", " at ",
                comparison_keep(comparison, clock_format(link->head.time_us, CLOCK_SECONDS)));
    }
    return "rebuilt";
}

static void compare_builds(Comparison *comparison, const ProgramPair *pair, GPtrArray *unidentified)
{
    const char *path = pair->after->totals->path;
    const char *a = describe_package(comparison, pair->before),
               *b = describe_package(comparison, pair->after);
    GBytes *before = pair->before->uses->build_ids, *after = pair->after->uses->build_ids;
    gboolean identified = list_next(before, NULL) && list_next(after, NULL);
    if (a && b && !g_str_equal(a, b))
        comparison_add(comparison, SECTION_EXECUTABLES, CHANGE_CHANGED, path, a, b, NULL);
    else if (identified && !g_bytes_equal(before, after))
        comparison_add(comparison, SECTION_EXECUTABLES, CHANGE_CHANGED, path,
                       describe_build(comparison, pair->before), describe_build(comparison, pair->after),
                       describe_rebuilding(comparison, pair->after));
    else if (!identified && !(a && b))
        g_ptr_array_add(unidentified, (void *)path);
}

/* PREFIX, for a program in PREFIX/bin that is not the system's. */
static const char *find_prefix(Comparison *comparison, const char *path)
{
    const char *bin = g_strrstr(path, "/bin/");
    if (!bin || bin == path || g_str_has_prefix(path, "/usr/bin/"))
        return NULL;
    return comparison_keep(comparison, g_strndup(path, bin - path));
}

static void note_move(Comparison *comparison, const char *before, const char *after)
{
    g_autofree char *name = g_path_get_basename(after);
    comparison_add(comparison, SECTION_EXECUTABLES, CHANGE_CHANGED, name, before, after, NULL);
    const char *a = find_prefix(comparison, before), *b = find_prefix(comparison, after);
    if (a && b && !g_str_equal(a, b)) {
        g_ptr_array_add(comparison->before.roots, (void *)a);
        g_ptr_array_add(comparison->after.roots, (void *)b);
    }
}

static void take_executables(Comparison *comparison, const char *before, const char *after, void *context)
{
    Executables *executables = context;
    if (!before || !after) {
        comparison_add(comparison, SECTION_EXECUTABLES, change_between(before, after),
                       before ? before : after, NULL, NULL, NULL);
        return;
    }
    ProgramPair pair = {g_hash_table_lookup(executables->before, before),
                        g_hash_table_lookup(executables->after, after)};
    g_array_append_val(comparison->program_pairs, pair);
    if (comparison_is_alike(comparison, before, after))
        compare_builds(comparison, &pair, executables->unidentified);
    else
        note_move(comparison, before, after);
}

void compare_executables(Comparison *comparison)
{
    g_autoptr(GHashTable) before = programs_by_path(&comparison->before);
    g_autoptr(GHashTable) after = programs_by_path(&comparison->after);
    if (!comparison_knows(comparison, SECTION_EXECUTABLES, g_hash_table_size(before) > 0,
                          g_hash_table_size(after) > 0, "executables"))
        return;
    g_autoptr(GPtrArray) unidentified = g_ptr_array_new();
    comparison_pair(comparison, before, after, stem_of, take_executables,
                    &(Executables){before, after, unidentified});
    if (unidentified->len == 0)
        return;
    const char *names = unidentified->pdata[0];
    if (unidentified->len > 1)
        names = comparison_printf(comparison, "%s or %u more", names, unidentified->len - 1);
    comparison_doubt(comparison, SECTION_EXECUTABLES,
                     comparison_printf(comparison, "whether %s changed, for lack of a build id", names));
}

static void add_libraries(GHashTable *libraries, const Side *side, const Program *program)
{
    for (const char *path = NULL; (path = list_next(program->uses->libraries, path));) {
        if (!g_hash_table_contains(libraries, path) && !side_has_from_package(side, path))
            g_hash_table_insert(libraries, (void *)path, program->totals->path);
    }
}

typedef struct {
    GHashTable *before, *after; /* by path, a program that loaded it */
} Libraries;

static void take_libraries(Comparison *comparison, const char *before, const char *after, void *context)
{
    const Libraries *libraries = context;
    if (comparison_is_alike(comparison, before, after) ||
        ((!before || side_has_from_module(&comparison->before, before)) &&
         (!after || side_has_from_module(&comparison->after, after))))
        return;
    const char *path = after ? after : before;
    g_autofree char *stem = stem_of(path);
    g_autofree char *program =
        g_path_get_basename(g_hash_table_lookup(after ? libraries->after : libraries->before, path));
    gboolean both = before && after;
    comparison_add(comparison, SECTION_LIBRARIES, change_between(before, after), both ? stem : path,
                   both ? before : NULL, both ? after : NULL,
                   comparison_join(comparison, "in", " ", program));
}

void compare_libraries(Comparison *comparison)
{
    g_autoptr(GHashTable) before = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) after = g_hash_table_new(g_str_hash, g_str_equal);
    gboolean doubted = FALSE;
    for (guint i = 0; i < comparison->program_pairs->len; i++) {
        const ProgramPair *pair = &g_array_index(comparison->program_pairs, ProgramPair, i);
        /* A static program has none, and so has one whose libraries were not seen. */
        gboolean had = list_next(pair->before->uses->libraries, NULL) != NULL;
        gboolean has = list_next(pair->after->uses->libraries, NULL) != NULL;
        if (had != has && !doubted) {
            comparison_knows(comparison, SECTION_LIBRARIES, had, has,
                             comparison_join(comparison, "libraries of", " ", pair->after->totals->path));
            doubted = TRUE;
        }
        if (!had || !has)
            continue;
        add_libraries(before, &comparison->before, pair->before);
        add_libraries(after, &comparison->after, pair->after);
    }
    comparison_pair(comparison, before, after, stem_of, take_libraries, &(Libraries){before, after});
}

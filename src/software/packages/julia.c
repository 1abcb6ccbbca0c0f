/* Julia loads a package from PROJECT/src/NAME.jl, or from a cache in DEPOT/compiled/vX.Y/NAME whose header
 * names that file. The version is in the project's Project.toml. */
#include <string.h>
#include <unistd.h>

#include "software/packages/language.h"
#include "software/packages/metadata.h"
#include "software/user_file.h"

#define DEPOT_TAG "@depot"

enum {
    CACHE_HEADER_BYTES = 256 * 1024
};

static gboolean is_standard(const char *path)
{
    return strstr(path, "/stdlib/v1.") || strstr(path, "/share/julia/compiled/");
}

/* A project's directory is packages/NAME/SLUG in a depot, and NAME or NAME.jl elsewhere. */
static gboolean is_entry_point(const char *path)
{
    return g_regex_match_simple("/(?|packages/(\\w+)/\\w+|(\\w+)(?:\\.jl)?)/src/\\1\\.jl$", path, G_REGEX_RAW,
                                0);
}

static json_t *note(Trail *trail, const char *path, gboolean mapped)
{
    gboolean cache = g_str_has_suffix(path, mapped ? ".so" : ".ji") && strstr(path, "/compiled/v");
    gboolean source = !mapped && g_str_has_suffix(path, ".jl") && is_entry_point(path);
    return (cache || source) && !is_standard(path) ? trail_ask(trail, path) : NULL;
}

static PackageRecord *read_project(const char *entry_point)
{
    g_autofree char *directory = metadata_match(entry_point, "^(/.*)/src/\\w+\\.jl$");
    g_autofree char *name = metadata_match(entry_point, "/(\\w+)\\.jl$");
    if (!directory || is_standard(directory))
        return NULL;
    g_autofree char *project = metadata_read(directory, "Project.toml", METADATA_HEAD_BYTES);
    if (!project)
        project = metadata_read(directory, "JuliaProject.toml", METADATA_HEAD_BYTES);
    if (!project && !strstr(directory, "/packages/"))
        return NULL;
    g_autofree char *first_table = metadata_match(project, "^([ \\t]*\\[(?s:.*))");
    if (project && first_table)
        project[strlen(project) - strlen(first_table)] = '\0';
    g_autofree char *version = metadata_match(project, "^version[ \\t]*=[ \\t]*[\"']([^\"'\\n]*)[\"']");
    return package_new(name, version, directory);
}

/* In the header, a path follows its length as a 32-bit number. */
static char *find_path(GBytes *header, const char *ending)
{
    gsize size;
    const char *data = g_bytes_get_data(header, &size);
    const char *found = size ? memmem(data, size, ending, strlen(ending)) : NULL;
    if (!found)
        return NULL;
    const char *end = found + strlen(ending);
    for (const char *start = found; start - data >= 4 && end - start < PATH_MAX; start--) {
        gint32 length;
        memcpy(&length, start - 4, 4);
        if (length == end - start)
            return g_strndup(start, length);
    }
    return NULL;
}

/* The tag may mean another depot than the cache's. A Julia that writes it also opens the source. */
static char *resolve_depot(const char *path, const char *depot)
{
    if (!g_str_has_prefix(path, DEPOT_TAG))
        return g_strdup(path);
    g_autofree char *resolved = g_strconcat(depot, path + strlen(DEPOT_TAG), NULL);
    return access(resolved, F_OK) == 0 ? g_steal_pointer(&resolved) : NULL;
}

/* Julia opens every cache of a package to find one that fits. Where caches have native code, only the mapping
 * of that code tells which it took. */
static char *find_entry_point(const char *cache)
{
    g_autofree char *stem = metadata_match(cache, "^(.*)\\.(?:ji|so)$");
    g_autofree char *depot = metadata_match(cache, "^(.*)/compiled/v");
    g_autofree char *name = metadata_match(cache, "/compiled/v[\\d.]+/(\\w+)(?:/[^/]+|\\.ji|\\.so)$");
    if (!stem || !depot || !name)
        return NULL;
    g_autofree char *code = g_strconcat(stem, ".so", NULL);
    if (strcmp(cache, code) != 0 && access(code, F_OK) == 0)
        return NULL;
    g_autofree char *header_path = g_strconcat(stem, ".ji", NULL);
    g_autoptr(GBytes) header = user_file_read(header_path, CACHE_HEADER_BYTES);
    g_autofree char *ending = g_strconcat("/src/", name, ".jl", NULL);
    g_autofree char *path = header ? find_path(header, ending) : NULL;
    return path ? resolve_depot(path, depot) : NULL;
}

static PackageRecord *inspect(const char *path, G_GNUC_UNUSED const json_t *question)
{
    g_autofree char *entry_point = g_str_has_suffix(path, ".jl") ? g_strdup(path) : find_entry_point(path);
    return read_project(entry_point);
}

const Language julia_language = {"julia", "^(julia(-debug)?$|libjulia(-debug)?\\.so)", note, inspect};

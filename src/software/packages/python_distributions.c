/* The metadata that installers leave in a directory, beside the modules. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/units.h"
#include "software/packages/metadata.h"
#include "software/packages/python.h"

#define LONGEST_FILE_LIST (8 * MIB)
#define MOST_SEARCHED_BYTES (64 * MIB)

enum {
    MOST_SEARCHED = 2000
};

char *python_key(const char *name, gsize length)
{
    GString *key = g_string_new(NULL);
    for (gsize i = 0; i < length && name[i]; i++)
        if (g_ascii_isalnum(name[i]))
            g_string_append_c(key, g_ascii_tolower(name[i]));
    return g_string_free(key, FALSE);
}

/* Of the name in NAME-VERSION.dist-info, NAME-VERSION-py3.9.egg-info or NAME.egg-info. */
static gsize name_length(const char *file_name)
{
    for (const char *dash = strchr(file_name, '-'); dash; dash = strchr(dash + 1, '-'))
        if (g_ascii_isdigit(dash[1]))
            return dash - file_name;
    const char *dot = strrchr(file_name, '.');
    return dot ? (gsize)(dot - file_name) : strlen(file_name);
}

static void distribution_free(void *pointer)
{
    Distribution *distribution = pointer;
    g_free(distribution->path);
    g_free(distribution->key);
    g_free(distribution);
}

GPtrArray *distributions_list(const char *directory)
{
    g_autoptr(GPtrArray) names =
        metadata_list(directory, (const char *const[]){".dist-info", ".egg-info", NULL});
    GPtrArray *distributions = g_ptr_array_new_with_free_func(distribution_free);
    for (guint i = 0; i < names->len; i++) {
        Distribution *distribution = g_new(Distribution, 1);
        distribution->path = g_build_filename(directory, names->pdata[i], NULL);
        distribution->key = python_key(names->pdata[i], name_length(names->pdata[i]));
        g_ptr_array_add(distributions, distribution);
    }
    return distributions;
}

static gint64 modified(const Distribution *distribution)
{
    struct stat status;
    return stat(distribution->path, &status) == 0 ? status.st_mtime : G_MININT64;
}

const Distribution *distributions_find(const GPtrArray *distributions, const char *key)
{
    const Distribution *found = NULL;
    for (guint i = 0; i < distributions->len; i++) {
        const Distribution *other = distributions->pdata[i];
        if (strcmp(other->key, key) == 0 && (!found || modified(other) >= modified(found)))
            found = other;
    }
    return found;
}

/* Whether a line is `start`, followed by one of the characters in `next` or by the end. */
static gboolean has_line(const char *text, const char *start, const char *next)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, start, strlen(start)) == 0 && strchr(next, line[strlen(start)]))
            return TRUE;
    }
    return FALSE;
}

gboolean distribution_exports(const Distribution *distribution, const char *name)
{
    g_autofree char *names = metadata_read(distribution->path, "top_level.txt", METADATA_HEAD_BYTES);
    return has_line(names, name, "\r\n");
}

gboolean distribution_is_uncompiled(const Distribution *distribution)
{
    g_autofree char *files = metadata_read(distribution->path, "RECORD", LONGEST_FILE_LIST);
    return files && strstr(files, ".dist-info/INSTALLER,") && !strstr(files, ".pyc,");
}

typedef struct {
    const char *module;
    char *top;       /* the first part of its name */
    char *last_key;  /* of the last part */
    gboolean nested; /* it is in a namespace, which many may export */
    guint searched;
    gint64 searched_bytes;
} Search;

static gboolean owns(const Distribution *distribution, Search *search)
{
    if (search->searched++ > MOST_SEARCHED || search->searched_bytes > MOST_SEARCHED_BYTES)
        return FALSE;
    g_autofree char *names = metadata_read(distribution->path, "top_level.txt", METADATA_HEAD_BYTES);
    gboolean exported = has_line(names, search->top, "\r\n");
    if (names && *g_strstrip(names) && !exported)
        return FALSE;
    gboolean wheel = g_str_has_suffix(distribution->path, ".dist-info");
    g_autofree char *files =
        metadata_read(distribution->path, wheel ? "RECORD" : "installed-files.txt", LONGEST_FILE_LIST);
    if (!files)
        return exported && (!search->nested || strstr(distribution->key, search->last_key));
    search->searched_bytes += strlen(files);
    g_autofree char *start = g_strconcat(wheel ? "" : "../", search->module, NULL);
    return has_line(files, start, ".");
}

/* Whether the letters of `part` are in `whole`, in order: sklearn in scikitlearn, pil in pillow. */
static gboolean resembles(const char *whole, const char *part)
{
    for (; *whole && *part; whole++)
        part += *whole == *part;
    return !*part;
}

/* To ask each distribution costs calls on shared storage, so the likely ones go first. */
static const Distribution *search_all(const GPtrArray *distributions, Search *search)
{
    for (int likely = 1; likely >= 0; likely--) {
        for (guint i = 0; i < distributions->len; i++) {
            const Distribution *distribution = distributions->pdata[i];
            if (resembles(distribution->key, search->last_key) == likely && owns(distribution, search))
                return distributions_find(distributions, distribution->key);
        }
    }
    return NULL;
}

const Distribution *distributions_owner(const GPtrArray *distributions, const char *module)
{
    g_autofree char *name =
        g_str_has_suffix(module, PYTHON_INIT) ? g_path_get_dirname(module) : g_strdup(module);
    g_autofree char *top = g_strndup(name, strcspn(name, "/"));
    g_autofree char *key = python_key(name, G_MAXSIZE);
    g_autofree char *last_key = python_key(path_name(name), G_MAXSIZE);
    Search search = {.module = module, .top = top, .last_key = last_key, .nested = strchr(name, '/') != NULL};
    const Distribution *namesake = distributions_find(distributions, key);
    /* A private module may be another's: _ruamel_yaml is from ruamel.yaml.clib. */
    const Distribution *owner = namesake && *name != '_' ? namesake : search_all(distributions, &search);
    return owner ? owner : namesake;
}

/* The headers alone: what follows them is free text. distutils leaves an .egg-info that is itself the file.
 */
static char *read_headers(const char *info)
{
    gboolean wheel = g_str_has_suffix(info, ".dist-info");
    g_autofree char *text = metadata_read(info, wheel ? "METADATA" : "PKG-INFO", 8 * KIB);
    if (!text && !wheel)
        text = metadata_read(info, NULL, 8 * KIB);
    return metadata_match(text, "(?s)\\A(.*?)(?:\\n\\r?\\n|\\z)");
}

PackageRecord *distribution_describe(const char *info, const char *location)
{
    g_autofree char *headers = read_headers(info);
    g_autofree char *name = metadata_field(headers, "Name");
    g_autofree char *version = metadata_field(headers, "Version");
    PackageRecord *package = package_new(name, version, location);
    if (package)
        return package;
    g_autofree char *egg = metadata_match(info, "([^/]+\\.egg)/EGG-INFO$");
    const char *file_name = egg ? egg : path_name(info);
    gsize length = name_length(file_name);
    g_autofree char *written_name = g_strndup(file_name, length);
    g_autofree char *written_version =
        metadata_match(file_name + length, "^-([^-]+?)(?:-py.*|\\.dist-info|\\.egg(?:-info)?)$");
    return package_new(written_name, written_version, location);
}

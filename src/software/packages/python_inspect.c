/* Where to look for a module's distribution, by how it was installed. */
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "base/path.h"
#include "software/packages/metadata.h"
#include "software/packages/python.h"
#include "software/system_package.h"

enum {
    MOST_PATH_LINES = 256
};

/* The module's path without /__init__. */
static char *import_path(const char *module)
{
    return g_str_has_suffix(module, PYTHON_INIT) ? g_path_get_dirname(module) : g_strdup(module);
}

static PackageRecord *from_directory(const char *module, gsize length)
{
    g_autofree char *directory = g_strndup(module, length);
    g_autoptr(GPtrArray) distributions = distributions_list(directory);
    const Distribution *owner = distributions_owner(distributions, module + length + 1);
    return owner ? distribution_describe(owner->path, directory) : NULL;
}

/* If the installer made bytecode, an import would have opened that and not the source. */
static PackageRecord *from_uncompiled(const char *module, gsize length)
{
    g_autofree char *site = g_strndup(module, length);
    g_autoptr(GPtrArray) distributions = distributions_list(site);
    const Distribution *owner = distributions_owner(distributions, module + length + 1);
    return owner && distribution_is_uncompiled(owner) ? distribution_describe(owner->path, site) : NULL;
}

/* conda keeps PREFIX/conda-meta/NAME-VERSION-BUILD.json, also for packages that have no metadata of their
 * own. */
static PackageRecord *from_conda(const char *site, const char *name)
{
    g_autofree char *prefix = metadata_match(site, "^(.+)/lib/python[\\d.t]+/site-packages$");
    if (!prefix)
        return NULL;
    g_autofree char *directory = g_build_filename(prefix, "conda-meta", NULL);
    g_autoptr(GPtrArray) files = metadata_list(directory, (const char *const[]){".json", NULL});
    g_autofree char *wanted = python_key(name, G_MAXSIZE);
    for (guint i = 0; i < files->len; i++) {
        char *file = files->pdata[i];
        char *build = strrchr(file, '-');
        char *version = build ? memrchr(file, '-', build - file) : NULL;
        if (!version)
            continue;
        *build = *version++ = '\0';
        g_autofree char *key = python_key(file, G_MAXSIZE);
        if (strcmp(key, wanted) == 0)
            return package_new(file, version, site);
    }
    return NULL;
}

/* The version is upstream's: 2.6.0 of 1:2.6.0+dfsg-3. */
static PackageRecord *from_system(const char *site, const char *module)
{
    if (!g_str_has_prefix(site, "/usr/lib"))
        return NULL;
    g_autofree char *directory = g_path_get_dirname(module);
    g_autofree char *start = g_strconcat(path_name(module), ".", NULL);
    g_autoptr(GPtrArray) files = metadata_list(directory, (const char *const[]){".py", ".so", NULL});
    for (guint i = 0; i < files->len; i++) {
        g_autofree char *file = g_build_filename(directory, files->pdata[i], NULL);
        g_autofree char *name = NULL;
        g_autofree char *version = NULL;
        if (g_str_has_prefix(files->pdata[i], start) && system_package_of(file, &name, &version)) {
            g_autofree char *upstream = metadata_match(version, "^(?:\\d+:)?([^-+]+)");
            return package_new(name, upstream, site);
        }
    }
    return NULL;
}

static PackageRecord *from_site(const char *module, gsize length)
{
    g_autofree char *site = g_strndup(module, length);
    if (g_str_has_suffix(site, ".egg")) {
        g_autofree char *info = g_build_filename(site, "EGG-INFO", NULL);
        return distribution_describe(info, site);
    }
    g_autofree char *name = g_strdelimit(import_path(module + length + 1), "/", '.');
    PackageRecord *package = from_directory(module, length);
    if (!package)
        package = from_conda(site, name);
    if (!package)
        package = from_system(site, module);
    return package ? package : package_new(name, NULL, site);
}

/* The source tree of an editable install, with its links resolved. */
static char *editable_project(const Distribution *distribution)
{
    g_autofree char *text = metadata_read(distribution->path, "direct_url.json", METADATA_HEAD_BYTES);
    g_autoptr(json_t) origin = text ? json_loads(text, 0, NULL) : NULL;
    const char *url = json_get_text(origin, "url");
    if (!url || !json_is_true(json_object_get(json_object_get(origin, "dir_info"), "editable")))
        return NULL;
    g_autofree char *path = g_filename_from_uri(url, NULL, NULL);
    return path ? realpath(path, NULL) : NULL;
}

/* Build tools name the file __editable__.NAME-VERSION.pth, _editable_impl_NAME.pth, NAME-editable.pth,
 * _NAME_editable.pth or NAME.pth. */
static const Distribution *path_file_owner(const GPtrArray *distributions, const char *path_file)
{
    g_autofree char *name = metadata_match(
        path_name(path_file), "^(?:__editable__\\.|_editable_impl_)?(.+?)(?:-\\d.*|[-_]editable)?\\.pth$");
    g_autofree char *key = python_key(name ? name : "", G_MAXSIZE);
    return distributions_find(distributions, key);
}

static gboolean is_below(const char *module, const char *directory)
{
    return directory && g_str_has_prefix(module, directory) && module[strlen(directory)] == '/';
}

/* The innermost of the file's directories that holds the module, with its links resolved. */
static char *path_file_entry(const char *path_file, const char *module)
{
    g_autofree char *text = metadata_read(path_file, NULL, METADATA_HEAD_BYTES);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", MOST_PATH_LINES);
    char *entry = NULL;
    for (char **line = lines; *line; line++) {
        g_autofree char *directory = **line == '/' ? realpath(g_strchomp(*line), NULL) : NULL;
        if (is_below(module, directory) && (!entry || strlen(directory) > strlen(entry))) {
            g_free(entry);
            entry = g_steal_pointer(&directory);
        }
    }
    return entry;
}

/* A project's tree also holds scripts, so a lone module must be one that the project exports. */
static gboolean may_export(const Distribution *distribution, const char *module)
{
    g_autofree char *key = python_key(path_name(module), G_MAXSIZE);
    return g_str_has_suffix(module, PYTHON_INIT) || strcmp(key, distribution->key) == 0 ||
           distribution_exports(distribution, path_name(module));
}

/* A file of no distribution, such as easy-install.pth, leads to trees that have the metadata in them. */
static PackageRecord *from_path_file(const char *module, const char *path_file, const GPtrArray *installed)
{
    const Distribution *owner = path_file_owner(installed, path_file);
    g_autofree char *project = owner ? editable_project(owner) : NULL;
    if (!project)
        project = path_file_entry(path_file, module);
    if (!is_below(module, project))
        return NULL;
    if (!owner)
        return from_directory(module, strlen(project));
    return may_export(owner, module) ? distribution_describe(owner->path, project) : NULL;
}

/* Of projects within each other, the innermost has the module. */
static PackageRecord *from_editable(const char *module, GBytes *path_files)
{
    PackageRecord *package = NULL;
    g_autofree char *listed = NULL;
    g_autoptr(GPtrArray) installed = NULL;
    for (const char *path_file = NULL; (path_file = list_next(path_files, path_file));) {
        g_autofree char *site = g_path_get_dirname(path_file);
        if (g_strcmp0(site, listed) != 0) {
            g_clear_pointer(&installed, g_ptr_array_unref);
            installed = distributions_list(site);
            g_free(listed);
            listed = g_steal_pointer(&site);
        }
        auto_record PackageRecord *found = from_path_file(module, path_file, installed);
        if (found && (!package || strlen(found->path) > strlen(package->path))) {
            record_clear(&package);
            package = g_steal_pointer(&found);
        }
    }
    return package;
}

/* `pip install --target` leaves the metadata beside the module, or beside its namespace. To list any other
 * parent could mean listing /home. */
static PackageRecord *from_neighbours(const char *module)
{
    g_autofree char *imported = import_path(module);
    g_autofree char *directory = g_path_get_dirname(imported);
    gsize length = strlen(directory) - python_namespace_length(directory);
    return length > 1 ? from_directory(module, length) : NULL;
}

/* The longest end of the path at which there is a source. */
static const char *without_cache_prefix(const char *module)
{
    for (const char *rest = module; (rest = strchr(rest + 1, '/'));) {
        g_autofree char *source = g_strconcat(rest, ".py", NULL);
        if (g_file_test(source, G_FILE_TEST_EXISTS))
            return rest;
    }
    return module;
}

PackageRecord *python_inspect(const char *module, const json_t *question)
{
    if (json_object_get(question, "mirrored"))
        module = without_cache_prefix(module);
    gsize site_length = python_site_length(module);
    if (site_length)
        return json_object_get(question, "compiling") ? from_uncompiled(module, site_length)
                                                      : from_site(module, site_length);
    g_autoptr(GBytes) path_files = json_dup_list(question, "path_files");
    PackageRecord *package = from_editable(module, path_files);
    return package ? package : from_neighbours(module);
}

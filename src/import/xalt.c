/* XALT's run, link and pkg files. docs/from-xalt.md says what becomes of each. */
#include <string.h>

#include "base/error.h"
#include "import/owner.h"
#include "import/pairing.h"
#include "import/xalt_file.h"
#include "import/xalt_run.h"

static gboolean wants(const char *name)
{
    return g_str_has_suffix(name, ".json") &&
           (g_str_has_prefix(name, "run.") || g_str_has_prefix(name, "link.") ||
            g_str_has_prefix(name, "pkg."));
}

/* With the file's owner in it, nobody can add packages to another user's run. */
static char *run_key(const ImportFile *file, const char *uuid)
{
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", file->uid, uuid);
}

static gboolean read_run(Pairing *pairing, const json_t *document, const ImportFile *file,
                         RecordBatch *records, GError **error)
{
    auto_record PackageRecord *base = xalt_run_read(document, file, records, error);
    if (!base)
        return FALSE;
    g_autofree char *key = run_key(file, xalt_text(json_object_get(document, "userT"), "run_uuid"));
    return pairing_add_base(pairing, key, base, error);
}

/* XALT names each module that is imported, by its file, and gives it the interpreter's version. */
static void describe_python_package(PackageRecord *package, const char *module, const char *file)
{
    package->name = g_strndup(module, strcspn(module, "."));
    g_autofree char *folder = g_strconcat("/", package->name, "/", NULL);
    const char *found = file ? g_strrstr(file, folder) : NULL;
    package->path = found ? g_strndup(file, found - file + strlen(folder) - 1) : g_strdup(file);
}

static gboolean read_package(Pairing *pairing, const json_t *document, const ImportFile *file, GError **error)
{
    const char *uuid = xalt_text(document, "xalt_run_uuid"), *program = xalt_text(document, "program");
    const char *name = xalt_text(document, "package_name"), *path = xalt_text(document, "package_path");
    if (!uuid || !program || !name)
        return fail(error, ERROR_INVALID, "it lacks xalt_run_uuid, program or package_name");
    auto_record PackageRecord *package = record_new(RECORD_PACKAGE);
    package->language = g_ascii_strdown(program, -1);
    if (g_str_has_prefix(package->language, "python")) {
        package->language[strlen("python")] = '\0';
        describe_python_package(package, name, path);
    } else {
        package->name = g_strdup(name);
        package->path = g_strdup(path);
        package->version = g_strdup(xalt_text(document, "package_version"));
    }
    g_autofree char *key = run_key(file, uuid);
    return pairing_add_partial(pairing, key, package, file->path, error);
}

static gboolean is_static_library(const char *path)
{
    return g_str_has_suffix(path, ".a");
}

static gboolean is_shared_library(const char *path)
{
    const char *name = strrchr(path, '/');
    return g_str_has_suffix(path, ".so") || strstr(name ? name : path, ".so.");
}

static gboolean read_link(const json_t *document, const ImportFile *file, RecordBatch *records,
                          GError **error)
{
    const json_t *result = json_object_get(document, "resultT");
    gint64 time_us = xalt_time_us(result, "build_epoch");
    if (time_us == UNKNOWN || !xalt_text(result, "exec_path") || !xalt_text(result, "hash_id"))
        return fail(error, ERROR_INVALID, "it lacks build_epoch, exec_path or hash_id in resultT");
    Owner owner;
    if (!import_owner(file, xalt_text(result, "build_user"), &owner, error))
        return FALSE;

    LinkRecord *link = record_new(RECORD_LINK);
    g_ptr_array_add(records, link);
    link->head.cluster = g_strdup(xalt_text(result, "build_syshost"));
    link->head.node = g_strdup(xalt_text(result, "build_host"));
    link->head.time_us = time_us;
    link->build_id = g_strdup(xalt_text(result, "hash_id"));
    link->watermark = g_strdup(xalt_text(result, "uuid"));
    link->output = g_strdup(xalt_text(result, "exec_path"));
    link->directory = g_strdup(xalt_text(result, "wd"));
    link->uid = owner.uid;
    link->user = g_strdup(owner.user);
    link->compiler =
        g_strdup(xalt_text(result, xalt_text(result, "link_path") ? "link_path" : "link_program"));
    link->arguments = xalt_list(json_object_get(document, "link_line"));
    link->static_libraries = xalt_set(json_object_get(document, "linkA"), is_static_library);
    link->shared_libraries = xalt_set(json_object_get(document, "linkA"), is_shared_library);
    link->functions = xalt_set(json_object_get(document, "function"), NULL);
    return TRUE;
}

static gboolean read_file(void *pairing, const ImportFile *file, RecordBatch *records, GError **error)
{
    g_autoptr(json_t) document = xalt_parse(file->content, error);
    if (!document)
        return FALSE;
    if (json_object_get(document, "userT"))
        return read_run(pairing, document, file, records, error);
    if (json_object_get(document, "resultT"))
        return read_link(document, file, records, error);
    if (json_object_get(document, "xalt_run_uuid"))
        return read_package(pairing, document, file, error);
    return fail(error, ERROR_INVALID, "it is no run, link or pkg record of XALT");
}

static void *open_pairing(G_GNUC_UNUSED Import *import, const ImportRequest *request,
                          G_GNUC_UNUSED GError **error)
{
    return pairing_new(request->scratch_directory);
}

static gboolean finish(void *pairing, Import *import, GError **error)
{
    return pairing_finish(pairing, import,
                          "its run is not among the same owner's files (import both in one call)", error);
}

static void close_pairing(void *pairing)
{
    pairing_free(pairing);
}

const ImportFormat xalt_format = {"xalt", wants,         read_file,       open_pairing,
                                  finish, close_pairing, .filtered = TRUE};

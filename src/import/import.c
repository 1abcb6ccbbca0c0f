#include "import/import.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"

#define LARGEST_FILE_MIB 16
#define DEEPEST_LEVEL 64
#define PROGRESS_US (5 * SECOND_US)

static const ImportFormat *const formats[] = {
    &xalt_format,
    &links_format,
};

struct Import {
    const ImportRequest *request;
    ImportSummary *summary;
    void *state;
    RecordBatch *batch;
    gsize batch_bytes;
    gint64 told_us;
};

/* A name in an open directory. Links are followed only where the caller named them. */
typedef struct {
    int directory;
    const char *name;
    const char *path;
    guint level;
} Entry;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

const ImportFormat *import_format_find(const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
        g_string_append_printf(known, " %s", formats[i]->name);
    }
    fail(error, ERROR_USAGE, "\"%s\" is no format to import (start with one of:%s)", name, known->str);
    return NULL;
}

static gboolean flush(Import *import, GError **error)
{
    g_autoptr(RecordBatch) batch = import->batch;
    import->batch = record_batch_new();
    import->batch_bytes = 0;
    return batch->len == 0 || import->request->deliver(import->request->context, batch, error);
}

static void gather(Import *import, void *record)
{
    g_ptr_array_add(import->batch, record);
    import->batch_bytes += record_size(record);
}

static gboolean flush_if_full(Import *import, GError **error)
{
    return import->batch_bytes < import->request->batch_bytes || flush(import, error);
}

gboolean import_put(Import *import, void *record, GError **error)
{
    gather(import, record);
    return flush_if_full(import, error);
}

/* Returns TRUE, since the import goes on. */
static gboolean skip(Import *import, const char *path, const char *reason)
{
    log_line("skipped %s: %s", path, reason);
    import->summary->skipped++;
    return TRUE;
}

void import_retract(Import *import, const char *path, const char *reason)
{
    import->summary->imported--;
    skip(import, path, reason);
}

static void tell_progress(Import *import)
{
    gint64 now_us = g_get_monotonic_time();
    if (now_us - import->told_us < PROGRESS_US)
        return;
    import->told_us = now_us;
    log_line("%" G_GINT64_FORMAT " files read and %" G_GINT64_FORMAT " skipped so far",
             import->summary->imported, import->summary->skipped);
}

static int open_entry(const Entry *entry, int flags)
{
    return openat(entry->directory, entry->name,
                  flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (entry->level > 0 ? O_NOFOLLOW : 0));
}

static const char *why_refused(const struct stat *status)
{
    if (S_ISLNK(status->st_mode))
        return "it is a symbolic link (name it on the command line to follow it)";
    if (!S_ISREG(status->st_mode))
        return "it is no regular file";
    return status->st_size > LARGEST_FILE_MIB * MIB ? "it is over " G_STRINGIFY(LARGEST_FILE_MIB) " MiB"
                                                    : NULL;
}

/* Returns why not, or NULL. Its owner can replace the file at any time, so what was opened is checked again.
 */
static const char *load(const Entry *entry, struct stat *status, GBytes **content)
{
    if (why_refused(status))
        return why_refused(status);
    auto_descriptor file = open_entry(entry, 0);
    if (file < 0 || fstat(file, status) != 0)
        return g_strerror(errno);
    if (why_refused(status))
        return why_refused(status);
    *content = file_read_from(file, LARGEST_FILE_MIB * MIB);
    return *content ? NULL : g_strerror(errno);
}

static gboolean visit_file(Import *import, const Entry *entry, struct stat *status, GError **error)
{
    const ImportFormat *format = import->request->format;
    g_autofree char *name = g_path_get_basename(entry->name);
    if (entry->level > 0 && !format->wants(name)) {
        import->summary->ignored++;
        return TRUE;
    }
    g_autoptr(GBytes) content = NULL;
    const char *refusal = load(entry, status, &content);
    if (refusal)
        return skip(import, entry->path, refusal);

    g_autoptr(RecordBatch) records = record_batch_new();
    g_autoptr(GError) failure = NULL;
    if (!format->read(import->state, &(ImportFile){entry->path, name, content, status->st_uid}, records,
                      &failure)) {
        if (g_error_matches(failure, ERROR_DOMAIN, ERROR_INVALID))
            return skip(import, entry->path, failure->message);
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    import->summary->imported++;
    for (guint i = 0; i < records->len; i++)
        gather(import, record_ref(records->pdata[i]));
    return flush_if_full(import, error);
}

static gboolean visit(Import *import, const Entry *entry, GError **error);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as DEEPEST_LEVEL */
static gboolean visit_directory(Import *import, const Entry *entry, GError **error)
{
    if (entry->level >= DEEPEST_LEVEL)
        return skip(import, entry->path, "it lies too deep (name it on the command line)");
    auto_descriptor directory = open_entry(entry, O_DIRECTORY);
    g_autoptr(DIR) listing = directory >= 0 ? fdopendir(directory) : NULL;
    if (!listing)
        return skip(import, entry->path, g_strerror(errno));
    directory = -1;
    for (const struct dirent *found; errno = 0, (found = readdir(listing));) {
        if (g_str_equal(found->d_name, ".") || g_str_equal(found->d_name, ".."))
            continue;
        g_autofree char *path = g_build_filename(entry->path, found->d_name, NULL);
        if (!visit(import, &(Entry){dirfd(listing), found->d_name, path, entry->level + 1}, error))
            return FALSE;
    }
    return errno == 0 || skip(import, entry->path, g_strerror(errno));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static gboolean visit(Import *import, const Entry *entry, GError **error)
{
    tell_progress(import);
    struct stat status;
    if (fstatat(entry->directory, entry->name, &status, entry->level > 0 ? AT_SYMLINK_NOFOLLOW : 0) != 0)
        return skip(import, entry->path, g_strerror(errno));
    return S_ISDIR(status.st_mode) ? visit_directory(import, entry, error)
                                   : visit_file(import, entry, &status, error);
}

gboolean import_run(const ImportRequest *request, ImportSummary *summary, GError **error)
{
    const ImportFormat *format = request->format;
    *summary = (ImportSummary){0};
    Import import = {
        .request = request,
        .summary = summary,
        .state = format->open ? format->open(request->scratch_directory) : NULL,
        .batch = record_batch_new(),
        .told_us = g_get_monotonic_time(),
    };
    gboolean going = TRUE;
    for (char *const *path = request->paths; going && *path; path++)
        going = visit(&import, &(Entry){AT_FDCWD, *path, *path, 0}, error);
    going =
        going && (!format->finish || format->finish(import.state, &import, error)) && flush(&import, error);
    if (format->close)
        format->close(import.state);
    g_ptr_array_unref(import.batch);
    return going;
}

#include "import/import.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "import/accounting.h"
#include "import/log_order.h"

#define LARGEST_FILE_MIB 16
#define DEEPEST_LEVEL 64
#define PROGRESS_US (5 * SECOND_US)

static const ImportFormat *const formats[] = {
    &xalt_format,
    &links_format,
    &sarchive_format,
    &sacct_format,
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
    for (const AccountingFormat *const *log = accounting_formats; *log; log++) {
        if (g_ascii_strcasecmp((*log)->name, name) == 0)
            return import_format_for(*log);
        g_string_append_printf(known, " %s", (*log)->name);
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
    import_tell_progress(import);
    return import->batch_bytes < import->request->batch_bytes || flush(import, error);
}

gboolean import_put(Import *import, void *record, GError **error)
{
    gather(import, record);
    return flush_if_full(import, error);
}

ImportSummary *import_summary(Import *import)
{
    return import->summary;
}

void import_skip(Import *import, const char *place, const char *reason)
{
    log_line("skipped %s: %s", place, reason);
    import->summary->skipped++;
}

/* Returns TRUE, since the import goes on. */
static gboolean skip(Import *import, const char *path, const char *reason)
{
    import_skip(import, path, reason);
    return TRUE;
}

/* Takes over the failure of a format's `read` or `stream`. */
static gboolean skip_or_stop(Import *import, const char *path, GError *failure, GError **error)
{
    if (!g_error_matches(failure, ERROR_DOMAIN, ERROR_INVALID)) {
        g_propagate_error(error, failure);
        return FALSE;
    }
    import_skip(import, path, failure->message);
    g_error_free(failure);
    return TRUE;
}

void import_retract(Import *import, const char *path, const char *reason)
{
    import->summary->imported--;
    skip(import, path, reason);
}

void import_tell_progress(Import *import)
{
    gint64 now_us = g_get_monotonic_time();
    if (now_us - import->told_us < PROGRESS_US)
        return;
    import->told_us = now_us;
    log_line("%" G_GINT64_FORMAT " %s read and %" G_GINT64_FORMAT " skipped so far",
             import->summary->imported, import->request->format->stream ? "jobs" : "files",
             import->summary->skipped);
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

GBytes *import_read_beside(const ImportFile *file, const char *name, GError **error)
{
    gboolean named = file->directory == AT_FDCWD;
    g_autofree char *folder = g_path_get_dirname(file->path);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    Entry entry = {file->directory, named ? path : name, path, !named};
    struct stat status;
    GBytes *content = NULL;
    const char *refusal = NULL;
    if (fstatat(entry.directory, entry.name, &status, named ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        fail_errno(error, "%s", name);
    else if ((refusal = load(&entry, &status, &content)))
        fail(error, ERROR_FAILED, "%s: %s", name, refusal);
    return content;
}

static gboolean stream(Import *import, int file, const char *path, GError **error)
{
    g_autoptr(ImportLines) lines = import_lines_new(import, file, path);
    GError *failure = NULL;
    return import->request->format->stream(import->state, lines, &failure) ||
           skip_or_stop(import, path, failure, error);
}

/* A pipe will do if the caller named it, as a shell's <(...) does. */
static gboolean stream_file(Import *import, const Entry *entry, const struct stat *status, GError **error)
{
    if (entry->level > 0 && !S_ISREG(status->st_mode))
        return skip(import, entry->path, why_refused(status));
    auto_descriptor file =
        entry->level > 0 ? open_entry(entry, 0) : open(entry->name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return file < 0 ? skip(import, entry->path, g_strerror(errno)) : stream(import, file, entry->path, error);
}

static gboolean visit_file(Import *import, const Entry *entry, struct stat *status, GError **error)
{
    const ImportFormat *format = import->request->format;
    g_autofree char *name = g_path_get_basename(entry->name);
    if (format->stream)
        return stream_file(import, entry, status, error);
    if (entry->level > 0 && !format->wants(name)) {
        import->summary->ignored++;
        return TRUE;
    }
    g_autoptr(GBytes) content = NULL;
    const char *refusal = load(entry, status, &content);
    if (refusal)
        return skip(import, entry->path, refusal);

    g_autoptr(RecordBatch) records = record_batch_new();
    GError *failure = NULL;
    gint64 modified_us = status->st_mtim.tv_sec * SECOND_US + status->st_mtim.tv_nsec / 1000;
    ImportFile file = {entry->path, name, content, status->st_uid, modified_us, entry->directory};
    if (!format->read(import->state, &file, records, &failure))
        return skip_or_stop(import, entry->path, failure, error);
    import->summary->imported++;
    for (guint i = 0; i < records->len; i++)
        gather(import, record_ref(records->pdata[i]));
    return flush_if_full(import, error);
}

static gboolean visit(Import *import, const Entry *entry, GError **error);

/* NOLINTNEXTLINE(misc-no-recursion) */
static gboolean visit_child(Import *import, const Entry *parent, DIR *listing, const char *name,
                            GError **error)
{
    g_autofree char *path = g_build_filename(parent->path, name, NULL);
    return visit(import, &(Entry){dirfd(listing), name, path, parent->level + 1}, error);
}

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
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *found; errno = 0, (found = readdir(listing));) {
        if (g_str_equal(found->d_name, ".") || g_str_equal(found->d_name, ".."))
            continue;
        if (import->request->format->oldest_first)
            g_ptr_array_add(held, g_strdup(found->d_name));
        else if (!visit_child(import, entry, listing, found->d_name, error))
            return FALSE;
    }
    gboolean going = errno == 0 || skip(import, entry->path, g_strerror(errno));
    g_ptr_array_sort(held, log_order_compare);
    for (guint i = 0; going && i < held->len; i++)
        going = visit_child(import, entry, listing, held->pdata[i], error);
    return going;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static gboolean visit(Import *import, const Entry *entry, GError **error)
{
    import_tell_progress(import);
    struct stat status;
    if (fstatat(entry->directory, entry->name, &status, entry->level > 0 ? AT_SYMLINK_NOFOLLOW : 0) != 0)
        return skip(import, entry->path, g_strerror(errno));
    return S_ISDIR(status.st_mode) ? visit_directory(import, entry, error)
                                   : visit_file(import, entry, &status, error);
}

static gboolean visit_all(Import *import, GError **error)
{
    const ImportRequest *request = import->request;
    gboolean going = *request->paths || request->format->fetch(import->state, error);
    g_auto(GStrv) paths = g_strdupv((char **)request->paths);
    if (request->format->oldest_first)
        qsort(paths, g_strv_length(paths), sizeof *paths, log_order_compare);
    for (char *const *path = paths; going && *path; path++) {
        if (request->format->stream && g_str_equal(*path, "-"))
            going = stream(import, STDIN_FILENO, "standard input", error);
        else
            going = visit(import, &(Entry){AT_FDCWD, *path, *path, 0}, error);
    }
    return going;
}

gboolean import_run(const ImportRequest *request, ImportSummary *summary, GError **error)
{
    const ImportFormat *format = request->format;
    *summary = (ImportSummary){0};
    Import import = {request, summary, .told_us = g_get_monotonic_time()};
    if (format->open && !(import.state = format->open(&import, request, error)))
        return FALSE;
    import.batch = record_batch_new();
    gboolean going =
        visit_all(&import, error) && (!format->finish || format->finish(import.state, &import, error));
    /* What was read before a failure is kept too. */
    going = flush(&import, going ? error : NULL) && going;
    if (format->close)
        format->close(import.state);
    g_ptr_array_unref(import.batch);
    return going;
}

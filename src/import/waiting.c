#include "import/waiting.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "base/units.h"
#include "import/cluster.h"

#define SUFFIX ".waiting"
#define LARGEST_NOTE (64 * MIB)

/* A note is a list: the cluster, and then the paths. */
gboolean waiting_note(const ImportRequest *request, const ImportSummary *summary, GError **error)
{
    g_autofree char *cluster = import_cluster(request, error);
    if (!cluster)
        return FALSE;
    g_autoptr(GString) note = g_string_new(NULL);
    list_append(note, cluster);
    for (char *const *path = request->paths; *path; path++) {
        g_autofree char *whole = realpath(*path, NULL);
        list_append(note, whole ? whole : *path);
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, note->str, (gssize)note->len);
    g_autofree char *path = g_strdup_printf("%s/%.16s" SUFFIX, request->scratch_directory, digest);
    if (summary->waiting > 0)
        return file_replace(path, note->str, note->len, FILE_DURABLE, error);
    unlink(path);
    return TRUE;
}

static gboolean retry(const ImportRequest *like, const char *path, ImportSummary *total, GError **error)
{
    g_autoptr(GBytes) note = file_read(AT_FDCWD, path, LARGEST_NOTE);
    if (!note)
        return fail_errno(error, "cannot read %s", path);
    ImportRequest request = *like;
    request.format = &sarchive_format;
    request.cluster = list_next(note, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (const char *each = request.cluster; each && (each = list_next(note, each));)
        g_ptr_array_add(paths, (char *)each);
    if (paths->len == 0)
        return unlink(path) == 0 || fail_errno(error, "cannot remove %s", path);
    g_ptr_array_add(paths, NULL);
    request.paths = (char **)paths->pdata;

    log_line("looking again at the scripts in %s that had no job (remove %s to stop that)", *request.paths,
             path);
    ImportSummary summary;
    if (!import_run(&request, &summary, error))
        return FALSE;
    total->waiting += summary.waiting;
    /* A tree that could not be read may only be unmounted. */
    if (summary.waiting == 0 && (summary.imported > 0 || summary.skipped == 0))
        unlink(path);
    return TRUE;
}

gboolean waiting_retry(const ImportRequest *like, ImportSummary *summary, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(like->scratch_directory, 0, error);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(like->scratch_directory, name, NULL);
        if (g_str_has_suffix(name, SUFFIX) && !retry(like, path, summary, error))
            return FALSE;
    }
    return listing != NULL;
}

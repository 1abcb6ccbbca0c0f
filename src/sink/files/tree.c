#include "sink/files/tree.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/list.h"

enum {
    LONGEST_ID = 200,
    MOST_NAMESAKES = 1000,
};

typedef struct {
    GBytes *content; /* NULL if it is unknown */
    char *path;
    gboolean is_there;
} Part;

/* The number of variables in the host's byte order, and then each with a NUL. */
static GBytes *environment_file(GBytes *environment)
{
    if (!environment)
        return NULL;
    guint32 count = list_length(environment);
    GByteArray *file = g_byte_array_append(g_byte_array_new(), (const guint8 *)&count, sizeof count);
    if (count > 0)
        g_byte_array_append(file, g_bytes_get_data(environment, NULL), g_bytes_get_size(environment));
    return g_byte_array_free_to_bytes(file);
}

/* Sets `taken` if the path has another submission's file. */
static gboolean look_at(Part *part, gboolean *taken, GError **error)
{
    if (!part->content)
        return TRUE;
    g_autoptr(GBytes) found = file_read(AT_FDCWD, part->path, g_bytes_get_size(part->content) + 1);
    if (!found && errno != ENOENT)
        return fail_errno(error, "cannot read %s", part->path);
    part->is_there = found != NULL;
    *taken |= found && !g_bytes_equal(found, part->content);
    return TRUE;
}

/* The file's time is the only place for that of the submission. */
static gboolean put(const Part *part, gint64 time_us, GError **error)
{
    if (!part->content)
        return TRUE;
    gsize size;
    const void *data = g_bytes_get_data(part->content, &size);
    if (part->is_there)
        return TRUE;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {time_us / SECOND_US, time_us % SECOND_US * 1000}};
    return file_replace(part->path, data, size, FILE_DURABLE, error) &&
           (utimensat(AT_FDCWD, part->path, times, AT_SYMLINK_NOFOLLOW) == 0 ||
            fail_errno(error, "cannot set the time of %s", part->path));
}

/* The script comes last, so that whoever finds it finds the environment too. */
static gboolean try_names(const char *stem, guint number, Document *document, GError **error)
{
    g_autofree char *suffix = number > 1 ? g_strdup_printf(".%u", number) : g_strdup("");
    g_autofree char *environment_path = g_strconcat(stem, "_environment", suffix, NULL);
    g_autofree char *script_path = g_strconcat(stem, "_script", suffix, NULL);
    g_autoptr(GBytes) variables = environment_file(document->submission->environment);
    Part environment = {variables, environment_path}, script = {document->submission->script, script_path};
    gboolean taken = FALSE;
    if (!look_at(&environment, &taken, error) || !look_at(&script, &taken, error))
        return FALSE;
    if (taken)
        return TRUE;
    if (!put(&environment, document->time_us, error) || !put(&script, document->time_us, error))
        return FALSE;
    document->fate = DOCUMENT_ACCEPTED;
    return TRUE;
}

gboolean tree_write(const char *root, const char *period, Document *document, GError **error)
{
    const char *job = document->submission->head.job;
    g_autofree char *id = g_uri_escape_string(job ? job : "", "[]+", FALSE);
    if (!*id || strlen(id) > LONGEST_ID) {
        document_refuse(document, "its id is empty, or too long for a file's name");
        return TRUE;
    }
    g_autofree char *folder = document_period(document, period, TRUE, "");
    g_autofree char *directory = g_build_filename(root, folder, NULL);
    g_autofree char *stem = g_strconcat(directory, "/job.", id, NULL);
    if (!directory_make_private(directory, error))
        return FALSE;
    for (guint number = 1; document->fate == DOCUMENT_UNSENT; number++) {
        if (number > MOST_NAMESAKES)
            document_refuse(document, "%s has %d others with its id (choose a shorter period)", directory,
                            MOST_NAMESAKES);
        else if (!try_names(stem, number, document, error))
            return FALSE;
    }
    return TRUE;
}

#include "base/files.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

void descriptor_clear(int *descriptor)
{
    int cause = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = cause;
}

gssize file_read_small(int directory, const char *path, char *buffer, gsize size)
{
    buffer[0] = '\0';
    auto_descriptor file = openat(directory, path, O_RDONLY | O_CLOEXEC);
    gssize length = file < 0 ? -1 : TEMP_FAILURE_RETRY(read(file, buffer, size - 1));
    if (length >= 0)
        buffer[length] = '\0';
    return length;
}

GBytes *file_read(int directory, const char *path, gsize limit)
{
    auto_descriptor file = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return file < 0 ? NULL : file_read_from(file, limit);
}

GBytes *file_read_from(int file, gsize limit)
{
    g_autofree char *data = NULL;
    gsize length = 0, room = 0;
    gssize count;
    do {
        if (length == room) {
            room = MAX(8192, 2 * room);
            data = g_realloc(data, room + 1);
        }
        count = TEMP_FAILURE_RETRY(read(file, data + length, MIN(room, limit) - length));
        if (count < 0)
            return NULL;
        length += count;
    } while (count > 0 && length < limit);
    data[length] = '\0';
    return g_bytes_new_take(g_realloc(g_steal_pointer(&data), length + 1), length);
}

gboolean file_write_all(int descriptor, const void *data, gsize size)
{
    for (const char *rest = data; size > 0;) {
        gssize count = TEMP_FAILURE_RETRY(write(descriptor, rest, size));
        if (count < 0)
            return FALSE;
        rest += count;
        size -= count;
    }
    return TRUE;
}

static gboolean sync_parent(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    auto_descriptor directory = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory >= 0 && fsync(directory) == 0;
}

static _Thread_local const gint *superseded;

void file_replace_until(const gint *is_superseded)
{
    superseded = is_superseded;
}

gboolean file_may_replace(void)
{
    if (!superseded || !g_atomic_int_get(superseded))
        return TRUE;
    errno = ECANCELED;
    return FALSE;
}

/* A draft that is left over may still be written to by a thread that hung. */
static int open_draft(const char *draft)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int file = open(draft, flags, 0600);
    return file < 0 && errno == EEXIST && unlink(draft) == 0 ? open(draft, flags, 0600) : file;
}

gboolean file_replace(const char *path, const void *data, gsize size, FileSafety safety, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    auto_descriptor file = file_may_replace() ? open_draft(draft) : -1;
    gboolean durable = safety == FILE_DURABLE;
    if (file >= 0 && file_write_all(file, data, size) && (!durable || fsync(file) == 0) &&
        file_may_replace() && rename(draft, path) == 0 && (!durable || sync_parent(path)))
        return TRUE;
    fail_errno(error, "cannot write %s", path);
    if (file_may_replace())
        unlink(draft);
    return FALSE;
}

gboolean directory_make_private(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 || fail_errno(error, "cannot create %s", path);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *position)
{
    return remove(path);
}

gboolean directory_remove(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0;
}

#include "sink/documents/line_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

/* A crash may have left part of a line. Returns the size without it, or -1. */
static off_t cut_torn_line(int file)
{
    char block[4096];
    off_t size = lseek(file, 0, SEEK_END), end = size;
    while (end > 0) {
        off_t start = MAX(0, end - (off_t)sizeof block);
        if (pread(file, block, end - start, start) != end - start)
            return -1;
        const char *newline = memrchr(block, '\n', end - start);
        end = newline ? start + (newline - block) + 1 : start;
        if (newline)
            break;
    }
    return end == size || ftruncate(file, end) == 0 ? end : -1;
}

static int open_lines(const char *path, gid_t group)
{
    int file = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file >= 0 && group != NO_GROUP && (fchown(file, (uid_t)-1, group) < 0 || fchmod(file, 0640) < 0))
        descriptor_clear(&file);
    if (file >= 0 && group == NO_GROUP)
        fchmod(file, 0600); /* it may have had a group. Some file systems have no modes */
    return file;
}

static char *numbered(const char *path, gint64 number)
{
    return number > 0 ? g_strdup_printf("%s.%" G_GINT64_FORMAT, path, number) : g_strdup(path);
}

/* Moves files up to the first free number, so that a rotation that was cut short costs no further file. */
static gboolean rotate(const char *path, gint64 max_files)
{
    gint64 last = 1;
    for (; last < max_files - 1; last++) {
        g_autofree char *name = numbered(path, last);
        if (access(name, F_OK) < 0)
            break;
    }
    for (; last > 0; last--) {
        g_autofree char *from = numbered(path, last - 1);
        g_autofree char *to = numbered(path, last);
        if (rename(from, to) < 0)
            return FALSE;
    }
    return TRUE;
}

/* The room is reserved first, so that a full disk shows a reader no part of a line. */
static gboolean write_lines(int file, off_t size, const GString *lines)
{
    if (fallocate(file, FALLOC_FL_KEEP_SIZE, size, (off_t)lines->len) < 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return FALSE;
    if (file_write_all(file, lines->str, lines->len) && fdatasync(file) == 0)
        return TRUE;
    int cause = errno;
    if (ftruncate(file, size) == 0)
        errno = cause;
    return FALSE;
}

/* Writes what fits of the documents from `*next` on, or rotates if none does. Returns FALSE with errno. */
static gboolean fill_file(const char *path, const Rotation *rotation, const GPtrArray *documents, guint *next)
{
    auto_descriptor file = open_lines(path, rotation->group);
    off_t size = file < 0 ? -1 : cut_torn_line(file);
    if (size < 0)
        return FALSE;
    g_autoptr(GString) lines = g_string_new(NULL);
    guint end = *next;
    for (; end < documents->len; end++) {
        const Document *document = documents->pdata[end];
        gint64 used = size + (gint64)lines->len;
        if (rotation->max_files > 0 && used > 0 && used + (gint64)document->size >= rotation->max_bytes)
            break;
        g_string_append_c(g_string_append(lines, document->text), '\n');
    }
    if (end == *next)
        return rotate(path, rotation->max_files);
    if (!write_lines(file, size, lines))
        return FALSE;
    for (; *next < end; ++*next)
        ((Document *)documents->pdata[*next])->fate = DOCUMENT_ACCEPTED;
    return TRUE;
}

gboolean line_file_append(const char *path, const Rotation *rotation, const GPtrArray *documents,
                          GError **error)
{
    if (documents->len == 0)
        return TRUE;
    g_autofree char *parent = g_path_get_dirname(path);
    auto_descriptor directory = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    gboolean is_shared = rotation->max_files > 0;
    auto_descriptor lock = directory < 0 || !is_shared
                               ? -1
                               : openat(directory, ".lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    /* Lustre has no locks unless it is mounted with them. */
    gboolean going = is_shared
                         ? lock >= 0 && (TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) == 0 || errno == ENOSYS)
                         : directory >= 0;
    for (guint next = 0; going && next < documents->len;)
        going = fill_file(path, rotation, documents, &next);
    return (going && fsync(directory) == 0) || fail_errno(error, "cannot write %s", path);
}

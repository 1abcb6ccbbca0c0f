#include "scheduler/tail_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

#define DIGITS "0123456789"

static void file_clear(void *file)
{
    g_free(((TailFile *)file)->path);
}

/* Negative for a name that is not the log's. Compressed files are not. */
static gint64 rank_of(const char *name, const char *base, TailNaming naming)
{
    if (naming == TAIL_DAILY)
        return strlen(name) == 8 && strspn(name, DIGITS) == 8 ? g_ascii_strtoll(name, NULL, 10) : -1;
    if (!g_str_has_prefix(name, base))
        return -1;
    const char *rest = name + strlen(base);
    if (!*rest)
        return 1;
    return strchr(".-", *rest) && g_ascii_isdigit(rest[1]) && !rest[strspn(rest, DIGITS ".-_T")] ? 0 : -1;
}

/* Within one tick of the clock, PATH.2 is older than PATH.1. */
static int oldest_first(const void *first, const void *second)
{
    const TailFile *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->modified_us != b->modified_us)
        return a->modified_us < b->modified_us ? -1 : 1;
    return strverscmp(b->path, a->path);
}

GArray *tail_files_list(const char *path, TailNaming naming)
{
    g_autofree char *directory = naming == TAIL_DAILY ? g_strdup(path) : g_path_get_dirname(path);
    g_autofree char *base = g_path_get_basename(path);
    DIR *listing = opendir(directory);
    if (!listing)
        return NULL;
    GArray *files = g_array_new(FALSE, FALSE, sizeof(TailFile));
    g_array_set_clear_func(files, file_clear);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        gint64 rank = rank_of(entry->d_name, base, naming);
        struct stat status;
        if (rank < 0 || fstatat(dirfd(listing), entry->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode))
            continue;
        TailFile file = {g_build_filename(directory, entry->d_name, NULL), (gint64)status.st_ino,
                         status.st_size, status.st_mtim.tv_sec * SECOND_US + status.st_mtim.tv_nsec / 1000,
                         rank};
        g_array_append_val(files, file);
    }
    closedir(listing);
    g_array_sort(files, oldest_first);
    return files;
}

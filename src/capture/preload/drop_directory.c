#include "capture/preload/drop_directory.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

#define PRIVATE_PARENT "/dev/shm"
#define PRIVATE_PREFIX "jobtrail-run."

enum {
    SHARED_MODE = 01733,
    MOST_ENTRIES_AT_ONCE = 4096,
    MOST_HELD_FILES = 128
};

/* For a writer that is stopped while it holds its lock. */
static const gint64 patience_us = 10 * SECOND_US;

struct DropDirectory {
    char *path;
    gboolean shared;
    char *endings;
    int inotify;
    DIR *listing; /* locked */
    GQueue files; /* TakenFile, the oldest first */
};

/* Unlinked, but a writer may still have it open. */
typedef struct {
    int file;
    guint32 owner;
    gint64 offset;
    gint64 taken_us;
} TakenFile;

static void taken_file_free(void *data)
{
    descriptor_clear(&((TakenFile *)data)->file);
    g_free(data);
}

static DIR *lock_directory(const char *path)
{
    struct stat status;
    auto_descriptor directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0 || fstat(directory, &status) != 0)
        return NULL;
    errno = EPERM;
    if (status.st_uid != geteuid() || flock(directory, LOCK_EX | LOCK_NB) != 0)
        return NULL;
    DIR *listing = fdopendir(directory);
    directory = listing ? -1 : directory;
    return listing;
}

static gboolean has_endings(DIR *listing)
{
    struct stat status;
    return fstatat(dirfd(listing), DROP_ENDINGS, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* It enters no directory that a user has made. */
static void remove_locked(DIR *listing, const char *path)
{
    unlinkat(dirfd(listing), DROP_ENDINGS, 0);
    fchmod(dirfd(listing), S_IRWXU);
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, entry->d_type == DT_DIR ? AT_REMOVEDIR : 0);
    rmdir(path);
}

/* Its collector makes the link once it holds the lock. */
void drop_directory_remove_stale(const char *path)
{
    DIR *listing = lock_directory(path);
    if (!listing)
        return;
    if (has_endings(listing))
        remove_locked(listing, path);
    closedir(listing);
}

static void remove_stale_private(void)
{
    g_autoptr(GDir) listing = g_dir_open(PRIVATE_PARENT, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(PRIVATE_PARENT, name, NULL);
        if (g_str_has_prefix(name, PRIVATE_PREFIX))
            drop_directory_remove_stale(path);
    }
}

static void move_aside(int directory, const char *name)
{
    g_autofree char *aside = g_strdup_printf("%s.%08x", name, g_random_int());
    renameat(directory, name, directory, aside);
}

/* Only in a place such as /dev/shm is another user's entry a squatter's. */
static gboolean make_shared(const char *path)
{
    struct stat status, above;
    g_autofree char *parent = g_path_get_dirname(path);
    if (lstat(path, &status) == 0 && status.st_uid != geteuid() && stat(parent, &above) == 0 &&
        above.st_mode & S_IWOTH)
        move_aside(AT_FDCWD, path);
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

/* All in it will be removed, so it must not be a directory that has another use. */
static gboolean is_free_to_use(DIR *listing)
{
    int entries = 0;
    while (entries <= 2 && readdir(listing))
        entries++;
    rewinddir(listing);
    struct stat status;
    gboolean is_free = entries <= 2 || has_endings(listing) ||
                       (fstat(dirfd(listing), &status) == 0 && (status.st_mode & ALLPERMS) == SHARED_MODE);
    errno = ENOTEMPTY;
    return is_free;
}

static gboolean announce(const DropDirectory *drop, DIR *listing)
{
    int directory = dirfd(listing);
    fchmod(directory, S_IRWXU);
    if (unlinkat(directory, DROP_ENDINGS, 0) != 0 && errno != ENOENT)
        move_aside(directory, DROP_ENDINGS);
    inotify_add_watch(drop->inotify, drop->path, IN_ATTRIB | IN_ONLYDIR | IN_DONT_FOLLOW);
    return symlinkat(drop->endings, directory, DROP_ENDINGS) == 0 &&
           (!drop->shared || fchmod(directory, SHARED_MODE) == 0);
}

static gboolean establish(DropDirectory *drop)
{
    DIR *listing = !drop->shared || make_shared(drop->path) ? lock_directory(drop->path) : NULL;
    if (!listing)
        return FALSE;
    if (!is_free_to_use(listing) || !announce(drop, listing)) {
        int cause = errno;
        closedir(listing);
        errno = cause;
        return FALSE;
    }
    drop->listing = listing;
    return TRUE;
}

static char *join_endings(const char *const *endings)
{
    GString *text = g_string_new(" ");
    for (; endings && *endings; endings++)
        g_string_append_printf(text, "%s ", *endings);
    return g_string_free(text, FALSE);
}

DropDirectory *drop_directory_open(const char *path, const char *const *endings, int inotify, GError **error)
{
    g_autoptr(DropDirectory) drop = g_new(DropDirectory, 1);
    *drop = (DropDirectory){g_strdup(path ? path : PRIVATE_PARENT "/" PRIVATE_PREFIX "XXXXXX"), path != NULL,
                            join_endings(endings), inotify};
    if (!path)
        remove_stale_private();
    if ((path || g_mkdtemp(drop->path)) && establish(drop))
        return g_steal_pointer(&drop);
    if (errno == EWOULDBLOCK)
        fail(error, ERROR_FAILED, "another agent collects the preload library's notes in %s", drop->path);
    else
        fail_errno(error, "cannot collect the preload library's notes in %s", drop->path);
    return NULL;
}

void drop_directory_close(DropDirectory *drop)
{
    if (drop->listing) {
        remove_locked(drop->listing, drop->path);
        closedir(drop->listing);
    }
    g_list_free_full(drop->files.head, taken_file_free);
    g_free(drop->endings);
    g_free(drop->path);
    g_free(drop);
}

const char *drop_directory_path(const DropDirectory *drop)
{
    return drop->path;
}

/* An epilog that empties /dev/shm takes the directory, or the link in it. */
static void restore(DropDirectory *drop)
{
    struct stat status;
    if (drop->listing && fstatat(dirfd(drop->listing), DROP_ENDINGS, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_uid == geteuid())
        return;
    if (drop->listing && fstat(dirfd(drop->listing), &status) == 0 && status.st_nlink > 0) {
        announce(drop, drop->listing);
    } else if (drop->shared) {
        g_clear_pointer(&drop->listing, closedir);
        establish(drop);
    }
}

/* Opens nothing but a regular file with no other name. */
static int open_regular(int directory, const char *name, struct stat *status)
{
    auto_descriptor handle = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0 || fstat(handle, status) != 0 || !S_ISREG(status->st_mode) || status->st_nlink != 1)
        return -1;
    char path[32];
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* A file that others can write does not speak for its owner. */
static TakenFile *take_entry(int directory, const char *name)
{
    struct stat status;
    int file = open_regular(directory, name, &status);
    if (unlinkat(directory, name, 0) != 0 && unlinkat(directory, name, AT_REMOVEDIR) != 0 &&
        !strchr(name, '.'))
        move_aside(directory, name);
    if (file < 0 || status.st_mode & (S_IWGRP | S_IWOTH)) {
        descriptor_clear(&file);
        return NULL;
    }
    TakenFile *taken = g_new(TakenFile, 1);
    *taken = (TakenFile){file, status.st_uid, 0, clock_boot_us()};
    return taken;
}

/* Returns whether it is done with the file. */
static gboolean read_taken(TakenFile *taken, gboolean may_hold, Inbox *inbox)
{
    gboolean finished = flock(taken->file, LOCK_EX | LOCK_NB) == 0 || !may_hold ||
                        clock_boot_us() - taken->taken_us > patience_us;
    struct stat status;
    if (fstat(taken->file, &status) != 0)
        return TRUE;
    gint64 unread = MAX(status.st_size - taken->offset, 0),
           size = MIN(unread, MAX(inbox->allowance_bytes, 0));
    g_autofree char *data = g_malloc(size + 1);
    gssize length = MAX(pread(taken->file, data, size, taken->offset), 0);
    finished |= length < unread;
    NotesRead result = notes_read(data, length, finished, &inbox->notes);
    taken->offset += (gint64)result.used;
    inbox->allowance_bytes -= length;
    inbox->losses += MAX(result.damaged, finished && (length < unread || status.st_mode & S_IXUSR));
    return finished;
}

typedef struct {
    Inbox *(*inbox_of)(void *context, guint32 uid);
    void *context;
} Delivery;

static void read_files(DropDirectory *drop, const Delivery *delivery)
{
    for (guint left = drop->files.length; left > 0; left--) {
        TakenFile *taken = g_queue_pop_head(&drop->files);
        Inbox *inbox = delivery->inbox_of(delivery->context, taken->owner);
        if (read_taken(taken, drop->files.length < MOST_HELD_FILES, inbox))
            taken_file_free(taken);
        else
            g_queue_push_tail(&drop->files, taken);
    }
}

/* New files are unlinked before old ones are read, so that no process's notes overtake each other. A listing
 * that is too long for one call goes on at the next. */
void drop_directory_take(DropDirectory *drop, Inbox *(*inbox_of)(void *context, guint32 uid), void *context)
{
    Delivery delivery = {inbox_of, context};
    restore(drop);
    for (int entries = 0; drop->listing && entries < MOST_ENTRIES_AT_ONCE; entries++) {
        const struct dirent *entry = readdir(drop->listing);
        if (!entry) {
            rewinddir(drop->listing);
            break;
        }
        if (g_strv_contains((const char *const[]){".", "..", DROP_ENDINGS, NULL}, entry->d_name))
            continue;
        TakenFile *taken = take_entry(dirfd(drop->listing), entry->d_name);
        if (taken)
            g_queue_push_tail(&drop->files, taken);
        if (drop->files.length >= 2 * MOST_HELD_FILES)
            read_files(drop, &delivery);
    }
    read_files(drop, &delivery);
}

#include "capture/preload/library/drop.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "capture/preload/library/system.h"

enum {
    MOST_TRIES = 4,
    UNMAPPED_UID = 65534 /* root, as a user namespace shows it */
};

/* A copy, since programs overwrite their environment. */
static char directory_path[256];
static char endings[DROP_MOST_ENDINGS_BYTES];

static const char *directory_in(char *const *environment)
{
    char *const *variable = system_find_variable(environment, DROP_VARIABLE "=");
    return variable ? *variable + sizeof DROP_VARIABLE : DROP_DEFAULT_DIRECTORY;
}

/* Another user may have made a directory of that name. */
static long open_directory(long uid)
{
    struct stat status;
    long directory = SYSTEM(openat, AT_FDCWD, directory_path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0 || (SYSTEM(fstat, directory, &status) == 0 &&
                          (status.st_uid == 0 || status.st_uid == uid || status.st_uid == UNMAPPED_UID)))
        return directory;
    SYSTEM(close, directory);
    return -EPERM;
}

bool drop_start(char *const *environment)
{
    const char *path = directory_in(environment);
    size_t size = strlen(path) + 1;
    if (path[0] != '/' || size > sizeof directory_path)
        return false;
    memcpy(directory_path, path, size);
    long directory = open_directory(SYSTEM(geteuid));
    if (directory < 0)
        return false;
    system_read_link(directory, DROP_ENDINGS, endings, sizeof endings);
    SYSTEM(close, directory);
    return endings[0] == ' ';
}

bool drop_is_shared_with(char *const *environment)
{
    return strcmp(directory_in(environment), directory_path) == 0;
}

bool drop_watches(const char *path)
{
    size_t length = strlen(path);
    for (const char *ending = endings + 1, *end; (end = strchr(ending, ' ')); ending = end + 1) {
        size_t size = end - ending;
        if (size <= length && memcmp(path + length - size, ending, size) == 0)
            return true;
    }
    return false;
}

/* The collector unlinks a file, and is done with it once it gets the lock. So one that is linked while this
 * holds the lock will be read. */
static long open_named(long directory, const char *name, long uid, struct stat *status)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        long file =
            SYSTEM(openat, directory, name,
                   O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, DROP_MODE);
        if (file < 0)
            return file;
        if (SYSTEM(flock, file, LOCK_SH | LOCK_NB) == 0 && SYSTEM(fstat, file, status) == 0 &&
            S_ISREG(status->st_mode) && status->st_uid == uid && status->st_nlink == 1 &&
            !(status->st_mode & (S_IRWXG | S_IRWXO)))
            return file;
        SYSTEM(close, file);
    }
    return -EAGAIN;
}

/* Users in user namespaces share ids such as 0. What the namespace maps its first id to tells them apart. */
static long open_file(long directory, long uid, struct stat *status)
{
    char name[48], map[48];
    long file = open_named(directory, system_format_number(name, uid), uid, status);
    if (file >= 0 || !system_read_file("/proc/self/uid_map", map, sizeof map))
        return file;
    const char *at = map;
    system_next_number(&at);
    size_t length = strlen(name);
    name[length] = '-';
    system_format_number(name + length + 1, system_next_number(&at));
    return open_named(directory, name, uid, status);
}

/* A write beyond the limit on file sizes raises SIGXFSZ, and others may append before this one does. */
static bool may_write(void)
{
    struct rlimit limit;
    return SYSTEM(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0 &&
           limit.rlim_cur >= 8 * (rlim_t)DROP_MOST_BYTES;
}

static bool append(long file, const struct stat *status, Draft *draft)
{
    const int64_t end_mark = ~NOTE_MARK;
    struct iovec pieces[PART_COUNT + 2] = {{&draft->head, sizeof draft->head}};
    long size = sizeof draft->head + sizeof end_mark;
    draft->head.environment_left_out = status->st_size > DROP_CROWDED_BYTES;
    if (draft->head.environment_left_out)
        draft->head.sizes[PART_ENVIRONMENT] = 0;
    for (NotePart part = 0; part < PART_COUNT; part++) {
        pieces[part + 1] = (struct iovec){(void *)draft->parts[part], draft->head.sizes[part]};
        size += draft->head.sizes[part];
    }
    pieces[PART_COUNT + 1] = (struct iovec){(void *)&end_mark, sizeof end_mark};
    if (status->st_size + size > DROP_MOST_BYTES || !may_write() ||
        SYSTEM(writev, file, pieces, PART_COUNT + 2) != size)
        return false;
    if (status->st_size / DROP_URGENT_BYTES != (status->st_size + size) / DROP_URGENT_BYTES)
        SYSTEM(utimensat, file, NULL, NULL, 0);
    return true;
}

void drop_write(Draft *draft)
{
    struct stat status;
    long uid = SYSTEM(geteuid), directory = open_directory(uid);
    if (directory < 0)
        return;
    long file = open_file(directory, uid, &status);
    SYSTEM(close, directory);
    if (file < 0)
        return;
    /* The umask may have taken the owner's rights. */
    if ((status.st_mode & DROP_MODE) != DROP_MODE)
        SYSTEM(fchmod, file, DROP_MODE);
    if (!append(file, &status, draft) && !(status.st_mode & S_IXUSR))
        SYSTEM(fchmod, file, DROP_MODE_AFTER_LOSS);
    SYSTEM(close, file);
}

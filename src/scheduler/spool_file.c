#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "scheduler/spool.h"

#define MAX_FILE_BYTES (16 * MIB)
#define SETTLE_US (20 * MILLISECOND_US)

SpoolStatus spool_read_file(int spool, const char *path, GBytes **content, gint64 *modified_us)
{
    auto_descriptor file = openat(spool, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR ? SPOOL_GONE : SPOOL_UNREADABLE;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return SPOOL_UNREADABLE;
    }
    if (status.st_size > MAX_FILE_BYTES)
        return SPOOL_TOO_LARGE;
    gint64 time_us = status.st_mtim.tv_sec * SECOND_US + status.st_mtim.tv_nsec / 1000;
    if (status.st_size == 0 || ABS(g_get_real_time() - time_us) < SETTLE_US)
        return SPOOL_PARTIAL;
    if (modified_us)
        *modified_us = time_us;
    *content = file_read_from(file, MAX_FILE_BYTES);
    return *content ? SPOOL_WHOLE : SPOOL_UNREADABLE;
}

#include "software/user_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/files.h"

static gboolean is_regular(int result, const struct stat *status)
{
    if (result == 0 && !S_ISREG(status->st_mode))
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
    return result == 0 && S_ISREG(status->st_mode);
}

/* The second look is for a file that was replaced after the first. */
int user_file_open(const char *path)
{
    struct stat status;
    if (!is_regular(stat(path, &status), &status))
        return -1;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file >= 0 && !is_regular(fstat(file, &status), &status))
        descriptor_clear(&file);
    return file;
}

GBytes *user_file_read(const char *path, gsize limit)
{
    auto_descriptor file = user_file_open(path);
    return file < 0 ? NULL : file_read_from(file, limit);
}

/* Paths as text. */
#pragma once

#include <string.h>

/* The last part of a path, within it. NULL for NULL. */
static inline const char *path_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

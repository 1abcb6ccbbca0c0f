/* Files at paths that a user controls. Only for a process that runs as that user: see inspector.h. Anything
 * but a regular file is refused without being opened, so a FIFO or a device has no effect. */
#pragma once

#include <glib.h>

/* Returns a descriptor for reading, or -1. */
int user_file_open(const char *path);

/* The first `limit` bytes or fewer, followed by a NUL outside their size; NULL if it cannot be read. */
GBytes *user_file_read(const char *path, gsize limit);

/* Reads a file at a path that a user controls, in a process with that user's identity and with a deadline.
 * It waits, so it is not for the recorder's thread. */
#pragma once

#include <sys/stat.h>

#include "base/identity.h"

typedef struct {
    const Identity *identity; /* never root's */
    const char *path;
    const char *prefix; /* a file that starts otherwise is not read on, and gives no bytes */
    gsize limit_bytes;
    int cancel; /* as in base/child.h */
    gboolean refuses_link;
} OwnerFile;

/* The bytes are followed by a NUL. Fails with ERROR_TIMEOUT where the file system hangs. `status` is that of
 * the file that was read, and may be NULL. */
GBytes *owner_file_read(const OwnerFile *file, struct stat *status, GError **error);

/* With all the user's groups. Returns FALSE if this host has no such account. */
gboolean owner_identity(const char *user, Identity *identity);

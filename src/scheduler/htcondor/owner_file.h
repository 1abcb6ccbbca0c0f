/* Reads a file at a path that a user controls, in a process with that user's identity and with a deadline.
 * It waits, so it is not for the recorder's thread. */
#pragma once

#include "base/identity.h"

typedef struct {
    const Identity *identity; /* never root's */
    const char *path;
    const char *prefix; /* a file that starts otherwise is not read on, and gives no bytes */
    gsize limit_bytes;
    int cancel; /* as in base/child.h */
} OwnerFile;

/* The bytes are followed by a NUL. Fails with ERROR_TIMEOUT where the file system hangs. `modified_us` may be
 * NULL. */
GBytes *owner_file_read(const OwnerFile *file, gint64 *modified_us, GError **error);

/* With all the user's groups. Returns FALSE if this host has no such account. */
gboolean owner_identity(const char *user, Identity *identity);

/* Whose a file's records are. A user can write any name into a file, but cannot choose the file's owner. */
#pragma once

#include "import/import.h"

typedef struct {
    gint64 uid;       /* UNKNOWN for an account that is gone */
    const char *user; /* NULL if only the uid is known; lasts as long as the claimed name */
} Owner;

/* The file's owner. Only a file of root's or of the caller's may speak for the user that it names, who may
 * be NULL. Any other that names someone else fails with ERROR_INVALID. For one thread. */
gboolean import_owner(const ImportFile *file, const char *claimed_user, Owner *owner, GError **error);

/* Configuration files of NAME=value lines, as shell scripts read them. */
#pragma once

#include <glib.h>

/* Values by name, without their quotes and comments. Empty ones are left out. */
GHashTable *variables_load(const char *path, GError **error);

/* The first of the NULL-terminated paths that exists, or NULL. */
const char *variables_find(const char *const *paths);

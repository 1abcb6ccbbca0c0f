/* Configuration files of NAME=value lines, as shell scripts read them. */
#pragma once

#include <glib.h>

/* Values by name, without their quotes and comments. Empty ones are left out. */
GHashTable *variables_load(const char *path, GError **error);

/* For a scheduler's configuration that cannot be used. If it was found, and not `named` by the site, it may
 * be a leftover, and must not keep the agent from other schedulers: then this logs the fault, unless `*told`,
 * and sets no error. Takes over `fault`, which may be NULL. */
void variables_refuse(GError *fault, gboolean named, gboolean *told, GError **error);

/* The first of the NULL-terminated paths that exists, or NULL. */
const char *variables_find(const char *const *paths);

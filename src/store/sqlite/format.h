/* The file's format, as the steps that lead to it from an empty database. */
#pragma once

#include "store/sqlite/database.h"

/* The SQL at index N takes a store from version N to N + 1. NULL-terminated. Once released, a step never
 * changes. */
extern const char *const format_steps[];

/* The version of the file; 0 if it is empty. Fails if it is no store, or newer than `steps` can make. */
gint64 format_version(Database *database, const char *const *steps);

/* Takes all the missing steps, in one transaction. */
gboolean format_migrate(Database *database, const char *const *steps, GError **error);

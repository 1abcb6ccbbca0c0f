/* Which package a file is from, by dpkg's or rpm's database or that of its conda environment. */
#pragma once

#include <glib.h>

/* `path` has its links resolved. Returns FALSE if no package has it. The version is whole, with any epoch and
 * revision, and NULL if the database has none. A call may read the whole database or run rpm, so keep the
 * answer. It runs as an ordinary user too. */
gboolean system_package_of(const char *path, char **name, char **version);

/* Which of the distribution's packages a file is from, by dpkg's or rpm's database. */
#pragma once

#include <glib.h>

/* `path` has its links resolved. Returns FALSE if no package has it. The first call may read the whole
 * database, and later ones in the same process are quick. It runs as an ordinary user too. */
gboolean system_package_of(const char *path, char **name, char **version);

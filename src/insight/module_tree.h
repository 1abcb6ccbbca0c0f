/* Which paths belong to a module, where no reverse map tells. */
#pragma once

#include <glib.h>

/* `module` is a name such as "gromacs/2024.1". */
gboolean module_tree_has(const char *module, const char *path);

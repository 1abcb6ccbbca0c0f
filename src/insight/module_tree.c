#include "insight/module_tree.h"

#include <string.h>

/* Sites install NAME/VERSION under .../NAME/VERSION, or like Spack under .../NAME-VERSION-HASH. */
gboolean module_tree_has(const char *module, const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1), *name = g_ascii_strdown(module, -1);
    g_autofree char *nested = g_strconcat("/", name, "/", NULL);
    g_autofree char *flat = g_strconcat("/", g_strdelimit(name, "/", '-'), NULL);
    const char *found = strstr(lower, flat);
    return strstr(lower, nested) || (found && strchr("-/", found[strlen(flat)]));
}

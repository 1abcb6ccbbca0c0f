#include "scheduler/htcondor/layout.h"

#include <string.h>

#include "base/list.h"

/* The name is the path of EXECUTE with underscores for its slashes, and then the slot's. Before 24.8 it
 * starts with "condor". The outermost counts, since a pilot makes its own below. */
char *condor_slot_cgroup(const char *base, const char *path)
{
    g_autofree char *name = g_path_get_basename(base), *parent = g_strconcat("/", name, "/", NULL);
    for (const char *at = path; (at = strstr(at, parent)); at++) {
        const char *slot = at + strlen(parent);
        if (*slot == '_' || g_str_has_prefix(slot, "condor_"))
            return g_strndup(path, strchrnul(slot, '/') - path);
    }
    return NULL;
}

/* A script is the second word, after its interpreter, or the third after an option of that. */
gboolean condor_is_transfer_plugin(const char *libexec, GBytes *arguments)
{
    const char *word = NULL;
    for (int i = 0; i < 3 && (word = list_next(arguments, word)); i++) {
        g_autofree char *directory = g_path_get_dirname(word);
        if (g_str_equal(directory, libexec) &&
            (g_str_has_suffix(word, "_plugin") || g_str_has_suffix(word, "_plugin.py")))
            return TRUE;
    }
    return FALSE;
}

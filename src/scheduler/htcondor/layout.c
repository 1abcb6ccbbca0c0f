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

/* A script's path follows its interpreter's. Any other program could just be given it as an argument. */
gboolean condor_is_transfer_plugin(const char *libexec, GBytes *arguments)
{
    for (const char *word = NULL; (word = list_next(arguments, word));) {
        g_autofree char *directory = g_path_get_dirname(word), *name = g_path_get_basename(word);
        if (!g_str_equal(name, "env") && !g_str_has_prefix(name, "python"))
            return g_str_equal(directory, libexec) &&
                   (g_str_has_suffix(name, "_plugin") || g_str_has_suffix(name, "_plugin.py"));
    }
    return FALSE;
}

gboolean condor_is_clean_up(const char *executable, GBytes *arguments)
{
    const char *option = list_next(arguments, list_next(arguments, NULL));
    return (g_strcmp0(executable, "/bin/rm") == 0 || g_strcmp0(executable, "/usr/bin/rm") == 0) &&
           list_length(arguments) == 3 && g_str_equal(option, "-rf") &&
           g_regex_match_simple("/dir_[0-9]+(/|$)", list_next(arguments, option), G_REGEX_RAW, 0);
}

#include "program/paths.h"

#include <glib.h>
#include <pwd.h>
#include <unistd.h>

char *paths_data_directory(const char *given)
{
    const char *inherited = g_getenv("JOBTRAIL_DATA");
    if (given)
        return g_strdup(given);
    if (inherited && *inherited)
        return g_strdup(inherited);
    gboolean has_home = g_getenv("XDG_DATA_HOME") || g_getenv("HOME") || getpwuid(getuid());
    if (geteuid() == 0 || !has_home)
        return g_strdup(SYSTEM_DATA_DIRECTORY);
    return g_build_filename(g_get_user_data_dir(), "jobtrail", NULL);
}

#include "program/paths.h"

#include <glib.h>
#include <pwd.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Whether other hosts may have the same directory, or else the nearest one above it that exists. */
static gboolean is_shared(const char *path)
{
    /* NFS, Lustre, GPFS, BeeGFS, Ceph, AFS, kAFS, CIFS, SMB2, PanFS and Weka. */
    static const guint32 types[] = {0x6969,     0x0bd00bd0, 0x47504653, 0x19830326, 0x00c36400, 0x5346414f,
                                    0x6b414653, 0xff534d42, 0xfe534d42, 0xaad7aaea, 0x18031977};
    struct statfs status;
    if (statfs(path, &status) != 0) {
        g_autofree char *parent = g_path_get_dirname(path);
        return !g_str_equal(parent, path) && is_shared(parent);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++) {
        if ((guint32)status.f_type == types[i])
            return TRUE;
    }
    return FALSE;
}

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
    const char *home = g_get_user_data_dir();
    return g_build_filename(home, "jobtrail", is_shared(home) ? g_get_host_name() : NULL, NULL);
}

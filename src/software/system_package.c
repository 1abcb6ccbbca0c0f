#include "software/system_package.h"

#include <sys/resource.h>

#include "software/system_package_sources.h"

#define DPKG_DIRECTORY "/var/lib/dpkg"
#define RPM_PROGRAM "/usr/bin/rpm"

/* Most of a job's executables are a site's or a user's, and no database is read for them. */
static gboolean may_be_packaged(const char *path)
{
    static const char *const roots[] = {"/usr/", "/opt/", "/bin/", "/sbin/", "/lib/", "/lib32/", "/lib64/"};
    for (gsize i = 0; i < G_N_ELEMENTS(roots); i++) {
        if (g_str_has_prefix(path, roots[i]))
            return !g_str_has_prefix(path, "/usr/local/");
    }
    return FALSE;
}

/* A reader in a container may not, and the kernel does not hold root to that limit. */
static gboolean may_start_programs(void)
{
    struct rlimit processes;
    return getrlimit(RLIMIT_NPROC, &processes) == 0 && processes.rlim_cur > 0;
}

gboolean system_package_of(const char *path, char **name, char **version)
{
    g_autofree char *environment = conda_prefix_of(path);
    if (environment)
        return conda_package_of(environment, path, name, version);
    if (!may_be_packaged(path))
        return FALSE;
    if (dpkg_is_used(DPKG_DIRECTORY))
        return dpkg_package_of(DPKG_DIRECTORY, path, name, version);
    return may_start_programs() && rpm_package_of(RPM_PROGRAM, NULL, path, name, version);
}

#include "base/cgroup.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

#define ROOT "/sys/fs/cgroup"

gboolean cgroup_is_unified(void)
{
    struct statfs status;
    return statfs(ROOT, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

const char *cgroup_mount(CgroupHierarchy hierarchy)
{
    static const char *const mounts[] = {
        [CGROUP_UNIFIED] = ROOT "/unified", [CGROUP_FREEZER] = ROOT "/freezer",
        [CGROUP_CPUSET] = ROOT "/cpuset",   [CGROUP_CPUACCT] = ROOT "/cpuacct",
        [CGROUP_MEMORY] = ROOT "/memory",
    };
    return hierarchy == CGROUP_UNIFIED && cgroup_is_unified() ? ROOT : mounts[hierarchy];
}

int cgroup_hierarchy_number(CgroupHierarchy hierarchy)
{
    if (hierarchy == CGROUP_UNIFIED)
        return 0;
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL))
        return -1;
    const char *controller = cgroup_mount(hierarchy) + sizeof ROOT;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit_set(*line, ":,", -1);
        if (words[0] && g_strv_contains((const char *const *)words, controller))
            return (int)strtol(words[0], NULL, 10);
    }
    return -1;
}

gboolean cgroup_anchor_matches(const CgroupAnchor *anchor, const char *name)
{
    if (anchor->match == ANCHOR_PREFIX)
        return g_str_has_prefix(name, anchor->text);
    if (anchor->match == ANCHOR_SUFFIX)
        return g_str_has_suffix(name, anchor->text);
    return g_str_equal(name, anchor->text);
}

char *cgroup_path_in(const char *cgroups, CgroupHierarchy hierarchy)
{
    g_auto(GStrv) lines = g_strsplit(cgroups ? cgroups : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (hierarchy == CGROUP_UNIFIED
                ? !*controllers
                : g_strv_contains((const char *const *)controllers, cgroup_mount(hierarchy) + sizeof ROOT))
            return g_strdup(fields[2]);
    }
    return NULL;
}

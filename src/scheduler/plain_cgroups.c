#include "scheduler/plain_cgroups.h"

#include <string.h>

static const CgroupHierarchy controllers[] = {CGROUP_CPUACCT, CGROUP_MEMORY, CGROUP_CPUSET, CGROUP_FREEZER};

static gboolean is_anchor(const CgroupAnchor *anchors, const char *name)
{
    while (anchors->text && !cgroup_anchor_matches(anchors, name))
        anchors++;
    return anchors->text != NULL;
}

static gboolean has_anchor(CgroupHierarchy hierarchy, const CgroupAnchor *anchors)
{
    g_autoptr(GDir) top = g_dir_open(cgroup_mount(hierarchy), 0, NULL);
    for (const char *name; top && (name = g_dir_read_name(top));) {
        if (is_anchor(anchors, name))
            return TRUE;
    }
    return FALSE;
}

static CgroupHierarchy choose(const CgroupAnchor *anchors, const char *controller)
{
    if (cgroup_is_unified())
        return CGROUP_UNIFIED;
    for (gsize i = 0; i < G_N_ELEMENTS(controllers); i++) {
        if (g_str_equal(controller, "auto") ? has_anchor(controllers[i], anchors)
                                            : g_str_has_suffix(cgroup_mount(controllers[i]), controller))
            return controllers[i];
    }
    return CGROUP_CPUACCT;
}

void plain_cgroups_choose(CgroupAnchor *anchors, const char *controller)
{
    for (CgroupHierarchy hierarchy = choose(anchors, controller); anchors->text; anchors++)
        anchors->hierarchy = hierarchy;
}

gboolean plain_cgroups_exist(const CgroupAnchor *anchors)
{
    return has_anchor(anchors->hierarchy, anchors);
}

gboolean plain_cgroups_locate(const CgroupAnchor *anchors, PlainCgroupReader *reader, const char *path,
                              JobPlace *place)
{
    *place = (JobPlace){.uid = UNKNOWN};
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    char **name = names;
    while (*name && !g_str_has_prefix(*name, "user@") && !is_anchor(anchors, *name))
        name++;
    guint count = 0;
    if (!*name || !is_anchor(anchors, *name) || !(place->job = reader(name, &count, &place->provisional)))
        return FALSE;
    char *below = g_steal_pointer(&name[count]);
    place->job_path = g_strjoinv("/", names);
    name[count] = below;
    place->step = g_strdup("batch");
    place->step_path = g_strdup(place->job_path);
    return TRUE;
}

gboolean plain_cgroups_is_program(const char *executable, const char *const *names)
{
    const char *slash = executable ? strrchr(executable, '/') : NULL;
    return slash && g_strv_contains(names, slash + 1);
}

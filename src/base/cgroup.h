/* Where the kernel's cgroup hierarchies are, as this process sees them. */
#pragma once

#include <glib.h>

typedef enum {
    CGROUP_UNIFIED, /* v2; the others are v1 controllers */
    CGROUP_FREEZER,
    CGROUP_CPUSET,
    CGROUP_CPUACCT,
    CGROUP_MEMORY,
    CGROUP_HIERARCHY_COUNT,
} CgroupHierarchy;

/* Whether the machine runs on v2 alone. */
gboolean cgroup_is_unified(void);

/* Where the hierarchy is mounted, such as "/sys/fs/cgroup/freezer". The directory may not exist. */
const char *cgroup_mount(CgroupHierarchy hierarchy);

/* The kernel's number for the hierarchy, or -1 if it has none. */
int cgroup_hierarchy_number(CgroupHierarchy hierarchy);

/* Names the cgroup below which a scheduler keeps its jobs: `text`, or `text` with anything before or after.
 */
typedef struct {
    CgroupHierarchy hierarchy;
    const char *text;
    enum {
        ANCHOR_EXACT,
        ANCHOR_PREFIX,
        ANCHOR_SUFFIX,
    } match;
} CgroupAnchor;

gboolean cgroup_anchor_matches(const CgroupAnchor *anchor, const char *name);

/* In the text of /proc/PID/cgroup, the path in that hierarchy, or NULL. */
char *cgroup_path_in(const char *cgroups, CgroupHierarchy hierarchy);

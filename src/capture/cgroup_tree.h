/* The cgroups at and below the anchors. It tells the listener of each one once, however it was found. */
#pragma once

#include "capture/capture.h"

typedef struct {
    GroupId group; /* 0 for a cgroup in which an anchor may yet appear */
    char *directory;
    int depth;
    CgroupHierarchy hierarchy;
    gboolean leaf; /* the listener does not care about the cgroups below it */
} WatchedCgroup;

/* Called before a scan looks inside a cgroup, so that the source misses nothing that is made meanwhile. */
typedef void (*CgroupWatch)(void *source, const WatchedCgroup *cgroup);
typedef void (*CgroupUnwatch)(void *source, GroupId removed);

typedef struct CgroupTree CgroupTree;

CgroupTree *cgroup_tree_new(const CaptureSettings *settings, CgroupWatch watch, CgroupUnwatch unwatch,
                            void *source);
void cgroup_tree_free(CgroupTree *tree);

/* The group of the hierarchy's top cgroup, or 0 if no anchor is in that hierarchy or it is not mounted. */
GroupId cgroup_tree_root(const CgroupTree *tree, CgroupHierarchy hierarchy);

/* Does as cgroup_tree_refresh, and looks for new anchors near the top of each hierarchy. */
void cgroup_tree_search(CgroupTree *tree);

/* Finds what has come and gone below the known anchors. */
void cgroup_tree_refresh(CgroupTree *tree);

/* For a source that hears of changes itself. `path` is below the mount. */
void cgroup_tree_add(CgroupTree *tree, GroupId group, const char *path, gint64 time_us);
void cgroup_tree_remove(CgroupTree *tree, GroupId group);

/* Each WatchedCgroup, by hierarchy: a process that is in several belongs to the first. Free the list alone.
 */
GList *cgroup_tree_list(const CgroupTree *tree);

/* Appends the ints in a file of pids. */
void pids_read(GArray *pids, const char *path);

/* The pids in the cgroup, as ints. */
GArray *cgroup_list_pids(const char *directory, gboolean and_below);

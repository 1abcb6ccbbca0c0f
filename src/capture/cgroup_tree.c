#include "capture/cgroup_tree.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"

enum {
    DEEPEST_ANCHOR = 4,
    MOST_LEVELS_BELOW_A_LEAF = 16,
    MOST_CGROUPS = 8192
};

struct CgroupTree {
    CaptureSettings settings;
    CgroupWatch watch;
    CgroupUnwatch unwatch;
    void *source;
    GroupId roots[CGROUP_HIERARCHY_COUNT];
    const char *mounts[CGROUP_HIERARCHY_COUNT];
    GHashTable *known; /* GroupId to WatchedCgroup */
};

static void watched_free(void *data)
{
    g_free(((WatchedCgroup *)data)->directory);
    g_free(data);
}

static GroupId group_with_inode(GroupId sibling, ino_t inode)
{
    return sibling >> 32 << 32 | (guint32)inode;
}

CgroupTree *cgroup_tree_new(const CaptureSettings *settings, CgroupWatch watch, CgroupUnwatch unwatch,
                            void *source)
{
    CgroupTree *tree = g_new0(CgroupTree, 1);
    *tree = (CgroupTree){*settings, watch, unwatch, source};
    tree->known = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, watched_free);
    for (const CgroupAnchor *anchor = settings->anchors; anchor && anchor->text; anchor++) {
        int number = cgroup_hierarchy_number(anchor->hierarchy);
        struct stat status;
        tree->mounts[anchor->hierarchy] = cgroup_mount(anchor->hierarchy);
        if (number >= 0 && stat(tree->mounts[anchor->hierarchy], &status) == 0)
            tree->roots[anchor->hierarchy] = group_with_inode((GroupId)number << 32, status.st_ino);
    }
    return tree;
}

void cgroup_tree_free(CgroupTree *tree)
{
    g_hash_table_unref(tree->known);
    g_free(tree);
}

GroupId cgroup_tree_root(const CgroupTree *tree, CgroupHierarchy hierarchy)
{
    return tree->roots[hierarchy];
}

static gint by_hierarchy(gconstpointer a, gconstpointer b)
{
    return (int)((const WatchedCgroup *)a)->hierarchy - (int)((const WatchedCgroup *)b)->hierarchy;
}

GList *cgroup_tree_list(const CgroupTree *tree)
{
    return g_list_sort(g_hash_table_get_values(tree->known), by_hierarchy);
}

/* The names of the cgroups directly below `directory`. */
static GPtrArray *cgroup_children(const char *directory)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    DIR *listing = opendir(directory);
    if (!listing)
        return names;
    for (struct dirent *entry; names->len < MOST_CGROUPS && (entry = readdir(listing));) {
        if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    }
    closedir(listing);
    return names;
}

void pids_read(GArray *pids, const char *path)
{
    g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, 32 * MIB);
    char *end = bytes ? (char *)g_bytes_get_data(bytes, NULL) : NULL;
    for (const char *at = end; at; at = end) {
        int pid = (int)g_ascii_strtoll(at, &end, 10);
        if (end == at)
            break;
        if (pid > 0)
            g_array_append_val(pids, pid);
    }
}

static void add_pids(GArray *pids, const char *directory, int levels)
{
    g_autofree char *path = g_build_filename(directory, "cgroup.procs", NULL);
    pids_read(pids, path);
    if (levels == 0)
        return;
    g_autoptr(GPtrArray) names = cgroup_children(directory);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *child = g_build_filename(directory, names->pdata[i], NULL);
        add_pids(pids, child, levels - 1);
    }
}

GArray *cgroup_list_pids(const char *directory, gboolean and_below)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(int));
    add_pids(pids, directory, and_below ? MOST_LEVELS_BELOW_A_LEAF : 0);
    return pids;
}

static WatchedCgroup *remember(CgroupTree *tree, const WatchedCgroup *found, gint64 time_us)
{
    WatchedCgroup *cgroup = g_new(WatchedCgroup, 1);
    *cgroup = *found;
    cgroup->directory = g_strdup(found->directory);
    g_hash_table_insert(tree->known, &cgroup->group, cgroup);
    CgroupEvent event = {cgroup->group, cgroup->directory + strlen(tree->mounts[cgroup->hierarchy]),
                         cgroup->hierarchy, time_us};
    cgroup->leaf = !tree->settings.listener.cgroup_added(tree->settings.listener.context, &event);
    return cgroup;
}

void cgroup_tree_add(CgroupTree *tree, GroupId group, const char *path, gint64 time_us)
{
    for (CgroupHierarchy hierarchy = 0; hierarchy < CGROUP_HIERARCHY_COUNT; hierarchy++) {
        if (!tree->roots[hierarchy] || tree->roots[hierarchy] >> 32 != group >> 32 ||
            g_hash_table_contains(tree->known, &group))
            continue;
        g_autofree char *directory = g_strconcat(tree->mounts[hierarchy], path, NULL);
        WatchedCgroup found = {group, directory, 0, hierarchy};
        for (const char *letter = path; *letter; letter++)
            found.depth += *letter == '/';
        remember(tree, &found, time_us);
    }
}

void cgroup_tree_remove(CgroupTree *tree, GroupId group)
{
    if (!g_hash_table_remove(tree->known, &group))
        return;
    tree->unwatch(tree->source, group);
    tree->settings.listener.cgroup_removed(tree->settings.listener.context, group);
}

static gboolean is_anchor(const CgroupTree *tree, CgroupHierarchy hierarchy, const char *name)
{
    for (const CgroupAnchor *anchor = tree->settings.anchors; anchor->text; anchor++) {
        if (anchor->hierarchy == hierarchy && cgroup_anchor_matches(anchor, name))
            return TRUE;
    }
    return FALSE;
}

/* Outside the anchors it keeps to root's cgroups, since a user's could be named like one. */
static void scan_children(CgroupTree *tree, const WatchedCgroup *parent)
{
    g_autoptr(GPtrArray) names = cgroup_children(parent->directory);
    for (guint i = 0; i < names->len && g_hash_table_size(tree->known) < MOST_CGROUPS; i++) {
        g_autofree char *directory = g_build_filename(parent->directory, names->pdata[i], NULL);
        struct stat status;
        if (stat(directory, &status) != 0 || (!parent->group && status.st_uid != 0))
            continue;
        WatchedCgroup child = {0, directory, parent->depth + 1, parent->hierarchy};
        if (parent->group || is_anchor(tree, parent->hierarchy, names->pdata[i]))
            child.group = group_with_inode(tree->roots[parent->hierarchy], status.st_ino);
        if (child.group ? g_hash_table_contains(tree->known, &child.group) : child.depth >= DEEPEST_ANCHOR)
            continue;
        tree->watch(tree->source, &child);
        if (!child.group || !remember(tree, &child, clock_boot_us())->leaf)
            scan_children(tree, &child);
    }
}

static gint deepest_first(gconstpointer a, gconstpointer b)
{
    return ((const WatchedCgroup *)b)->depth - ((const WatchedCgroup *)a)->depth;
}

void cgroup_tree_refresh(CgroupTree *tree)
{
    g_autoptr(GList) known = g_list_sort(cgroup_tree_list(tree), deepest_first);
    for (GList *item = known; item; item = item->next) {
        const WatchedCgroup *cgroup = item->data;
        struct stat status;
        if (stat(cgroup->directory, &status) != 0 ||
            group_with_inode(cgroup->group, status.st_ino) != cgroup->group)
            cgroup_tree_remove(tree, cgroup->group);
        else if (!cgroup->leaf)
            scan_children(tree, cgroup);
    }
}

void cgroup_tree_search(CgroupTree *tree)
{
    cgroup_tree_refresh(tree);
    for (CgroupHierarchy hierarchy = 0; hierarchy < CGROUP_HIERARCHY_COUNT; hierarchy++) {
        if (!tree->roots[hierarchy])
            continue;
        WatchedCgroup root = {0, (char *)tree->mounts[hierarchy], 0, hierarchy};
        tree->watch(tree->source, &root);
        scan_children(tree, &root);
    }
    /* One that went between the scan's look and the source's watch would never be heard of again. */
    cgroup_tree_refresh(tree);
}

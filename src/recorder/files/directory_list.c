/* A record that was sent cannot be taken back, so directories are never merged. Instead, the more of them a
 * mount has, the nearer to its top the new ones must be. */
#include "recorder/files/directory_list.h"

#include <string.h>

enum {
    FIRST_ALLOWANCE = 200,
    LATER_ALLOWANCE = 40,
    BUSIEST_DIRECTORIES = 2,
};

static const GapText directories_merged = {
    "directories-merged", "too many directories; on these mounts the later ones count in their ancestors"};

/* What one mount may still add. */
typedef struct {
    guint most_depth;
    guint allowance;
    guint added, added_depths; /* under this allowance */
    gboolean has_merged;
} Room;

struct DirectoryList {
    Stay *stay;
    GHashTable *set;
    GPtrArray *kept;
    GHashTable *rooms; /* by MountTotals */
    gint64 merged_mounts;
};

DirectoryList *directory_list_new(Stay *stay)
{
    DirectoryList *list = g_new(DirectoryList, 1);
    *list = (DirectoryList){stay, entry_set_new(), g_ptr_array_new(),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return list;
}

void directory_list_free(DirectoryList *list)
{
    g_hash_table_unref(list->set);
    g_ptr_array_unref(list->kept);
    g_hash_table_unref(list->rooms);
    g_free(list);
}

static Room *room_of(DirectoryList *list, const MountTotals *mount)
{
    Room *room = g_hash_table_lookup(list->rooms, mount);
    if (!room) {
        room = g_new(Room, 1);
        *room = (Room){G_MAXUINT, FIRST_ALLOWANCE};
        g_hash_table_insert(list->rooms, (void *)mount, room);
    }
    return room;
}

static void take_room(Room *room, guint depth)
{
    room->added_depths += depth;
    if (++room->added < room->allowance)
        return;
    guint mean_depth = (room->added_depths + room->added - 1) / room->added;
    *room = (Room){MAX(mean_depth, 1) - 1, LATER_ALLOWANCE, .has_merged = room->has_merged};
}

static gsize parent_length(const char *path, gsize length)
{
    const char *slash = memrchr(path, '/', length);
    return slash && slash > path ? (gsize)(slash - path) : 1;
}

static guint depth_of(const char *path, gsize length)
{
    guint depth = 0;
    for (gsize i = 0; i < length; i++)
        depth += path[i] == '/';
    return depth;
}

/* In a container, a path need not begin with its mount's. */
static gsize top_length(const MountTotals *mount, const char *path)
{
    gsize length = strlen(mount->totals->path);
    gboolean is_below =
        strncmp(path, mount->totals->path, length) == 0 && (!path[length] || path[length] == '/');
    return is_below ? length : 1;
}

static Entry *keep(DirectoryList *list, const EntryKey *key)
{
    Entry *entry = entry_set_add(list->set, key);
    g_ptr_array_add(list->kept, entry);
    entry->number = list->kept->len;
    entry->is_directory = TRUE;
    return entry;
}

/* What is `in_passing` adds no directory but its mount's top. */
static Entry *find_nearest(DirectoryList *list, const MountTotals *mount, const char *path, gsize length,
                           gboolean in_passing)
{
    gsize top = top_length(mount, path);
    for (length = MAX(length, top);; length = parent_length(path, length)) {
        EntryKey key = entry_key(mount, path, length);
        Entry *entry = g_hash_table_lookup(list->set, &key);
        if (entry || length <= top)
            return entry ? entry : keep(list, &key);
        if (in_passing)
            continue;
        Room *room = room_of(list, mount);
        guint depth = depth_of(path, length);
        if (depth <= room->most_depth && list->kept->len < KEEP_DIRECTORIES) {
            take_room(room, depth);
            return keep(list, &key);
        }
        list->merged_mounts += !room->has_merged;
        room->has_merged = TRUE;
    }
}

/* Searches and resolving paths ask about many directories, some of which do not exist. */
static gboolean is_glance(const FileEvent *event)
{
    return event->is_directory && !file_was_opened(&event->use) && !file_was_refused(&event->use) &&
           file_weigh(&event->use) < BUSY_WEIGHT;
}

void directory_list_add(DirectoryList *list, const MountTotals *mount, const FileEvent *event,
                        gsize tree_length, gboolean is_probe)
{
    const char *path = event->path[0] == '/' ? event->path : "/";
    gsize length = strlen(path);
    if (!event->is_directory || path[length - 1] == '/')
        length = parent_length(path, length);
    if (tree_length)
        length = MIN(length, tree_length);
    entry_count(find_nearest(list, mount, path, length, is_probe || is_glance(event)), event);
}

void directory_list_queue(DirectoryList *list, gboolean all)
{
    Entry *busiest[BUSIEST_DIRECTORIES];
    for (guint i = entry_set_take_busiest(list->set, busiest, G_N_ELEMENTS(busiest)); i-- > 0;)
        entry_queue(busiest[i], list->stay);
    entries_queue(list->kept, list->stay, all);
    stay_report_gap(list->stay, &directories_merged, list->merged_mounts);
}

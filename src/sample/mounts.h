/* The mounts that this process sees, and what storage each is. It reads /proc alone, so it never waits for a
 * file system. A table belongs to one thread. */
#pragma once

#include <sys/types.h>

#include "base/config.h"

/* `path` and `shared` in [storage.NAME]. */
extern const ConfigKey mount_keys[];

/* A shared one lasts as long as its table, also once it is unmounted. Any other, until the next call on it.
 */
typedef struct {
    const char *path;
    const char *device;      /* what is mounted */
    const char *file_system; /* the kernel's name for its type */
    const char *storage;     /* "local", "tmpfs", "nfs" and so on, or the site's name */
    gboolean shared;         /* other nodes see the same files */
    gboolean pseudo;         /* it stores nothing, like /proc, /sys and an automounter's trigger */
    dev_t number;
    gboolean is_main; /* of those with its number, it shows the most of the file system */
    gboolean automounted;
    gint64 used_us; /* on the boot clock: when it appeared, or was last found for a job */
} Mount;

typedef struct MountTable MountTable;

/* `mountinfo` is NULL but in tests. */
MountTable *mount_table_new(const Config *config, const char *mountinfo, GError **error);
void mount_table_free(MountTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountTable, mount_table_free)

/* Takes in any change, which the lookups below do only for a number that is new. Gives the Mounts of now,
 * without those that a later one hides, until the next call on the table. */
const GPtrArray *mount_table_list(MountTable *table);

/* The mount with that device number; of several, the one that holds `path`, else the main one. `path` may be
 * NULL. NULL for a file system that only a job's own namespace has. */
const Mount *mount_table_find(MountTable *table, dev_t number, const char *path);

/* A Mount with no path, device or number, that says what a file system of this type is. */
Mount mount_describe(const char *file_system);

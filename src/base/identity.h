/* Who a process is, and which file a path led to. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

enum {
    MOST_GROUPS = 256
};

typedef struct {
    guint32 uid;
    guint32 gid;
    guint32 mount_namespace; /* its inode */
    guint32 group_count;
    guint32 groups[MOST_GROUPS];
} Identity;

/* Tells one state of a file from another. All zero where it is unknown. It has no device, whose number
 * differs between the kernel and stat on some file systems. */
typedef struct {
    guint64 inode;
    gint64 size;
    gint64 modified_ns;
} FileStamp;

static inline FileStamp file_stamp(const struct stat *status)
{
    return (FileStamp){status->st_ino, status->st_size,
                       (gint64)((guint64)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec)};
}

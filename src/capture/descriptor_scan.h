/* One look at the open files of a job's processes, from /proc. It can hang, so it is not for the main thread.
 */
#pragma once

#include <sys/types.h>

#include "capture/event.h"

enum {
    MOST_SCANNED_PROCESSES = 1024,
    MOST_SCANNED_DESCRIPTORS = 8192, /* of a job */
    MOST_PROCESS_DESCRIPTORS = 1024,
};

/* What the kernel calls an open file description: forks and dups share it, and its offset. */
typedef struct {
    ProcessId process; /* this and the next are its first holder */
    int descriptor;
    gint64 offset;
    Usage holders;      /* the sum over its processes, with the children that they have waited for */
    ProcessId counted;  /* the last process in that sum */
    gboolean inherited; /* from this program, so that it may have been used before the job */
    gboolean missing;   /* for the caller */
} Opening;

/* A file, and one way to open it. */
typedef struct {
    char *path;
    int flags; /* the access mode and O_APPEND */
    dev_t device;
    char *file_system;
    gint64 size_bytes, modified_us; /* UNKNOWN when run as root */
    GArray *openings;
} OpenFile;

/* Returns a table of OpenFiles, with keys that are alike from scan to scan. `processes` has ProcessIds, the
 * oldest first. Sets `cut` if there were too many of them or of their descriptors. */
GHashTable *descriptor_scan(const GArray *processes, gboolean *cut);

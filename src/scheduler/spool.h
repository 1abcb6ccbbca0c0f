/* A thread that makes records of what appears in a scheduler's spool: each entry once, also across restarts,
 * and again when it has changed. An entry is a file or a directory, in the spool or in a folder right below,
 * and is named by its path from the spool. */
#pragma once

#include "scheduler/scheduler.h"

typedef enum {
    SPOOL_WHOLE,
    SPOOL_SCRIPT_ONLY, /* the environment is missing: it is read again, and sent with a gap after `rescan_us`
                        */
    SPOOL_PARTIAL,     /* it is read again soon */
    SPOOL_GONE,        /* this and the next become the gap script-missed */
    SPOOL_TOO_LARGE,
    SPOOL_UNREADABLE, /* errno says why */
} SpoolStatus;

/* Its functions are called in the watcher's thread. `spool` is a descriptor of the spool. */
typedef struct {
    const char *scheduler; /* as people write it, for messages */
    const char *advice;    /* for a spool that may not be read, such as "run as root" */
    const char *progress;  /* a file name in the state directory, which no other watcher uses */

    /* Whether a directory in the spool holds entries. NULL if none does. */
    gboolean (*is_folder)(const char *name);

    /* The raw id of the job that an entry is about, or NULL for a path that is no entry. */
    char *(*job_of)(const char *path);

    /* Adds the entry's records, which count only with the first two results. Those without a cluster get
     * the watcher's. */
    SpoolStatus (*read)(void *data, int spool, const char *path, RecordBatch *records);

    /* A number that changes when the entry does, or UNKNOWN. NULL to go by its time and size. */
    gint64 (*version)(int spool, const char *path);

    gboolean has_directories; /* its entries are directories, and not files */
} SpoolLayout;

typedef struct {
    const char *path; /* it need not exist yet */
    const char *cluster;
    gint64 rescan_us;
    gboolean no_events; /* find entries by rescans alone */
    void *data;         /* for `read` */
} SpoolOptions;

typedef struct Spool Spool;

/* What the arguments point to must outlive the result. Fails if the spool is there and may not be read. */
Spool *spool_start(const SchedulerSettings *settings, const SpoolLayout *layout, SpoolOptions options,
                   GError **error);

/* Archives what has been spooled so far, and frees the watcher. */
void spool_stop(Spool *spool);

/* For `read`: a regular file that has no mark at its end, so that one that is empty or was written a moment
 * ago counts as partial. Follows no link in the last part of the path. `modified_us` may be NULL. */
SpoolStatus spool_read_file(int spool, const char *path, GBytes **content, gint64 *modified_us);

/* A stay's totals and time series on each mount. Times are on the boot clock. */
#pragma once

#include "recorder/stay.h"

enum {
    MOST_MOUNTS = 128
};

#define OTHER_MOUNTS "(others)"

typedef struct {
    MountRecord *totals; /* without its head */
    gboolean sent, changed;

    FileUse sampled;       /* as its last sample had it */
    gint64 sampled_us;     /* 0 before the first */
    gboolean in_burst;     /* its last sample showed growth */
    gboolean has_estimate; /* since the last sample */
    gint64 estimated_us;
} MountTotals;

typedef struct MountList MountList;

/* `since_us` is when the counting began. */
MountList *mount_list_new(Stay *stay, gint64 since_us);
void mount_list_free(MountList *list);

/* Counts the event, and returns its mount, which lasts as long as the list. NULL for a pseudo file system. */
const MountTotals *mount_list_add(MountList *list, const FileEvent *event);

FileUse mount_list_sum(const MountList *list);

void mount_list_queue_samples(MountList *list, gint64 time_us);

/* Queues the mounts that are new, and if `all`, those that have changed. */
void mount_list_queue(MountList *list, gboolean all);

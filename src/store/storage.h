/* Questions about storage, over many jobs and nodes. */
#pragma once

#include "base/clock.h"
#include "store/store.h"

/* A span of a mount's health lasts an hour at most, but a hung mount's may be noticed late. */
#define LONGEST_SPAN_US (2 * HOUR_US)

/* A MountRecord for each different mount of the jobs that store_list_jobs would give. It has only a cluster,
 * and what describes the mount. */
RecordBatch *store_list_mounts(Store *store, const Viewer *viewer, const JobFilter *filter, GError **error);

/* Hands over those jobs with no part but the files and directories that they used in the filter's span, which
 * has both its ends. A job that used none is left out. */
gboolean store_visit_used_files(Store *store, const Viewer *viewer, const JobFilter *filter,
                                JobVisitor *visit, void *context, GError **error);

typedef struct {
    const char *cluster; /* NULL for all */
    gint64 since_us, until_us;
    gint64
        most; /* of all nodes' spans, which are sorted in memory: more are ERROR_INVALID. 0 for any number */
    GBytes *nodes; /* a list with no repeats, for a time of some hours; or NULL for all */
} HealthFilter;

typedef void HealthVisitor(void *context, const MountHealthRecord *span);

/* Hands over the spans that reach into the time given, by cluster, path, node and time. They are the same for
 * every viewer. */
gboolean store_visit_mount_health(Store *store, const HealthFilter *filter, HealthVisitor *visit,
                                  void *context, GError **error);

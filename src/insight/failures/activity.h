/* What a job was doing towards its end, by its samples. */
#pragma once

#include "insight/failures/scene.h"

typedef enum {
    ACTIVITY_UNKNOWN,
    ACTIVITY_IDLE,
    ACTIVITY_BLOCKED, /* on I/O */
    ACTIVITY_WORKING,
} ActivityKind;

typedef struct {
    ActivityKind kind;
    gint64 span_us;
    double cores;
    double most_cores;   /* of one node */
    gboolean is_starved; /* it had work to do, and waited for a processor */
    double bytes_per_second;
    double gpu_percent;     /* of the busiest */
    double waiting;         /* the share of the time, on the node that waited most for I/O */
    const char *mount;      /* on which it waited most, or NULL */
    const char *slow_mount; /* one that it used while the probes found that slow, or NULL */
} Activity;

/* From that time on, on one node, or on all for NULL. */
Activity activity_since(const Scene *scene, const char *node, gint64 since_us);

/* Over its last ten minutes, or the second half of a short job. */
Activity activity_at_end(const Scene *scene);

/* "In its last 10m00s it used 3.9 cores and moved 2 MiB/s." */
const char *activity_tell(const Scene *scene, const Activity *activity);

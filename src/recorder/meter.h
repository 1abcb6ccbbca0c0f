/* The running use of a job or of one step, from its processes and from its cgroup.
 *
 * Processes give exact figures up to the end, but only for those that were seen. The cgroup misses no CPU
 * time, but goes away the moment the work ends. */
#pragma once

#include "sample/cgroup_counters.h"

typedef struct {
    char *path;    /* its cgroup, or NULL */
    Usage earlier; /* reported by earlier runs of the agent; the rest is this run's */
    Usage seen;    /* the sum over processes */
    gint64 unseen_cpu_us;
    gint64 foreign_cpu_us; /* what its cgroup has counted for an earlier stay, or for the scheduler */
    Usage total;           /* never falls */
    gint64 processes;      /* alive */

    CgroupCounters reading; /* the latest; its memory is UNKNOWN again once sampled */
    gboolean has_memory_cgroup;
    gboolean sampled;                                 /* or its start was not seen */
    gint64 swept_anonymous_bytes, swept_shared_bytes; /* summed over processes, in place of a cgroup's */
} Meter;

void meter_init(Meter *meter, const char *path);
void meter_clear(Meter *meter);

/* Keeps the last figures where the cgroup has gone. Returns whether it has read the memory. */
gboolean meter_read(Meter *meter, const CgroupMounts *mounts);

/* Takes what the last reading has beyond the processes' sum as unseen. Only right after a sweep that followed
 * the reading. */
void meter_reconcile(Meter *meter);

/* Brings `total` up to date with the processes and, if asked, with the last reading. */
void meter_settle(Meter *meter, gboolean with_reading);

/* `earlier` and `total` together. */
Usage meter_lifetime(const Meter *meter);

/* Fills in the sample's values. */
void meter_sample(Meter *meter, SampleRecord *sample);

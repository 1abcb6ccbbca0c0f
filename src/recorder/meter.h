/* The running use of a job, a step or a task, from its processes and from its cgroup.
 *
 * Processes give exact figures up to the end, but only for those that were seen. The cgroup misses no CPU
 * time, but goes away the moment the work ends. */
#pragma once

#include "capture/event.h"
#include "record/json.h"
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
    gint64 swept_resident_bytes, swept_virtual_bytes, swept_threads;
    gint64 outside_anonymous_bytes, outside_shared_bytes; /* of the swept, what is not in its cgroup */
    double swept_cycles, swept_weight;                    /* for the mean frequency */

    Delays delays;                         /* the sum over processes, in all runs of the agent */
    gint64 foreign_stalls_us[STALL_COUNT]; /* what its cgroup has counted for an earlier stay */
} Meter;

/* For a Usage or four numbers within an array, in json_pack, with an empty `take`, and in json_unpack, with
 * &. */
#define USAGE_FORMAT "IIIII"
#define USAGE_VALUES(take, usage)                                                                            \
    take(usage).cpu_us, take(usage).all_read_bytes, take(usage).all_write_bytes,                             \
        take(usage).block_read_bytes, take(usage).block_write_bytes
#define FOUR_FORMAT "IIII"
#define FOUR_VALUES(take, array) take(array)[0], take(array)[1], take(array)[2], take(array)[3]
G_STATIC_ASSERT(DELAY_COUNT == 4 && STALL_COUNT == 4);

void meter_init(Meter *meter, const char *path);
void meter_clear(Meter *meter);

/* Keeps the last figures where the cgroup has gone. Returns whether it has read the memory. */
gboolean meter_read(Meter *meter, const CgroupMounts *mounts);

void meter_read_cpu(Meter *meter, const CgroupMounts *mounts);

/* Leaves out what its cgroup has counted so far. */
void meter_discount_cgroup(Meter *meter, const CgroupMounts *mounts);

/* Clears the sums that the coming sweep fills. */
void meter_prepare_sweep(Meter *meter);

/* Adds an EVENT_ALIVE. Its frequency, which may be UNKNOWN, counts by the CPU time since the last one. */
void meter_add_swept(Meter *meter, const ProcessEvent *event, gint64 khz, gint64 recent_cpu_us);

/* Takes what the last reading has beyond the processes' sum as unseen. Only right after a sweep that followed
 * the reading. */
void meter_reconcile(Meter *meter);

/* Brings `total` up to date with the processes and, if asked, with the last reading. */
void meter_settle(Meter *meter, gboolean with_reading);

/* `earlier` and `total` together. */
Usage meter_lifetime(const Meter *meter);

/* Fills in the sample's values. */
void meter_sample(Meter *meter, SampleRecord *sample);

/* For checkpoints: to and from members of `object`. The path is saved, but not resumed. */
void meter_save(const Meter *meter, json_t *object);
void meter_resume(Meter *meter, const json_t *object);

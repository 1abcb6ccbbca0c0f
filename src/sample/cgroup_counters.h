/* What the kernel counts for a cgroup and all below it, on v1 and v2. */
#pragma once

#include "base/cgroup.h"
#include "record/record.h"

/* For how long a cgroup's processes were held back. */
typedef enum {
    STALL_THROTTLED,
    STALL_CPU_PRESSURE,
    STALL_MEMORY_PRESSURE,
    STALL_IO_PRESSURE,
    STALL_COUNT,
} Stall;

/* Any figure may be UNKNOWN. A page that several processes share counts once. */
typedef struct {
    gint64 cpu_us;
    gint64 anonymous_bytes;
    gint64 shared_bytes;
    gint64 cache_bytes;     /* without the shared */
    gint64 watermark_bytes; /* the most that it has held, cache included */
    gint64 limit_bytes;
    gint64 oom_kills;
    gint64 stalls_us[STALL_COUNT];
} CgroupCounters;

/* Where the controllers are. The same path names a job in each. */
typedef struct {
    gboolean unified;
    const char *cpu_mount;
    const char *memory_mount;
} CgroupMounts;

CgroupMounts cgroup_mounts_for(CgroupHierarchy hierarchy);

gint64 cgroup_read_cpu_us(const CgroupMounts *mounts, const char *path);

/* A NULL `path` gives UNKNOWN throughout, like a cgroup that has gone. */
CgroupCounters cgroup_counters_read(const CgroupMounts *mounts, const char *path);

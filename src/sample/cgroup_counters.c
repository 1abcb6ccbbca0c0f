#include "sample/cgroup_counters.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"

/* v1 writes "no limit" as a number near the largest. */
#define NO_LIMIT (G_GINT64_CONSTANT(1) << 62)

typedef char Text[8192];

CgroupMounts cgroup_mounts_for(CgroupHierarchy hierarchy)
{
    if (hierarchy == CGROUP_UNIFIED)
        return (CgroupMounts){TRUE, cgroup_mount(CGROUP_UNIFIED), cgroup_mount(CGROUP_UNIFIED)};
    return (CgroupMounts){FALSE, cgroup_mount(CGROUP_CPUACCT), cgroup_mount(CGROUP_MEMORY)};
}

static int open_cgroup(const char *mount, const char *path)
{
    g_autofree char *directory = g_strconcat(mount, path, NULL);
    return open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Empty where the file is absent. */
static char *read_text(int directory, const char *name, Text text)
{
    file_read_small(directory, name, text, sizeof(Text));
    return text;
}

static gint64 read_number(int directory, const char *name)
{
    Text text;
    gint64 number;
    return text_to_integer(g_strchomp(read_text(directory, name, text)), &number) ? number : UNKNOWN;
}

static void read_memory_stat(CgroupCounters *counters, const char *text, const char *anonymous,
                             const char *shared, const char *cache)
{
    counters->anonymous_bytes = text_find_number(text, anonymous, UNKNOWN);
    counters->shared_bytes = text_find_number(text, shared, UNKNOWN);
    counters->cache_bytes = text_find_number(text, cache, UNKNOWN);
    if (counters->cache_bytes != UNKNOWN)
        counters->cache_bytes = MAX(MAX(counters->cache_bytes, 0) - MAX(counters->shared_bytes, 0), 0);
}

/* The first line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=0". */
static gint64 read_pressure_us(int directory, const char *name)
{
    Text text;
    const char *total = strstr(read_text(directory, name, text), " total=");
    return total && g_str_has_prefix(text, "some ") ? g_ascii_strtoll(total + strlen(" total="), NULL, 10)
                                                    : UNKNOWN;
}

/* cpu.stat has the throttling by the cgroup's own limit. Newer kernels also tell of that by limits above it.
 */
static void read_unified_stalls(gint64 *stalls_us, int directory)
{
    Text text;
    gint64 own_us = text_find_number(read_text(directory, "cpu.stat", text), "throttled_usec", UNKNOWN);
    gint64 any_us = text_find_number(read_text(directory, "cpu.stat.local", text), "throttled_usec", UNKNOWN);
    stalls_us[STALL_THROTTLED] = known_max(own_us, any_us);
    stalls_us[STALL_CPU_PRESSURE] = read_pressure_us(directory, "cpu.pressure");
    stalls_us[STALL_MEMORY_PRESSURE] = read_pressure_us(directory, "memory.pressure");
    stalls_us[STALL_IO_PRESSURE] = read_pressure_us(directory, "io.pressure");
}

/* The file is there where the cpu controller shares its hierarchy with cpuacct. */
static gint64 read_controller_throttling_us(const CgroupMounts *mounts, const char *path)
{
    Text text;
    auto_descriptor directory = open_cgroup(mounts->cpu_mount, path);
    gint64 throttled_ns = text_find_number(read_text(directory, "cpu.stat", text), "throttled_time", UNKNOWN);
    return throttled_ns == UNKNOWN ? UNKNOWN : throttled_ns / 1000;
}

static void read_unified(CgroupCounters *counters, int directory)
{
    Text text;
    read_memory_stat(counters, read_text(directory, "memory.stat", text), "anon", "shmem", "file");
    counters->watermark_bytes = read_number(directory, "memory.peak");
    counters->limit_bytes = read_number(directory, "memory.max");
    counters->oom_kills = text_find_number(read_text(directory, "memory.events", text), "oom_kill", UNKNOWN);
}

/* v1 counts OOM kills in the victim's own cgroup alone, so they stay unknown. */
static void read_controllers(CgroupCounters *counters, int memory)
{
    Text text;
    read_memory_stat(counters, read_text(memory, "memory.stat", text), "total_rss", "total_shmem",
                     "total_cache");
    counters->watermark_bytes = read_number(memory, "memory.max_usage_in_bytes");
    gint64 limit = read_number(memory, "memory.limit_in_bytes");
    counters->limit_bytes = limit < NO_LIMIT ? limit : UNKNOWN;
}

gint64 cgroup_read_cpu_us(const CgroupMounts *mounts, const char *path)
{
    Text text;
    auto_descriptor directory = open_cgroup(mounts->cpu_mount, path);
    if (mounts->unified)
        return text_find_number(read_text(directory, "cpu.stat", text), "usage_usec", UNKNOWN);
    gint64 cpu_ns = read_number(directory, "cpuacct.usage");
    return cpu_ns == UNKNOWN ? UNKNOWN : cpu_ns / 1000;
}

CgroupCounters cgroup_counters_read(const CgroupMounts *mounts, const char *path)
{
    CgroupCounters counters = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                               UNKNOWN, UNKNOWN, UNKNOWN, {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}};
    if (!path)
        return counters;
    counters.cpu_us = cgroup_read_cpu_us(mounts, path);
    auto_descriptor memory = open_cgroup(mounts->memory_mount, path);
    if (mounts->unified) {
        read_unified(&counters, memory);
        read_unified_stalls(counters.stalls_us, memory);
    } else {
        read_controllers(&counters, memory);
        counters.stalls_us[STALL_THROTTLED] = read_controller_throttling_us(mounts, path);
    }
    return counters;
}

#include "recorder/meter.h"

void meter_init(Meter *meter, const char *path)
{
    *meter = (Meter){
        .path = g_strdup(path),
        .earlier = USAGE_UNKNOWN,
        .seen = USAGE_UNKNOWN,
        .total = USAGE_UNKNOWN,
        .reading = cgroup_counters_read(NULL, NULL),
        .swept_anonymous_bytes = UNKNOWN,
        .swept_shared_bytes = UNKNOWN,
    };
}

void meter_clear(Meter *meter)
{
    g_clear_pointer(&meter->path, g_free);
}

gboolean meter_read(Meter *meter, const CgroupMounts *mounts)
{
    CgroupCounters reading = cgroup_counters_read(mounts, meter->path);
    gint64 cpu_us = known_max(meter->reading.cpu_us, reading.cpu_us);
    gboolean has_memory = reading.anonymous_bytes != UNKNOWN;
    if (has_memory)
        meter->reading = reading;
    meter->reading.cpu_us = cpu_us;
    meter->has_memory_cgroup |= has_memory;
    return has_memory;
}

/* The reading, less what earlier runs have reported. */
static gint64 read_cpu_us(const Meter *meter)
{
    gint64 cpu_us = meter->reading.cpu_us;
    return cpu_us == UNKNOWN ? UNKNOWN
                             : MAX(cpu_us - meter->foreign_cpu_us - MAX(meter->earlier.cpu_us, 0), 0);
}

void meter_reconcile(Meter *meter)
{
    if (meter->reading.cpu_us != UNKNOWN)
        meter->unseen_cpu_us = MAX(meter->unseen_cpu_us, read_cpu_us(meter) - MAX(meter->seen.cpu_us, 0));
}

void meter_settle(Meter *meter, gboolean with_reading)
{
    Usage now = meter->seen;
    if (meter->unseen_cpu_us > 0)
        now.cpu_us = known_sum(now.cpu_us, meter->unseen_cpu_us);
    if (with_reading)
        now.cpu_us = known_max(now.cpu_us, read_cpu_us(meter));
    usage_advance(&meter->total, &now);
}

Usage meter_lifetime(const Meter *meter)
{
    Usage usage = meter->earlier;
    usage_add(&usage, &meter->total);
    return usage;
}

void meter_sample(Meter *meter, SampleRecord *sample)
{
    Usage usage = meter_lifetime(meter);
    CgroupCounters *reading = &meter->reading;
    gint64 *values = sample->values;
    values[METRIC_CPU_US] = usage.cpu_us;
    values[METRIC_ALL_READ_BYTES] = usage.all_read_bytes;
    values[METRIC_ALL_WRITE_BYTES] = usage.all_write_bytes;
    values[METRIC_BLOCK_READ_BYTES] = usage.block_read_bytes;
    values[METRIC_BLOCK_WRITE_BYTES] = usage.block_write_bytes;
    values[METRIC_PROCESSES] = meter->processes;
    values[METRIC_ANONYMOUS_BYTES] =
        meter->has_memory_cgroup ? reading->anonymous_bytes : meter->swept_anonymous_bytes;
    values[METRIC_SHARED_BYTES] =
        meter->has_memory_cgroup ? reading->shared_bytes : meter->swept_shared_bytes;
    values[METRIC_CACHE_BYTES] = reading->cache_bytes;
    reading->anonymous_bytes = reading->shared_bytes = reading->cache_bytes = UNKNOWN;
}

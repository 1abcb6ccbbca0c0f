#include "recorder/meter.h"

static const Metric delay_metrics[DELAY_COUNT] = {
    [DELAY_MINOR_FAULTS] = METRIC_MINOR_FAULTS,
    [DELAY_MAJOR_FAULTS] = METRIC_MAJOR_FAULTS,
    [DELAY_CPU_WAIT_US] = METRIC_CPU_WAIT_US,
    [DELAY_IO_WAIT_US] = METRIC_IO_WAIT_US,
};

static const Metric stall_metrics[STALL_COUNT] = {
    [STALL_THROTTLED] = METRIC_THROTTLED_US,
    [STALL_CPU_PRESSURE] = METRIC_CPU_PRESSURE_US,
    [STALL_MEMORY_PRESSURE] = METRIC_MEMORY_PRESSURE_US,
    [STALL_IO_PRESSURE] = METRIC_IO_PRESSURE_US,
};

void meter_init(Meter *meter, const char *path)
{
    *meter = (Meter){
        .path = g_strdup(path),
        .earlier = USAGE_UNKNOWN,
        .seen = USAGE_UNKNOWN,
        .total = USAGE_UNKNOWN,
        .reading = cgroup_counters_read(NULL, NULL),
        .delays = DELAYS_UNKNOWN,
    };
    meter_prepare_sweep(meter);
}

void meter_clear(Meter *meter)
{
    g_clear_pointer(&meter->path, g_free);
}

gboolean meter_read(Meter *meter, const CgroupMounts *mounts)
{
    CgroupCounters reading = cgroup_counters_read(mounts, meter->path);
    CgroupCounters before = meter->reading;
    gboolean has_memory = reading.anonymous_bytes != UNKNOWN;
    if (has_memory)
        meter->reading = reading;
    meter->reading.cpu_us = known_max(before.cpu_us, reading.cpu_us);
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        meter->reading.stalls_us[stall] = known_max(before.stalls_us[stall], reading.stalls_us[stall]);
    meter->has_memory_cgroup |= has_memory;
    return has_memory;
}

void meter_read_cpu(Meter *meter, const CgroupMounts *mounts)
{
    if (meter->path)
        meter->reading.cpu_us = known_max(meter->reading.cpu_us, cgroup_read_cpu_us(mounts, meter->path));
}

void meter_discount_cgroup(Meter *meter, const CgroupMounts *mounts)
{
    CgroupCounters reading = cgroup_counters_read(mounts, meter->path);
    meter->foreign_cpu_us = MAX(reading.cpu_us, 0);
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        meter->foreign_stalls_us[stall] = MAX(reading.stalls_us[stall], 0);
}

void meter_prepare_sweep(Meter *meter)
{
    meter->swept_anonymous_bytes = meter->swept_shared_bytes = UNKNOWN;
    meter->swept_resident_bytes = meter->swept_virtual_bytes = meter->swept_threads = UNKNOWN;
    meter->outside_anonymous_bytes = meter->outside_shared_bytes = 0;
    meter->swept_cycles = meter->swept_weight = 0;
}

void meter_add_swept(Meter *meter, const ProcessEvent *event, gint64 khz, gint64 recent_cpu_us)
{
    const ProcessMemory *memory = &event->memory;
    gint64 resident = known_sum(known_sum(memory->anonymous_bytes, memory->shared_bytes), memory->file_bytes);
    meter->swept_anonymous_bytes = known_sum(meter->swept_anonymous_bytes, memory->anonymous_bytes);
    meter->swept_shared_bytes = known_sum(meter->swept_shared_bytes, memory->shared_bytes);
    meter->swept_resident_bytes = known_sum(meter->swept_resident_bytes, resident);
    meter->swept_virtual_bytes = known_sum(meter->swept_virtual_bytes, memory->virtual_bytes);
    meter->swept_threads = known_sum(meter->swept_threads, event->threads);
    if (khz == UNKNOWN)
        return;
    double weight = (double)MAX(recent_cpu_us, 1);
    meter->swept_cycles += weight * (double)khz;
    meter->swept_weight += weight;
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

static void sample_hindrances(const Meter *meter, gint64 *values)
{
    for (Delay delay = 0; delay < DELAY_COUNT; delay++)
        values[delay_metrics[delay]] = meter->delays.counts[delay];
    for (Stall stall = 0; stall < STALL_COUNT; stall++) {
        gint64 stalled_us = meter->reading.stalls_us[stall];
        if (stalled_us != UNKNOWN)
            values[stall_metrics[stall]] = MAX(stalled_us - meter->foreign_stalls_us[stall], 0);
    }
}

static gint64 with_outside(gint64 read_bytes, gint64 outside_bytes)
{
    return read_bytes == UNKNOWN ? UNKNOWN : read_bytes + outside_bytes;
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
        meter->has_memory_cgroup ? with_outside(reading->anonymous_bytes, meter->outside_anonymous_bytes)
                                 : meter->swept_anonymous_bytes;
    values[METRIC_SHARED_BYTES] = meter->has_memory_cgroup
                                      ? with_outside(reading->shared_bytes, meter->outside_shared_bytes)
                                      : meter->swept_shared_bytes;
    /* Every process has a stack, so this is less than the kernel's counters can tell. */
    if (!meter->has_memory_cgroup && meter->swept_anonymous_bytes == 0 && meter->swept_shared_bytes <= 0)
        values[METRIC_ANONYMOUS_BYTES] = values[METRIC_SHARED_BYTES] = UNKNOWN;
    values[METRIC_CACHE_BYTES] = reading->cache_bytes;
    reading->anonymous_bytes = reading->shared_bytes = reading->cache_bytes = UNKNOWN;
    values[METRIC_RESIDENT_BYTES] = meter->swept_resident_bytes;
    values[METRIC_VIRTUAL_BYTES] = meter->swept_virtual_bytes;
    values[METRIC_THREADS] = meter->swept_threads;
    if (meter->swept_weight > 0)
        values[METRIC_CPU_KHZ] = (gint64)(meter->swept_cycles / meter->swept_weight + 0.5);
    sample_hindrances(meter, values);
}

#define COUNTERS_FORMAT "[I" USAGE_FORMAT FOUR_FORMAT FOUR_FORMAT "]"

void meter_save(const Meter *meter, json_t *object)
{
    Usage usage = meter_lifetime(meter);
    json_put_text(object, "path", meter->path);
    json_object_set_new(object, "counters",
                        json_pack(COUNTERS_FORMAT, meter->foreign_cpu_us, USAGE_VALUES(, usage),
                                  FOUR_VALUES(, meter->delays.counts),
                                  FOUR_VALUES(, meter->foreign_stalls_us)));
}

void meter_resume(Meter *meter, const json_t *object)
{
    json_unpack(json_object_get(object, "counters"), COUNTERS_FORMAT, &meter->foreign_cpu_us,
                USAGE_VALUES(&, meter->earlier), FOUR_VALUES(&, meter->delays.counts),
                FOUR_VALUES(&, meter->foreign_stalls_us));
    meter->sampled = TRUE;
}

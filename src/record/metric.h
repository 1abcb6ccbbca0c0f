/* What a sample measures. */
#pragma once

#include <glib.h>

/* Stored chunks hold these numbers, so only add at the end. */
typedef enum {
    METRIC_CPU_US,
    METRIC_ANONYMOUS_BYTES,
    METRIC_SHARED_BYTES,
    METRIC_CACHE_BYTES,
    METRIC_ALL_READ_BYTES, /* this and the next are as in Usage */
    METRIC_ALL_WRITE_BYTES,
    METRIC_BLOCK_READ_BYTES,
    METRIC_BLOCK_WRITE_BYTES,
    METRIC_PROCESSES,
    METRIC_READ_BYTES, /* this and the next are on files alone */
    METRIC_WRITE_BYTES,
    METRIC_RESIDENT_BYTES, /* this and the next are summed over processes */
    METRIC_VIRTUAL_BYTES,
    METRIC_MINOR_FAULTS,
    METRIC_MAJOR_FAULTS,
    METRIC_THREADS,
    METRIC_CPU_KHZ,     /* of the processors that it last ran on */
    METRIC_CPU_WAIT_US, /* this and the next are summed over threads */
    METRIC_IO_WAIT_US,
    METRIC_THROTTLED_US,
    METRIC_CPU_PRESSURE_US, /* this and the next two: while some of it was stalled */
    METRIC_MEMORY_PRESSURE_US,
    METRIC_IO_PRESSURE_US,
    METRIC_READS, /* calls, as are the next four */
    METRIC_WRITES,
    METRIC_OPENS,
    METRIC_METADATA_CALLS,
    METRIC_ERRORS,
    METRIC_IO_US,        /* spent in those calls */
    METRIC_ESTIMATED_US, /* for how long the other counters were scaled up or sampled */
    METRIC_GPU_PERCENT,
    METRIC_GPU_MEMORY_BYTES,
    METRIC_POWER_MW,
    METRIC_ENERGY_UJ,
    METRIC_ENERGY_SHARE_UJ, /* an estimate of the job's part */
    METRIC_RECEIVED_BYTES,
    METRIC_SENT_BYTES,
    METRIC_RECEIVED_PACKETS,
    METRIC_SENT_PACKETS,
    METRIC_COUNT,
} Metric;

typedef struct {
    const char *name;
    gboolean counter; /* it only grows, and is read as a rate */
} MetricInfo;

extern const MetricInfo metric_info[METRIC_COUNT];

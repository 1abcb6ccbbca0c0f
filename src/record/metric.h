/* What a sample measures. */
#pragma once

#include <glib.h>

/* Stored chunks hold these numbers, so only add at the end. */
typedef enum {
    METRIC_CPU_US,
    METRIC_ANONYMOUS_BYTES,
    METRIC_SHARED_BYTES,
    METRIC_CACHE_BYTES,
    METRIC_READ_BYTES,
    METRIC_WRITE_BYTES,
    METRIC_BLOCK_READ_BYTES,
    METRIC_BLOCK_WRITE_BYTES,
    METRIC_PROCESSES,
    METRIC_COUNT,
} Metric;

typedef struct {
    const char *name;
    gboolean counter; /* it only grows, and is read as a rate */
} MetricInfo;

extern const MetricInfo metric_info[METRIC_COUNT];

#include "record/metric.h"

const MetricInfo metric_info[METRIC_COUNT] = {
    [METRIC_CPU_US] = {"cpu_us", TRUE},
    [METRIC_ANONYMOUS_BYTES] = {"anonymous_bytes", FALSE},
    [METRIC_SHARED_BYTES] = {"shared_bytes", FALSE},
    [METRIC_CACHE_BYTES] = {"cache_bytes", FALSE},
    [METRIC_READ_BYTES] = {"read_bytes", TRUE},
    [METRIC_WRITE_BYTES] = {"write_bytes", TRUE},
    [METRIC_BLOCK_READ_BYTES] = {"block_read_bytes", TRUE},
    [METRIC_BLOCK_WRITE_BYTES] = {"block_write_bytes", TRUE},
    [METRIC_PROCESSES] = {"processes", FALSE},
};

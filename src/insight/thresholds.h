/* From where on a site calls something waste: the keys of [findings]. */
#pragma once

#include "base/config.h"

extern const ConfigKey threshold_keys[];

/* A percentage or a rate of 0 turns its finding off. */
typedef struct {
    gint64 shortest_job_us; /* shorter ones are told of no waste */
    gint64 idle_cpus_percent;
    gint64 idle_nodes_percent; /* of one CPU */
    gint64 idle_gpu_percent;
    gint64 oversubscribed_percent;
    gint64 imbalanced_percent;
    gint64 excess_memory_percent;
    gint64 excess_time_percent;
    gint64 small_io_bytes;
    gint64 small_io_per_second;
    gint64 metadata_per_second;
    gint64 headroom_percent;

    /* Less than these is a trifle. */
    gint64 least_core_us;
    gint64 least_gpu_us;
    gint64 least_memory_bytes;
    gint64 least_time_us;
    gint64 least_calls;
} Thresholds;

/* Those of the configuration that this process has loaded, or else the defaults. */
const Thresholds *thresholds_of_site(void);

/* Call it before any thread asks for them. */
void thresholds_configure(const Config *config);

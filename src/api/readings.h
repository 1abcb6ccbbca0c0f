/* Samples as people read them: counters turned into rates. */
#pragma once

#include "api/question.h"

/* A figure is a Metric's value or rate, or one of these. */
enum {
    FIGURE_MEMORY_BYTES = METRIC_COUNT, /* anonymous and shared */
    FIGURE_COUNT,
};

typedef struct {
    const SampleRecord *sample;
    const SampleRecord *previous; /* of the same stay and step, or NULL */
    gint64 since_us;              /* the previous sample's time, or when the counters were 0, or UNKNOWN */
    double figures[FIGURE_COUNT]; /* NAN where unknown */
} Reading;

#define READINGS_PARAMETERS JOB_PARAMETERS, "node", "step"

/* A GArray of Readings for the request's node and step, by node and time. With no step, they are the whole
 * job's. They point into `job`. */
GArray *readings_new(const Request *request, const Job *job, GError **error);

gboolean figure_is_rate(guint figure);

/* Such as "cpu_cores", "all_read_bytes_per_second" or "cache_bytes". Never free it. */
const char *figure_name(guint figure);

/* The figures of samples, under the names and in the units that documents have. */
#pragma once

#include "record/json.h"
#include "record/record.h"

/* A figure is a Metric's value or rate, or one of these. */
enum {
    FIGURE_MEMORY_BYTES = METRIC_COUNT, /* anonymous and shared */
    FIGURE_COUNT,
};

gboolean figure_is_rate(guint figure);

/* Whether that of several series is their mean, and not their sum. */
gboolean figure_is_averaged(guint figure);

/* Whether series of that SampleSource, or of UNKNOWN for the job's processes, have it. */
gboolean figure_belongs_to(guint figure, gint64 source);

/* Such as "cpu_cores", "all_read_bytes_per_second" or "cache_bytes". Never free it. */
const char *figure_name(guint figure);

/* A sample's value in the figure's unit. NAN for UNKNOWN. */
double figure_from_value(guint figure, gint64 value);

void figure_put_total(json_t *object, guint figure, gint64 value);

/* The source that has this name, or UNKNOWN. */
gint64 figures_source_named(const char *name);

/* The fields that a row of the question "metrics" has for that source, between commas. */
char *figures_fields(gint64 source);

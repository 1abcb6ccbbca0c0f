/* A sample beside the one before it: what is new in it, and so has yet to be written. */
#pragma once

#include "sink/influxdb/baselines.h"

typedef struct {
    const SampleRecord *sample; /* names the series */
    gint64 time_us;
    gboolean is_start; /* the zeros with which a series begins */
    gint64 number;     /* of a series with a source: its place among those of that source, from 0 */
    gint64 values[METRIC_COUNT];
    gint64 growths[METRIC_COUNT]; /* this and the next are of counters, since the sample before */
    double rates[METRIC_COUNT];   /* each second; NAN if unknown */
} Change;

/* Edits the series' baseline, and returns how many changes there are. A repeat gives none. A start that comes
 * after its series' first sample gives a second, with the growths that this lacked. */
guint changes_find(Baselines *baselines, const SampleRecord *sample, Change changes[2]);

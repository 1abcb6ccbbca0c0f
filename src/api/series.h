/* The samples of one stay and series, as readings. */
#pragma once

#include "api/readings.h"

/* Counters move in jumps, so a rate over a shorter time would be a spike. */
#define SHORTEST_RATE_US (500 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    const SampleRecord *const *samples;
    guint count;
    gint64 origin_us; /* when its counters were 0, or UNKNOWN */
} Series;

/* Fills in the times and the figures. */
void series_read(const Series *series, guint index, Reading *reading);

/* Makes `earlier` stand for `later` too. */
void reading_merge(Reading *earlier, const Reading *later);

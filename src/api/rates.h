/* What a series' counters did over time. One that falls or starts again gives no spike. */
#pragma once

#include "api/figures.h"
#include "store/series.h"

/* Counters move in jumps, so a rate over a shorter time would be a spike. */
#define SHORTEST_RATE_US (500 * G_TIME_SPAN_MILLISECOND)

/* The rate up to a row, or the level at it, in the figure's unit. NAN if unknown. `origin_us` is when the
 * counters were 0, or UNKNOWN. */
double rates_figure(const Series *series, guint index, guint figure, gint64 origin_us);

/* By how much a counter grew from the row before `index`, which is not 0, to that row. */
gint64 rates_growth(const Series *series, guint index, Metric metric);

/* The part of the time from `from_us` to `to_us` that lies in a span, from 0 to 1. */
double rates_overlap(gint64 from_us, gint64 to_us, gint64 since_us, gint64 until_us);

/* Fewer samples that tell the same story. */
#pragma once

#include "store/series.h"

/* Of some SampleRows in order of time, leaves the last of each interval, and for each metric its first and
 * last value, its peak, and those on both sides of a counter's restart. No row is changed or made up. */
void rows_thin(GArray *rows, gint64 interval_us);

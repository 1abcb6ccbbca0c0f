/* How many things went on at once. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 since_us, until_us; /* both are included */
} TimeSpan;

/* The most of the TimeSpans that hold one moment. `late_us` may be NULL, or gets the last moment that at
 * least half as many hold. */
guint overlap_peak(const GArray *spans, gint64 *late_us);

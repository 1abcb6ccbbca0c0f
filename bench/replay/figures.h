/* How the numbers of a captured record are varied. Times move. Counters go on at their captured rate, and
 * gauges that moved keep moving, both with noise, and in the steps in which the kernel counts them. What was
 * constant stays so, at another level for each job. */
#pragma once

#include "record/record.h"

gboolean have_one_key(const Record *a, const Record *b);

/* For the record at `index` of one job's, which are in order of time. Rates are taken before `until_us`. */
GArray *figures_find(const RecordBatch *records, guint index, gint64 until_us);

typedef struct {
    guint64 seed;
    gint64 shift_us;
    gint64 loop_start_us; /* captured times from here on also get the next two */
    gint64 delay_us;
    gint64 jitter_us;
} Variation;

void figures_vary(const GArray *figures, const Variation *variation, const Record *captured, Record *told);

/* The samples of one series in one hour, packed. docs/store.md gives the format. */
#pragma once

#include "record/record.h"

typedef struct {
    gint64 time_us;
    gint64 values[METRIC_COUNT];
} ChunkRow;

/* The number of the hour whose chunk holds a sample of that time. */
gint64 chunk_hour(gint64 time_us);

/* An empty array of ChunkRow. The other functions keep it in order of time. */
GArray *chunk_rows_new(void);

/* Returns whether that changed the rows. */
gboolean chunk_rows_add(GArray *rows, const SampleRecord *sample);

GBytes *chunk_encode(const GArray *rows);

/* NULL if it is damaged. Metrics that the chunk lacks are UNKNOWN. */
GArray *chunk_decode(GBytes *chunk);

/* A job's peak memory on one node, without cache. Samples miss a short peak, and the kernel's watermark
 * counts cache, so the peak is the largest of three figures that each fall short at times:
 *
 *   - the largest sample;
 *   - the largest single process, but no more than the cgroup has held;
 *   - the watermark less the cache, but no more than the peaks of processes that ran together. */
#pragma once

#include "sample/cgroup_counters.h"

typedef struct {
    gint64 certain_bytes;   /* the first, and the second where a later watermark has checked it */
    gint64 unchecked_bytes; /* the rest of the second */
    gint64 limit_bytes;
    gint64 watermark_us;
    gint64 watermark_bytes;
    gint64 uncached_watermark_bytes;
    gint64 together_bytes;
    GQueue spans;
    gint64 cache_bytes; /* at the last reading */
} Peak;

/* One process's time. It holds the largest sum of peaks at any moment from its start to the next span's. */
typedef struct {
    GList link;
    gint64 started_us;
    gint64 together_bytes;
} PeakSpan;

void peak_init(Peak *peak);
void peak_note_reading(Peak *peak, const CgroupCounters *reading, gint64 time_us);
void peak_note_process(Peak *peak, gint64 bytes, gint64 time_us);
void peak_note_bytes(Peak *peak, gint64 bytes);

/* Spans open in the order of their starts. `bytes` is the process's own peak, or UNKNOWN. */
void peak_open_span(Peak *peak, PeakSpan *span, gint64 started_us);
void peak_close_span(Peak *peak, PeakSpan *span, gint64 ended_us, gint64 bytes);

/* Without a memory cgroup, the processes that ran together count in full. */
gint64 peak_bytes(const Peak *peak, gboolean has_memory_cgroup);

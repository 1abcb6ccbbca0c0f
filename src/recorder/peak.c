#include "recorder/peak.h"

/* Bounds the work for one exit in a fork storm, where the sum then falls short. */
enum {
    MOST_SPANS_RAISED = 512
};

void peak_init(Peak *peak)
{
    *peak = (Peak){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, G_QUEUE_INIT};
}

void peak_note_bytes(Peak *peak, gint64 bytes)
{
    peak->certain_bytes = known_max(peak->certain_bytes, bytes);
}

/* A resident set can hold mapped files that were never this job's memory. */
void peak_note_process(Peak *peak, gint64 bytes, gint64 time_us)
{
    if (time_us <= peak->watermark_us)
        peak_note_bytes(peak, MIN(bytes, peak->watermark_bytes));
    else
        peak->unchecked_bytes = known_max(peak->unchecked_bytes, bytes);
}

void peak_note_reading(Peak *peak, const CgroupCounters *reading, gint64 time_us)
{
    peak->limit_bytes = reading->limit_bytes;
    peak_note_bytes(peak, known_sum(reading->anonymous_bytes, reading->shared_bytes));
    if (reading->watermark_bytes == UNKNOWN || reading->cache_bytes == UNKNOWN)
        return;
    /* Cache that has gone since the last reading, as with a deleted file, may be in the watermark too. */
    gint64 cache_bytes = MAX(peak->cache_bytes, reading->cache_bytes);
    peak->cache_bytes = reading->cache_bytes;
    if (reading->watermark_bytes > peak->watermark_bytes)
        peak->uncached_watermark_bytes =
            MAX(peak->uncached_watermark_bytes, reading->watermark_bytes - cache_bytes);
    peak->watermark_bytes = MAX(peak->watermark_bytes, reading->watermark_bytes);
    peak->watermark_us = time_us;
    peak_note_process(peak, peak->unchecked_bytes, time_us);
    peak->unchecked_bytes = UNKNOWN;
}

void peak_open_span(Peak *peak, PeakSpan *span, gint64 started_us)
{
    *span = (PeakSpan){.link.data = span, .started_us = started_us};
    g_queue_push_tail_link(&peak->spans, &span->link);
}

void peak_close_span(Peak *peak, PeakSpan *span, gint64 ended_us, gint64 bytes)
{
    PeakSpan *before = span->link.prev ? span->link.prev->data : NULL;
    int raised = 0;
    peak_note_process(peak, bytes, ended_us);
    for (GList *item = &span->link; item && bytes > 0 && raised++ < MOST_SPANS_RAISED; item = item->next) {
        PeakSpan *other = item->data;
        if (other->started_us > ended_us)
            break;
        other->together_bytes += bytes;
        peak->together_bytes = MAX(peak->together_bytes, other->together_bytes);
    }
    if (before)
        before->together_bytes = MAX(before->together_bytes, span->together_bytes);
    g_queue_unlink(&peak->spans, &span->link);
}

gint64 peak_bytes(const Peak *peak, gboolean has_memory_cgroup)
{
    gint64 unchecked =
        peak->limit_bytes == UNKNOWN ? peak->unchecked_bytes : MIN(peak->unchecked_bytes, peak->limit_bytes);
    gint64 together =
        has_memory_cgroup ? MIN(peak->uncached_watermark_bytes, peak->together_bytes) : peak->together_bytes;
    return known_max(peak->certain_bytes, known_max(unchecked, together));
}

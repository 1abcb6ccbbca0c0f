/* How far behind each reader is, and the frames that wait for it in memory. */
#include "journal/segments_private.h"

#include "base/clock.h"

#define LIVE_BATCHES 4
#define PACE_US (100 * MILLISECOND_US)

LiveFrame segment_reader_pop_live(SegmentReader *reader, guint64 sequence)
{
    LiveFrame found = {0};
    for (LiveFrame *live; (live = g_queue_peek_head(&reader->live)) && live->sequence <= sequence;) {
        if (live->sequence == sequence)
            found = *live;
        else
            g_ptr_array_unref(live->records);
        reader->live_bytes -= live->bytes;
        g_free(g_queue_pop_head(&reader->live));
    }
    return found;
}

void segment_reader_hand_over(SegmentReader *reader, guint64 sequence, RecordBatch *records, gsize bytes)
{
    if (reader->stalled || reader->live_bytes + bytes > LIVE_BATCHES * reader->batch_bytes)
        return;
    LiveFrame *live = g_new(LiveFrame, 1);
    *live = (LiveFrame){sequence, g_ptr_array_ref(records), bytes};
    g_queue_push_tail(&reader->live, live);
    reader->live_bytes += bytes;
}

static gboolean quickest_is_pressed(const Segments *segments)
{
    gboolean pressed = FALSE;
    for (guint i = 0; i < segments->readers->len; i++) {
        const SegmentReader *reader = segments->readers->pdata[i];
        if (reader->stalled)
            continue;
        if (reader->live_bytes <= LIVE_BATCHES / 2 * reader->batch_bytes)
            return FALSE;
        pressed = TRUE;
    }
    return pressed;
}

void segments_pace(Segments *segments)
{
    g_mutex_lock(&segments->lock);
    if (!segments->waited_in_vain && quickest_is_pressed(segments))
        segments->waited_in_vain =
            !g_cond_wait_until(&segments->reader_moved, &segments->lock, g_get_monotonic_time() + PACE_US);
    g_mutex_unlock(&segments->lock);
}

gboolean segment_reader_has_plenty(SegmentReader *reader)
{
    g_mutex_lock(&reader->segments->lock);
    gboolean plenty = !reader->taken_all_us || reader->stalled || reader->live_bytes >= reader->batch_bytes;
    g_mutex_unlock(&reader->segments->lock);
    return plenty;
}

SinkLag segment_reader_lag(SegmentReader *reader)
{
    g_mutex_lock(&reader->segments->lock);
    SinkLag lag = {.failing = reader->stalled};
    const Position *position = &reader->committed;
    gint64 now_us = g_get_real_time(), oldest_us = now_us;
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++) {
        for (const GList *link = reader->segments->lanes[worth].head; link; link = link->next) {
            const Segment *segment = link->data;
            if (segment->end_sequence <= position->sequence)
                continue;
            gboolean begun = segment->first_sequence == position->lanes[worth].segment;
            lag.bytes += segment->size - (begun ? position->lanes[worth].offset : 0);
            oldest_us = MIN(oldest_us, MAX(segment->begun_us, reader->waiting_since_us));
        }
    }
    g_mutex_unlock(&reader->segments->lock);
    lag.age_us = now_us - oldest_us;
    return lag;
}

/* Giving space back: what has been delivered, and what a full journal must lose. */
#include "journal/segments_private.h"

#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

void segments_remove(Segments *segments, Segment *segment)
{
    descriptor_clear(&segment->descriptor);
    unlinkat(segments->directory, segment_name(segment).text, 0);
    segments->bytes -= segment->size;
    g_queue_remove(&segments->lanes[segment->worth], segment);
    g_free(segment);
}

/* The lowest cursor that is `least` or more; G_MAXUINT64 if there is none. */
static guint64 lowest_cursor(const Segments *segments, guint64 least)
{
    guint64 lowest = G_MAXUINT64;
    for (guint i = 0; i < segments->readers->len; i++) {
        guint64 cursor = ((const SegmentReader *)segments->readers->pdata[i])->committed.sequence;
        if (cursor >= least)
            lowest = MIN(lowest, cursor);
    }
    return lowest;
}

void segments_remove_delivered(Segments *segments, gboolean unfinished_too)
{
    guint64 cursor = segments->readers->len > 0 ? lowest_cursor(segments, 0) : 0;
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++) {
        Segment *oldest;
        while ((oldest = g_queue_peek_head(&segments->lanes[worth])) && oldest->end_sequence <= cursor &&
               (unfinished_too || oldest->descriptor < 0))
            segments_remove(segments, oldest);
    }
}

/* The oldest segment of the least worth, up to `most`, that lies wholly behind `cursor`. */
static Segment *cheapest_behind(Segments *segments, guint64 cursor, RecordWorth most)
{
    for (RecordWorth worth = 0; worth <= most; worth++) {
        Segment *oldest = g_queue_peek_head(&segments->lanes[worth]);
        if (oldest && oldest->end_sequence <= cursor)
            return oldest;
    }
    return NULL;
}

/* G_MAXUINT64 if no reader is vital. */
static guint64 lowest_vital_cursor(const Segments *segments)
{
    guint64 lowest = G_MAXUINT64;
    for (guint i = 0; i < segments->readers->len; i++) {
        const SegmentReader *reader = segments->readers->pdata[i];
        if (reader->vital)
            lowest = MIN(lowest, reader->committed.sequence);
    }
    return lowest;
}

/* The sink that is furthest behind pays first, with all that only it lacks, so that it costs the others
 * nothing. What all sinks lack yields only to a frame of at least its worth. */
static Segment *choose_victim(Segments *segments, RecordWorth worth)
{
    for (guint64 cursor = 0; (cursor = lowest_cursor(segments, cursor)) != G_MAXUINT64; cursor++) {
        Segment *victim = cheapest_behind(segments, cursor, WORTH_ESSENTIAL);
        if (victim || cursor == lowest_vital_cursor(segments))
            return victim;
    }
    return cheapest_behind(segments, G_MAXUINT64, worth);
}

static void count_missed(Segments *segments, const Segment *segment, SegmentReader *reader)
{
    FrameFile file = segment_open(segments, segment);
    for (gint64 offset = 0; offset < file.size;) {
        Frame frame = frame_at(&file, offset);
        if (frame.sequence >= reader->committed.sequence)
            frame_count_lost(&file, &frame, reader->losses, LOSS_JOURNAL_FULL);
        offset = frame.end;
    }
    descriptor_clear(&file.descriptor);
    losses_save(reader->losses);
}

static void log_full(Segments *segments)
{
    g_autofree char *size = units_format_size(segments->max_bytes);
    log_fault(
        &segments->full_fault,
        "the journal %s is full at %s and drops records (mend the sink that is behind, or raise max_size "
        "in [journal])",
        segments->path, size);
}

/* The loss is on disk before the segment is gone, so a crash between the two hides nothing. */
static void give_up(Segments *segments, Segment *victim)
{
    for (guint i = 0; i < segments->readers->len; i++) {
        SegmentReader *reader = segments->readers->pdata[i];
        if (reader->committed.sequence < victim->end_sequence) {
            log_full(segments);
            count_missed(segments, victim, reader);
        }
    }
    segments_remove(segments, victim);
}

Room segments_make_room(Segments *segments, RecordWorth worth, gint64 size)
{
    gboolean possible = size <= segments->max_bytes;
    while (size > segments->max_bytes - segments->bytes) {
        Segment *victim = possible ? choose_victim(segments, worth) : NULL;
        if (!victim && possible && lowest_vital_cursor(segments) != G_MAXUINT64)
            return ROOM_LATER;
        if (!victim) {
            log_full(segments);
            return ROOM_NONE;
        }
        give_up(segments, victim);
    }
    return ROOM_FOUND;
}

void segments_count_lost(Segments *segments, LossCause cause, const Record *record)
{
    for (guint i = 0; i < segments->readers->len; i++)
        losses_add(segment_reader_losses(segments->readers->pdata[i]), cause, record, 1);
}

void segments_save_losses(Segments *segments)
{
    for (guint i = 0; i < segments->readers->len; i++)
        losses_save(segment_reader_losses(segments->readers->pdata[i]));
}

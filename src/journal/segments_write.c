/* Adding frames. The lock is never held while the disk is written. */
#include "journal/segments_private.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

/* Of records in memory. Larger frames compress little better, and no longer fit the processor's cache. */
#define FRAME_BYTES (256 * KIB)

static Segment *unfinished_segment(Segments *segments, RecordWorth worth)
{
    g_mutex_lock(&segments->lock);
    Segment *last = g_queue_peek_tail(&segments->lanes[worth]);
    if (last && last->descriptor < 0)
        last = NULL;
    g_mutex_unlock(&segments->lock);
    return last;
}

/* From here on a reader may remove it. */
static void finish_segment(Segments *segments, Segment *segment)
{
    g_mutex_lock(&segments->lock);
    descriptor_clear(&segment->descriptor);
    if (segment->size == 0)
        segments_remove(segments, segment);
    g_mutex_unlock(&segments->lock);
}

static gboolean fail_to_write(const Segments *segments, GError **error)
{
    gboolean full = errno == ENOSPC || errno == EDQUOT;
    fail_errno(error, "cannot write to the journal %s", segments->path);
    return error_advise(error, full ? "make room on its disk" : "check its disk");
}

/* The kernel forgets a failed flush, so a later one would vouch for a file with a hole in it. */
static gboolean sync_segment(Segments *segments, Segment *segment, GError **error)
{
    if (segment->unsynced && fdatasync(segment->descriptor) < 0) {
        fail_to_write(segments, error);
        finish_segment(segments, segment);
        return FALSE;
    }
    segment->unsynced = FALSE;
    return TRUE;
}

static Segment *begin_segment(Segments *segments, RecordWorth worth)
{
    Segment begun = {worth, segments->next_sequence, segments->next_sequence, .begun_us = g_get_real_time()};
    begun.descriptor = openat(segments->directory, segment_name(&begun).text,
                              O_WRONLY | O_APPEND | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (begun.descriptor < 0)
        return NULL;
    Segment *segment = g_new(Segment, 1);
    *segment = begun;
    segments->directory_unsynced = TRUE;
    g_mutex_lock(&segments->lock);
    g_queue_push_tail(&segments->lanes[worth], segment);
    g_mutex_unlock(&segments->lock);
    return segment;
}

/* A segment also ends when someone has deleted its file. */
static gboolean finish_if_due(Segments *segments, RecordWorth worth, GError **error)
{
    Segment *segment = unfinished_segment(segments, worth);
    struct stat status;
    if (!segment || (segment->size < segments->segment_bytes && fstat(segment->descriptor, &status) == 0 &&
                     status.st_nlink > 0))
        return TRUE;
    if (!sync_segment(segments, segment, error))
        return FALSE;
    finish_segment(segments, segment);
    return TRUE;
}

/* Leaves no part of the frame behind when it fails. Returns FALSE with errno. */
static gboolean put_frame(Segments *segments, RecordWorth worth, GBytes *frame)
{
    Segment *segment = unfinished_segment(segments, worth);
    if (!segment && !(segment = begin_segment(segments, worth)))
        return FALSE;
    gsize size;
    const void *data = g_bytes_get_data(frame, &size);
    if (!file_write_all(segment->descriptor, data, size)) {
        int cause = errno;
        /* Under a limit on the size of files, the next segment has room again. */
        gboolean usable =
            ftruncate(segment->descriptor, segment->size) == 0 && segment->size > 0 && cause != EFBIG;
        if (!usable && sync_segment(segments, segment, NULL))
            finish_segment(segments, segment);
        errno = cause;
        return FALSE;
    }
    g_mutex_lock(&segments->lock);
    segment->size += (gint64)size;
    segment->end_sequence = ++segments->next_sequence;
    segment->unsynced = TRUE;
    segments->bytes += (gint64)size;
    g_mutex_unlock(&segments->lock);
    return TRUE;
}

/* On a full disk, what has been delivered may be all the room that is needed. */
static gboolean put_frame_or_reclaim(Segments *segments, RecordWorth worth, GBytes *frame, GError **error)
{
    if (put_frame(segments, worth, frame))
        return TRUE;
    if (errno != ENOSPC && errno != EDQUOT)
        return fail_to_write(segments, error);
    g_mutex_lock(&segments->lock);
    segments_remove_delivered(segments, TRUE);
    g_mutex_unlock(&segments->lock);
    return put_frame(segments, worth, frame) || fail_to_write(segments, error);
}

static Room find_room(Segments *segments, RecordWorth worth, GBytes *frame)
{
    g_mutex_lock(&segments->lock);
    Room room = segments_make_room(segments, worth, frame ? (gint64)g_bytes_get_size(frame) : G_MAXINT64);
    g_mutex_unlock(&segments->lock);
    return room;
}

static void hand_over(Segments *segments, RecordBatch *records, gsize bytes)
{
    g_mutex_lock(&segments->lock);
    for (guint i = 0; i < segments->readers->len; i++)
        segment_reader_hand_over(segments->readers->pdata[i], segments->next_sequence - 1, records, bytes);
    g_mutex_unlock(&segments->lock);
}

static RecordWorth highest_worth(const RecordBatch *records)
{
    RecordWorth worth = 0;
    for (guint i = 0; i < records->len && worth < WORTH_ESSENTIAL; i++)
        worth = MAX(worth, record_schema(((const Record *)records->pdata[i])->kind)->worth);
    return worth;
}

/* Unless it fails, the records are written or counted as lost. */
static gboolean write_frame(Segments *segments, RecordBatch *records, gsize bytes, GBytes *frame,
                            GError **error)
{
    RecordWorth worth = highest_worth(records);
    if (!finish_if_due(segments, worth, error))
        return FALSE;
    Room room = find_room(segments, worth, frame);
    if (room == ROOM_LATER)
        return fail(error, ERROR_TIMEOUT,
                    "the journal %s is full (mend the sink that is behind, or raise max_size in [journal])",
                    segments->path);
    if (room == ROOM_NONE) {
        for (guint i = 0; i < records->len; i++)
            segments_count_lost(segments, LOSS_JOURNAL_FULL, records->pdata[i]);
        return TRUE;
    }
    if (!put_frame_or_reclaim(segments, worth, frame, error))
        return FALSE;
    hand_over(segments, records, bytes);
    return TRUE;
}

static gboolean write_from_backlog(Segments *segments, Backlog *backlog, GError **error)
{
    gsize bytes = MIN(FRAME_BYTES, segments->segment_bytes);
    g_autoptr(RecordBatch) records = backlog_peek(backlog, &bytes);
    g_autoptr(GBytes) frame = frame_encode(records, segments->next_sequence);
    if (!write_frame(segments, records, bytes, frame, error))
        return FALSE;
    for (guint i = 0; i < records->len; i++)
        record_unref(backlog_pop(backlog));
    return TRUE;
}

static void show_to_readers(Segments *segments)
{
    segments_save_losses(segments);
    g_mutex_lock(&segments->lock);
    for (guint i = 0; i < segments->readers->len; i++) {
        SegmentReader *reader = segments->readers->pdata[i];
        if (reader->committed.sequence >= segments->end_sequence)
            reader->waiting_since_us = g_get_real_time();
    }
    segments->end_sequence = segments->next_sequence;
    g_mutex_unlock(&segments->lock);
}

gboolean segments_write(Segments *segments, Backlog *backlog, GError **error)
{
    gboolean written = TRUE;
    while (written && backlog->bytes > 0)
        written = write_from_backlog(segments, backlog, error);
    show_to_readers(segments);
    return written;
}

gboolean segments_write_frame(Segments *segments, RecordBatch *records, gsize bytes, GBytes *unnumbered,
                              GError **error)
{
    g_autoptr(GBytes) frame = frame_renumber(unnumbered, segments->next_sequence);
    gboolean written = write_frame(segments, records, bytes, frame, error);
    show_to_readers(segments);
    return written;
}

static gboolean sync_directory(Segments *segments)
{
    if (!segments->parent_synced) {
        /* The parent may be unreadable, and then this process did not make the journal in it. */
        auto_descriptor parent = openat(segments->directory, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (parent >= 0 && fsync(parent) < 0)
            return FALSE;
        segments->parent_synced = TRUE;
    }
    if (segments->directory_unsynced && fsync(segments->directory) < 0)
        return FALSE;
    segments->directory_unsynced = FALSE;
    return TRUE;
}

gboolean segments_sync(Segments *segments, GError **error)
{
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++) {
        Segment *segment = unfinished_segment(segments, worth);
        if (segment && !sync_segment(segments, segment, error))
            return FALSE;
    }
    return sync_directory(segments) || fail_to_write(segments, error);
}

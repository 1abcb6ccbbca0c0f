/* One sink's way through the lanes, in the order of the frames' numbers. */
#include "journal/segments_private.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

#define DEFAULT_BATCH_BYTES (2 * MIB) /* by record_size */

/* A lane's next frame. */
typedef struct {
    FrameFile file;
    guint64 segment; /* the one that `file` is */
    gboolean found;
    Frame frame;
} LaneHead;

guint64 cursor_read(int file)
{
    guint64 words[2];
    gboolean sound = pread(file, words, sizeof words, 0) == sizeof words && words[0] == ~words[1];
    return sound ? GUINT64_FROM_LE(words[0]) : 0;
}

/* In place, so that it works on a full disk. A cursor that is lost or stale only repeats deliveries. */
static gboolean cursor_write(int file, guint64 sequence)
{
    guint64 words[2] = {GUINT64_TO_LE(sequence), ~GUINT64_TO_LE(sequence)};
    return pwrite(file, words, sizeof words, 0) == sizeof words;
}

static gboolean has_reader(const Segments *segments, const char *stem)
{
    for (guint i = 0; i < segments->readers->len; i++) {
        if (g_str_equal(((const SegmentReader *)segments->readers->pdata[i])->stem, stem))
            return TRUE;
    }
    return FALSE;
}

SegmentReader *segment_reader_open(Segments *segments, const char *name, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *stem = g_strconcat(segments->path, "/", escaped, NULL);
    g_autofree char *cursor_path = g_strconcat(stem, CURSOR_SUFFIX, NULL);
    g_autofree char *losses_path = g_strconcat(stem, ".missed", NULL);
    if (has_reader(segments, stem)) {
        fail(error, ERROR_INVALID, "two sinks are named %s (rename one)", name);
        return NULL;
    }
    int file = open(cursor_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0) {
        fail_errno(error, "cannot open %s", cursor_path);
        return NULL;
    }
    SegmentReader *reader = g_new(SegmentReader, 1);
    *reader = (SegmentReader){
        .segments = segments,
        .stem = g_steal_pointer(&stem),
        .cursor_file = file,
        .losses = losses_open(losses_path),
        .batch_bytes = DEFAULT_BATCH_BYTES,
    };
    guint64 cursor = cursor_read(file);
    reader->committed.sequence = segments->bytes > 0 ? cursor : segments->end_sequence;
    reader->taken = reader->committed;
    cursor_write(file, reader->committed.sequence);
    g_ptr_array_add(segments->readers, reader);
    return reader;
}

void segment_reader_set_service(SegmentReader *reader, const SinkService *service)
{
    reader->batch_bytes = service->batch_bytes ? service->batch_bytes : DEFAULT_BATCH_BYTES;
    reader->vital = service->vital;
}

void segment_reader_free(SegmentReader *reader)
{
    segment_reader_pop_live(reader, G_MAXUINT64);
    losses_free(reader->losses);
    descriptor_clear(&reader->cursor_file);
    g_free(reader->stem);
    g_free(reader);
}

static const Segment *next_segment(const SegmentReader *reader, RecordWorth worth)
{
    guint64 current = reader->taken.lanes[worth].segment;
    for (const GList *link = reader->segments->lanes[worth].head; link; link = link->next) {
        const Segment *segment = link->data;
        gint64 offset = segment->first_sequence == current ? reader->taken.lanes[worth].offset : 0;
        if (segment->first_sequence >= current && offset < segment->size &&
            segment->end_sequence > reader->taken.sequence)
            return segment;
    }
    return NULL;
}

/* A file that has vanished reads as damage. Any other failure may pass, and is tried again. */
static gboolean enter_segment(SegmentReader *reader, const Segment *segment, LaneHead *head, GError **error)
{
    if (reader->taken.lanes[segment->worth].segment != segment->first_sequence) {
        reader->taken.lanes[segment->worth].segment = segment->first_sequence;
        reader->taken.lanes[segment->worth].offset = 0;
    }
    if (head->segment == segment->first_sequence) {
        head->file.size = segment->size;
        head->file.end_sequence = segment->end_sequence;
        return TRUE;
    }
    descriptor_clear(&head->file.descriptor);
    head->file = segment_open(reader->segments, segment);
    head->segment = segment->first_sequence;
    return head->file.descriptor >= 0 || errno == ENOENT ||
           fail_errno(error, "cannot read %s/%s", reader->segments->path, segment_name(segment).text);
}

static gboolean find_head(SegmentReader *reader, RecordWorth worth, LaneHead *head, GError **error)
{
    for (;;) {
        g_mutex_lock(&reader->segments->lock);
        const Segment *segment = next_segment(reader, worth);
        head->found = segment != NULL;
        gboolean entered = segment && enter_segment(reader, segment, head, error);
        g_mutex_unlock(&reader->segments->lock);
        if (!entered)
            return !head->found;
        head->frame = frame_at(&head->file, reader->taken.lanes[worth].offset);
        if (head->frame.sequence >= reader->taken.sequence)
            return TRUE;
        reader->taken.lanes[worth].offset = head->frame.end;
    }
}

/* Damage may share its number with a whole frame, and must be counted before the cursor passes both. */
static gboolean comes_before(const Frame *a, const Frame *b)
{
    return a->sequence < b->sequence || (a->sequence == b->sequence && a->state != FRAME_WHOLE);
}

static LaneHead *earliest_head(LaneHead *heads, guint64 end_sequence)
{
    LaneHead *earliest = NULL;
    for (LaneHead *head = heads; head < heads + WORTH_COUNT; head++) {
        if (head->found && head->frame.sequence < end_sequence &&
            (!earliest || comes_before(&head->frame, &earliest->frame)))
            earliest = head;
    }
    return earliest;
}

static RecordBatch *read_records(SegmentReader *reader, const LaneHead *head, gsize *bytes)
{
    if (head->frame.state != FRAME_WHOLE)
        return NULL;
    g_mutex_lock(&reader->segments->lock);
    LiveFrame live = segment_reader_pop_live(reader, head->frame.sequence);
    g_mutex_unlock(&reader->segments->lock);
    *bytes += live.bytes;
    if (live.records)
        return live.records;
    RecordBatch *records = frame_decode(&head->file, &head->frame);
    *bytes += records ? record_batch_size(records) : 0;
    return records;
}

static void pass_frame(SegmentReader *reader, RecordWorth worth, const Frame *frame)
{
    reader->taken.lanes[worth].offset = frame->end;
    if (frame->state == FRAME_WHOLE)
        reader->taken.sequence = frame->sequence + 1;
}

static void pass_damage(SegmentReader *reader, RecordWorth worth, const LaneHead *head)
{
    Segment segment = {worth, head->segment};
    log_fault(&reader->damage_fault, "skipped damage in %s/%s (check its disk)", reader->segments->path,
              segment_name(&segment).text);
    frame_count_lost(&head->file, &head->frame, reader->losses, LOSS_DAMAGED);
    pass_frame(reader, worth, &head->frame);
}

/* Damage makes an empty batch of its own, which is never retried, and so is counted once. */
static gboolean gather(SegmentReader *reader, LaneHead *heads, RecordBatch *batch, GError **error)
{
    gint64 now_us = g_get_real_time();
    reader->taken_all_us = 0;
    g_mutex_lock(&reader->segments->lock);
    guint64 end_sequence = reader->segments->end_sequence;
    g_mutex_unlock(&reader->segments->lock);
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++) {
        if (!find_head(reader, worth, &heads[worth], error))
            return FALSE;
    }
    gsize bytes = 0;
    for (LaneHead *head; (head = earliest_head(heads, end_sequence));) {
        if (bytes >= reader->batch_bytes)
            return TRUE;
        RecordWorth worth = head - heads;
        g_autoptr(RecordBatch) records = read_records(reader, head, &bytes);
        if (!records) {
            if (batch->len == 0)
                pass_damage(reader, worth, head);
            return TRUE;
        }
        record_batch_add_all(batch, records);
        pass_frame(reader, worth, &head->frame);
        if (!find_head(reader, worth, head, error))
            return FALSE;
    }
    reader->taken.sequence = end_sequence;
    reader->taken_all_us = now_us;
    return TRUE;
}

RecordBatch *segment_reader_take(SegmentReader *reader, GError **error)
{
    LaneHead heads[WORTH_COUNT];
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++)
        heads[worth] = (LaneHead){.file.descriptor = -1};
    g_autoptr(RecordBatch) batch = record_batch_new();
    gboolean gathered = gather(reader, heads, batch, error);
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++)
        descriptor_clear(&heads[worth].file.descriptor);
    return gathered ? g_steal_pointer(&batch) : NULL;
}

void segment_reader_commit(SegmentReader *reader)
{
    losses_save(reader->losses);
    cursor_write(reader->cursor_file, reader->taken.sequence);
    g_mutex_lock(&reader->segments->lock);
    reader->committed = reader->taken;
    reader->waiting_since_us = MAX(reader->waiting_since_us, reader->taken_all_us);
    reader->stalled = FALSE;
    reader->segments->waited_in_vain = FALSE;
    g_cond_broadcast(&reader->segments->reader_moved);
    segments_remove_delivered(reader->segments, FALSE);
    g_mutex_unlock(&reader->segments->lock);
}

void segment_reader_rewind(SegmentReader *reader)
{
    g_mutex_lock(&reader->segments->lock);
    reader->taken = reader->committed;
    reader->stalled = TRUE;
    g_cond_broadcast(&reader->segments->reader_moved);
    segment_reader_pop_live(reader, G_MAXUINT64);
    g_mutex_unlock(&reader->segments->lock);
}

gboolean segment_reader_at_end(SegmentReader *reader)
{
    g_mutex_lock(&reader->segments->lock);
    gboolean at_end = reader->committed.sequence >= reader->segments->end_sequence;
    g_mutex_unlock(&reader->segments->lock);
    return at_end;
}

Losses *segment_reader_losses(SegmentReader *reader)
{
    return reader->losses;
}

void segment_reader_set_aside(SegmentReader *reader, const RecordBatch *records)
{
    for (guint i = 0; i < records->len; i++)
        losses_add(reader->losses, LOSS_REJECTED, records->pdata[i], 1);

    g_autofree char *path = g_strconcat(reader->stem, ".rejected", NULL);
    g_autofree char *older_path = g_strconcat(path, ".old", NULL);
    struct stat status;
    if (lstat(path, &status) == 0 && status.st_size >= reader->segments->segment_bytes)
        rename(path, older_path);
    g_autoptr(GBytes) frame = frame_encode(records, 0);
    auto_descriptor file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (frame && (file < 0 || !file_write_all(file, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame))))
        log_fault(&reader->damage_fault, "cannot keep rejected records in %s: %s", path, g_strerror(errno));
}

#include "journal/frame.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "journal/lines.h"
#include "record/claim.h"
#include "record/stay_key.h"

/* zstd skips what starts with either number and a size, so `zstd -dc` prints a segment's records. */
#define MAGIC 0x184D2A5A
#define DOUBTED_MAGIC 0x184D2A5B
#define MAX_TEXT_BYTES GIB

/* Little-endian. */
typedef struct __attribute__((packed)) {
    guint32 magic;
    guint32 skipped_bytes; /* from the next member to the payload */
    guint64 sequence;
    guint32 payload_bytes;
    guint32 tally_checksum;
    guint32 checksum; /* of the members above */
} Header;

#define SKIPPED_HEADER_BYTES (sizeof(Header) - offsetof(Header, sequence))

enum {
    TALLY_CLUSTER,
    TALLY_JOB,
    TALLY_NODE,
    TALLY_FIRST_SEEN,
    TALLY_COUNT,
    TALLY_ITEMS,
};

/* FNV-1a. The payload has zstd's own checksum. */
static guint32 checksum(const void *data, gsize size)
{
    guint32 hash = 2166136261U;
    for (const guchar *byte = data; size > 0; size--)
        hash = (hash ^ *byte++) * 16777619U;
    return hash;
}

static void append_tally(GString *out, const RecordBatch *records)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(stay_key_hash, stay_key_equal);
    for (guint i = 0, run; i < records->len; i += run) {
        for (run = 1; i + run < records->len && stay_key_equal(records->pdata[i], records->pdata[i + run]);)
            run++;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, records->pdata[i]));
        g_hash_table_insert(counts, records->pdata[i], GUINT_TO_POINTER(count + run));
    }
    GHashTableIter each;
    gpointer key, count;
    for (g_hash_table_iter_init(&each, counts); g_hash_table_iter_next(&each, &key, &count);) {
        const Record *subject = key;
        list_append(out, subject->cluster ? subject->cluster : "");
        list_append(out, subject->job ? subject->job : "");
        list_append(out, subject->node ? subject->node : "");
        if (subject->first_seen_us != UNKNOWN)
            g_string_append_printf(out, "%" G_GINT64_FORMAT, subject->first_seen_us);
        g_string_append_printf(out, "%c%u%c", '\0', GPOINTER_TO_UINT(count), '\0');
    }
}

GBytes *frame_encode(const RecordBatch *records, guint64 sequence)
{
    g_autoptr(GBytes) payload = lines_compress(records, MAX_TEXT_BYTES);
    return payload ? frame_wrap(records, &(SentLines){payload}, sequence) : NULL;
}

GBytes *frame_wrap(const RecordBatch *records, const SentLines *lines, guint64 sequence)
{
    gsize payload_bytes;
    const char *payload_data = g_bytes_get_data(lines->frame, &payload_bytes);

    GString *out = g_string_set_size(g_string_new(NULL), sizeof(Header));
    append_tally(out, records);
    gsize tally_bytes = out->len - sizeof(Header);
    Header header = {
        .magic = GUINT32_TO_LE(lines->doubted ? DOUBTED_MAGIC : MAGIC),
        .skipped_bytes = GUINT32_TO_LE(SKIPPED_HEADER_BYTES + tally_bytes),
        .sequence = GUINT64_TO_LE(sequence),
        .payload_bytes = GUINT32_TO_LE(payload_bytes),
        .tally_checksum = GUINT32_TO_LE(checksum(out->str + sizeof(Header), tally_bytes)),
    };
    header.checksum = GUINT32_TO_LE(checksum(&header, offsetof(Header, checksum)));
    memcpy(out->str, &header, sizeof header);
    return g_string_free_to_bytes(g_string_append_len(out, payload_data, (gssize)payload_bytes));
}

GBytes *frame_renumber(GBytes *frame, guint64 sequence)
{
    gsize size = g_bytes_get_size(frame);
    Header *header = memcpy(g_malloc(size), g_bytes_get_data(frame, NULL), size);
    header->sequence = GUINT64_TO_LE(sequence);
    header->checksum = GUINT32_TO_LE(checksum(header, offsetof(Header, checksum)));
    return g_bytes_new_take(header, size);
}

static gboolean read_exactly(const FrameFile *file, void *buffer, gsize size, gint64 offset)
{
    return TEMP_FAILURE_RETRY(pread(file->descriptor, buffer, size, offset)) == (gssize)size;
}

static GBytes *read_span(const FrameFile *file, gint64 start, gint64 end)
{
    g_autofree char *data = g_malloc(end - start);
    if (!read_exactly(file, data, end - start, start))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), end - start);
}

static gboolean parse_header(const void *data, gint64 offset, Frame *frame)
{
    Header header;
    memcpy(&header, data, sizeof header);
    guint32 magic = GUINT32_FROM_LE(header.magic);
    if ((magic != MAGIC && magic != DOUBTED_MAGIC) ||
        GUINT32_FROM_LE(header.skipped_bytes) < SKIPPED_HEADER_BYTES ||
        GUINT32_FROM_LE(header.checksum) != checksum(&header, offsetof(Header, checksum)))
        return FALSE;
    gint64 payload = offset + (gint64)offsetof(Header, sequence) + GUINT32_FROM_LE(header.skipped_bytes);
    *frame = (Frame){
        .sequence = GUINT64_FROM_LE(header.sequence),
        .start = offset,
        .payload = payload,
        .end = payload + GUINT32_FROM_LE(header.payload_bytes),
        .tally_checksum = GUINT32_FROM_LE(header.tally_checksum),
        .doubted = magic == DOUBTED_MAGIC,
    };
    return TRUE;
}

/* Searches block by block, so that one unreadable block hides no more than itself. */
static gboolean find_header(const FrameFile *file, gint64 offset, Frame *frame)
{
    char block[4096];
    for (; offset + (gint64)sizeof(Header) <= file->size; offset += sizeof block - sizeof(Header) + 1) {
        gsize size = MIN((gint64)sizeof block, file->size - offset);
        if (!read_exactly(file, block, size, offset))
            continue;
        for (gsize i = 0; i + sizeof(Header) <= size; i++) {
            if (parse_header(block + i, offset + (gint64)i, frame))
                return TRUE;
        }
    }
    return FALSE;
}

Frame frame_at(const FrameFile *file, gint64 offset)
{
    Frame rest = {.state = FRAME_CUT, .sequence = file->end_sequence - 1, .start = offset, .end = file->size};
    if (offset + (gint64)sizeof(Header) > file->size)
        return rest;
    Header header;
    Frame frame;
    if (read_exactly(file, &header, sizeof header, offset) && parse_header(&header, offset, &frame))
        return frame.end <= file->size ? frame : rest;

    rest.state = FRAME_DAMAGED;
    if (find_header(file, offset + 1, &frame)) {
        rest.sequence = frame.sequence - 1;
        rest.end = frame.start;
    }
    return rest;
}

RecordBatch *frame_decode(const FrameFile *file, const Frame *frame)
{
    g_autoptr(GBytes) payload =
        frame->state == FRAME_WHOLE ? read_span(file, frame->payload, frame->end) : NULL;
    RecordBatch *records = payload ? lines_decompress(payload, MAX_TEXT_BYTES) : NULL;
    for (guint i = 0; records && frame->doubted && i < records->len; i++)
        record_doubt_owner(records->pdata[i]);
    return records;
}

static GBytes *read_tally(const FrameFile *file, const Frame *frame)
{
    if (frame->state != FRAME_WHOLE)
        return NULL;
    g_autoptr(GBytes) tally = read_span(file, frame->start + (gint64)sizeof(Header), frame->payload);
    if (!tally || checksum(g_bytes_get_data(tally, NULL), g_bytes_get_size(tally)) != frame->tally_checksum)
        return NULL;
    return list_new(g_bytes_get_data(tally, NULL), g_bytes_get_size(tally));
}

static void count_entry(char *const *items, Losses *losses, LossCause cause)
{
    Record subject = {.cluster = items[TALLY_CLUSTER], .job = items[TALLY_JOB], .node = items[TALLY_NODE]};
    gint64 count;
    if (!text_to_integer(items[TALLY_FIRST_SEEN], &subject.first_seen_us))
        subject.first_seen_us = UNKNOWN;
    losses_add(losses, cause, &subject, text_to_integer(items[TALLY_COUNT], &count) ? count : 1);
}

void frame_count_lost(const FrameFile *file, const Frame *frame, Losses *losses, LossCause cause)
{
    g_autoptr(GBytes) tally = read_tally(file, frame);
    if (!tally) {
        losses_add(losses, LOSS_DAMAGED, NULL, 1);
        return;
    }
    char *items[TALLY_ITEMS];
    guint filled = 0;
    for (const char *item = NULL; (item = list_next(tally, item));) {
        items[filled] = *item ? (char *)item : NULL;
        filled = (filled + 1) % TALLY_ITEMS;
        if (filled == 0)
            count_entry(items, losses, cause);
    }
}

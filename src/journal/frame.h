/* The unit of a segment file: a header, a tally of whose records follow, and their compressed wire lines.
 * docs/journal.md has the layout. */
#pragma once

#include "journal/journal.h"
#include "journal/losses.h"

typedef enum {
    FRAME_WHOLE,
    FRAME_CUT, /* the file ends within it, as after a crash in mid-write */
    FRAME_DAMAGED,
} FrameState;

/* Where one lies in its file. Of a frame that is not whole, only `start` and `end` are known, and
 * `sequence` is the highest that it may have had. */
typedef struct {
    FrameState state;
    guint64 sequence;
    gint64 start;
    gint64 payload;
    gint64 end;
    guint32 tally_checksum;
    gboolean doubted; /* as in SentLines */
} Frame;

/* The part of a segment file that holds frames. All their numbers are below `end_sequence`. */
typedef struct {
    int descriptor;
    gint64 size;
    guint64 end_sequence;
} FrameFile;

/* Returns NULL if the records are too large for one frame. */
GBytes *frame_encode(const RecordBatch *records, guint64 sequence);

/* The same around lines that are compressed already. */
GBytes *frame_wrap(const RecordBatch *records, const SentLines *lines, guint64 sequence);

/* A copy with another number. */
GBytes *frame_renumber(GBytes *frame, guint64 sequence);

/* The frame at `offset`, which is below the file's size. Damage reaches up to the next sound header. */
Frame frame_at(const FrameFile *file, gint64 offset);

/* Returns NULL for any damage. */
RecordBatch *frame_decode(const FrameFile *file, const Frame *frame);

/* Counts the frame's records against their jobs, or as one unnamed loss if its tally cannot be read. */
void frame_count_lost(const FrameFile *file, const Frame *frame, Losses *losses, LossCause cause);

/* The journal's files: a lane of segments for each worth, whose frames are numbered in one sequence, and a
 * reader for each sink. One thread at a time writes, and each reader belongs to one thread. */
#pragma once

#include "journal/backlog.h"
#include "journal/journal.h"
#include "journal/losses.h"

typedef struct Segments Segments;
typedef struct SegmentReader SegmentReader;

/* Locks the directory and cuts off what a crash left half written. */
Segments *segments_open(const char *directory, gint64 max_bytes, GError **error);

/* Removes what every reader has had, makes the rest durable, and frees the readers too. */
void segments_close(Segments *segments);

/* Empties the backlog onto disk, giving up older records where the journal is full. After a failure the
 * backlog holds what was not written. Readers get the records in the order of the calls, and within a call
 * the least worth first: whoever sees a job's last totals has all that came with them. Fails with
 * ERROR_TIMEOUT if only what a vital reader lacks could make room. */
gboolean segments_write(Segments *segments, Backlog *backlog, GError **error);

/* The same for records of `bytes` in all that are in one frame already. It goes into the lane of the
 * worthiest. The batch must not change afterwards. */
gboolean segments_write_frame(Segments *segments, RecordBatch *records, gsize bytes, GBytes *unnumbered,
                              GError **error);

/* Makes all that was written survive the machine. */
gboolean segments_sync(Segments *segments, GError **error);

/* Gives the quickest reader a moment if it is about to fall so far behind that it would have to read the
 * disk: parsing costs several times what writing did. Never waits for a sink that is down, and only once for
 * one that hangs. Safe from any thread. */
void segments_pace(Segments *segments);

/* Counts a record that no reader will get. Safe from any thread, and never waits for the disk. */
void segments_count_lost(Segments *segments, LossCause cause, const Record *record);

void segments_save_losses(Segments *segments);

/* Goes on from where the reader of that name stopped, or else from the oldest record. Only before any other
 * thread uses `segments`, which owns the result. */
SegmentReader *segment_reader_open(Segments *segments, const char *name, GError **error);

void segment_reader_set_service(SegmentReader *reader, const SinkService *service);

/* The next records. The batch may be empty though more follow. Then call one of the next two. */
RecordBatch *segment_reader_take(SegmentReader *reader, GError **error);
void segment_reader_commit(SegmentReader *reader);
void segment_reader_rewind(SegmentReader *reader);

/* Whether it has committed all that was written. Safe from any thread. */
gboolean segment_reader_at_end(SegmentReader *reader);

/* Whether a full batch waits, as far as is known without reading. */
gboolean segment_reader_has_plenty(SegmentReader *reader);

/* Without the name. Safe from any thread. */
SinkLag segment_reader_lag(SegmentReader *reader);

Losses *segment_reader_losses(SegmentReader *reader);

/* Counts the records as rejected, and keeps them in a bounded file for someone to look at. */
void segment_reader_set_aside(SegmentReader *reader, const RecordBatch *records);

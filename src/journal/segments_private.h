/* What the files behind segments.h share. */
#pragma once

#include "base/log.h"
#include "journal/frame.h"
#include "journal/segments.h"

#define FORMAT_LINE "jobtrail journal 1\n"
#define UNKNOWN_FORMAT                                                                                       \
    "the journal %s has a format that this release does not know (run the release that wrote it, or move "   \
    "it away)"
#define CURSOR_SUFFIX ".cursor"

typedef struct {
    RecordWorth worth;
    guint64 first_sequence; /* names it */
    guint64 end_sequence;   /* above that of each of its frames */
    gint64 size;
    int descriptor; /* -1 once nothing more will be added */
    gboolean unsynced;
    gint64 begun_us; /* by the wall clock; for one from an earlier process, when that last wrote it */
} Segment;

/* Every frame below `sequence` is behind it. `lanes` only saves searching for the others. */
typedef struct {
    guint64 sequence;
    struct {
        guint64 segment;
        gint64 offset;
    } lanes[WORTH_COUNT];
} Position;

/* A frame's records as their maker gave them, which spares a reader that keeps up from parsing them. */
typedef struct {
    guint64 sequence;
    RecordBatch *records;
    gsize bytes;
} LiveFrame;

struct SegmentReader {
    Segments *segments;
    char *stem; /* the path of its files, without their suffix */
    int cursor_file;
    Losses *losses;
    gsize batch_bytes;
    gboolean vital;
    Position taken;
    gint64 taken_all_us; /* when its latest batch was taken, if that was all there was; else 0 */
    LogFault damage_fault;

    /* Under the lock. */
    Position committed;
    gint64 waiting_since_us; /* nothing that it lacks was written before */
    GQueue live;             /* LiveFrame */
    gsize live_bytes;
    gboolean stalled; /* its sink is down, so memory is not spent on it */
};

struct Segments {
    char *path;
    int directory;
    int format_file; /* holds the lock on the directory */
    gint64 max_bytes;
    gint64 segment_bytes;
    GPtrArray *readers;

    /* The writer's. */
    guint64 next_sequence;
    gboolean directory_unsynced;
    gboolean parent_synced;
    LogFault full_fault;

    GMutex lock;
    GQueue lanes[WORTH_COUNT]; /* Segment, the oldest first */
    gint64 bytes;
    guint64 end_sequence; /* readers stop here */
    GCond reader_moved;
    gboolean waited_in_vain; /* since a reader last moved */
};

typedef struct {
    char text[48];
} SegmentName;

SegmentName segment_name(const Segment *segment);

/* Its descriptor is -1, with errno, after a failure. The caller closes it. */
FrameFile segment_open(const Segments *segments, const Segment *segment);

/* 0 if the file is empty or damaged. */
guint64 cursor_read(int file);

/* The rest need the lock held. */
void segments_remove(Segments *segments, Segment *segment);

/* Removes the segments that every reader has had. Only the writer may include the unfinished ones. */
void segments_remove_delivered(Segments *segments, gboolean unfinished_too);

typedef enum {
    ROOM_FOUND,
    ROOM_NONE,  /* it is the frame that must go */
    ROOM_LATER, /* once a vital reader has moved on */
} Room;

/* Gives up segments until a frame of that worth and size fits. */
Room segments_make_room(Segments *segments, RecordWorth worth, gint64 size);

void segment_reader_hand_over(SegmentReader *reader, guint64 sequence, RecordBatch *records, gsize bytes);
void segment_reader_free(SegmentReader *reader);

/* Forgets the live frames up to `sequence`, and returns that one. It has no records if it is not among them.
 */
LiveFrame segment_reader_pop_live(SegmentReader *reader, guint64 sequence);

/* Taking the directory, recovering what is in it, and leaving it. */
#include "journal/segments_private.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

static const char *const lane_names[WORTH_COUNT] = {"sample", "detail", "essential"};

SegmentName segment_name(const Segment *segment)
{
    SegmentName name;
    snprintf(name.text, sizeof name.text, "%s-%016" G_GINT64_MODIFIER "x.zst", lane_names[segment->worth],
             segment->first_sequence);
    return name;
}

FrameFile segment_open(const Segments *segments, const Segment *segment)
{
    int descriptor =
        openat(segments->directory, segment_name(segment).text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    return (FrameFile){descriptor, segment->size, segment->end_sequence};
}

static gboolean enter_directory(Segments *segments, GError **error)
{
    if (!directory_make_private(segments->path, error))
        return error_advise(error, "choose a data directory that this user can write");
    struct stat status;
    segments->directory = open(segments->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (segments->directory < 0 || fstat(segments->directory, &status) < 0) {
        fail_errno(error, "cannot open the journal %s", segments->path);
        return error_advise(error, "run as its owner, or choose another data directory");
    }
    if (status.st_uid != geteuid())
        return fail(error, ERROR_FAILED,
                    "the journal %s belongs to user %u (run as that user, or choose another data directory)",
                    segments->path, status.st_uid);
    return (status.st_mode & 077) == 0 || fchmod(segments->directory, 0700) == 0 ||
           fail_errno(error, "cannot make the journal %s private", segments->path);
}

/* The lock is on a file, because NFS cannot lock a directory. */
static gboolean lock_directory(Segments *segments, GError **error)
{
    segments->format_file =
        openat(segments->directory, "format", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (segments->format_file >= 0 && flock(segments->format_file, LOCK_EX | LOCK_NB) == 0)
        return TRUE;
    if (errno == EWOULDBLOCK)
        return fail(error, ERROR_FAILED,
                    "the journal %s is in use by another process (stop that one, or choose another data "
                    "directory)",
                    segments->path);
    fail_errno(error, "cannot lock the journal %s", segments->path);
    return error_advise(error, "choose a data directory on a writable local disk");
}

static gboolean check_format(Segments *segments, GError **error)
{
    char line[64] = "";
    if (pread(segments->format_file, line, sizeof line - 1, 0) < 0)
        return fail_errno(error, "cannot read %s/format", segments->path);
    if (g_str_equal(line, FORMAT_LINE))
        return TRUE;
    if (*line)
        return fail(error, ERROR_INVALID, UNKNOWN_FORMAT, segments->path);
    if (file_write_all(segments->format_file, FORMAT_LINE, strlen(FORMAT_LINE)))
        return TRUE;
    fail_errno(error, "cannot write %s/format", segments->path);
    return error_advise(error, "make room, or choose another data directory");
}

static gint compare_age(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    guint64 first = ((const Segment *)a)->first_sequence, second = ((const Segment *)b)->first_sequence;
    return (first > second) - (first < second);
}

static void note_segment(Segments *segments, const char *name)
{
    const char *dash = strchr(name, '-');
    Segment found = {.first_sequence = dash ? g_ascii_strtoull(dash + 1, NULL, 16) : 0, .descriptor = -1};
    while (found.worth < WORTH_COUNT && !g_str_equal(segment_name(&found).text, name))
        found.worth++;
    struct stat status;
    if (found.worth == WORTH_COUNT || fstatat(segments->directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISREG(status.st_mode))
        return;
    found.size = status.st_size;
    found.begun_us = status.st_mtime * G_TIME_SPAN_SECOND;
    Segment *segment = g_new(Segment, 1);
    *segment = found;
    g_queue_push_tail(&segments->lanes[found.worth], segment);
    segments->bytes += found.size;
    segments->next_sequence = MAX(segments->next_sequence, found.first_sequence + 1);
}

/* A cursor can be ahead of every frame, and new frames must not be numbered behind it. */
static gboolean note_cursor(Segments *segments, const char *name, GError **error)
{
    auto_descriptor file = openat(segments->directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0)
        return fail_errno(error, "cannot read %s/%s", segments->path, name);
    guint64 cursor = cursor_read(file);
    segments->next_sequence = MAX(segments->next_sequence, cursor);
    return TRUE;
}

static gboolean list_files(Segments *segments, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(segments->path, 0, error);
    if (!listing)
        return FALSE;
    for (const char *name; (name = g_dir_read_name(listing));) {
        if (!g_str_has_suffix(name, CURSOR_SUFFIX))
            note_segment(segments, name);
        else if (!note_cursor(segments, name, error))
            return FALSE;
    }
    return TRUE;
}

/* Only a lane's last segment can have been cut by a crash. Its end_sequence stays 0 if it ends in damage. */
static gboolean recover_last(Segments *segments, Segment *segment, GError **error)
{
    SegmentName name = segment_name(segment);
    auto_descriptor descriptor = openat(segments->directory, name.text, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(error, "cannot open %s/%s", segments->path, name.text);
    FrameFile file = {descriptor, segment->size};
    gint64 offset = 0;
    for (Frame frame; offset < file.size && (frame = frame_at(&file, offset)).state != FRAME_CUT;
         offset = frame.end) {
        segment->end_sequence = frame.state == FRAME_WHOLE ? frame.sequence + 1 : 0;
        segments->next_sequence = MAX(segments->next_sequence, segment->end_sequence);
    }
    if (offset < file.size && ftruncate(descriptor, offset) < 0)
        return fail_errno(error, "cannot repair %s/%s", segments->path, name.text);
    segments->bytes -= file.size - offset;
    segment->size = offset;
    return TRUE;
}

static gboolean recover_lane(Segments *segments, GQueue *lane, GError **error)
{
    g_queue_sort(lane, compare_age, NULL);
    for (GList *link = lane->head; link && link->next; link = link->next)
        ((Segment *)link->data)->end_sequence = ((Segment *)link->next->data)->first_sequence;
    Segment *last = g_queue_peek_tail(lane);
    if (last && !recover_last(segments, last, error))
        return FALSE;
    if (last && last->size == 0)
        segments_remove(segments, last);
    return TRUE;
}

static gboolean recover(Segments *segments, GError **error)
{
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++) {
        if (!recover_lane(segments, &segments->lanes[worth], error))
            return FALSE;
    }
    /* Nothing tells which frames a damaged end held. A new number puts it ahead of every reader. */
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++) {
        Segment *last = g_queue_peek_tail(&segments->lanes[worth]);
        if (last && last->end_sequence == 0)
            last->end_sequence = ++segments->next_sequence;
    }
    segments->end_sequence = segments->next_sequence;
    return TRUE;
}

static void segments_free(Segments *segments)
{
    for (guint i = 0; i < segments->readers->len; i++)
        segment_reader_free(segments->readers->pdata[i]);
    g_ptr_array_unref(segments->readers);
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++) {
        for (Segment *segment; (segment = g_queue_pop_head(&segments->lanes[worth])); g_free(segment))
            descriptor_clear(&segment->descriptor);
    }
    /* Closing alone would leave the lock with a child that was forked meanwhile. */
    if (segments->format_file >= 0)
        flock(segments->format_file, LOCK_UN);
    descriptor_clear(&segments->format_file);
    descriptor_clear(&segments->directory);
    g_cond_clear(&segments->reader_moved);
    g_mutex_clear(&segments->lock);
    g_free(segments->path);
    g_free(segments);
}

Segments *segments_open(const char *directory, gint64 max_bytes, GError **error)
{
    Segments *segments = g_new(Segments, 1);
    *segments = (Segments){
        .path = g_strdup(directory),
        .directory = -1,
        .format_file = -1,
        .max_bytes = max_bytes,
        .segment_bytes = CLAMP(max_bytes / 256, 4 * KIB, 2 * MIB),
        .readers = g_ptr_array_new(),
        .next_sequence = 1,
    };
    g_mutex_init(&segments->lock);
    g_cond_init(&segments->reader_moved);
    if (enter_directory(segments, error) && lock_directory(segments, error) &&
        check_format(segments, error) && list_files(segments, error) && recover(segments, error))
        return segments;
    segments_free(segments);
    return NULL;
}

void segments_close(Segments *segments)
{
    g_mutex_lock(&segments->lock);
    segments_remove_delivered(segments, TRUE);
    g_mutex_unlock(&segments->lock);
    g_autoptr(GError) error = NULL;
    if (segments->bytes > 0 && !segments_sync(segments, &error))
        log_line("%s", error->message);
    segments_save_losses(segments);
    segments_free(segments);
}

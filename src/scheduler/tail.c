#include "scheduler/tail.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "scheduler/tail_files.h"

#define READ_BYTES (64 * KIB)
#define LONGEST_LINE_BYTES MIB
#define MARK_BYTES 512

typedef struct {
    gint64 inode;
    gint64 offset;
    gint64 mark;        /* a hash of the bytes before the offset */
    gint64 modified_us; /* the file's, when it was last read */
} Place;

struct Tail {
    char *path;
    TailNaming naming;
    gint64 backlog_bytes;
    gboolean has_place;
    Place place; /* its mark is that of `buffer`, while the file is open */
    int file;
    char *file_path;
    GString *buffer; /* up to MARK_BYTES from before the place, and what has been read after it */
    gsize next;      /* the place in the buffer */
    GString *line;
    gboolean amid_line; /* the place is in a line that is left out */
    gboolean gap;
    gint64 listed_us; /* the directory's time, if a listing since then showed no later file */
    LogFault fault;
};

static gint64 hash_before(const char *end, gsize size)
{
    guint32 hash = 0;
    for (const char *at = end - MIN(size, MARK_BYTES); at < end; at++)
        hash = hash * 33 + (guchar)*at;
    return hash;
}

static Place current_place(const Tail *tail)
{
    Place place = tail->place;
    if (tail->file >= 0)
        place.mark = hash_before(tail->buffer->str + tail->next, tail->next);
    return place;
}

static gboolean holds_place(int file, const Place *place)
{
    char before[MARK_BYTES];
    gint64 size = MIN(place->offset, MARK_BYTES);
    return pread(file, before, size, place->offset - size) == size &&
           hash_before(before + size, size) == place->mark;
}

static gint64 modified_us_of(const struct stat *status)
{
    return status->st_mtim.tv_sec * SECOND_US + status->st_mtim.tv_nsec / 1000;
}

/* Adds to the buffer. Returns whether there was anything. */
static gboolean append(Tail *tail, gint64 offset, gsize size)
{
    gsize length = tail->buffer->len;
    g_string_set_size(tail->buffer, length + size);
    gssize count = pread(tail->file, tail->buffer->str + length, size, offset);
    if (count < 0)
        log_fault(&tail->fault, "cannot read %s: %s (trying again)", tail->file_path, g_strerror(errno));
    g_string_set_size(tail->buffer, length + MAX(count, 0));
    if (count < 0 && errno == ESTALE) {
        tail->place = current_place(tail);
        descriptor_clear(&tail->file);
    }
    return count > 0;
}

static int open_file(Tail *tail, const TailFile *file)
{
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        log_fault(&tail->fault, "cannot read %s: %s (run as root)", file->path, g_strerror(errno));
    return descriptor;
}

/* Fails too if the name has just gone to another file. */
static gboolean enter(Tail *tail, const TailFile *file, gint64 offset)
{
    auto_descriptor descriptor = open_file(tail, file);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || (gint64)status.st_ino != file->inode)
        return FALSE;
    descriptor_clear(&tail->file);
    tail->file = descriptor;
    descriptor = -1;
    g_free(tail->file_path);
    tail->file_path = g_strdup(file->path);
    tail->place = (Place){file->inode, offset, .modified_us = file->modified_us};
    tail->has_place = TRUE;
    tail->listed_us = 0;
    g_string_truncate(tail->buffer, 0);
    append(tail, offset - MIN(offset, MARK_BYTES), MIN(offset, MARK_BYTES));
    tail->next = tail->buffer->len;
    tail->amid_line = tail->next > 0 && tail->buffer->str[tail->next - 1] != '\n';
    return TRUE;
}

static const TailFile *find_holder(Tail *tail, const GArray *files, gboolean same_inode)
{
    for (guint i = files->len; i-- > 0;) {
        const TailFile *file = &g_array_index(files, TailFile, i);
        if ((file->inode == tail->place.inode) != same_inode || file->size < tail->place.offset)
            continue;
        auto_descriptor descriptor = open_file(tail, file);
        if (descriptor < 0 ? same_inode : holds_place(descriptor, &tail->place))
            return file;
    }
    return NULL;
}

/* The next file with something in it. If the one that the place is in is gone, their times tell. */
static const TailFile *find_later(const Tail *tail, const GArray *files)
{
    if (files->len == 0)
        return NULL;
    const TailFile *first = (const TailFile *)(const void *)files->data, *end = first + files->len,
                   *later = end;
    while (tail->file >= 0 && later > first && later[-1].inode != tail->place.inode)
        later--;
    if (tail->file < 0 || later == first) {
        for (later = end - 1; later > first && later[-1].modified_us >= tail->place.modified_us;)
            later--;
    }
    while (later < end && later->size == 0)
        later++;
    return later < end ? later : NULL;
}

static GArray *list_files(Tail *tail)
{
    GArray *files = tail_files_list(tail->path, tail->naming);
    if (!files && errno != ENOENT)
        log_fault(&tail->fault, "cannot read %s: %s (run as root)", tail->path, g_strerror(errno));
    return files;
}

/* A log that appears later is read from its start. */
static gboolean begin(Tail *tail, const GArray *files)
{
    if (!files || files->len == 0) {
        tail->has_place = files != NULL;
        return FALSE;
    }
    const TailFile *newest = &g_array_index(files, TailFile, files->len - 1);
    return enter(tail, newest, MAX(newest->size - tail->backlog_bytes, 0));
}

static gboolean find_place(Tail *tail)
{
    g_autoptr(GArray) files = list_files(tail);
    if (!tail->has_place || !files)
        return !tail->has_place && begin(tail, files);
    const TailFile *holder = find_holder(tail, files, TRUE);
    if (!holder && tail->place.offset > 0)
        holder = find_holder(tail, files, FALSE);
    if (holder)
        return enter(tail, holder, tail->place.offset);
    const TailFile *later = find_later(tail, files);
    tail->gap |= later && tail->place.offset > 0;
    return later && enter(tail, later, 0);
}

/* Reads on, unless the file has been emptied since. */
static gboolean fill(Tail *tail)
{
    Place place = current_place(tail);
    struct stat status;
    if (fstat(tail->file, &status) != 0 || !holds_place(tail->file, &place)) {
        tail->place = place;
        descriptor_clear(&tail->file);
        return find_place(tail);
    }
    tail->place.modified_us = modified_us_of(&status);
    gsize spent = tail->next - MIN(tail->next, MARK_BYTES);
    g_string_erase(tail->buffer, 0, (gssize)spent);
    tail->next -= spent;
    gsize unended = tail->buffer->len - tail->next;
    g_string_truncate(tail->buffer, tail->next);
    return append(tail, place.offset, 2 * unended + READ_BYTES) && tail->buffer->len - tail->next > unended;
}

static void pass(Tail *tail, gsize size)
{
    tail->next += size;
    tail->place.offset += (gint64)size;
}

/* `size` bytes with the line's end, if it has one. */
static void take(Tail *tail, gsize size, TailLine *line)
{
    const char *start = tail->buffer->str + tail->next;
    gsize length = size;
    while (length > 0 && (start[length - 1] == '\n' || start[length - 1] == '\r'))
        length--;
    g_string_append_len(g_string_truncate(tail->line, 0), start, (gssize)length);
    *line =
        (TailLine){tail->line->str, tail->file_path, tail->place.offset, start[size - 1] == '\n', tail->gap};
    tail->gap = FALSE;
    pass(tail, size);
}

static gboolean take_whole(Tail *tail, TailLine *line)
{
    for (gsize left; (left = tail->buffer->len - tail->next) > 0;) {
        const char *start = tail->buffer->str + tail->next, *newline = memchr(start, '\n', left);
        gsize size = newline ? (gsize)(newline + 1 - start) : left;
        tail->gap |= size > LONGEST_LINE_BYTES;
        if (!tail->amid_line && size <= LONGEST_LINE_BYTES) {
            if (newline)
                take(tail, size, line);
            return newline != NULL;
        }
        pass(tail, size);
        tail->amid_line = !newline;
    }
    return FALSE;
}

/* A directory of daily files holds years of them, so it is listed only when it has changed. */
static gboolean may_have_later(const Tail *tail, gint64 *directory_us)
{
    struct stat status;
    if (stat(tail->path, &status) != 0)
        return FALSE;
    *directory_us = modified_us_of(&status);
    return tail->naming == TAIL_DAILY ? *directory_us != tail->listed_us
                                      : (gint64)status.st_ino != tail->place.inode;
}

static void note_listing(Tail *tail, const GArray *files, gint64 directory_us)
{
    gboolean is_last =
        files->len > 0 && g_array_index(files, TailFile, files->len - 1).inode == tail->place.inode;
    if (is_last && ABS(g_get_real_time() - directory_us) > 2 * SECOND_US)
        tail->listed_us = directory_us;
}

/* The writer has left a file once a later one has something in it. What it wrote before that comes first. */
gboolean tail_next(Tail *tail, TailLine *line)
{
    while (tail->file >= 0 || find_place(tail)) {
        if (take_whole(tail, line))
            return TRUE;
        if (fill(tail))
            continue;
        gint64 directory_us;
        g_autoptr(GArray) files =
            tail->file >= 0 && may_have_later(tail, &directory_us) ? list_files(tail) : NULL;
        if (!files)
            return FALSE;
        note_listing(tail, files, directory_us);
        const TailFile *later = find_later(tail, files);
        if (later && fill(tail))
            continue;
        if (later && tail->file >= 0 && tail->buffer->len > tail->next) {
            take(tail, tail->buffer->len - tail->next, line);
            return TRUE;
        }
        if (!later || !enter(tail, later, 0))
            return FALSE;
    }
    return FALSE;
}

char *tail_place(const Tail *tail)
{
    Place place = current_place(tail);
    if (!tail->has_place)
        return NULL;
    return g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                           place.inode, place.offset, place.mark, place.modified_us);
}

static gboolean parse_place(const char *text, Place *place)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    return g_strv_length(words) == 4 && text_to_integer(words[0], &place->inode) &&
           text_to_integer(words[1], &place->offset) && place->offset >= 0 &&
           text_to_integer(words[2], &place->mark) && text_to_integer(words[3], &place->modified_us);
}

Tail *tail_new(const char *path, TailNaming naming, const char *place, gint64 backlog_bytes)
{
    Tail *tail = g_new(Tail, 1);
    *tail = (Tail){g_strdup(path),
                   naming,
                   backlog_bytes,
                   .file = -1,
                   .buffer = g_string_new(NULL),
                   .line = g_string_new(NULL)};
    Place saved;
    tail->has_place = place && parse_place(place, &saved);
    if (tail->has_place)
        tail->place = saved;
    return tail;
}

void tail_free(Tail *tail)
{
    descriptor_clear(&tail->file);
    g_string_free(tail->buffer, TRUE);
    g_string_free(tail->line, TRUE);
    g_free(tail->file_path);
    g_free(tail->path);
    g_free(tail);
}

#include "journal/inspection.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "journal/segments_private.h"

static int open_next_segment(const char *directory, GDir *listing, struct stat *status)
{
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        int file =
            g_str_has_suffix(name, ".zst") ? open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
        if (file >= 0 && fstat(file, status) == 0 && S_ISREG(status->st_mode))
            return file;
        descriptor_clear(&file);
    }
    return -1;
}

gboolean journal_measure(const char *directory, JournalExtent *extent, GError **error)
{
    char line[64];
    g_autofree char *format = g_build_filename(directory, "format", NULL);
    if (file_read_small(AT_FDCWD, format, line, sizeof line) < 0)
        return fail_errno(error, "cannot read the journal %s", directory);
    if (*line && !g_str_equal(line, FORMAT_LINE))
        return fail(error, ERROR_INVALID, UNKNOWN_FORMAT, directory);
    *extent = (JournalExtent){0, UNKNOWN};
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    struct stat status;
    for (int file; (file = open_next_segment(directory, listing, &status)) >= 0; descriptor_clear(&file)) {
        extent->bytes += status.st_size;
        extent->written_us = known_max(extent->written_us, status.st_mtime * SECOND_US);
    }
    return TRUE;
}

/* Takes over `losses`. */
static gint64 add_up(Losses *losses, const char *job)
{
    g_autoptr(RecordBatch) gaps = losses_untold(losses);
    gint64 count = 0;
    for (guint i = 0; i < gaps->len; i++) {
        const GapRecord *gap = gaps->pdata[i];
        if (!job || g_strcmp0(gap->head.job, job) == 0)
            count += MAX(gap->count, 0);
    }
    losses_free(losses);
    return count;
}

/* The frames' tallies say whose records they hold, so nothing is decompressed. */
static gint64 count_in(const FrameFile *file, guint64 cursor, const char *job)
{
    Losses *tally = losses_open("");
    for (Frame frame = {0};
         frame.end < file->size && (frame = frame_at(file, frame.end)).state != FRAME_CUT;) {
        if (frame.state == FRAME_WHOLE && frame.sequence >= cursor)
            frame_count_lost(file, &frame, tally, LOSS_JOURNAL_FULL);
    }
    return add_up(tally, job);
}

gboolean journal_find_debt(const char *directory, const char *sink, const char *job, SinkDebt *debt)
{
    g_autofree char *name = g_uri_escape_string(sink, NULL, FALSE);
    g_autofree char *cursor_path = g_strconcat(directory, "/", name, CURSOR_SUFFIX, NULL);
    g_autofree char *missed = g_strconcat(directory, "/", name, ".missed", NULL);
    g_autofree char *rejected = g_strconcat(directory, "/", name, ".rejected", NULL);
    auto_descriptor cursor_file = open(cursor_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (cursor_file < 0)
        return FALSE;
    guint64 cursor = cursor_read(cursor_file);
    struct stat status;
    *debt = (SinkDebt){0, add_up(losses_open(missed), job),
                       stat(rejected, &status) == 0 ? status.st_mtime * SECOND_US : UNKNOWN};
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (int file; (file = open_next_segment(directory, listing, &status)) >= 0; descriptor_clear(&file))
        debt->waiting += count_in(&(FrameFile){file, status.st_size, G_MAXUINT64}, cursor, job);
    return TRUE;
}

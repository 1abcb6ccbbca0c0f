/* Reads a log as it grows, across rotation, truncation and restarts. It has no thread, and belongs to one.
 *
 * A place is known by its offset and the bytes before it, so it is found again in a file that was renamed or
 * copied. */
#pragma once

#include <glib.h>

typedef enum {
    TAIL_ROTATED, /* the path is the file; older ones are PATH.1, PATH-20260105, PATH.20260105T100000 or such
                   */
    TAIL_DAILY,   /* the path is a directory of files named YYYYMMDD */
} TailNaming;

typedef struct Tail Tail;

typedef struct {
    char *text;           /* without its end; the caller may change it, until the next line */
    const char *path;     /* of its file */
    gint64 offset;        /* where it starts; 0 is a new file */
    gboolean ended;       /* else it is the last of a file that is no longer written to */
    gboolean after_a_gap; /* lines may be missing: the place was not found again, or one was over 1 MiB */
} TailLine;

/* `place` is from tail_place. If it is NULL, reading starts with the first whole line in the last
 * `backlog_bytes` of the newest file; G_MAXINT64 is all of it. The files need not exist yet. */
Tail *tail_new(const char *path, TailNaming naming, const char *place, gint64 backlog_bytes);
void tail_free(Tail *tail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tail, tail_free)

/* FALSE where there is no whole line yet. Logs what cannot be read. */
gboolean tail_next(Tail *tail, TailLine *line);

/* One line of text for the place after the last line, or NULL before there is one. */
char *tail_place(const Tail *tail);

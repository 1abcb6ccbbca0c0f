/* Reads notes from bytes that a user wrote, and that may be anything. */
#pragma once

#include <glib.h>

#include "capture/preload/note.h"

/* Its numbers are in range, with UNKNOWN for those that it lacks. A NUL follows each part. */
typedef struct {
    NoteHead head;
    const char *parts[PART_COUNT];
    gsize size;     /* as it was written */
    gint64 read_us; /* on the boot clock */
} Note;

typedef struct {
    gsize used;     /* the rest is the start of a note that is still being written */
    gint64 damaged; /* stretches that were no note */
} NotesRead;

/* Adds the notes to the queue. Free each with g_free. `finished` says that no more bytes will follow. */
NotesRead notes_read(const char *data, gsize size, gboolean finished, GQueue *notes);

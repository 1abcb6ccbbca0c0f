/* Adds notes to a finished ELF file, for any machine. They go behind all that is there, in sections that are
 * not loaded, so the program in memory stays as the linker made it. */
#pragma once

#include <glib.h>

typedef struct {
    const char *section;
    const char *owner;
    guint32 type;
    GBytes *contents;
} Note;

/* The file is valid at every moment. After a failure it is as it was. */
gboolean notes_append(int file, const Note *notes, gsize count);

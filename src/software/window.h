/* A file of lines, seen through a small buffer: fresh memory for all of it would cost more than a search. */
#pragma once

#include "base/units.h"

#define WINDOW_BYTES (32 * KIB)

typedef struct {
    int file; /* which the caller closes */
    gsize size;
    gint64 read_bytes;
    char text[WINDOW_BYTES + 1];
} Window;

gboolean window_open(Window *window, const char *directory, const char *name);

/* `before` stands for the byte before the first that is read. */
void window_empty(Window *window, char before);

/* Keeps the last `overlap` bytes, and reads on behind them. FALSE at the end, and in a file that is too long.
 */
gboolean window_advance(Window *window, gsize overlap);

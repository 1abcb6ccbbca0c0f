#include "software/window.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "software/user_file.h"

#define MAX_FILE_BYTES (64 * MIB)

void window_empty(Window *window, char before)
{
    window->read_bytes = 0;
    window->size = 1;
    window->text[0] = before;
}

gboolean window_open(Window *window, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    window->file = user_file_open(path);
    window_empty(window, '\n');
    return window->file >= 0;
}

gboolean window_advance(Window *window, gsize overlap)
{
    overlap = MIN(overlap, window->size);
    memmove(window->text, window->text + window->size - overlap, overlap);
    gssize size = TEMP_FAILURE_RETRY(read(window->file, window->text + overlap, WINDOW_BYTES - overlap));
    window->size = overlap + MAX(size, 0);
    window->text[window->size] = '\0';
    window->read_bytes += size;
    return size > 0 && window->read_bytes < MAX_FILE_BYTES;
}

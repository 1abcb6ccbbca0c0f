/* Small files and private directories. */
#pragma once

#include <fcntl.h>
#include <glib.h>

/* Closes the descriptor, unless it is negative, and sets it to -1. Preserves errno. */
void descriptor_clear(int *descriptor);
#define auto_descriptor __attribute__((cleanup(descriptor_clear))) int

/* Reads up to `size` - 1 bytes with one call and ends them with a NUL. Made for /proc and /sys, where it
 * allocates nothing. Returns the length, or -1 with errno. */
gssize file_read_small(int directory, const char *path, char *buffer, gsize size);

/* Reads at most `limit` bytes, never waiting on a FIFO. A NUL follows the data, outside its size.
 * Returns NULL with errno. */
GBytes *file_read(int directory, const char *path, gsize limit);
GBytes *file_read_from(int file, gsize limit);

/* Writes all of it. Returns FALSE with errno. */
gboolean file_write_all(int descriptor, const void *data, gsize size);

typedef enum {
    FILE_ATOMIC,  /* survives the program's death */
    FILE_DURABLE, /* survives the machine's too */
} FileSafety;

/* Replaces a private file whole or not at all. One writer at a time. */
gboolean file_replace(const char *path, const void *data, gsize size, FileSafety safety, GError **error);

/* Once `*is_superseded` is raised, by any thread, each file_replace of the calling thread fails. */
void file_replace_until(const gint *is_superseded);

/* Whether that time has yet to come, for one who changes such a file in another way. */
gboolean file_may_replace(void);

/* Makes the directory and its parents. Those that it makes are private to their owner. */
gboolean directory_make_private(const char *path, GError **error);

/* Removes the directory and all below it, following no link. Returns FALSE with errno. */
gboolean directory_remove(const char *path);

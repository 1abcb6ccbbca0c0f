/* Reads a compressed file through the host's gzip, zstd, xz or bzip2. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
    const char *program; /* NULL for a file that is not compressed */
    pid_t pid;
    int output;
} Unpacker;

/* The program for data that starts like this, or NULL. */
const char *unpack_program_for(const char *start, gsize size);

/* Leaves a pipe, or a file that is not compressed, as it is. */
gboolean unpacker_start(Unpacker *unpacker, int file, GError **error);

/* Ends the program, if there is one. Fails unless that unpacked all of the file. */
gboolean unpacker_finish(Unpacker *unpacker, GError **error);

/* A file of JSON Lines that another program tails. It has whole lines only, and is rotated by renaming. */
#pragma once

#include <sys/types.h>

#include "sink/documents/document.h"

#define NO_GROUP ((gid_t)-1)

typedef struct {
    gint64 max_bytes; /* of one file; a longer line has a file to itself */
    gint64 max_files; /* PATH, PATH.1, PATH.2 and so on; 0 for a file that has one writer and no limit */
    gid_t group;      /* which may read them */
} Rotation;

/* Appends durably, and marks each document that it has written as accepted. Several processes may. */
gboolean line_file_append(const char *path, const Rotation *rotation, const GPtrArray *documents,
                          GError **error);

/* Records as one zstd frame of wire lines. */
#pragma once

#include "record/record.h"

/* Returns NULL if the lines come to more than `limit` bytes. */
GBytes *lines_compress(const RecordBatch *records, gsize limit);

/* Returns NULL for that too, and for any damage. */
RecordBatch *lines_decompress(GBytes *compressed, gsize limit);

/* Whether `compressed` is one frame with its size and a checksum, as lines_compress makes it. */
gboolean lines_are_checked(GBytes *compressed);

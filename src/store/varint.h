/* Numbers in as few bytes as they need: seven bits in each, the lowest first. */
#pragma once

#include <glib.h>

void varint_append(GString *out, guint64 value);

/* Reading past the end sets `failed` and gives zeros, so one check at the end is enough. */
typedef struct {
    const guint8 *next;
    gsize left;
    gboolean failed;
} ByteReader;

ByteReader byte_reader(GBytes *bytes);
guint64 byte_reader_varint(ByteReader *reader);

/* The next `size` bytes, or NULL. */
const guint8 *byte_reader_take(ByteReader *reader, guint64 size);

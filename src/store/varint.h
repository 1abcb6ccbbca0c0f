/* Numbers in as few bytes as they need: seven bits in each, the lowest first. */
#pragma once

#include <glib.h>

static inline void varint_append(GString *out, guint64 value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

/* Makes small numbers of small differences of either sign. */
static inline guint64 zigzag(guint64 difference)
{
    return (difference << 1) ^ -(difference >> 63);
}

static inline guint64 unzigzag(guint64 number)
{
    return (number >> 1) ^ -(number & 1);
}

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

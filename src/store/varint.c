#include "store/varint.h"

/* Empty bytes may have no address, and even 0 must not be added to NULL. */
ByteReader byte_reader(GBytes *bytes)
{
    gsize size = bytes ? g_bytes_get_size(bytes) : 0;
    return (ByteReader){size > 0 ? g_bytes_get_data(bytes, NULL) : (const void *)"", size};
}

guint64 byte_reader_varint(ByteReader *reader)
{
    guint64 value = 0;
    for (int shift = 0; shift < 64 && reader->left > 0; shift += 7) {
        guint8 byte = *reader->next++;
        reader->left--;
        value |= (guint64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = TRUE;
    return 0;
}

const guint8 *byte_reader_take(ByteReader *reader, guint64 size)
{
    if (size > reader->left) {
        reader->failed = TRUE;
        return NULL;
    }
    const guint8 *start = reader->next;
    reader->next += size;
    reader->left -= size;
    return start;
}

#include "store/varint.h"

ByteReader byte_reader(GBytes *bytes)
{
    ByteReader reader = {0};
    reader.next = g_bytes_get_data(bytes, &reader.left);
    return reader;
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
    if (size > 0) /* an empty reader may have NULL, to which not even 0 may be added */
        reader->next += size;
    reader->left -= size;
    return start;
}

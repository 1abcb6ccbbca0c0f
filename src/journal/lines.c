#include "journal/lines.h"

#include <zstd.h>

#include "base/compress.h"
#include "record/wire.h"

GBytes *lines_compress(const RecordBatch *records, gsize limit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < records->len && text->len <= limit; i++)
        wire_encode(records->pdata[i], text);
    return text->len <= limit ? compress_bytes(text->str, text->len) : NULL;
}

RecordBatch *lines_decompress(GBytes *compressed, gsize limit)
{
    g_autoptr(GBytes) text =
        decompress_bytes(g_bytes_get_data(compressed, NULL), g_bytes_get_size(compressed), limit, NULL);
    g_autoptr(RecordBatch) records = record_batch_new();
    if (!text || !wire_decode_lines(g_bytes_get_data(text, NULL), g_bytes_get_size(text), records, NULL))
        return NULL;
    return g_steal_pointer(&records);
}

/* RFC 8878: the magic number, then a byte whose bit 2 promises a checksum. */
gboolean lines_are_checked(GBytes *compressed)
{
    gsize size;
    const guint8 *data = g_bytes_get_data(compressed, &size);
    return size > 4 && data[0] == (ZSTD_MAGICNUMBER & 0xff) && data[4] & 4 &&
           ZSTD_getFrameContentSize(data, size) < ZSTD_CONTENTSIZE_ERROR &&
           ZSTD_findFrameCompressedSize(data, size) == size;
}

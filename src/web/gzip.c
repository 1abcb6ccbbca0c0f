#include "web/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16, /* the 16 asks for gzip's header */
    LEVEL = 4,                    /* higher ones take much longer over columns of numbers, and gain little */
    STEP_BYTES = 1 << 20,
};

GBytes *gzip_bytes(const void *data, gsize size)
{
    z_stream stream = {.next_in = data};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("no memory to compress with");
    GString *packed = g_string_new(NULL);
    for (int result = Z_OK; result == Z_OK;) {
        gsize left = size - stream.total_in;
        g_string_set_size(packed, stream.total_out + STEP_BYTES);
        stream.avail_in = MIN(left, STEP_BYTES);
        stream.next_out = (Bytef *)packed->str + stream.total_out;
        stream.avail_out = STEP_BYTES;
        result = deflate(&stream, left <= STEP_BYTES ? Z_FINISH : Z_NO_FLUSH);
    }
    g_string_truncate(packed, stream.total_out);
    deflateEnd(&stream);
    return g_string_free_to_bytes(packed);
}

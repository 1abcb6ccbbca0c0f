#include "base/compress.h"

#include <zstd.h>

#include "base/error.h"

static void free_compressor(gpointer context)
{
    ZSTD_freeCCtx(context);
}

/* Setting a context up costs more than compressing a small input, so each thread keeps one. */
static ZSTD_CCtx *compressor(void)
{
    static GPrivate slot = G_PRIVATE_INIT(free_compressor);
    ZSTD_CCtx *context = g_private_get(&slot);
    if (!context) {
        context = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        g_private_set(&slot, context);
    }
    return context;
}

GBytes *compress_bytes(const void *data, gsize size)
{
    gsize room = ZSTD_compressBound(size);
    void *out = g_malloc(room);
    gsize length = ZSTD_compress2(compressor(), out, room, data, size);
    if (ZSTD_isError(length)) /* with room for the worst case, only when memory runs out */
        g_error("cannot compress: %s", ZSTD_getErrorName(length));
    return g_bytes_new_take(g_realloc(out, length), length);
}

GBytes *decompress_bytes(const void *data, gsize size, gsize limit, GError **error)
{
    unsigned long long expected = ZSTD_getFrameContentSize(data, size);
    if (expected == ZSTD_CONTENTSIZE_ERROR || expected == ZSTD_CONTENTSIZE_UNKNOWN) {
        fail(error, ERROR_INVALID, "not a zstd frame with a stated size");
        return NULL;
    }
    if (expected > limit) {
        fail(error, ERROR_INVALID, "compressed data would grow to %llu bytes, over the limit of %zu",
             expected, limit);
        return NULL;
    }
    g_autofree void *out = g_malloc(expected + 1);
    gsize length = ZSTD_decompress(out, expected, data, size);
    if (ZSTD_isError(length)) {
        fail(error, ERROR_INVALID, "damaged compressed data: %s", ZSTD_getErrorName(length));
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&out), length);
}

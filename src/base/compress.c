#include "base/compress.h"

#include <zstd.h>
#include <zstd_errors.h>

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

static void free_decompressor(gpointer context)
{
    ZSTD_freeDCtx(context);
}

static ZSTD_DCtx *decompressor(void)
{
    static GPrivate slot = G_PRIVATE_INIT(free_decompressor);
    if (!g_private_get(&slot))
        g_private_set(&slot, ZSTD_createDCtx());
    return g_private_get(&slot);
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
    gsize length = ZSTD_decompressDCtx(decompressor(), out, expected, data, size);
    if (ZSTD_isError(length)) {
        fail(error, ERROR_INVALID, "damaged compressed data: %s", ZSTD_getErrorName(length));
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&out), length);
}

/* Output that is one buffer needs no window, so a frame cannot ask for memory beyond the limit. */
GBytes *decompress_stream(const void *data, gsize size, gsize limit, gboolean *too_large, GError **error)
{
    unsigned long long stated = ZSTD_getFrameContentSize(data, size);
    gboolean is_stated = stated != ZSTD_CONTENTSIZE_ERROR && stated != ZSTD_CONTENTSIZE_UNKNOWN;
    *too_large = is_stated && stated > limit;
    for (gsize room = is_stated ? stated : MIN(16 * size, limit); !*too_large;
         room = MIN(8 * room + size, limit)) {
        g_autofree void *out = g_malloc(room + 1);
        gsize length = ZSTD_decompressDCtx(decompressor(), out, room, data, size);
        if (!ZSTD_isError(length))
            return g_bytes_new_take(g_steal_pointer(&out), length);
        if (ZSTD_getErrorCode(length) != ZSTD_error_dstSize_tooSmall) {
            fail(error, ERROR_INVALID, "damaged compressed data: %s", ZSTD_getErrorName(length));
            return NULL;
        }
        *too_large = room == limit;
    }
    fail(error, ERROR_INVALID, "compressed data would grow beyond the limit of %zu bytes", limit);
    return NULL;
}

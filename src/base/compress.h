/* zstd frames. Safe from any thread. */
#pragma once

#include <glib.h>

GBytes *compress_bytes(const void *data, gsize size);

/* Fails with ERROR_INVALID on damage, or if the result would be larger than `limit`. */
GBytes *decompress_bytes(const void *data, gsize size, gsize limit, GError **error);

/* The same for what any zstd writer makes: several frames, which need not state their size. */
GBytes *decompress_stream(const void *data, gsize size, gsize limit, gboolean *too_large, GError **error);

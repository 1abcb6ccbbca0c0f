/* Sizes and durations as people write and read them. */
#pragma once

#include <glib.h>

#define KIB G_GINT64_CONSTANT(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* "512", "64K", "256 MB", "1.5GiB". Every suffix is a power of 1024. */
gboolean units_parse_size(const char *text, gint64 *bytes);

/* "250ms", "10s", "5 min", "2h", "7d". A bare number is seconds. */
gboolean units_parse_duration(const char *text, gint64 *duration_us);

/* "812 B", "1.5 MiB", "700 MiB" */
char *units_format_size(gint64 bytes);

/* "0.6 ms", "42 ms", "3.2 s", "9m38s", "2h05m", "3d04h" */
char *units_format_duration(gint64 duration_us);

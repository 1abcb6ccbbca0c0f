/* Times are microseconds since the epoch, as g_get_real_time gives them. */
#pragma once

#include <glib.h>

#define MILLISECOND_US G_TIME_SPAN_MILLISECOND
#define SECOND_US G_TIME_SPAN_SECOND
#define MINUTE_US G_TIME_SPAN_MINUTE
#define HOUR_US G_TIME_SPAN_HOUR
#define DAY_US G_TIME_SPAN_DAY

typedef enum {
    CLOCK_SECONDS,      /* 2026-01-05T10:00:00Z */
    CLOCK_MILLISECONDS, /* 2026-01-05T10:00:00.250Z */
} ClockPrecision;

/* RFC 3339 in UTC. NULL for a time outside the years 1 to 9999. */
char *clock_format(gint64 time_us, ClockPrecision precision);

/* Reads RFC 3339, or a date with an optional time. Without a zone it is local time. */
gboolean clock_parse(const char *text, gint64 *time_us);

/* Microseconds since the machine started, suspended time included. */
gint64 clock_boot_us(void);

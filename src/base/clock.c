#include "base/clock.h"

#include <string.h>

char *clock_format(gint64 time_us, ClockPrecision precision)
{
    gint64 fraction_us = (time_us % SECOND_US + SECOND_US) % SECOND_US;
    gint64 seconds = time_us / SECOND_US - (time_us < 0 && fraction_us);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    if (!time)
        return NULL;
    /* GLib's %Y takes no width, and a year needs four digits. */
    g_autofree char *rest = g_date_time_format(time, "%m-%dT%H:%M:%S");
    g_autofree char *whole = g_strdup_printf("%04d-%s", g_date_time_get_year(time), rest);
    if (precision == CLOCK_SECONDS)
        return g_strconcat(whole, "Z", NULL);
    return g_strdup_printf("%s.%03dZ", whole, (int)(fraction_us / MILLISECOND_US));
}

gboolean clock_parse(const char *text, gint64 *time_us)
{
    gsize length = strlen(text);
    const char *rest = length == strlen("2026-01-05")         ? "T00:00:00"
                       : length == strlen("2026-01-05T10:00") ? ":00"
                                                              : "";
    g_autofree char *whole = g_strconcat(text, rest, NULL);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, local);
    if (!time)
        return FALSE;
    *time_us = g_date_time_to_unix(time) * SECOND_US + g_date_time_get_microsecond(time);
    return TRUE;
}

gint64 clock_boot_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

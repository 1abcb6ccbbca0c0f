#include "base/units.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

typedef struct {
    const char *names; /* each between bars */
    gint64 factor;
} Unit;

static const Unit size_units[] = {
    {"||b|", 1},         {"|k|kb|kib|", KIB},        {"|m|mb|mib|", MIB},
    {"|g|gb|gib|", GIB}, {"|t|tb|tib|", 1024 * GIB}, {0},
};

static const Unit duration_units[] = {
    {"|ms|", MILLISECOND_US},
    {"||s|sec|second|seconds|", SECOND_US},
    {"|m|min|minute|minutes|", MINUTE_US},
    {"|h|hour|hours|", HOUR_US},
    {"|d|day|days|", DAY_US},
    {"|w|week|weeks|", 7 * DAY_US},
    {0},
};

static gboolean parse_quantity(const char *text, const Unit *units, gint64 *value)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.") || strchr(end, '|'))
        return FALSE;
    g_autofree char *suffix = g_strstrip(g_ascii_strdown(end, -1));
    g_autofree char *name = g_strconcat("|", suffix, "|", NULL);
    for (; units->names; units++) {
        double scaled = number * (double)units->factor;
        if (strstr(units->names, name) && scaled < 0x1p62) {
            *value = llround(scaled);
            return TRUE;
        }
    }
    return FALSE;
}

gboolean units_parse_size(const char *text, gint64 *bytes)
{
    return parse_quantity(text, size_units, bytes);
}

gboolean units_parse_duration(const char *text, gint64 *duration_us)
{
    return parse_quantity(text, duration_units, duration_us);
}

char *units_format_size(gint64 bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    gsize unit = 0;
    for (; fabs(value) >= 999.5; unit++)
        value /= 1024;
    return g_strdup_printf("%.*f %s", unit > 0 && fabs(value) < 9.95, value, names[unit]);
}

char *units_format_duration(gint64 duration_us)
{
    double seconds = (double)duration_us / SECOND_US;
    if (seconds < 0.9995)
        return g_strdup_printf("%.*f ms", duration_us > 0 && seconds < 0.00995, seconds * 1000);
    if (seconds < 59.95)
        return g_strdup_printf("%.1f s", seconds);
    long whole = lround(seconds);
    if (whole < 3600)
        return g_strdup_printf("%ldm%02lds", whole / 60, whole % 60);
    if (whole < 86400)
        return g_strdup_printf("%ldh%02ldm", whole / 3600, whole / 60 % 60);
    return g_strdup_printf("%ldd%02ldh", whole / 86400, whole / 3600 % 24);
}

#include "scheduler/dialects/dialects.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define MOST_OPTIONS 256

void options_set(Options *options, const char *name, const char *value)
{
    if (value && g_hash_table_size(options) < MOST_OPTIONS)
        g_hash_table_insert(options, g_strdup(name), g_strdup(value));
}

const char *options_text(Options *options, const char *name)
{
    return g_hash_table_lookup(options, name);
}

void options_read_resources(Options *options, char **words)
{
    for (char **word = words; *word; word++) {
        const char *list = !g_str_has_prefix(*word, "-l") ? NULL : (*word)[2] ? *word + 2 : word[1];
        g_auto(GStrv) items = g_strsplit(list ? list : "", ",", -1);
        for (char **item = items; *item; item++) {
            g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
            if (pair[0])
                options_set(options, pair[0], pair[1]);
        }
    }
}

gint64 parse_count(const char *text)
{
    gint64 count;
    return text && text_to_integer(text, &count) && count > 0 && count <= G_MAXINT32 ? count : UNKNOWN;
}

gint64 parse_bytes(const char *text, gint64 bare_unit)
{
    gint64 bytes;
    if (!text || !units_parse_size(text, &bytes) || bytes == 0)
        return UNKNOWN;
    return g_ascii_isdigit(text[strlen(text) - 1]) ? known_product(bytes, bare_unit) : bytes;
}

gint64 parse_clock_us(const char *text, gint64 last_unit_us)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "", ":", 3);
    gint64 total = 0;
    for (char **part = parts; *part; part++) {
        gint64 number = strspn(*part, "0") == strlen(*part) ? 0 : parse_count(*part);
        if (number == UNKNOWN)
            return UNKNOWN;
        total = 60 * total + number;
    }
    return total > 0 ? known_product(total, last_unit_us) : UNKNOWN;
}

void parse_range(const char *text, char dash, gint64 *least, gint64 *most)
{
    g_auto(GStrv) ends = g_strsplit(text ? text : "", (char[]){dash, '\0'}, 2);
    if (!ends[0])
        return;
    *least = *ends[0] ? parse_count(ends[0]) : 1;
    *most = !ends[1] ? *least : *ends[1] ? parse_count(ends[1]) : G_MAXINT64;
}

gint64 known_product(gint64 a, gint64 b)
{
    gint64 product;
    return a == UNKNOWN || b == UNKNOWN || __builtin_mul_overflow(a, b, &product) ? UNKNOWN : product;
}

gint64 divide_up(gint64 amount, gint64 parts)
{
    return amount / parts + (amount % parts > 0);
}

void spell(const Spelling *spelling, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append(spelling->text, spelling->text->len > 0 ? spelling->separator : "");
    g_string_append_vprintf(spelling->text, format, arguments);
    va_end(arguments);
}

char *spell_memory(const Spelling *spelling, gint64 parts, const char *mebibytes, const char *gibibytes)
{
    gint64 share = MAX(1, divide_up(divide_up(spelling->wish->memory_bytes, parts), MIB));
    if (share % 1024 == 0 || share > 10 * KIB)
        return g_strdup_printf(COUNT "%s", divide_up(share, 1024), gibibytes);
    gint64 step = share % 128 == 0 || share <= 100 ? 1 : share <= 1000 ? 10 : 100;
    return g_strdup_printf(COUNT "%s", divide_up(share, step) * step, mebibytes);
}

char *spell_hours(const Spelling *spelling)
{
    gint64 minutes = MAX(1, divide_up(spelling->wish->time_limit_us, MINUTE_US));
    return g_strdup_printf(COUNT ":%02d", minutes / 60, (int)(minutes % 60));
}

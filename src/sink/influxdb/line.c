#include "sink/influxdb/line.h"

#include <math.h>

#include "base/text.h"
#include "record/record.h"
#include "sink/label.h"

enum {
    LONGEST_TEXT = 4096
};

Line line_begin(GString *body, const char *prefix, const char *measurement)
{
    Line line = {body, body->len};
    g_string_append(g_string_append(body, prefix), measurement);
    return line;
}

static GString *begin_pair(GString *body, char separator, const char *name)
{
    g_string_append_c(body, separator);
    g_string_append(body, name);
    return g_string_append_c(body, '=');
}

void line_tag(Line *line, const char *name, const char *value)
{
    if (value && *value)
        label_append(begin_pair(line->body, ',', name), value, " ,=");
}

void line_tag_number(Line *line, const char *name, gint64 value)
{
    if (value != UNKNOWN)
        g_string_append_printf(begin_pair(line->body, ',', name), "%" G_GINT64_FORMAT, value);
}

static GString *begin_field(Line *line, const char *name)
{
    char separator = line->has_field ? ',' : ' ';
    line->has_field = TRUE;
    return begin_pair(line->body, separator, name);
}

void line_integer(Line *line, const char *name, gint64 value)
{
    if (value != UNKNOWN)
        g_string_append_printf(begin_field(line, name), "%" G_GINT64_FORMAT "i", value);
}

void line_boolean(Line *line, const char *name, gint64 value)
{
    if (value != UNKNOWN)
        g_string_append(begin_field(line, name), value ? "true" : "false");
}

void line_text(Line *line, const char *name, const char *value)
{
    if (!value)
        return;
    g_autofree char *start = g_strndup(value, LONGEST_TEXT);
    g_autofree char *printable = text_printable(start);
    GString *body = g_string_append_c(begin_field(line, name), '"');
    for (const char *next = printable; *next; next++) {
        if (*next == '"' || *next == '\\')
            g_string_append_c(body, '\\');
        g_string_append_c(body, *next);
    }
    g_string_append_c(body, '"');
}

void line_real(Line *line, const char *name, const char *format, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (isfinite(value))
        g_string_append(begin_field(line, name), g_ascii_formatd(digits, sizeof digits, format, value));
}

void line_end(Line *line, gint64 time_us)
{
    if (line->has_field)
        g_string_append_printf(line->body, " %" G_GINT64_FORMAT "\n", time_us * 1000);
    else
        g_string_truncate(line->body, line->start);
}

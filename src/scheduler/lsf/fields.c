#include "scheduler/lsf/fields.h"

#include <string.h>

#include "base/error.h"
#include "scheduler/log_values.h"

#define MOST_SECONDS 1e12

/* Unquotes in place. Returns what follows the closing quote, or NULL if there is none. */
static char *unquote(char *start)
{
    char *to = start;
    for (char *from = start; *from; from++) {
        if (*from == '"' && *++from != '"') {
            *to = '\0';
            return from;
        }
        *to++ = *from;
    }
    return NULL;
}

GArray *lsf_fields_split(char *line, gboolean ended, GError **error)
{
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(LsfField));
    while (*(line += strspn(line, " \t"))) {
        LsfField field = {line + (*line == '"'), *line == '"'};
        line = field.quoted ? unquote(line + 1) : line + strcspn(line, " \t");
        if (!ended && (!line || !*line))
            break;
        if (!line || (*line && !g_ascii_isspace(*line))) {
            fail(error, ERROR_INVALID, "the quotes of its field %u do not match", fields->len + 1);
            return NULL;
        }
        if (*line)
            *line++ = '\0';
        g_array_append_val(fields, field);
    }
    return g_steal_pointer(&fields);
}

static const char *field_text(const GArray *fields, gsize index, gboolean quoted)
{
    const LsfField *field = index < fields->len ? &g_array_index(fields, LsfField, index) : NULL;
    return field && field->quoted == quoted ? field->text : NULL;
}

const char *lsf_text(const GArray *fields, gsize index)
{
    return field_text(fields, index, TRUE);
}

gint64 lsf_number(const GArray *fields, gsize index)
{
    return log_number(field_text(fields, index, FALSE));
}

gint64 lsf_seconds_us(const GArray *fields, gsize index)
{
    const char *text = field_text(fields, index, FALSE);
    char *end;
    double seconds = g_ascii_strtod(text ? text : "-1", &end);
    return seconds >= 0 && seconds < MOST_SECONDS && !*end ? (gint64)(seconds * 1e6) : UNKNOWN;
}

gint64 lsf_time_us(const GArray *fields, gsize index)
{
    return log_time_us(field_text(fields, index, FALSE));
}

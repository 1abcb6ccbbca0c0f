#include "store/script_lines.h"

#include <string.h>

static void script_line_clear(void *line)
{
    g_bytes_unref(((ScriptLine *)line)->text);
}

/* A script may hold NULs. */
static char *lower_case(const char *data, gsize size)
{
    char *lower = g_malloc(size + 1);
    for (gsize i = 0; i < size; i++)
        lower[i] = g_ascii_tolower(data[i]);
    return lower;
}

GArray *script_lines_with(GBytes *script, const char *text)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(ScriptLine));
    g_array_set_clear_func(lines, script_line_clear);
    gsize size = 0;
    const char *data = script ? g_bytes_get_data(script, &size) : NULL;
    g_autofree char *lower = lower_case(data, size);
    g_autofree char *wanted = g_ascii_strdown(text, -1);
    gint64 number = 1;
    for (gsize start = 0; start < size; number++) {
        const char *newline = memchr(data + start, '\n', size - start);
        gsize length = newline ? (gsize)(newline - data) - start : size - start;
        if (memmem(lower + start, length, wanted, strlen(wanted))) {
            gboolean dos = length > 0 && data[start + length - 1] == '\r';
            ScriptLine line = {number, g_bytes_new(data + start, length - dos)};
            g_array_append_val(lines, line);
        }
        start += length + 1;
    }
    return lines;
}

#include "base/text.h"

#include <string.h>

static gboolean is_printable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable(const char *text)
{
    GString *out = g_string_sized_new(strlen(text));
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && is_printable(character)) {
            g_string_append_unichar(out, character);
            text = g_utf8_next_char(text);
            continue;
        }
        if (*text == '\n')
            g_string_append(out, "\\n");
        else if (*text == '\t')
            g_string_append(out, "\\t");
        else if (*text == '\r')
            g_string_append(out, "\\r");
        else
            g_string_append_printf(out, "\\x%02x", (guchar)*text);
        text++;
    }
    return g_string_free(out, FALSE);
}

static gsize edit_distance(const char *from, const char *to)
{
    gsize length = strlen(to);
    g_autofree gsize *row = g_new(gsize, length + 1);
    for (gsize i = 0; i <= length; i++)
        row[i] = i;
    for (; *from; from++) {
        gsize diagonal = row[0]++;
        for (gsize i = 1; i <= length; i++) {
            gsize replaced = diagonal + (g_ascii_tolower(*from) != g_ascii_tolower(to[i - 1]));
            gsize shifted = MIN(row[i], row[i - 1]) + 1;
            diagonal = row[i];
            row[i] = MIN(replaced, shifted);
        }
    }
    return row[length];
}

const char *text_nearest(const char *word, const char *const *choices)
{
    const char *nearest = NULL;
    gsize least = G_MAXSIZE;
    for (; *choices; choices++) {
        gsize distance = edit_distance(word, *choices);
        if (distance < least) {
            least = distance;
            nearest = *choices;
        }
    }
    return nearest;
}

gboolean text_to_integer(const char *text, gint64 *value)
{
    return text && g_ascii_string_to_signed(text, 10, G_MININT64 + 1, G_MAXINT64, value, NULL);
}

gboolean text_to_boolean(const char *text, gboolean *value)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    *value = g_strv_contains((const char *const[]){"yes", "true", "on", "1", NULL}, lower);
    return *value || g_strv_contains((const char *const[]){"no", "false", "off", "0", NULL}, lower);
}

gint64 text_find_number(const char *lines, const char *name, gint64 fallback)
{
    gsize length = strlen(name);
    for (const char *at = strstr(lines, name); at; at = strstr(at + 1, name)) {
        if ((at != lines && at[-1] != '\n') || (at[length] != ' ' && at[length] != '\t'))
            continue;
        char *end;
        gint64 value = g_ascii_strtoll(at + length, &end, 10);
        return end == at + length ? fallback : value;
    }
    return fallback;
}

#include "base/saved_text.h"

#include <string.h>

const char *saved_text_utf16(const char *start, gsize size)
{
    if (size >= 2 && (memcmp(start, "\xff\xfe", 2) == 0 || (start[0] && !start[1])))
        return "UTF-16LE";
    if (size >= 2 && (memcmp(start, "\xfe\xff", 2) == 0 || (!start[0] && start[1])))
        return "UTF-16BE";
    return NULL;
}

static char *unify_line_ends(char *text)
{
    char *kept = text;
    for (const char *next = text; *next; next++) {
        if (*next != '\r' || next[1] != '\n')
            *kept++ = (char)(*next == '\r' ? '\n' : *next);
    }
    *kept = '\0';
    return text;
}

char *saved_text_decode(GBytes *content)
{
    gsize size;
    const char *data = g_bytes_get_data(content, &size), *wide = saved_text_utf16(data, size);
    g_autofree char *text = wide ? g_convert(data, (gssize)size, "UTF-8", wide, NULL, &size, NULL)
                                 : g_strndup(size ? data : "", size);
    if (!text || strlen(text) != size)
        return NULL;
    return unify_line_ends(
        g_strdup(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0)));
}

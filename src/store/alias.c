#include "store/alias.h"

#include <string.h>

static guint64 take_number(const char **text)
{
    char *end;
    guint64 number = g_ascii_strtoull(*text, &end, 10);
    *text = end;
    return number;
}

static guint64 take_number_after(const char **text, char mark, guint64 fallback)
{
    if (**text != mark || !g_ascii_isdigit((*text)[1]))
        return fallback;
    (*text)++;
    return take_number(text);
}

static gboolean ranges_include(const char *text, guint64 index)
{
    while (g_ascii_isdigit(*text)) {
        guint64 first = take_number(&text);
        guint64 last = take_number_after(&text, '-', first);
        guint64 stride = take_number_after(&text, ':', 1);
        if (index >= first && index <= last && stride > 0 && (index - first) % stride == 0)
            return TRUE;
        text += *text == ',';
    }
    return FALSE;
}

gboolean alias_covers(const char *waiting, const char *task)
{
    const char *separator = strchr(task, '_');
    if (!separator || !g_ascii_isdigit(separator[1]))
        return FALSE;
    gsize prefix = separator + 1 - task;
    const char *rest = task + prefix;
    guint64 index = take_number(&rest);
    return *rest == '\0' && strncmp(waiting, task, prefix) == 0 && waiting[prefix] == '[' &&
           ranges_include(waiting + prefix + 1, index);
}

#include "import/log_order.h"

#include <glib.h>
#include <string.h>

#define DIGITS "0123456789"
#define DATE_DIGITS 8

typedef struct {
    char *stem;
    const char *date; /* this and the next are what rotation added */
    gint64 count;     /* -1 for the file that is written to */
} LogName;

static LogName split(const char *path)
{
    static const char *const endings[] = {".gz", ".zst", ".xz", ".bz2", ".Z"};
    LogName name = {g_strdup(path), "", -1};
    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (g_str_has_suffix(name.stem, endings[i]))
            name.stem[strlen(name.stem) - strlen(endings[i])] = '\0';
    }
    char *added = name.stem + strlen(name.stem);
    while (added > name.stem && strchr(DIGITS "T", added[-1]))
        added--;
    if (added == name.stem || !strchr(".-", added[-1]) || !g_ascii_isdigit(*added))
        return name;
    added[-1] = '\0';
    gboolean is_date = strspn(added, DIGITS) >= DATE_DIGITS;
    name.date = is_date ? added : "";
    name.count = is_date ? G_MAXINT64 : g_ascii_strtoll(added, NULL, 10);
    return name;
}

int log_order_compare(const void *first, const void *second)
{
    LogName a = split(*(char *const *)first), b = split(*(char *const *)second);
    int order = strcmp(a.stem, b.stem);
    if (order == 0)
        order = a.count != b.count ? (a.count > b.count ? -1 : 1) : strcmp(a.date, b.date);
    g_free(a.stem);
    g_free(b.stem);
    return order;
}

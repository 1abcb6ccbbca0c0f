#include "scheduler/slurm/hostlist.h"

#include <string.h>

#include "base/list.h"
#include "base/units.h"

#define MAX_LIST_BYTES (4 * MIB)
#define MAX_NAME_BYTES 255
#define MAX_DIGITS 18

typedef struct {
    guint64 first, last, step;
    int width;
} Range;

static gboolean take_number(const char **text, guint64 *number)
{
    gsize digits = strspn(*text, "0123456789");
    *number = g_ascii_strtoull(*text, NULL, 10);
    *text += digits;
    return digits > 0 && digits <= MAX_DIGITS;
}

static gboolean take_character(const char **text, char character)
{
    gboolean found = **text == character;
    *text += found;
    return found;
}

/* FIRST[-LAST[:STEP]] */
static gboolean take_range(const char **text, Range *range)
{
    const char *start = *text;
    if (!take_number(text, &range->first))
        return FALSE;
    *range = (Range){range->first, range->first, 1, (int)(*text - start)};
    if (take_character(text, '-') && !take_number(text, &range->last))
        return FALSE;
    if (take_character(text, ':') && !take_number(text, &range->step))
        return FALSE;
    return range->first <= range->last && range->step > 0;
}

/* Adds every name that is `name` followed by an expansion of the pattern, which ends at `end`. */
static gboolean expand(GString *list, GString *name, const char *pattern, const char *end)
{
    const char *open = memchr(pattern, '[', end - pattern);
    g_string_append_len(name, pattern, (open ? open : end) - pattern);
    if (name->len > MAX_NAME_BYTES || list->len > MAX_LIST_BYTES)
        return FALSE;
    if (!open) {
        list_append(list, name->str);
        return name->len > 0;
    }
    const char *close = memchr(open, ']', end - open), *at = open + 1;
    gsize stem = name->len;
    do {
        Range range;
        if (!close || !take_range(&at, &range))
            return FALSE;
        for (guint64 number = range.first; number <= range.last; number += range.step) {
            g_string_append_printf(g_string_truncate(name, stem), "%0*" G_GUINT64_FORMAT, range.width,
                                   number);
            if (!expand(list, name, close + 1, end))
                return FALSE;
        }
    } while (take_character(&at, ','));
    return at == close;
}

static const char *end_of_pattern(const char *text)
{
    for (gboolean in_brackets = FALSE; *text && (in_brackets || *text != ','); text++)
        in_brackets = *text == '[' || (in_brackets && *text != ']');
    return text;
}

GBytes *slurm_hostlist_expand(const char *text)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    do {
        const char *end = end_of_pattern(text);
        if (!expand(list, g_string_truncate(name, 0), text, end))
            return NULL;
        text = end;
    } while (take_character(&text, ','));
    return g_bytes_new(list->str, list->len);
}

gboolean slurm_array_has_task(const char *tasks, const char *task)
{
    gsize stem = strcspn(task, "_") + 1;
    if (!task[stem - 1] || strncmp(tasks, task, stem) != 0 || tasks[stem] != '[')
        return FALSE;
    const char *at = tasks + stem + 1, *digits = task + stem;
    guint64 index;
    if (!take_number(&digits, &index))
        return FALSE;
    for (Range range; take_range(&at, &range); take_character(&at, ',')) {
        if (index >= range.first && index <= range.last && (index - range.first) % range.step == 0)
            return TRUE;
    }
    return FALSE;
}

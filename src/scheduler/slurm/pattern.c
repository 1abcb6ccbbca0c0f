#include "scheduler/slurm/pattern.h"

#include <string.h>

#include "scheduler/slurm/fields.h"

#define MAX_WIDTH 10
#define MAX_PATH_BYTES 4096
#define NO_TASK (G_MAXUINT32 - 1) /* what Slurm writes for %a outside an array */

static gint64 number_for(char letter, const JobStateRecord *job)
{
    const char *task = job->alias ? strchr(job->alias, '_') : NULL;
    gint64 index = task ? slurm_count(task + 1) : NO_TASK;
    switch (letter) {
    case 'A':
        return task ? (gint64)g_ascii_strtoull(job->alias, NULL, 10) : slurm_count(job->head.job);
    case 'a':
        return index;
    case 'b':
        return index == UNKNOWN ? UNKNOWN : index % 10;
    case 'J':
    case 'j':
        return index == UNKNOWN ? UNKNOWN : slurm_count(job->head.job);
    case 'n':
    case 't':
        return 0;
    case 'r':
        return job->attempt;
    default:
        return UNKNOWN;
    }
}

static const char *text_for(char letter, const JobStateRecord *job, const char *host)
{
    switch (letter) {
    case '%':
        return "%";
    case 'N':
        return host;
    case 's':
        return "batch";
    case 'u':
        return job->user;
    case 'x':
        return job->name;
    default:
        return NULL;
    }
}

/* `at` is a percent sign. Returns the last character used. */
static const char *append_symbol(GString *path, const char *at, const JobStateRecord *job, const char *host)
{
    const char *letter = at + 1 + strspn(at + 1, "0123456789");
    guint64 width = letter > at + 1 ? g_ascii_strtoull(at + 1, NULL, 10) : 0;
    gint64 number = number_for(*letter, job);
    const char *text = text_for(*letter, job, host);
    if (number != UNKNOWN) {
        g_string_append_printf(path, "%0*" G_GINT64_FORMAT, (int)MIN(width, MAX_WIDTH), number);
    } else if (text) {
        g_string_append(path, text);
    } else {
        g_string_append_c(path, '%');
        return at;
    }
    return letter;
}

char *slurm_pattern_resolve(const char *pattern, const JobStateRecord *job, const char *host)
{
    GString *path = g_string_new(pattern[0] == '/' ? NULL : job->directory);
    if (path->len > 0 && path->str[path->len - 1] != '/')
        g_string_append_c(path, '/');
    /* A backslash anywhere turns all symbols off. */
    gboolean literal = strchr(pattern, '\\') != NULL;
    for (const char *at = pattern; *at && path->len < MAX_PATH_BYTES; at++) {
        if (*at == '%' && !literal)
            at = append_symbol(path, at, job, host);
        else if (*at != '\\')
            g_string_append_c(path, *at);
        else if (at[1] == '\\')
            g_string_append_c(path, *at++);
    }
    return g_string_free(path, FALSE);
}

#include "sink/influxdb/baseline_log.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

#define HEADING "jobtrail baselines 1\n"

enum {
    FIXED_WORDS = 8
};

Baseline baseline_unknown(void)
{
    Baseline baseline = {UNKNOWN, UNKNOWN};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        baseline.values[metric] = UNKNOWN;
    return baseline;
}

void baseline_log_format(GString *text, const char *stay, const char *series, const Baseline *baseline)
{
    g_string_append(text, stay);
    if (series) {
        const gint64 numbers[] = {baseline->first_us, baseline->time_us, baseline->lacks_start,
                                  baseline->missed,   baseline->number,  baseline->members};
        g_string_append_printf(text, " %s", series);
        for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
            g_string_append_printf(text, " %" G_GINT64_FORMAT, numbers[i]);
    }
    for (Metric metric = 0; series && metric < METRIC_COUNT; metric++) {
        if (baseline->values[metric] != UNKNOWN)
            g_string_append_printf(text, " %d=%" G_GINT64_FORMAT, metric, baseline->values[metric]);
    }
    g_string_append_c(text, '\n');
}

static gboolean parse_baseline(char **words, Baseline *baseline)
{
    gint64 *numbers[] = {&baseline->first_us, &baseline->time_us, &baseline->lacks_start,
                         &baseline->missed,   &baseline->number,  &baseline->members};
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (!text_to_integer(*words++, numbers[i]))
            return FALSE;
    }
    for (; *words; words++) {
        char *rest = NULL;
        guint64 metric = g_ascii_strtoull(*words, &rest, 10);
        if (*rest != '=' || (metric < METRIC_COUNT && !text_to_integer(rest + 1, &baseline->values[metric])))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_line(const char *line, gsize length, BaselineVisitor visit, void *context)
{
    g_autofree char *copy = g_strndup(line, length);
    g_auto(GStrv) words = g_strsplit(copy, " ", -1);
    guint count = g_strv_length(words);
    Baseline baseline = baseline_unknown();
    if (count > 1 && (count < FIXED_WORDS || !parse_baseline(words + 2, &baseline)))
        return FALSE;
    if (count > 0)
        visit(context, words[0], words[1], words[1] ? &baseline : NULL);
    return TRUE;
}

gboolean baseline_log_read(const char *path, BaselineVisitor visit, void *context, GError **error)
{
    g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, GIB);
    if (!bytes)
        return errno == ENOENT || fail_errno(error, "cannot read %s", path);
    const char *text = g_bytes_get_size(bytes) > 0 ? g_bytes_get_data(bytes, NULL) : "";
    const char *last = g_str_has_prefix(text, HEADING) ? g_strrstr(text, "\n\n") : NULL;
    if (!last)
        return fail(error, ERROR_INVALID, "%s is damaged, or from a later release", path);
    for (const char *line = text + strlen(HEADING); line < last; line = strchr(line, '\n') + 1) {
        if (!parse_line(line, strcspn(line, "\n"), visit, context))
            return fail(error, ERROR_INVALID, "%s is damaged", path);
    }
    return TRUE;
}

gboolean baseline_log_append(const char *path, GString *text, GError **error)
{
    g_string_append_c(text, '\n');
    auto_descriptor file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return (file >= 0 && file_write_all(file, text->str, text->len) && fdatasync(file) == 0) ||
           fail_errno(error, "cannot write %s", path);
}

gboolean baseline_log_replace(const char *path, GString *text, GError **error)
{
    g_string_append_c(g_string_prepend(text, HEADING), '\n');
    return file_replace(path, text->str, text->len, FILE_DURABLE, error);
}

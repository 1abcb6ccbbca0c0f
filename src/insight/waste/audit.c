#include "insight/waste/audit.h"

#include <math.h>

#include "base/units.h"

gboolean audit_has_gap(const Audit *audit, const char *const *causes)
{
    for (guint i = 0; i < audit->job->gaps->len; i++) {
        const GapRecord *gap = audit->job->gaps->pdata[i];
        if (gap->cause && g_strv_contains(causes, gap->cause))
            return TRUE;
    }
    return FALSE;
}

gboolean samples_share_series(const SampleRecord *a, const SampleRecord *b)
{
    return a->head.first_seen_us == b->head.first_seen_us && a->task == b->task && a->source == b->source &&
           g_strcmp0(a->step, b->step) == 0 && g_strcmp0(a->subject, b->subject) == 0 &&
           g_strcmp0(a->head.node, b->head.node) == 0;
}

void audit_claim(Audit *audit, Finding *finding, double idle_us)
{
    idle_us = fmax(0, idle_us);
    finding->wasted_core_us = audit_figure(idle_us);
    audit->held_us -= idle_us;
}

void audit_suggest(const Audit *audit, Finding *finding, const Wish *wish)
{
    g_autofree char *advice = finding->advice;
    finding->request = dialect_spell_as_submitted(audit->state, audit->job->submission, wish);
    finding->advice = finding->request
                          ? g_strdup_printf("%s This request would have fitted: %s", advice, finding->request)
                          : g_steal_pointer(&advice);
}

gint64 audit_figure(double value)
{
    return llround(fmin(fmax(value, 0), 0x1p62));
}

static const char *keep(const Audit *audit, char *text)
{
    g_ptr_array_add(audit->phrases, text);
    return text;
}

const char *say(const Audit *audit, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return keep(audit, text);
}

const char *say_size(const Audit *audit, double bytes)
{
    return keep(audit, units_format_size(audit_figure(bytes)));
}

const char *say_duration(const Audit *audit, double duration_us)
{
    return keep(audit, units_format_duration(audit_figure(duration_us)));
}

const char *say_count(const Audit *audit, double count, const char *noun)
{
    return say(audit, "%.0f %s%s", count, noun, audit_figure(count) == 1 ? "" : "s");
}

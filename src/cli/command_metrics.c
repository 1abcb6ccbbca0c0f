#include "api/figures.h"
#include "base/list.h"
#include "base/log.h"
#include "cli/call.h"
#include "cli/render.h"

enum {
    MOST_CHARTS = 8
};

static gboolean put_rows(Call *call, GError **error)
{
    g_autoptr(json_t) rows = call_ask(call, "metrics", error);
    if (!rows)
        return FALSE;
    g_autofree char *columns = figures_fields(figures_source_named(call_get(call, "source")));
    call_put_data(call, rows, columns);
    gboolean thinned = FALSE;
    for (gsize i = 0; i < json_array_size(rows); i++)
        thinned |= json_get_number(json_array_get(rows, i), "samples") > 1;
    if (thinned && !call_get(call, "every") && !call_get(call, "limit"))
        log_line("each row stands for several samples (--limit 0 gives all; --node, --since and --until "
                 "take a part)");
    return TRUE;
}

static gboolean chart_each(Call *call, GBytes *subjects, GError **error)
{
    for (const char *subject = NULL; (subject = list_next(subjects, subject));) {
        call_set(call, "subject", subject);
        g_autoptr(json_t) timeline = call_ask(call, "timeline", error);
        if (!timeline)
            return FALSE;
        if (call->page->text->len > 0)
            page_end_line(call->page);
        render_timeline(call->page, timeline);
    }
    return TRUE;
}

static gboolean perform(Call *call, GError **error)
{
    if (call->format != OUTPUT_TEXT)
        return put_rows(call, error);
    call_set(call, "limit", NULL);
    g_autoptr(json_t) timeline = call_ask(call, "timeline", error);
    if (!timeline)
        return FALSE;
    g_autoptr(GBytes) subjects = json_dup_list(timeline, "subjects");
    if (list_length(subjects) > 1 && list_length(subjects) <= MOST_CHARTS)
        return chart_each(call, subjects, error);
    if (json_get_number(timeline, "samples") > 0)
        render_timeline(call->page, timeline);
    else
        log_line("no %ssample of job %s is recorded", g_hash_table_size(call->parameters) > 1 ? "such " : "",
                 call_get(call, "job"));
    return TRUE;
}

static const Option options[] = {
    {"node", "NAME", "only on this node"},
    {"step", "STEP", "this step, such as batch or 0, or all for each"},
    {"task", "N", "this task, or all for each"},
    {"source", "NAME", "mount or gpu; or the whole node's energy, infiniband, lustre or nfs"},
    {"subject", "NAME", "only this mount, GPU, port or file system of the source"},
    {"since", "TIME", "from a date (2026-01-05T10:00) or an age (30m, 2h)"},
    {"until", "TIME", "up to a date or an age"},
    {"every", "DURATION", "one row of each series in each such time, such as 5m"},
    {"limit", "N", "thin JSON and CSV to at most N rows; 0 for all (default: 20000)"},
    {0},
};

const Command command_metrics = {
    "metrics", "chart a job's CPU, memory, I/O, GPUs or energy over time", OPERAND_JOB, "JOB", options,
    perform,
};

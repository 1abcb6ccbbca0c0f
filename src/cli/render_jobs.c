#include <string.h>

#include "cli/render.h"
#include "cli/table.h"
#include "record/record.h"

static const Column columns[] = {
    {"JOB"},
    {"ATTEMPT", COLUMN_RIGHT},
    {"CLUSTER"},
    {"NAME", COLUMN_ELASTIC},
    {"USER"},
    {"STATE"},
    {"SUBMITTED"},
    {"TIME", COLUMN_RIGHT},
    {"CPU", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"MEMORY", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"NODES", COLUMN_ELASTIC | COLUMN_OPTIONAL},
    {0},
};

static const char *describe_state(Page *page, const json_t *job)
{
    const char *state = format_text(page, job, "state");
    const char *signal = format_signal(page, job, "signal");
    const char *code = json_get_number(job, "exit_code") > 0 ? format_integer(page, job, "exit_code") : NULL;
    if (!field_is(job, "state", "failed") || (!signal && !code))
        return state;
    return page_printf(page, "%s (%s)", state, signal ? signal : code);
}

/* To the minute, and without the year where that is this one. */
static const char *describe_submission(Page *page, const json_t *job, const char *this_year)
{
    const char *time =
        format_time(page, job, field_time(job, "submitted") == UNKNOWN ? "started" : "submitted");
    if (!time)
        return NULL;
    gsize skipped = g_str_has_prefix(time, this_year) ? strlen(this_year) : 0;
    return page_keep(page, g_strndup(time + skipped, strlen(time) - skipped - strlen(":00")));
}

void render_jobs(Page *page, const json_t *jobs)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *this_year = g_date_time_format(now, "%Y-");
    gboolean clusters = field_varies(jobs, "cluster");
    g_autoptr(Table) table = table_new(page, columns, 0);
    for (gsize i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        const json_t *used = json_object_get(job, "used");
        table_add_styled(table, STYLE_STRONG, format_job_id(page, job));
        table_add(table, json_get_number(job, "attempts") > 1 ? format_integer(page, job, "attempt") : "");
        table_add(table, clusters ? format_text(page, job, "cluster") : NULL);
        table_add(table, format_text(page, job, "name"));
        table_add(table, format_user(page, job));
        table_add_styled(table, format_job_style(job), describe_state(page, job));
        table_add(table, describe_submission(page, job, this_year));
        table_add(table, format_job_time(page, job));
        table_add(table, format_duration(page, used, "cpu_seconds"));
        table_add(table, format_size(page, used, "peak_memory_bytes"));
        table_add(table, format_nodes(page, job, "nodes"));
    }
    table_print(table);
}

/* What a job used, beside what it asked for. */
#include <math.h>

#include "base/clock.h"
#include "cli/render.h"
#include "cli/table.h"
#include "record/record.h"

enum {
    INDENT = 2,
    WIDEST_CHART = 40,
    NARROWEST_CHART = 8,
    BESIDE_CHART = 48, /* the other columns as they usually are */
};

typedef struct {
    Page *page;
    Table *table;
    const json_t *job;
    const json_t *used;
    const json_t *requested;
    const json_t *timeline;
} Resources;

/* Scaled to its own peak, or to `least_top` if that is more. One sample a node makes no chart. */
static const char *draw_chart(const Resources *resources, const char *figure, double least_top)
{
    const json_t *timeline = resources->timeline;
    const json_t *curve = json_object_get(json_object_get(timeline, "figures"), figure);
    gint64 nodes = (gint64)json_array_size(json_object_get(timeline, "nodes"));
    if (!curve || json_get_number(timeline, "samples") <= 2 * nodes)
        return "";
    int width = CLAMP(resources->page->terminal.width - BESIDE_CHART, NARROWEST_CHART, WIDEST_CHART);
    double top = fmax(field_figure(curve, "max"), least_top);
    return render_sparkline(resources->page, json_object_get(curve, "values"), top, width);
}

static gboolean add_row(const Resources *resources, const char *label, const char *used,
                        const char *requested, double share, const char *chart)
{
    if (!used && !requested)
        return FALSE;
    table_add(resources->table, label);
    table_add(resources->table, used);
    table_add(resources->table, requested);
    table_add(resources->table, isfinite(share) ? page_printf(resources->page, "%.0f%%", 100 * share) : "");
    table_add_styled(resources->table, STYLE_ACCENT, chart);
    return TRUE;
}

static gboolean add_time(const Resources *resources)
{
    double used = field_figure(resources->used, "seconds");
    double limit = field_figure(resources->requested, "seconds");
    return add_row(resources, "Time", format_job_time(resources->page, resources->job),
                   format_seconds(resources->page, limit), used / limit, "");
}

/* A scheduler's whole seconds may be up to one too few, which would make a short job seem to use more cores
 * than it had. The nodes know better. */
static double find_busy_seconds(const Resources *resources)
{
    double seconds = field_figure(resources->used, "seconds");
    double longest = seconds;
    const json_t *hosts = json_object_get(resources->job, "hosts");
    for (gsize i = 0; i < json_array_size(hosts); i++) {
        gint64 started_us = field_time(json_array_get(hosts, i), "started");
        gint64 ended_us = field_time(json_array_get(hosts, i), "ended");
        if (started_us != UNKNOWN && ended_us != UNKNOWN)
            longest = fmax(longest, (double)(ended_us - started_us) / SECOND_US);
    }
    return fmin(longest, seconds + 1);
}

static gboolean add_cpu(const Resources *resources)
{
    Page *page = resources->page;
    double cores = field_figure(resources->used, "cpu_seconds") / find_busy_seconds(resources);
    double cpus = field_figure(resources->requested, "cpus");
    const char *used = isfinite(cores) ? page_join(page, format_decimal(page, cores), " ", "cores") : NULL;
    const char *requested =
        format_count(page, json_get_number(resources->requested, "cpus"), "core", "cores");
    return add_row(resources, "CPU", used, requested, cores / cpus,
                   draw_chart(resources, "cpu_cores", fmax(cpus, 1)));
}

/* The peak is one node's, so it is set against that node's limit. */
static double find_memory_limit(const Resources *resources, double peak)
{
    const json_t *hosts = json_object_get(resources->job, "hosts");
    for (gsize i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        double limit = field_figure(host, "memory_limit_bytes");
        if (field_figure(json_object_get(host, "used"), "peak_memory_bytes") == peak && limit > 0)
            return limit;
    }
    double limit = field_figure(resources->requested, "memory_bytes") /
                   fmax(field_figure(resources->requested, "nodes"), 1);
    return limit > 0 ? limit : NAN;
}

static gboolean add_memory(const Resources *resources)
{
    Page *page = resources->page;
    double peak = field_figure(resources->used, "peak_memory_bytes");
    double limit = find_memory_limit(resources, peak);
    gboolean spread = field_figure(resources->requested, "nodes") > 1 ||
                      json_array_size(json_object_get(resources->job, "hosts")) > 1;
    return add_row(resources, spread ? "Memory/node" : "Memory", format_bytes(page, peak),
                   format_bytes(page, limit), peak / limit, draw_chart(resources, "memory_bytes", 0));
}

static gboolean add_gpus(const Resources *resources)
{
    return json_get_number(resources->requested, "gpus") > 0 &&
           add_row(resources, "GPUs", NULL, format_integer(resources->page, resources->requested, "gpus"),
                   NAN, "");
}

static gboolean add_transfer(const Resources *resources, const char *label, const char *field,
                             const char *figure)
{
    const char *used = format_size(resources->page, resources->used, field);
    return used && add_row(resources, label, used, "", NAN, draw_chart(resources, figure, 0));
}

void render_resources(Page *page, const json_t *job, const json_t *timeline)
{
    static const Column columns[] = {
        {""},
        {"USED", COLUMN_RIGHT},
        {"REQUESTED", COLUMN_RIGHT},
        {"SHARE", COLUMN_RIGHT},
        {"OVER TIME", COLUMN_OPTIONAL},
        {0},
    };
    g_autoptr(Table) table = table_new(page, columns, INDENT);
    Resources resources = {
        page, table, job, json_object_get(job, "used"), json_object_get(job, "requested"), timeline};
    gboolean any = add_time(&resources);
    any |= add_cpu(&resources);
    any |= add_memory(&resources);
    any |= add_gpus(&resources);
    any |= add_transfer(&resources, "Read", "all_read_bytes", "all_read_bytes_per_second");
    any |= add_transfer(&resources, "Written", "all_write_bytes", "all_write_bytes_per_second");
    if (!any)
        return;
    page_put_heading(page, "Resources");
    table_print(table);
}

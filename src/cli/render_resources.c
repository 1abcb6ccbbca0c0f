/* What a job used, beside what it asked for. */
#include <math.h>

#include "base/clock.h"
#include "cli/render.h"
#include "cli/table.h"
#include "record/record.h"

enum {
    INDENT = 2,
    MOST_GPUS = 8,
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

/* What it used is how many GPUs it kept busy, as with cores. */
static gboolean add_gpus(const Resources *resources)
{
    Page *page = resources->page;
    const json_t *gpus = json_object_get(resources->job, "gpus");
    double busy = NAN, requested = field_figure(resources->requested, "gpus");
    for (gsize i = 0; i < json_array_size(gpus); i++) {
        double percent = field_figure(json_array_get(gpus, i), "gpu_percent");
        busy = isnan(percent) ? busy : fmax(busy, 0) + percent / 100;
    }
    const char *used = isnan(busy) ? NULL : page_join(page, format_decimal(page, busy), " ", "busy");
    return add_row(resources, "GPUs", used,
                   requested > 0 ? format_integer(page, resources->requested, "gpus") : NULL,
                   busy / requested, "");
}

/* Bytes on files, or else those on any descriptor. */
static gboolean add_transfer(const Resources *resources, const char *label, const char *field)
{
    Page *page = resources->page;
    gboolean on_files = !isnan(field_figure(resources->used, field));
    field = on_files ? field : page_join(page, "all_", "", field);
    const char *used = format_size(page, resources->used, field);
    if (on_files && field_is_ever_true(json_object_get(resources->job, "mounts"), "estimated"))
        used = page_join(page, "~", "", used);
    return used && add_row(resources, on_files ? label : page_join(page, label, "", "*"), used, "", NAN,
                           draw_chart(resources, page_join(page, field, "", "_per_second"), 0));
}

static const char *format_energy(Page *page, double joules)
{
    static const char *const units[] = {"J", "kJ", "MJ", "GJ"};
    gsize unit = 0;
    for (; joules >= 1000 && unit + 1 < G_N_ELEMENTS(units); unit++)
        joules /= 1000;
    return isnan(joules) ? NULL : page_join(page, format_decimal(page, joules), " ", units[unit]);
}

static void put_notes(const Resources *resources)
{
    Page *page = resources->page;
    const json_t *energy = json_object_get(resources->job, "energy");
    const char *whole = format_energy(page, field_figure(energy, "whole_node_joules"));
    const char *share = format_energy(page, field_figure(energy, "estimated_job_joules"));
    if (isnan(field_figure(resources->used, "read_bytes")) &&
        !isnan(field_figure(resources->used, "all_read_bytes")))
        page_put_note(page, INDENT, STYLE_FAINT, DESCRIPTOR_LEGEND);
    if (whole)
        page_put_note(page, INDENT, STYLE_PLAIN,
                      page_join(page, page_printf(page, "Energy: %s for its whole nodes", whole),
                                "; this job's share is an estimated ", share));
}

void render_gpus(Page *page, const json_t *gpus)
{
    static const Column columns[] = {
        {"NODE"},
        {"BUSY", COLUMN_RIGHT},
        {"MEMORY", COLUMN_RIGHT},
        {"ENERGY", COLUMN_RIGHT},
        {"NOTES"},
        {"MODEL", COLUMN_ELASTIC | COLUMN_OPTIONAL},
        {"UUID", COLUMN_ELASTIC},
        {0},
    };
    gsize count = json_array_size(gpus);
    if (count == 0)
        return;
    page_put_heading(page, "GPUs");
    g_autoptr(Table) table = table_new(page, columns, INDENT);
    for (gsize i = 0; i < MIN(count, MOST_GPUS); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const char *notes =
            page_join(page, json_is_true(json_object_get(gpu, "shared")) ? "shared" : NULL, ", ",
                      json_is_false(json_object_get(gpu, "allocated")) ? "not allocated" : NULL);
        table_add(table, format_text(page, gpu, "node"));
        table_add(table, format_percent(page, field_figure(gpu, "gpu_percent")));
        table_add(table, format_size(page, gpu, "peak_memory_bytes"));
        table_add(table, format_energy(page, field_figure(gpu, "energy_joules")));
        table_add(table, notes ? notes : "");
        table_add(table, format_text(page, gpu, "model"));
        table_add(table, format_text(page, gpu, "uuid"));
    }
    table_print(table);
    if (count > MOST_GPUS)
        page_put_note(page, INDENT, STYLE_FAINT,
                      page_printf(page, "and %zu more (--json lists them all)", count - MOST_GPUS));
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
    any |= add_transfer(&resources, "Read", "read_bytes");
    any |= add_transfer(&resources, "Written", "write_bytes");
    if (!any)
        return;
    page_put_heading(page, "Resources");
    table_print(table);
    put_notes(&resources);
}

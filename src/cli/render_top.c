#include <math.h>

#include "cli/render.h"
#include "cli/table.h"

static const Column columns[] = {
    {"JOB"},
    {"USER", COLUMN_ELASTIC, -12},
    {"CORES", COLUMN_RIGHT},
    {"OF", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"MEMORY", COLUMN_RIGHT},
    {"GPUS", COLUMN_RIGHT},
    {"READ", COLUMN_RIGHT},
    {"WRITE", COLUMN_RIGHT},
    {"META/S", COLUMN_RIGHT},
    {"NAME", COLUMN_ELASTIC | COLUMN_OPTIONAL, -12},
    {"MOUNT", COLUMN_PATH | COLUMN_OPTIONAL},
    {"GPU MEMORY", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"TIME", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"NODES", COLUMN_ELASTIC | COLUMN_OPTIONAL},
    {0},
};

static gboolean lacks_files(const json_t *job)
{
    return isnan(field_figure(job, "read_bytes_per_second")) &&
           isnan(field_figure(job, "write_bytes_per_second")) &&
           !isnan(field_figure(job, "all_read_bytes_per_second"));
}

static const char *describe_transfer(Page *page, const json_t *job, const char *field)
{
    if (lacks_files(job))
        return page_join(page, format_rate(page, field_figure(job, page_join(page, "all_", "", field))), "",
                         "*");
    return format_estimate(page, job, format_rate(page, field_figure(job, field)));
}

static Style mark(const char *by, const char *order)
{
    gboolean transfer = g_str_equal(order, "read") || g_str_equal(order, "write");
    return g_str_equal(by, order) || (transfer && g_str_equal(by, "io")) ? STYLE_ACCENT : STYLE_PLAIN;
}

static void add_job(Page *page, Table *table, const json_t *job, const char *by)
{
    const char *metadata = format_decimal(page, field_figure(job, "metadata_calls_per_second"));
    table_add_styled(table, STYLE_STRONG, format_job_id(page, job));
    table_add(table, format_user(page, job));
    table_add_styled(table, mark(by, "cpu"), format_decimal(page, field_figure(job, "cpu_cores")));
    table_add(table, format_integer(page, json_object_get(job, "requested"), "cpus"));
    table_add_styled(table, mark(by, "memory"), format_size(page, job, "memory_bytes"));
    table_add_styled(table, mark(by, "gpu"), format_decimal(page, field_figure(job, "busy_gpus")));
    table_add_styled(table, mark(by, "read"), describe_transfer(page, job, "read_bytes_per_second"));
    table_add_styled(table, mark(by, "write"), describe_transfer(page, job, "write_bytes_per_second"));
    table_add_styled(table, mark(by, "metadata"), format_estimate(page, job, metadata));
    table_add(table, format_text(page, job, "name"));
    table_add(table, format_text(page, json_array_get(json_object_get(job, "mounts"), 0), "path"));
    table_add(table, format_size(page, job, "gpu_memory_bytes"));
    table_add(table, format_job_time(page, job));
    table_add(table, format_nodes(page, job, "nodes"));
}

void render_top(Page *page, const json_t *jobs, const char *by)
{
    g_autoptr(Table) table = table_new(page, columns, 0);
    gboolean estimated = FALSE, starred = FALSE;
    for (gsize i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        add_job(page, table, job, by);
        estimated |= json_is_true(json_object_get(job, "estimated"));
        starred |= lacks_files(job);
    }
    table_print(table);
    if (estimated || starred)
        page_put_wrapped(
            page, STYLE_FAINT,
            page_join(page, estimated ? ESTIMATE_LEGEND : NULL, "; ", starred ? DESCRIPTOR_LEGEND : NULL));
}

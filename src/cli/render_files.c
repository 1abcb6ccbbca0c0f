/* A job's files, directories, mounts and failed calls. */
#include <math.h>

#include "cli/render.h"
#include "cli/table.h"
#include "record/record.h"

static const Column use_columns[] = {
    {"READ", COLUMN_RIGHT},
    {"WRITTEN", COLUMN_RIGHT},
    {"READS", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"WRITES", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"METADATA", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"OPENS", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"TIME", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"SIZE", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"STORAGE", COLUMN_OPTIONAL},
    {"NOTES", COLUMN_ELASTIC},
    {"PATH", COLUMN_PATH, 8},
    {0},
};

static const Column pattern_columns[] = {
    {"READ", COLUMN_RIGHT},
    {"OF SIZE", COLUMN_RIGHT},
    {"MEAN READ", COLUMN_RIGHT},
    {"RANDOM", COLUMN_RIGHT},
    {"<4K", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"<64K", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"<1M", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {">=1M", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"SIZE", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"MODIFIED", COLUMN_OPTIONAL},
    {"PATH", COLUMN_PATH},
    {0},
};

static const char *describe_notes(Page *page, const json_t *row)
{
    static const char *const notes[][2] = {
        {"no_space", "no space"},   {"over_quota", "over quota"}, {"denied", "denied"},
        {"not_found", "not found"}, {"mappings", "mapped"},
    };
    const char *text = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(notes); i++) {
        gint64 count = json_get_number(row, notes[i][0]);
        if (count > 0)
            text = page_join(page, text, ", ", format_count(page, count, notes[i][1], notes[i][1]));
    }
    return text ? text : "";
}

static void add_use(Page *page, Table *table, const json_t *row)
{
    static const char *const calls[] = {"reads", "writes", "metadata_calls", "opens"};
    table_add(table, format_estimate(page, row, format_size(page, row, "read_bytes")));
    table_add(table, format_estimate(page, row, format_size(page, row, "write_bytes")));
    for (gsize i = 0; i < G_N_ELEMENTS(calls); i++)
        table_add(table, format_estimate(page, row, format_integer(page, row, calls[i])));
    table_add(table, format_estimate(page, row, format_duration(page, row, "io_seconds")));
    table_add(table, format_size(page, row, "size_bytes"));
    table_add(table, json_object_get(row, "mount") ? NULL : format_text(page, row, "storage"));
    table_add_styled(table, json_get_number(row, "errors") > 0 ? STYLE_BAD : STYLE_PLAIN,
                     describe_notes(page, row));
}

static void add_pattern(Page *page, Table *table, const json_t *row)
{
    static const char *const sizes[] = {"reads_under_4k", "reads_under_64k", "reads_under_1m",
                                        "reads_from_1m"};
    table_add(table, format_estimate(page, row, format_size(page, row, "read_bytes")));
    table_add(table, format_percent(page, 100 * field_figure(row, "read_over_size")));
    table_add(table, format_size(page, row, "mean_read_bytes"));
    table_add(table, format_percent(page, 100 * field_figure(row, "random_read_share")));
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++)
        table_add(table, format_integer(page, row, sizes[i]));
    table_add(table, format_size(page, row, "size_bytes"));
    table_add(table, format_time(page, row, "modified"));
}

void render_files(Page *page, const json_t *rows, const FilesLayout *layout)
{
    g_autoptr(Table) table = table_new(page, layout->pattern ? pattern_columns : use_columns, layout->indent);
    gsize shown = MIN(json_array_size(rows), layout->limit);
    gboolean estimated = FALSE;
    for (gsize i = 0; i < shown; i++) {
        const json_t *row = json_array_get(rows, i);
        (layout->pattern ? add_pattern : add_use)(page, table, row);
        table_add(table, format_text(page, row, "path"));
        estimated |= json_is_true(json_object_get(row, "estimated"));
    }
    table_print(table);
    if (shown < json_array_size(rows))
        page_put_note(page, layout->indent, STYLE_FAINT,
                      page_printf(page, "and %zu more (%s)", json_array_size(rows) - shown, layout->advice));
    if (estimated)
        page_put_note(page, layout->indent, STYLE_FAINT, ESTIMATE_LEGEND);
}

void render_failed_calls(Page *page, const json_t *calls)
{
    static const Column columns[] = {
        {"TIME"},
        {"NODE", COLUMN_OPTIONAL},
        {"PID", COLUMN_RIGHT | COLUMN_OPTIONAL},
        {"PROGRAM", COLUMN_PATH | COLUMN_OPTIONAL},
        {"CALL"},
        {"ERROR"},
        {"COUNT", COLUMN_RIGHT},
        {"PATH", COLUMN_PATH},
        {0},
    };
    g_autoptr(Table) table = table_new(page, columns, 0);
    for (gsize i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);
        table_add(table, format_time(page, call, "time"));
        table_add(table, format_text(page, call, "node"));
        table_add(table, format_integer(page, call, "pid"));
        table_add(table, format_text(page, call, "executable"));
        table_add(table, format_text(page, call, "call"));
        table_add_styled(table, STYLE_BAD, format_text(page, call, "error"));
        table_add(table, format_integer(page, call, "count"));
        table_add(table, format_text(page, call, "path"));
    }
    table_print(table);
}

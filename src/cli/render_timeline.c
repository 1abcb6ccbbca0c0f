#include <math.h>

#include "base/clock.h"
#include "cli/render.h"
#include "cli/table.h"
#include "record/record.h"

enum {
    LEVELS = 8,
    WIDEST_CHART = 60,
    NARROWEST_CHART = 10,
    BESIDE_CHART = 54, /* the other columns at their widest */
};

static const char *format_frequency(Page *page, double khz)
{
    return isnan(khz) ? NULL : page_printf(page, "%.2f GHz", khz / 1e6);
}

static const char *format_power(Page *page, double watts)
{
    return isnan(watts) ? NULL : page_join(page, format_decimal(page, watts), " ", "W");
}

static const char *format_share(Page *page, double share)
{
    return format_percent(page, 100 * share);
}

static const char *format_tally(Page *page, double count)
{
    return isnan(count) ? NULL : page_printf(page, "%.*f", count != floor(count), count);
}

static const struct {
    const char *name;
    const char *label;
    const char *(*format)(Page *page, double figure);
    double least_top; /* so that an idle job does not look busy */
    gboolean always;  /* else it is left out where it stays 0 */
} figures[] = {
    {"cpu_cores", "CPU cores", format_decimal, 1, TRUE},
    {"cpu_khz", "  frequency", format_frequency},
    {"cpu_wait_seconds_per_second", "  waiting", format_decimal, 1},
    {"throttled_seconds_per_second", "  throttled", format_decimal, 1},
    {"memory_bytes", "Memory", format_bytes, 0, TRUE},
    {"shared_bytes", "  shared", format_bytes},
    {"resident_bytes", "Resident", format_bytes},
    {"virtual_bytes", "Virtual", format_bytes},
    {"cache_bytes", "File cache", format_bytes},
    {"minor_faults_per_second", "Minor faults/s", format_decimal},
    {"major_faults_per_second", "Major faults/s", format_decimal},
    {"read_bytes_per_second", "Read", format_rate, 0, TRUE},
    {"write_bytes_per_second", "Write", format_rate, 0, TRUE},
    {"all_read_bytes_per_second", "Any read", format_rate, 0, TRUE},
    {"all_write_bytes_per_second", "Any write", format_rate, 0, TRUE},
    {"block_read_bytes_per_second", "Disk read", format_rate},
    {"block_write_bytes_per_second", "Disk write", format_rate},
    {"io_wait_seconds_per_second", "Waiting for I/O", format_decimal, 1},
    {"cpu_pressure_seconds_per_second", "CPU pressure", format_share, 1},
    {"memory_pressure_seconds_per_second", "Memory pressure", format_share, 1},
    {"io_pressure_seconds_per_second", "I/O pressure", format_share, 1},
    {"processes", "Processes", format_tally},
    {"threads", "Threads", format_tally},
    {"reads_per_second", "Reads/s", format_decimal},
    {"writes_per_second", "Writes/s", format_decimal},
    {"metadata_calls_per_second", "Metadata/s", format_decimal, 0, TRUE},
    {"opens_per_second", "  opens/s", format_decimal},
    {"io_seconds_per_second", "In calls", format_decimal, 1},
    {"estimated_seconds_per_second", "Estimated", format_share, 1},
    {"gpu_percent", "GPU busy", format_percent, 100, TRUE},
    {"gpu_memory_bytes", "GPU memory", format_bytes, 0, TRUE},
    {"power_watts", "Power", format_power, 0, TRUE},
    {"mean_power_watts", "Mean power", format_power, 0, TRUE},
    {"estimated_job_power_watts", "Job's, estimated", format_power, 0, TRUE},
    {"received_bytes_per_second", "Received", format_rate, 0, TRUE},
    {"sent_bytes_per_second", "Sent", format_rate, 0, TRUE},
    {"received_packets_per_second", "Packets in/s", format_decimal},
    {"sent_packets_per_second", "Packets out/s", format_decimal},
    {"errors_per_second", "Errors/s", format_decimal},
};

static double mean_of(const json_t *values, gsize from, gsize to)
{
    double sum = 0;
    gsize known = 0;
    for (gsize i = from; i < to; i++) {
        sum += json_number_value(json_array_get(values, i));
        known += json_is_number(json_array_get(values, i));
    }
    return known ? sum / (double)known : NAN;
}

const char *render_sparkline(Page *page, const json_t *values, double top, int width)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[LEVELS] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    GString *line = g_string_new(NULL);
    gsize count = json_array_size(values);
    for (int i = 0; i < width; i++) {
        gsize from = count * i / width;
        double mean = mean_of(values, from, MAX(from + 1, count * (i + 1) / width));
        long level = top > 0 && mean > 0 ? lround(fmin(mean / top, 1) * (LEVELS - 1)) : 0;
        g_string_append(line, isnan(mean) ? " " : page_glyph(page, blocks[level], marks[level]));
    }
    return page_keep(page, g_string_free(line, FALSE));
}

/* `part` is "step" or "task". */
static const char *describe_part(Page *page, const json_t *timeline, const char *part)
{
    return field_is(timeline, part, "all") ? page_printf(page, "all %ss", part)
                                           : format_labelled(page, part, format_text(page, timeline, part));
}

static const char *describe_source(Page *page, const json_t *timeline)
{
    gsize count = json_array_size(json_object_get(timeline, "subjects"));
    const char *subjects =
        count > 1 ? page_printf(page, "(%zu together)", count) : format_command(page, timeline, "subjects");
    return page_join(page, format_text(page, timeline, "source"), " ", subjects);
}

static void put_summary(Page *page, const json_t *timeline)
{
    gint64 started_us = field_time(timeline, "started");
    gint64 ended_us = field_time(timeline, "ended");
    gboolean known = started_us != UNKNOWN && ended_us != UNKNOWN;
    const char *span = known ? format_seconds(page, (double)(ended_us - started_us) / SECOND_US) : NULL;
    gboolean summed = json_array_size(json_object_get(timeline, "nodes")) > 1;

    const char *text = format_count(page, json_get_number(timeline, "samples"), "sample", "samples");
    text = page_join(page, text, " of ", describe_source(page, timeline));
    text = page_join(page, text, " of ", describe_part(page, timeline, "task"));
    text = page_join(page, text, " of ", describe_part(page, timeline, "step"));
    text = page_join(page, text, " in ", span);
    text = page_join(page, text, " from ", format_time(page, timeline, "started"));
    text = page_join(page, text, summed ? ", summed over " : ", on ", format_nodes(page, timeline, "nodes"));
    page_put_wrapped(page, STYLE_PLAIN, text ? text : "");
    if (field_is(timeline, "covers", "node"))
        page_put_wrapped(page, STYLE_WARNING, "These figures cover the whole node, and not this job alone.");
}

void render_timeline(Page *page, const json_t *timeline)
{
    static const Column columns[] = {
        {""},
        {"MIN", COLUMN_RIGHT},
        {"MEAN", COLUMN_RIGHT},
        {"MAX", COLUMN_RIGHT},
        {"OVER TIME", COLUMN_OPTIONAL},
        {0},
    };
    put_summary(page, timeline);
    page_end_line(page);
    int width = CLAMP(page->terminal.width - BESIDE_CHART, NARROWEST_CHART, WIDEST_CHART);
    g_autoptr(Table) table = table_new(page, columns, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(figures); i++) {
        const json_t *curve = json_object_get(json_object_get(timeline, "figures"), figures[i].name);
        double most = field_figure(curve, "max");
        if (!curve || (!figures[i].always && !(most > 0)))
            continue;
        table_add(table, figures[i].label);
        table_add(table, figures[i].format(page, field_figure(curve, "min")));
        table_add(table, figures[i].format(page, field_figure(curve, "mean")));
        table_add(table, figures[i].format(page, most));
        double top = fmax(most, figures[i].least_top);
        table_add_styled(table, STYLE_ACCENT,
                         render_sparkline(page, json_object_get(curve, "values"), top, width));
    }
    table_print(table);
}

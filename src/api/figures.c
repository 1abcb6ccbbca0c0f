#include "api/figures.h"

#include <math.h>

#include "api/document.h"

enum {
    PROCESSES = 1 << 0,
    MOUNT = 2 << SOURCE_MOUNT,
    GPU = 2 << SOURCE_GPU,
    ENERGY = 2 << SOURCE_ENERGY,
    INFINIBAND = 2 << SOURCE_INFINIBAND,
    NFS = 2 << SOURCE_NFS,
    STORAGE = MOUNT | 2 << SOURCE_LUSTRE | NFS,
};

/* What is left out is as in metric_info, and belongs to the job's processes. */
static const struct {
    guint sources;
    const char *name;
    gint64 divisor;
    const char *rate_name;
} layouts[FIGURE_COUNT] = {
    [METRIC_CPU_US] = {PROCESSES, "cpu_seconds", SECOND_US, "cpu_cores"},
    [METRIC_READ_BYTES] = {PROCESSES | STORAGE},
    [METRIC_WRITE_BYTES] = {PROCESSES | STORAGE},
    [METRIC_CPU_WAIT_US] = {PROCESSES, "cpu_wait_seconds", SECOND_US},
    [METRIC_IO_WAIT_US] = {PROCESSES, "io_wait_seconds", SECOND_US},
    [METRIC_THROTTLED_US] = {PROCESSES, "throttled_seconds", SECOND_US},
    [METRIC_CPU_PRESSURE_US] = {PROCESSES, "cpu_pressure_seconds", SECOND_US},
    [METRIC_MEMORY_PRESSURE_US] = {PROCESSES, "memory_pressure_seconds", SECOND_US},
    [METRIC_IO_PRESSURE_US] = {PROCESSES, "io_pressure_seconds", SECOND_US},
    [METRIC_READS] = {STORAGE},
    [METRIC_WRITES] = {STORAGE},
    [METRIC_OPENS] = {STORAGE},
    [METRIC_METADATA_CALLS] = {STORAGE},
    [METRIC_ERRORS] = {MOUNT | NFS},
    [METRIC_IO_US] = {MOUNT | NFS, "io_seconds", SECOND_US},
    [METRIC_ESTIMATED_US] = {MOUNT, "estimated_seconds", SECOND_US},
    [METRIC_GPU_PERCENT] = {GPU},
    [METRIC_GPU_MEMORY_BYTES] = {GPU},
    [METRIC_POWER_MW] = {GPU, "power_watts", 1000},
    [METRIC_ENERGY_UJ] = {GPU | ENERGY, "energy_joules", MICROJOULES, "mean_power_watts"},
    [METRIC_ENERGY_SHARE_UJ] = {ENERGY, "estimated_job_energy_joules", MICROJOULES,
                                "estimated_job_power_watts"},
    [METRIC_RECEIVED_BYTES] = {INFINIBAND | NFS},
    [METRIC_SENT_BYTES] = {INFINIBAND | NFS},
    [METRIC_RECEIVED_PACKETS] = {INFINIBAND},
    [METRIC_SENT_PACKETS] = {INFINIBAND},
    [FIGURE_MEMORY_BYTES] = {PROCESSES, "memory_bytes"},
};

gboolean figure_is_rate(guint figure)
{
    return figure < METRIC_COUNT && metric_info[figure].counter;
}

gboolean figure_is_averaged(guint figure)
{
    return figure == METRIC_CPU_KHZ || figure == METRIC_GPU_PERCENT;
}

gboolean figure_belongs_to(guint figure, gint64 source)
{
    guint sources = layouts[figure].sources ? layouts[figure].sources : PROCESSES;
    return (sources & (source == UNKNOWN ? PROCESSES : 2U << source)) != 0;
}

/* For a rate, the name of its counter, such as "cpu_seconds". */
static const char *figure_total_name(guint figure)
{
    return layouts[figure].name || figure >= METRIC_COUNT ? layouts[figure].name : metric_info[figure].name;
}

const char *figure_name(guint figure)
{
    if (!figure_is_rate(figure))
        return figure_total_name(figure);
    if (layouts[figure].rate_name)
        return layouts[figure].rate_name;
    g_autofree char *name = g_strconcat(figure_total_name(figure), "_per_second", NULL);
    return g_intern_string(name);
}

double figure_from_value(guint figure, gint64 value)
{
    return value == UNKNOWN ? NAN : (double)value / (double)MAX(layouts[figure].divisor, 1);
}

void figure_put_total(json_t *object, guint figure, gint64 value)
{
    document_put_quotient(object, figure_total_name(figure), value, MAX(layouts[figure].divisor, 1));
}

gint64 figures_source_named(const char *name)
{
    for (gint64 source = 0; sample_source_names[source]; source++) {
        if (g_strcmp0(name, sample_source_names[source]) == 0)
            return source;
    }
    return UNKNOWN;
}

char *figures_fields(gint64 source)
{
    GString *fields = g_string_new(source == UNKNOWN ? "time,node,step,task" : "time,node,source,subject");
    g_string_append(fields, ",covers,samples");
    for (guint figure = 0; figure < FIGURE_COUNT; figure++) {
        if (figure_belongs_to(figure, source) && figure_is_rate(figure))
            g_string_append_printf(fields, ",%s", figure_total_name(figure));
        if (figure_belongs_to(figure, source))
            g_string_append_printf(fields, ",%s", figure_name(figure));
    }
    return g_string_free(fields, FALSE);
}

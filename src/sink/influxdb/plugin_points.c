#include "sink/influxdb/plugin_points.h"

#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "sink/influxdb/line.h"

/* What is the job's on a node, and no task's, goes under the step that lasts as long as the job does. */
#define WHOLE_JOB_STEP "extern"

typedef enum {
    LEVEL,
    RUNNING_COUNT,
    GROWTH,
    RATE,
    GROWTH_OR_TOTAL, /* a total in the later dialects */
} Reading;

typedef struct {
    const char *name;
    Metric metric;
    Reading reading;
    double unit; /* the plugin's, in ours */
    gboolean is_integer;
} Figure;

typedef struct {
    const char *measurement; /* where figures are grouped */
    const char *task;        /* the tag, where the sample has none */
    gboolean is_nodes;
    Figure figures[9];
} FigureSet;

static const FigureSet task_set = {
    "task",
    .figures = {{"CPUFrequency", METRIC_CPU_KHZ, LEVEL, 1, TRUE},
                {"CPUTime", METRIC_CPU_US, GROWTH, SECOND_US},
                {"CPUUtilization", METRIC_CPU_US, RATE, SECOND_US / 100.0},
                {"RSS", METRIC_RESIDENT_BYTES, LEVEL, KIB, TRUE},
                {"VMSize", METRIC_VIRTUAL_BYTES, LEVEL, KIB, TRUE},
                {"Pages", METRIC_MAJOR_FAULTS, RUNNING_COUNT, 1, TRUE},
                {"ReadMB", METRIC_ALL_READ_BYTES, GROWTH, MIB},
                {"WriteMB", METRIC_ALL_WRITE_BYTES, GROWTH, MIB}},
};

static const FigureSet source_sets[] = {
    [SOURCE_GPU] = {"task",
                    "0",
                    FALSE,
                    {{"GPUMemMB", METRIC_GPU_MEMORY_BYTES, LEVEL, MIB, TRUE},
                     {"GPUUtilization", METRIC_GPU_PERCENT, LEVEL, 1}}},
    [SOURCE_ENERGY] = {"energy", "Energy", TRUE, {{"Power", METRIC_ENERGY_UJ, RATE, 1e6, TRUE}}},
    [SOURCE_INFINIBAND] = {"network",
                           "Network",
                           TRUE,
                           {{"PacketsIn", METRIC_RECEIVED_PACKETS, GROWTH, 1, TRUE},
                            {"PacketsOut", METRIC_SENT_PACKETS, GROWTH, 1, TRUE},
                            {"InMB", METRIC_RECEIVED_BYTES, GROWTH, MIB},
                            {"OutMB", METRIC_SENT_BYTES, GROWTH, MIB}}},
    [SOURCE_LUSTRE] = {"filesystem",
                       "Filesystem",
                       TRUE,
                       {{"Reads", METRIC_READS, GROWTH_OR_TOTAL, 1, TRUE},
                        {"ReadMB", METRIC_READ_BYTES, GROWTH_OR_TOTAL, MIB},
                        {"Writes", METRIC_WRITES, GROWTH_OR_TOTAL, 1, TRUE},
                        {"WriteMB", METRIC_WRITE_BYTES, GROWTH_OR_TOTAL, MIB}}},
};

static const FigureSet *set_of(const SampleRecord *sample)
{
    if (sample->source == UNKNOWN)
        return sample->step && sample->task != UNKNOWN ? &task_set : NULL;
    gboolean is_listed = (guint64)sample->source < G_N_ELEMENTS(source_sets);
    return is_listed && source_sets[sample->source].measurement ? &source_sets[sample->source] : NULL;
}

gboolean plugin_points_cover(const SampleRecord *sample)
{
    return set_of(sample) != NULL;
}

static void tag_step(Line *line, Dialect dialect, const char *step)
{
    static const struct {
        const char *name;
        gint32 number;
    } named[] = {{"extern", -4}, {"batch", -5}, {"interactive", -6}};
    for (gsize i = 0; dialect != DIALECT_GROUPED && i < G_N_ELEMENTS(named); i++) {
        if (g_str_equal(step, named[i].name)) {
            line_tag_number(line, "step",
                            dialect == DIALECT_SLURM ? named[i].number : (gint64)(guint32)named[i].number);
            return;
        }
    }
    line_tag(line, "step", step);
}

/* Up to 25.11 the host comes last, which matters to those who match lines with patterns. */
static Line begin(const PluginPoints *points, const char *name, const FigureSet *set,
                  const SampleRecord *sample)
{
    Line line = line_begin(points->body, "", name);
    gboolean is_early = points->dialect == DIALECT_SLURM;
    line_tag(&line, "cluster", points->dialect == DIALECT_GROUPED ? sample->head.cluster : NULL);
    line_tag(&line, "host", is_early ? NULL : sample->head.node);
    line_tag(&line, "job", sample->head.job);
    tag_step(&line, points->dialect, set->task ? WHOLE_JOB_STEP : sample->step);
    if (set->task)
        line_tag(&line, "task", is_early || !set->is_nodes ? set->task : NULL);
    else
        line_tag_number(&line, "task", sample->task);
    line_tag(&line, "host", is_early ? sample->head.node : NULL);
    return line;
}

/* `values` has one for each figure of the set, in our units. */
static void write_set(const PluginPoints *points, const FigureSet *set, const SampleRecord *sample,
                      const double *values, gint64 time_us)
{
    gboolean grouped = points->dialect == DIALECT_GROUPED;
    Line line = grouped ? begin(points, set->measurement, set, sample) : (Line){0};
    for (const Figure *figure = set->figures; figure->name; figure++) {
        double value = *values++ / figure->unit;
        if (!grouped) {
            line = begin(points, figure->name, set, sample);
            line_real(&line, "value", figure->is_integer ? "%.0f" : "%.2f", value);
            line_end(&line, time_us);
        } else if (figure->is_integer) {
            line_integer(&line, figure->name, fabs(value) < (double)G_MAXINT64 ? llrint(value) : UNKNOWN);
        } else {
            line_real(&line, figure->name, "%.9g", value);
        }
    }
    if (grouped)
        line_end(&line, time_us);
}

static double real_of(gint64 value)
{
    return value == UNKNOWN ? (double)NAN : (double)value;
}

static gint64 amount_of(const Change *change, const Figure *figure)
{
    return (figure->reading <= RUNNING_COUNT ? change->values : change->growths)[figure->metric];
}

/* A task that has ended has no memory, which is no reading of what it had. */
static void write_change(const PluginPoints *points, const FigureSet *set, const Change *change)
{
    double values[G_N_ELEMENTS(set->figures)] = {0};
    for (gsize i = 0; set->figures[i].name; i++) {
        const Figure *figure = &set->figures[i];
        values[i] =
            figure->reading == RATE ? change->rates[figure->metric] : real_of(amount_of(change, figure));
        if (figure->reading == LEVEL && change->values[METRIC_PROCESSES] == 0)
            values[i] = NAN;
    }
    write_set(points, set, change->sample, values, change->time_us);
}

static void write_gpu_power(const PluginPoints *points, const Change *change)
{
    g_autofree char *name = g_strdup_printf("GPU%" G_GINT64_FORMAT "Power", change->number);
    FigureSet set = source_sets[SOURCE_ENERGY];
    set.figures[0] = (Figure){name, METRIC_POWER_MW, LEVEL, 1000, TRUE};
    write_change(points, &set, change);
}

void plugin_points_finish(PluginPoints *points)
{
    const SampleRecord *sample = g_steal_pointer(&points->summed);
    if (!sample)
        return;
    const FigureSet *set = set_of(sample);
    double values[G_N_ELEMENTS(set->figures)] = {0};
    for (gsize i = 0; set->figures[i].name; i++)
        values[i] = real_of(points->sum->values[set->figures[i].metric]);
    write_set(points, set, sample, values, points->sum->time_us);
}

static gboolean is_total(const PluginPoints *points, const Figure *figure)
{
    return figure->reading == GROWTH_OR_TOTAL && points->dialect != DIALECT_SLURM;
}

/* The sum is a baseline, so that the rest of one reading can come in a later batch and write its point anew.
 * What comes after a later reading joins a total, or else gets a point beside the one that it would replace.
 */
static void add_to_sum(PluginPoints *points, const FigureSet *set, const Change *change)
{
    const SampleRecord *sample = change->sample;
    Baseline *sum = baselines_edit(points->baselines, &sample->head, sample_source_names[sample->source]);
    gint64 member = (gint64)1 << ((guint64)change->number % 63);
    gboolean joins = sum->time_us != UNKNOWN && !(sum->members & member) &&
                     ABS(change->time_us - sum->time_us) < LONGEST_READING_US;
    gboolean is_later = !joins && change->time_us > sum->time_us;
    if (!joins && !is_later && !is_total(points, set->figures)) {
        Change beside = *change;
        beside.time_us += 1 + change->number;
        write_change(points, set, &beside);
        return;
    }
    if (sum != points->sum || is_later)
        plugin_points_finish(points);
    points->sum = sum;
    sum->time_us = is_later ? change->time_us : sum->time_us;
    sum->members = is_later ? member : sum->members | member;
    for (const Figure *figure = set->figures; figure->name; figure++) {
        gint64 *value = &sum->values[figure->metric], amount = amount_of(change, figure);
        if (is_later && !is_total(points, figure))
            *value = UNKNOWN;
        if (amount != UNKNOWN && (is_later || amount != 0 || *value == UNKNOWN))
            points->summed = sample;
        *value = known_sum(*value, amount);
    }
}

void plugin_points_add(PluginPoints *points, const Change *change)
{
    const FigureSet *set = set_of(change->sample);
    if (!set || change->is_start)
        return;
    if (set == &task_set || change->sample->source == SOURCE_ENERGY)
        write_change(points, set, change);
    else
        add_to_sum(points, set, change);
    if (change->sample->source == SOURCE_GPU)
        write_gpu_power(points, change);
}

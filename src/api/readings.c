#include "api/readings.h"

#include <math.h>

#include "base/clock.h"

/* Counters move in jumps, so a rate over a shorter time would be a spike. */
#define SHORTEST_RATE_US (500 * MILLISECOND_US)

/* Schedulers give a job's start in whole seconds, and take a moment to launch it. */
#define LAUNCH_US (5 * SECOND_US)

/* The samples of one stay and step. */
typedef struct {
    const SampleRecord *const *samples;
    guint count;
    gint64 origin_us; /* when its counters were 0, or UNKNOWN */
} Series;

gboolean figure_is_rate(guint figure)
{
    return figure < METRIC_COUNT && metric_info[figure].counter;
}

const char *figure_name(guint figure)
{
    if (figure == FIGURE_MEMORY_BYTES)
        return "memory_bytes";
    if (figure == METRIC_CPU_US)
        return "cpu_cores";
    g_autofree char *name =
        g_strconcat(metric_info[figure].name, figure_is_rate(figure) ? "_per_second" : "", NULL);
    return g_intern_string(name);
}

static gboolean is_same_stay(const SampleRecord *a, const SampleRecord *b)
{
    return a->head.first_seen_us == b->head.first_seen_us && g_strcmp0(a->head.node, b->head.node) == 0;
}

/* The sample to measure from, or NULL for the origin. */
static const SampleRecord *find_baseline(const Series *series, guint index, Metric metric)
{
    const SampleRecord *sample = series->samples[index];
    for (guint i = index; i-- > 0;) {
        const SampleRecord *earlier = series->samples[i];
        if (earlier->values[metric] == UNKNOWN ||
            sample->head.time_us - earlier->head.time_us < SHORTEST_RATE_US)
            continue;
        /* The way back from a dip is not work. */
        const SampleRecord *before = i > 0 ? series->samples[i - 1] : earlier;
        gboolean dipped = earlier->values[metric] < before->values[metric] &&
                          before->values[metric] <= sample->values[metric];
        return dipped ? before : earlier;
    }
    return NULL;
}

static double find_rate(const Series *series, guint index, Metric metric)
{
    const SampleRecord *sample = series->samples[index];
    if (sample->values[metric] == UNKNOWN)
        return NAN;
    const SampleRecord *baseline = find_baseline(series, index, metric);
    gint64 since_us = baseline ? baseline->head.time_us : series->origin_us;
    double growth = (double)sample->values[metric] - (double)(baseline ? baseline->values[metric] : 0);
    if (since_us == UNKNOWN || sample->head.time_us - since_us < SHORTEST_RATE_US || growth < 0)
        return NAN;
    double per_us = growth / (double)(sample->head.time_us - since_us);
    return metric == METRIC_CPU_US ? per_us : per_us * SECOND_US;
}

static double to_figure(gint64 value)
{
    return value == UNKNOWN ? NAN : (double)value;
}

static void add_readings(GArray *readings, const Series *series)
{
    for (guint i = 0; i < series->count; i++) {
        Reading reading = {series->samples[i], i > 0 ? series->samples[i - 1] : NULL};
        reading.since_us = reading.previous ? reading.previous->head.time_us : series->origin_us;
        const gint64 *values = reading.sample->values;
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            reading.figures[metric] =
                figure_is_rate(metric) ? find_rate(series, i, metric) : to_figure(values[metric]);
        reading.figures[FIGURE_MEMORY_BYTES] =
            to_figure(known_sum(values[METRIC_ANONYMOUS_BYTES], values[METRIC_SHARED_BYTES]));
        g_array_append_val(readings, reading);
    }
}

/* A step began after the last of its stay's samples that lacks it. A stay that was first seen long after the
 * job began may have been picked up late, with counters that were running already. */
static gint64 find_origin(const Job *job, const SampleRecord *const *stay, guint count,
                          const SampleRecord *first)
{
    gint64 origin_us = UNKNOWN;
    for (guint i = 0; first->step && i < count; i++) {
        if (!stay[i]->step && stay[i]->head.time_us <= first->head.time_us - SHORTEST_RATE_US)
            origin_us = stay[i]->head.time_us;
    }
    gint64 started_us = job->state->started_us;
    gboolean late = started_us != UNKNOWN && first->head.first_seen_us > started_us + LAUNCH_US;
    return origin_us != UNKNOWN || late ? origin_us : first->head.first_seen_us;
}

static void add_stay(GArray *readings, const Job *job, const SampleRecord *const *stay, guint count,
                     const char *step)
{
    Series series = {0};
    for (guint i = 0; i < count; i++) {
        if (stay[i]->source == UNKNOWN && stay[i]->task == UNKNOWN && g_strcmp0(stay[i]->step, step) == 0 &&
            series.count++ == 0)
            series.samples = stay + i;
    }
    if (series.count == 0)
        return;
    series.origin_us = find_origin(job, stay, count, series.samples[0]);
    add_readings(readings, &series);
}

GArray *readings_new(const Request *request, const Job *job, GError **error)
{
    if (!request_check_choice(request, "node", job->samples, offsetof(Record, node), "samples", error) ||
        !request_check_choice(request, "step", job->samples, offsetof(SampleRecord, step), "samples", error))
        return NULL;
    GArray *readings = g_array_new(FALSE, FALSE, sizeof(Reading));
    const SampleRecord *const *samples = (const SampleRecord *const *)job->samples->pdata;
    for (guint start = 0, end = 0; start < job->samples->len; start = end) {
        while (end < job->samples->len && is_same_stay(samples[start], samples[end]))
            end++;
        if (request_accepts(request, "node", samples[start]->head.node))
            add_stay(readings, job, samples + start, end - start, request_text(request, "step"));
    }
    return readings;
}

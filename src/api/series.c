#include "api/series.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

static gboolean starts_again(const SampleRecord *sample, Metric metric)
{
    return sample->values[metric] == 0 && (sample->source != UNKNOWN || sample->task != UNKNOWN);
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
        return dipped && !starts_again(earlier, metric) ? before : earlier;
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
    double growth = figure_from_value(metric, sample->values[metric]) -
                    figure_from_value(metric, baseline ? baseline->values[metric] : 0);
    if (since_us == UNKNOWN || sample->head.time_us - since_us < SHORTEST_RATE_US || growth < 0)
        return NAN;
    return growth / (double)(sample->head.time_us - since_us) * SECOND_US;
}

void series_read(const Series *series, guint index, Reading *reading)
{
    const gint64 *values = series->samples[index]->values;
    reading->since_us = index > 0 ? series->samples[index - 1]->head.time_us : series->origin_us;
    reading->time_us = series->samples[index]->head.time_us;
    reading->samples = 1;
    memcpy(reading->totals, values, sizeof reading->totals);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        reading->figures[metric] = figure_is_rate(metric) ? find_rate(series, index, metric)
                                                          : figure_from_value(metric, values[metric]);
    reading->figures[FIGURE_MEMORY_BYTES] = figure_from_value(
        FIGURE_MEMORY_BYTES, known_sum(values[METRIC_ANONYMOUS_BYTES], values[METRIC_SHARED_BYTES]));
}

void reading_merge(Reading *earlier, const Reading *later)
{
    gint64 since_us = earlier->since_us == UNKNOWN ? earlier->time_us : earlier->since_us;
    double share = (double)(later->time_us - earlier->time_us) / (double)MAX(later->time_us - since_us, 1);
    for (guint figure = 0; figure < FIGURE_COUNT; figure++) {
        double *held = &earlier->figures[figure], next = later->figures[figure];
        if (!isnan(next))
            *held = figure_is_rate(figure) && !isnan(*held) ? *held + (next - *held) * share : next;
        if (figure < METRIC_COUNT && later->totals[figure] != UNKNOWN)
            earlier->totals[figure] = later->totals[figure];
    }
    earlier->since_us = since_us;
    earlier->time_us = later->time_us;
    earlier->samples += later->samples;
}

#include "api/rates.h"

#include <math.h>

#include "base/clock.h"

static gboolean starts_again(const Series *series, const SampleRow *row, Metric metric)
{
    return row->values[metric] == 0 && (series->source != UNKNOWN || series->task != UNKNOWN);
}

/* The row to measure from, or NULL for the origin. */
static const SampleRow *find_baseline(const Series *series, guint index, Metric metric, gint64 shortest_us)
{
    const SampleRow *row = &series->rows[index];
    for (guint i = index; i-- > 0;) {
        const SampleRow *earlier = &series->rows[i];
        if (earlier->values[metric] == UNKNOWN || row->time_us - earlier->time_us < shortest_us)
            continue;
        /* The way back from a dip is not work. */
        const SampleRow *before = i > 0 ? earlier - 1 : earlier;
        gboolean dipped =
            earlier->values[metric] < before->values[metric] && before->values[metric] <= row->values[metric];
        return dipped && !starts_again(series, earlier, metric) ? before : earlier;
    }
    return NULL;
}

static double find_rate(const Series *series, guint index, Metric metric, gint64 origin_us)
{
    const SampleRow *row = &series->rows[index];
    if (row->values[metric] == UNKNOWN)
        return NAN;
    const SampleRow *baseline = find_baseline(series, index, metric, SHORTEST_RATE_US);
    gint64 since_us = baseline ? baseline->time_us : origin_us;
    double growth = figure_from_value(metric, row->values[metric]) -
                    figure_from_value(metric, baseline ? baseline->values[metric] : 0);
    if (since_us == UNKNOWN || row->time_us - since_us < SHORTEST_RATE_US || growth < 0)
        return NAN;
    return growth / (double)(row->time_us - since_us) * SECOND_US;
}

double rates_figure(const Series *series, guint index, guint figure, gint64 origin_us)
{
    const gint64 *values = series->rows[index].values;
    if (figure == FIGURE_MEMORY_BYTES)
        return figure_from_value(figure,
                                 known_sum(values[METRIC_ANONYMOUS_BYTES], values[METRIC_SHARED_BYTES]));
    return figure_is_rate(figure) ? find_rate(series, index, figure, origin_us)
                                  : figure_from_value(figure, values[figure]);
}

gint64 rates_growth(const Series *series, guint index, Metric metric)
{
    gint64 value = series->rows[index].values[metric];
    const SampleRow *baseline = value == UNKNOWN ? NULL : find_baseline(series, index, metric, 0);
    if (!baseline)
        return UNKNOWN;
    return baseline->values[metric] >= 0 && value > baseline->values[metric]
               ? value - baseline->values[metric]
               : 0;
}

double rates_overlap(gint64 from_us, gint64 to_us, gint64 since_us, gint64 until_us)
{
    if (to_us <= from_us)
        return to_us >= since_us && to_us <= until_us;
    double inside = (double)MIN(to_us, until_us) - (double)MAX(from_us, since_us);
    return fmax(inside, 0) / ((double)to_us - (double)from_us);
}

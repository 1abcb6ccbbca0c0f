#include "store/thinning.h"

static void mark_metric(const SampleRow *rows, guint count, Metric metric, gboolean *kept)
{
    const SampleRow *last = NULL, *peak = NULL;
    for (const SampleRow *row = rows; row < rows + count; row++) {
        gint64 value = row->values[metric];
        if (value == UNKNOWN)
            continue;
        if (!last)
            kept[row - rows] = TRUE;
        else if (metric_info[metric].counter && value < last->values[metric])
            kept[row - rows] = kept[last - rows] = TRUE;
        if (!peak || value > peak->values[metric])
            peak = row;
        last = row;
    }
    if (last)
        kept[last - rows] = TRUE;
    if (peak && !metric_info[metric].counter)
        kept[peak - rows] = TRUE;
}

void rows_thin(GArray *rows, gint64 interval_us)
{
    SampleRow *all = (SampleRow *)rows->data;
    g_autofree gboolean *kept = g_new0(gboolean, rows->len);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        mark_metric(all, rows->len, metric, kept);
    guint count = 0;
    for (guint i = 0; i < rows->len; i++) {
        if (kept[i] || i + 1 == rows->len || all[i].time_us / interval_us != all[i + 1].time_us / interval_us)
            all[count++] = all[i];
    }
    g_array_set_size(rows, count);
}

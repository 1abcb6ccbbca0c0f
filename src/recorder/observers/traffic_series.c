#include "recorder/observers/traffic_series.h"

#include <string.h>

typedef struct {
    char *subject;
    gint64 totals[TRAFFIC_COLUMNS], queued[TRAFFIC_COLUMNS];
    gboolean known[TRAFFIC_COLUMNS]; /* in the last reading */
    gboolean moving;                 /* at its last sample */
    gint64 queued_us;
} Series;

static void series_free(void *data)
{
    g_free(((Series *)data)->subject);
    g_free(data);
}

void traffic_series_init(TrafficSeries *all, const TrafficType *type)
{
    *all = (TrafficSeries){type, g_ptr_array_new_with_free_func(series_free)};
}

void traffic_series_clear(TrafficSeries *all)
{
    g_ptr_array_unref(all->series);
}

static Series *find(const TrafficSeries *all, const char *subject)
{
    for (guint i = 0; i < all->series->len; i++) {
        if (g_str_equal(((Series *)all->series->pdata[i])->subject, subject))
            return all->series->pdata[i];
    }
    return NULL;
}

static Series *begin(TrafficSeries *all, const char *subject)
{
    all->merged |= all->series->len >= MOST_TRAFFIC_SERIES;
    Series *series = all->merged ? find(all, OTHER_SUBJECTS) : NULL;
    if (!series) {
        series = g_new0(Series, 1);
        series->subject = g_strdup(all->merged ? OTHER_SUBJECTS : subject);
        g_ptr_array_add(all->series, series);
    }
    return series;
}

/* Growth that began before the stay's first reading is partly from before the job. */
static void add_row(TrafficSeries *all, const TrafficRow *row, gboolean *lost)
{
    gint64 amounts[TRAFFIC_COLUMNS] = {0};
    gboolean moved = FALSE;
    for (int i = 0; all->type->columns[i].scale; i++) {
        const Growth *growth = &row->growths[i];
        amounts[i] = growth->since_us >= all->first_us ? MAX(growth->amount, 0) : 0;
        moved |= amounts[i] > 0;
        *lost |= growth->lost;
    }
    Series *series = find(all, row->subject);
    if (!series && moved)
        series = begin(all, row->subject);
    for (int i = 0; series && all->type->columns[i].scale; i++) {
        series->totals[i] += amounts[i];
        series->known[i] |= row->growths[i].amount != UNKNOWN;
    }
}

void traffic_series_add(TrafficSeries *all, const GPtrArray *rows, gint64 time_us)
{
    all->last_us = time_us;
    if (!all->first_us) {
        all->first_us = all->sampled_us = time_us;
        return;
    }
    for (guint i = 0; i < all->series->len; i++) {
        Series *series = all->series->pdata[i];
        if (!g_str_equal(series->subject, OTHER_SUBJECTS))
            memset(series->known, 0, sizeof series->known);
    }
    gboolean lost = FALSE;
    for (guint i = 0; i < rows->len; i++)
        add_row(all, rows->pdata[i], &lost);
    all->losses += lost;
}

/* A counter that cannot be read now still shows the growth that it had since the last sample. */
static void queue(const TrafficSeries *all, Stay *stay, const Series *series, const gint64 *values,
                  gint64 time_us)
{
    SampleRecord *sample = stay_queue_sample(stay, time_us);
    sample->source = all->type->source;
    sample->subject = g_strdup(series->subject);
    for (int i = 0; all->type->columns[i].scale; i++) {
        if (series->known[i] || series->totals[i] != series->queued[i])
            sample->values[all->type->columns[i].metric] = values[i];
    }
}

/* A sample on each side of a pause keeps the rates right. */
void traffic_series_queue(TrafficSeries *all, Stay *stay)
{
    for (guint i = 0; all->last_us > all->sampled_us && i < all->series->len; i++) {
        Series *series = all->series->pdata[i];
        gboolean moved = memcmp(series->totals, series->queued, sizeof series->totals) != 0;
        if (!moved && !series->moving)
            continue;
        if (series->queued_us < all->sampled_us)
            queue(all, stay, series, series->queued, all->sampled_us);
        queue(all, stay, series, series->totals, all->last_us);
        memcpy(series->queued, series->totals, sizeof series->totals);
        series->queued_us = all->last_us;
        series->moving = moved;
    }
    all->sampled_us = all->last_us;
}

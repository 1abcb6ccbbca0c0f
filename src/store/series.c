#include "store/series.h"

#include <string.h>

guint series_kind(const Series *series)
{
    if (series->source != UNKNOWN)
        return SERIES_SOURCE(CLAMP(series->source, 0, 28));
    if (series->task != UNKNOWN)
        return SERIES_TASK;
    return series->step ? SERIES_STEP : SERIES_JOB;
}

static gboolean text_matches(const char *wanted, const char *text)
{
    return !wanted || g_strcmp0(wanted, text) == 0;
}

gboolean series_filter_matches(const SeriesFilter *filter, const Series *series)
{
    return (!filter->kinds || filter->kinds & series_kind(series)) &&
           (filter->task == UNKNOWN || filter->task == series->task) &&
           text_matches(filter->node, series->node) && text_matches(filter->step, series->step) &&
           text_matches(filter->subject, series->subject);
}

gboolean series_to_records(void *batch, const Job *job, const Series *series, G_GNUC_UNUSED GError **error)
{
    for (guint i = 0; series && i < series->count; i++) {
        SampleRecord *sample = record_new(RECORD_SAMPLE);
        sample->head.cluster = g_strdup(job->state->head.cluster);
        sample->head.job = g_strdup(job->state->head.job);
        sample->head.node = g_strdup(series->node);
        sample->head.first_seen_us = series->first_seen_us;
        sample->head.time_us = series->rows[i].time_us;
        sample->step = g_strdup(series->step);
        sample->task = series->task;
        sample->source = series->source;
        sample->subject = g_strdup(series->subject);
        memcpy(sample->values, series->rows[i].values, sizeof sample->values);
        g_ptr_array_add(batch, sample);
    }
    return TRUE;
}

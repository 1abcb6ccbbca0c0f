#include "census.h"

#include <stdio.h>

#include "store/series.h"
#include "story.h"

void census_add_sample(Census *census, gint64 time_us, const gint64 *values)
{
    census->samples++;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (values[metric] != UNKNOWN) {
            census->values++;
            census->checksum += scramble(time_us + metric, values[metric]);
        }
    }
}

static gboolean add_series(void *context, G_GNUC_UNUSED const Job *job, const Series *series,
                           G_GNUC_UNUSED GError **error)
{
    Census *census = context;
    census->stays += series && series_kind(series) == SERIES_JOB;
    for (guint i = 0; series && i < series->count; i++)
        census_add_sample(census, series->rows[i].time_us, series->rows[i].values);
    return TRUE;
}

gboolean census_of_store(const char *directory, Census *census, GError **error)
{
    g_autoptr(Store) store = store_open(directory, STORE_READ, error);
    JobFilter jobs = JOB_FILTER_INIT;
    jobs.all_attempts = TRUE;
    return store && store_visit_series_of_jobs(store, &(Viewer){0, TRUE}, &jobs,
                                               &(SeriesFilter)SERIES_FILTER_INIT, add_series, census, error);
}

void census_print(const Census *census)
{
    printf("\"stays\": %" G_GINT64_FORMAT ", \"samples\": %" G_GINT64_FORMAT ", \"values\": %" G_GINT64_FORMAT
           ", \"checksum\": %" G_GUINT64_FORMAT,
           census->stays, census->samples, census->values, census->checksum);
}

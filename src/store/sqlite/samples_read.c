/* Hands out samples series by series. */
#include <string.h>

#include "store/series.h"
#include "store/sqlite/private.h"

static Series series_of(const SampleRecord *sample)
{
    return (Series){sample->head.node, sample->head.first_seen_us, sample->step, sample->task, sample->source,
                    sample->subject};
}

static gboolean same_stay(const Series *a, const Series *b)
{
    return g_str_equal(a->node, b->node) && a->first_seen_us == b->first_seen_us;
}

static gint64 recent_start(const RecordBatch *samples, const Series *series, gint64 recent_us)
{
    gint64 newest_us = UNKNOWN, start_us = UNKNOWN;
    for (guint i = samples->len; recent_us != UNKNOWN && start_us == UNKNOWN && i-- > 0;) {
        const SampleRecord *sample = samples->pdata[i];
        Series other = series_of(sample);
        if (!same_stay(series, &other) || series_kind(&other) != SERIES_JOB)
            continue;
        newest_us = MAX(newest_us, sample->head.time_us);
        if (sample->head.time_us <= newest_us - recent_us)
            start_us = sample->head.time_us;
    }
    return start_us;
}

static void visit_job(Database *database, gint64 id, const Job *job, const SeriesFilter *filter,
                      SeriesVisitor *visit, void *context)
{
    g_autoptr(RecordBatch) samples = record_batch_new();
    samples_load(database, id, samples);
    for (guint i = 0; !database->error && i < samples->len;) {
        Series series = series_of(samples->pdata[i]);
        gint64 since_us = MAX(filter->since_us, recent_start(samples, &series, filter->recent_us));
        g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
        for (; i < samples->len; i++) {
            const SampleRecord *sample = samples->pdata[i];
            Series other = series_of(sample);
            if (!same_stay(&series, &other) || g_strcmp0(series.step, other.step) ||
                series.task != other.task || series.source != other.source ||
                g_strcmp0(series.subject, other.subject))
                break;
            SampleRow row = {sample->head.time_us};
            memcpy(row.values, sample->values, sizeof row.values);
            if (row.time_us >= since_us && (filter->until_us == UNKNOWN || row.time_us <= filter->until_us))
                g_array_append_val(rows, row);
        }
        if (!filter->without_rows) {
            series.rows = (SampleRow *)rows->data;
            series.count = rows->len;
        }
        if ((filter->without_rows || rows->len > 0) && series_filter_matches(filter, &series))
            visit(context, job, &series, &database->error);
    }
}

gboolean store_visit_series(Store *store, const Viewer *viewer, const JobSelector *selector,
                            const SeriesFilter *filter, SeriesVisitor *visit, void *context, GError **error)
{
    Database *database = store->database;
    store_begin(store, STORE_READ);
    gint64 id = find_job(database, viewer, selector);
    g_autoptr(Job) job = load_summary(database, id);
    visit_job(database, id, job, filter, visit, context);
    return database_end(database, error);
}

gboolean store_visit_series_of_jobs(Store *store, const Viewer *viewer, const JobFilter *jobs,
                                    const SeriesFilter *filter, SeriesVisitor *visit, void *context,
                                    GError **error)
{
    Database *database = store->database;
    store_begin(store, STORE_READ);
    g_autoptr(GArray) ids = find_jobs(database, viewer, jobs);
    for (guint i = 0; !database->error && i < ids->len; i++) {
        gint64 id = g_array_index(ids, gint64, i);
        g_autoptr(Job) job = load_summary(database, id);
        visit_job(database, id, job, filter, visit, context);
        if (!database->error)
            visit(context, job, NULL, &database->error);
    }
    return database_end(database, error);
}

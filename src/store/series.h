/* Questions about samples. A series is what one stay sampled of one thing: the job, a step, a task or a
 * source.
 */
#pragma once

#include "store/store.h"

typedef struct {
    gint64 time_us;
    gint64 values[METRIC_COUNT];
} SampleRow;

/* The members before `rows` are as in SampleRecord. */
typedef struct {
    const char *node;
    gint64 first_seen_us;
    const char *step;
    gint64 task;
    gint64 source;
    const char *subject;
    const SampleRow *rows; /* in order of time */
    guint count;
} Series;

enum {
    SERIES_JOB = 1 << 0, /* the whole job on one node */
    SERIES_STEP = 1 << 1,
    SERIES_TASK = 1 << 2,
};

#define SERIES_SOURCE(source) (8U << (source))

/* One of the bits above. */
guint series_kind(const Series *series);

/* NULL, UNKNOWN and a `kinds` of 0 match everything. Leaving out SERIES_TASK spares reading most samples. */
typedef struct {
    guint kinds;
    const char *node;
    const char *step;
    gint64 task;
    const char *subject;
    gint64 since_us; /* both ends are included */
    gint64 until_us;

    /* Only the end of each stay, by its own clock: from the latest sample of the whole job that is this much
     * older than the stay's newest, or else from its start. So 1 gives just enough for the latest rates. */
    gint64 recent_us;

    gboolean without_rows; /* only lists the series: `rows` is NULL, and times are ignored */
} SeriesFilter;

#define SERIES_FILTER_INIT                                                                                   \
    {                                                                                                        \
        .task = UNKNOWN, .since_us = UNKNOWN, .until_us = UNKNOWN, .recent_us = UNKNOWN                      \
    }

/* Whether the series is wanted, whatever its times. */
gboolean series_filter_matches(const SeriesFilter *filter, const Series *series);

/* Gets each series that has a wanted row, by node, stay, source, subject, step and task, until it fails. The
 * series lasts only for the call, and `job` has no parts. It must not use the store. */
typedef gboolean SeriesVisitor(void *context, const Job *job, const Series *series, GError **error);

/* Of the job that store_load_job would choose. */
gboolean store_visit_series(Store *store, const Viewer *viewer, const JobSelector *selector,
                            const SeriesFilter *filter, SeriesVisitor *visit, void *context, GError **error);

/* Of the jobs that store_list_jobs would give, one job after the other. A NULL `series` follows each job's
 * last, also where it had none. */
gboolean store_visit_series_of_jobs(Store *store, const Viewer *viewer, const JobFilter *jobs,
                                    const SeriesFilter *filter, SeriesVisitor *visit, void *context,
                                    GError **error);

/* Adds the series' rows to `batch` as SampleRecords. As a SeriesVisitor, with the batch as its context, it
 * loads some of a job's samples. */
gboolean series_to_records(void *batch, const Job *job, const Series *series, GError **error);

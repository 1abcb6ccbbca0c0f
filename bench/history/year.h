/* A made-up year of a cluster. The same number of jobs always gives the same year. */
#pragma once

#include "store/store.h"

#define YEAR_START_US (G_GINT64_CONSTANT(1735689600) * G_TIME_SPAN_SECOND) /* 2025 */

enum {
    YEAR_FIRST_JOB = 1000000,
    YEAR_FIRST_UID = 10000,
    YEAR_USERS = 5000,
};

/* Each of the stores takes a batch at the same time, as servers on one ClickHouse would. */
typedef struct {
    const GPtrArray *stores;
    int batch_jobs;

    /* Is told how many jobs are stored after each round of batches, and may fail. */
    gboolean (*applied)(void *context, int stored, GError **error);
    void *context;
} YearWriters;

/* Applies its jobs, but for the first `stored`. */
gboolean year_apply(const YearWriters *writers, int jobs, int stored, GError **error);

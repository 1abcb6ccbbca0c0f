/* A made-up year of a cluster. The same number of jobs always gives the same year. */
#pragma once

#include "store/store.h"

#define YEAR_START_US (G_GINT64_CONSTANT(1735689600) * G_TIME_SPAN_SECOND) /* 2025 */

enum {
    YEAR_FIRST_JOB = 1000000,
    YEAR_FIRST_UID = 10000,
    YEAR_USERS = 5000,
};

/* Applies its jobs, but for the first `stored`. `applied` is told how many are stored after each
 * batch, and may fail. */
typedef gboolean YearProgress(void *context, int stored, GError **error);
gboolean year_apply(Store *store, int jobs, int stored, YearProgress *applied, void *context, GError **error);

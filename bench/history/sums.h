#pragma once

#include "store/store.h"

/* Writes the roll-ups that two years of jobs would leave, and no job: a store is like this once its jobs have
 * expired. That is many times as fast as applying their records. */
gboolean sums_write(Store *store, int jobs, GError **error);

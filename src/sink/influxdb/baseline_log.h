/* The file of baselines. Each commit adds a line for each edit, and then an empty one:
 *
 *     STAY SERIES FIRST_US TIME_US LACKS_START MISSED NUMBER MEMBERS METRIC=VALUE...
 *     STAY                                                      (it has ended) */
#pragma once

#include "sink/influxdb/baselines.h"

Baseline baseline_unknown(void);

/* Both take a NULL series and baseline for the end of a stay. */
void baseline_log_format(GString *text, const char *stay, const char *series, const Baseline *baseline);
typedef void (*BaselineVisitor)(void *context, const char *stay, const char *series,
                                const Baseline *baseline);

/* Visits the lines of whole commits. A file that is absent has none. */
gboolean baseline_log_read(const char *path, BaselineVisitor visit, void *context, GError **error);

/* Both take a commit's lines, add the empty one, and return once it is on the disk. */
gboolean baseline_log_append(const char *path, GString *text, GError **error);
gboolean baseline_log_replace(const char *path, GString *text, GError **error);

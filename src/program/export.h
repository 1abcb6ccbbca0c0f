/* Replays a store into one of the configuration's sinks. The sink gets a data directory of its own, so that
 * it shares no state with the same sink in an agent or a server. */
#pragma once

#include "base/config.h"
#include "store/store.h"

typedef struct {
    Config *config; /* the sink's timers are set to zero in it */
    const char *sink;
    const char *data_directory; /* the store's */
    Store *store;
    const Viewer *viewer;
    const JobFilter *filter;
    gint64 patience_us; /* for how long a failing batch is tried again */
} ExportRequest;

typedef struct {
    gint64 jobs;
    gint64 records;
    gint64 rejected; /* records that the sink will never take; the first are named on standard error */
} ExportSummary;

/* Tells of its progress on standard error. A failure says how to go on. */
gboolean export_run(const ExportRequest *request, ExportSummary *summary, GError **error);

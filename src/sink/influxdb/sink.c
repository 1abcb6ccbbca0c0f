#include "sink/sink.h"

#include "base/error.h"

static void *open_sink(G_GNUC_UNUSED const SinkSettings *settings, GError **error)
{
    fail(error, ERROR_INVALID, "this build has no influxdb sink");
    return NULL;
}

const SinkType influxdb_sink = {"influxdb", open_sink};

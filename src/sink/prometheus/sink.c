#include "sink/sink.h"

#include "base/error.h"

static void *open_sink(G_GNUC_UNUSED const SinkSettings *settings, GError **error)
{
    fail(error, ERROR_INVALID, "this build has no prometheus sink");
    return NULL;
}

const SinkType prometheus_sink = {"prometheus", open_sink};

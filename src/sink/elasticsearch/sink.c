#include "sink/sink.h"

#include "base/error.h"

static void *open_sink(G_GNUC_UNUSED const SinkSettings *settings, GError **error)
{
    fail(error, ERROR_INVALID, "this build has no elasticsearch sink");
    return NULL;
}

const SinkType elasticsearch_sink = {"elasticsearch", open_sink};

/* The local store as a sink. It is opened at once, so that a bad one stops the program at its start. */
#include "sink/sink.h"

#include "store/store.h"

static void *open_store(const SinkSettings *settings, GError **error)
{
    const char *path = settings->section ? config_text(settings->config, settings->section, "path") : NULL;
    return store_open(path ? path : settings->data_directory, STORE_WRITE, error);
}

static SinkResult deliver(void *sink, const RecordBatch *batch, GError **error)
{
    GError *failure = NULL;
    return store_apply(sink, batch, &failure) ? SINK_DELIVERED : sink_result_of(failure, error);
}

static void close_store(void *sink)
{
    store_close(sink);
}

const SinkType store_sink = {"store", open_store, deliver, close_store};

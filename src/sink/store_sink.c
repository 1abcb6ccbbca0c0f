/* The local store as a sink. It is opened at once, so that a bad one stops the program at its start. */
#include "sink/choice.h"
#include "store/store.h"

typedef struct {
    Store *store;
    RecordChoice choice;
} StoreSink;

static void *open_store(const SinkSettings *settings, GError **error)
{
    const char *path = settings->section ? config_text(settings->config, settings->section, "path") : NULL;
    RecordChoice choice = record_choice_read(settings, CHOICE_ALL_KINDS, CHOICE_ALL_KINDS, error);
    Store *store = choice ? store_open(path ? path : settings->data_directory, STORE_WRITE, error) : NULL;
    if (!store)
        return NULL;
    StoreSink *sink = g_new(StoreSink, 1);
    *sink = (StoreSink){store, choice};
    return sink;
}

static SinkResult deliver(void *sink, const RecordBatch *batch, GError **error)
{
    const StoreSink *self = sink;
    g_autoptr(RecordBatch) chosen = record_choice_apply(self->choice, batch);
    GError *failure = NULL;
    return store_apply(self->store, chosen, &failure) ? SINK_DELIVERED : sink_result_of(failure, error);
}

static void close_store(void *sink)
{
    store_close(((StoreSink *)sink)->store);
    g_free(sink);
}

const SinkType store_sink = {"store", open_store, deliver, close_store};

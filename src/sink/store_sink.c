/* The local store as a sink. It is opened at once, so that a bad one stops the program at its start. */
#include "api/assessor.h"
#include "base/clock.h"
#include "base/log.h"
#include "sink/choice.h"

/* For how long jobs are assessed between batches, and when a daemon stops. */
#define TURN_US (500 * MILLISECOND_US)
#define CLOSING_US (2 * SECOND_US)

typedef struct {
    Store *store;
    RecordChoice choice;
    Assessor assessor;
    gint64 closing_us;
    LogFault fault;
} StoreSink;

static void *open_store(const SinkSettings *settings, GError **error)
{
    const char *named = settings->section ? config_text(settings->config, settings->section, "path") : NULL;
    g_autofree char *path = named ? config_resolve_path(settings->config, named) : NULL;
    RecordChoice choice = record_choice_read(settings, CHOICE_ALL_KINDS, CHOICE_ALL_KINDS, error);
    Store *store = choice ? store_open(path ? path : settings->data_directory, STORE_WRITE, error) : NULL;
    if (!store)
        return NULL;
    StoreSink *sink = g_new(StoreSink, 1);
    *sink = (StoreSink){store, choice, assessor_of_site(),
                        settings->resumes && !settings->is_brief ? CLOSING_US : UNKNOWN};
    return sink;
}

static SinkResult deliver(void *sink, const RecordBatch *batch, GError **error)
{
    const StoreSink *self = sink;
    g_autoptr(RecordBatch) chosen = record_choice_apply(self->choice, batch);
    GError *failure = NULL;
    return store_apply(self->store, chosen, &failure) ? SINK_DELIVERED : sink_result_of(failure, error);
}

/* A failure here must not hold up records, and the store remembers what is left to do. */
static void assess(StoreSink *self, AssessScope scope, gint64 most_us)
{
    g_autoptr(GError) error = NULL;
    if (store_assess_for(self->store, &self->assessor, scope, most_us, &error))
        log_recovery(&self->fault, "jobs are being assessed again");
    else
        log_fault(&self->fault, "findings in lists and reports must wait: %s", error->message);
}

static gboolean idle(void *sink, G_GNUC_UNUSED GError **error)
{
    assess(sink, ASSESS_SETTLED, TURN_US);
    return TRUE;
}

static void close_store(void *sink)
{
    assess(sink, ASSESS_CHANGED, ((StoreSink *)sink)->closing_us);
    store_close(((StoreSink *)sink)->store);
    g_free(sink);
}

const SinkType store_sink = {"store", open_store, deliver, close_store, idle};

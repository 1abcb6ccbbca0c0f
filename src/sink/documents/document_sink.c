#include "sink/documents/document_sink.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "sink/documents/line_file.h"
#include "sink/documents/summary.h"
#include "sink/finished_jobs.h"
#include "sink/notes.h"

#define USUAL_INTERVAL_US (10 * SECOND_US)

enum {
    JOBS_AT_ONCE = 100,
    MOST_REMEMBERED = 100000,
};

typedef struct {
    const OutletType *type;
    void *outlet;
    char *section;
    char *cluster; /* NULL for all */
    RecordChoice choice;
    Redactor *redactor;
    gboolean redacts_scripts;

    /* From a digest to its refusal, or to NULL if it was accepted. These were settled in a call that failed,
     * so they will be offered again, and must not arrive twice. */
    GHashTable *settled;

    Rules *rules; /* this and the rest are for summaries */
    Store *store;
    FinishedJobs *finished; /* NULL in a replay, as is the next */
    char *refused_path;
    GPtrArray *summaries; /* yet to be sent */
    GError *summary_failure;
    gint64 refused_summaries;
    gint64 running_interval_us;
    gint64 running_due_us;
} DocumentSink;

static void recall_fates(const DocumentSink *sink, const GPtrArray *documents, GPtrArray *unsent)
{
    for (guint i = 0; i < documents->len; i++) {
        Document *document = documents->pdata[i];
        void *refusal = NULL;
        if (document->fate != DOCUMENT_UNSENT)
            continue;
        if (!g_hash_table_lookup_extended(sink->settled, document->digest, NULL, &refusal))
            g_ptr_array_add(unsent, document);
        else if (refusal)
            document_refuse(document, "%s", (const char *)refusal);
        else
            document->fate = DOCUMENT_ACCEPTED;
    }
}

/* `refused` gets those that will never be taken. */
static gboolean send_documents(DocumentSink *sink, const GPtrArray *documents, GPtrArray *refused,
                               GError **error)
{
    g_autoptr(GPtrArray) unsent = g_ptr_array_new();
    recall_fates(sink, documents, unsent);
    gboolean sent = unsent->len == 0 || sink->type->send(sink->outlet, unsent, error);
    for (guint i = 0; i < documents->len; i++) {
        if (((const Document *)documents->pdata[i])->fate == DOCUMENT_REFUSED)
            g_ptr_array_add(refused, documents->pdata[i]);
    }
    if (g_hash_table_size(sink->settled) > MOST_REMEMBERED)
        g_hash_table_remove_all(sink->settled);
    for (guint i = 0; (!sent || refused->len > 0) && i < unsent->len; i++) {
        const Document *document = unsent->pdata[i];
        if (document->fate != DOCUMENT_UNSENT)
            g_hash_table_insert(sink->settled, g_strdup(document->digest), g_strdup(document->refusal));
    }
    return sent;
}

static gboolean is_of_cluster(const DocumentSink *sink, const Record *record)
{
    return !sink->cluster || !record->cluster || g_str_equal(sink->cluster, record->cluster);
}

gboolean sink_takes_jobs(const SinkType *type)
{
    return type->deliver == document_sink_deliver;
}

gboolean document_sink_use_store(void *pointer, const char *data_directory, GError **error)
{
    DocumentSink *sink = pointer;
    return (sink->store = store_open(data_directory, STORE_READ, error)) != NULL;
}

gint64 document_sink_refused_jobs(const void *sink)
{
    return ((const DocumentSink *)sink)->refused_summaries;
}

gboolean document_sink_add_job(void *pointer, const Job *job, GError **error)
{
    DocumentSink *sink = pointer;
    gboolean running = job->state->state == JOB_RUNNING && job->state->source != UNKNOWN;
    RecordChoice needed = job_is_finished(job) ? CHOICE_JOB : running ? CHOICE_RUNNING : 0;
    if (!(sink->choice & needed) || !is_of_cluster(sink, &job->state->head))
        return TRUE;
    RecordChoice quoted = CHOICE_OF(RECORD_SUBMISSION) | CHOICE_OF(RECORD_ERROR_OUTPUT);
    g_autoptr(json_t) summary =
        job_summary(sink->store, sink->rules, job, (sink->choice & quoted) == quoted, error);
    if (summary)
        g_ptr_array_add(sink->summaries, document_of_job(job, summary, sink->redactor));
    return summary != NULL;
}

/* A summary is no record, so the journal cannot set it aside. */
static gboolean send_summaries(DocumentSink *sink, GError **error)
{
    static const Rotation rotation = {16 * MIB, 2, NO_GROUP};
    g_autoptr(GPtrArray) refused = g_ptr_array_new();
    if (!send_documents(sink, sink->summaries, refused, error) ||
        (sink->refused_path && !line_file_append(sink->refused_path, &rotation, refused, error)))
        return FALSE;
    for (guint i = 0; i < refused->len; i++) {
        const Document *document = refused->pdata[i];
        log_line("[%s] refused the summary of job %s%s%s: %s", sink->section, document->key,
                 sink->refused_path ? ", which is set aside in " : "",
                 sink->refused_path ? sink->refused_path : "", document->refusal);
    }
    sink->refused_summaries += refused->len;
    g_ptr_array_set_size(sink->summaries, 0);
    return TRUE;
}

static void add_job(void *context, const Job *job)
{
    DocumentSink *sink = context;
    if (!sink->summary_failure)
        document_sink_add_job(sink, job, &sink->summary_failure);
}

static gboolean send_and_forget(void *context, GError **error)
{
    DocumentSink *sink = context;
    gboolean sent = !sink->summary_failure && send_summaries(sink, error);
    if (sink->summary_failure)
        g_propagate_error(error, g_steal_pointer(&sink->summary_failure));
    g_ptr_array_set_size(sink->summaries, 0);
    return sent;
}

static gboolean send_running(DocumentSink *sink, GError **error)
{
    if (!(sink->choice & CHOICE_RUNNING) || g_get_monotonic_time() < sink->running_due_us)
        return TRUE;
    JobFilter filter = JOB_FILTER_INIT;
    filter.states = 1U << JOB_RUNNING;
    g_autoptr(GPtrArray) jobs =
        store_list_jobs(sink->store, &(Viewer){.administrator = TRUE}, &filter, error);
    if (!jobs)
        return FALSE;
    for (guint i = 0; i < jobs->len; i++) {
        add_job(sink, jobs->pdata[i]);
        if ((sink->summaries->len >= JOBS_AT_ONCE || i + 1 == jobs->len) && !send_and_forget(sink, error))
            return FALSE;
    }
    sink->running_due_us = g_get_monotonic_time() + sink->running_interval_us;
    return TRUE;
}

gboolean document_sink_idle(void *pointer, GError **error)
{
    DocumentSink *sink = pointer;
    gboolean sent = sink->finished ? finished_jobs_idle(sink->finished, error) && send_running(sink, error)
                                   : send_summaries(sink, error);
    if (sent)
        g_hash_table_remove_all(sink->settled);
    return sent;
}

/* The summaries' part goes first, because it may be repeated and sending may not. */
SinkResult document_sink_deliver(void *pointer, const RecordBatch *batch, GError **error)
{
    DocumentSink *sink = pointer;
    SinkResult noted = sink->finished ? finished_jobs_deliver(sink->finished, batch, error) : SINK_DELIVERED;
    if (noted != SINK_DELIVERED)
        return noted;
    g_autoptr(GPtrArray) documents = documents_new();
    for (guint i = 0; i < batch->len; i++) {
        if (record_choice_takes(sink->choice, batch->pdata[i]) && is_of_cluster(sink, batch->pdata[i]))
            g_ptr_array_add(documents,
                            document_of_record(batch->pdata[i], sink->redactor, sink->redacts_scripts));
    }
    g_autoptr(GPtrArray) refused = g_ptr_array_new();
    if (!send_documents(sink, documents, refused, error))
        return SINK_RETRY;
    if (refused->len == 0)
        return SINK_DELIVERED;
    const Document *first = refused->pdata[0];
    fail(error, ERROR_INVALID, "the %s of %s: %s", first->kind, first->key, first->refusal);
    return SINK_REJECTED;
}

static gboolean read_choice(DocumentSink *sink, const SinkSettings *settings, GError **error)
{
    RecordChoice offered = (CHOICE_ALL_KINDS & ~CHOICE_OF(RECORD_FOREIGN)) | CHOICE_JOB | CHOICE_RUNNING;
    if (sink->type->is_archive)
        offered = CHOICE_OF(RECORD_SUBMISSION);
    sink->choice =
        record_choice_read(settings, offered, offered & (CHOICE_OF(RECORD_SUBMISSION) | CHOICE_JOB), error);
    /* Else a job's last summary would have it running for ever. */
    if (sink->choice & CHOICE_RUNNING)
        sink->choice |= CHOICE_JOB;
    return sink->choice != 0;
}

static gboolean open_summaries(DocumentSink *sink, const SinkSettings *settings, GError **error)
{
    if (!(sink->choice & CHOICE_JOB))
        return TRUE;
    if (!(sink->rules = rules_load(settings->config, error)))
        return FALSE;
    if (!settings->resumes)
        return TRUE;
    JobConsumer consumer = {JOBS_AT_ONCE, add_job,           send_and_forget,
                            sink,         USUAL_INTERVAL_US, .wants_all_totals = TRUE};
    return (sink->refused_path = sink_note_path(settings, "rejected", error)) &&
           (sink->finished = finished_jobs_open(settings, &consumer, error)) &&
           (sink->store = store_open(settings->data_directory, STORE_READ, error));
}

void *document_sink_open(const SinkSettings *settings, const OutletType *type, GError **error)
{
    const Config *config = settings->config;
    const char *section = settings->section;
    DocumentSink *sink = g_new(DocumentSink, 1);
    *sink = (DocumentSink){
        .type = type,
        .section = g_strdup(section),
        .cluster = g_strdup(config_text(config, section, "cluster")),
        .redactor = redactor_new(config),
        .redacts_scripts = config_text(config, section, "redact_scripts")
                               ? config_number(config, section, "redact_scripts") != 0
                               : !type->is_archive,
        .settled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .summaries = documents_new(),
        .running_interval_us = MIN(config_number(config, section, "running_interval"), DAY_US),
    };
    if (read_choice(sink, settings, error) && (sink->outlet = type->open(settings, error)) &&
        open_summaries(sink, settings, error))
        return sink;
    document_sink_close(sink);
    return NULL;
}

void document_sink_close(void *pointer)
{
    DocumentSink *sink = pointer;
    if (sink->outlet)
        sink->type->close(sink->outlet);
    g_clear_pointer(&sink->finished, finished_jobs_close);
    g_clear_pointer(&sink->store, store_close);
    g_clear_pointer(&sink->rules, rules_free);
    g_ptr_array_unref(sink->summaries);
    g_hash_table_unref(sink->settled);
    redactor_free(sink->redactor);
    g_free(sink->refused_path);
    g_free(sink->cluster);
    g_free(sink->section);
    g_free(sink);
}

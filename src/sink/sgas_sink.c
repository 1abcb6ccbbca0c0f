/* Finished jobs as software accounting records, in files or posted to SGAS. */
#include "base/error.h"
#include "base/files.h"
#include "sink/choice.h"
#include "sink/finished_jobs.h"
#include "sink/sgas_record.h"
#include "sink/sgas_service.h"

typedef struct {
    char *directory; /* it has either this or the client */
    HttpClient *client;
    char *cluster;
    char *machine;
    Rules *rules;
    FinishedJobs *jobs;
    GString *records;
} Sgas;

static void add_job(void *context, const Job *job)
{
    Sgas *sgas = context;
    if (!sgas->cluster || g_str_equal(sgas->cluster, job->state->head.cluster))
        sgas_append_record(sgas->records, job, sgas->rules, sgas->machine);
}

static gboolean send_jobs(void *context, GError **error)
{
    Sgas *sgas = context;
    g_autoptr(GString) records = sgas->records;
    sgas->records = g_string_new(NULL);
    if (records->len == 0)
        return TRUE;
    if (sgas->directory)
        return sgas_write_file(sgas->directory, records, error);
    g_autoptr(GString) document = sgas_document(records);
    return sgas_register(sgas->client, document, error);
}

static void close_sgas(void *sink)
{
    Sgas *sgas = sink;
    g_clear_pointer(&sgas->jobs, finished_jobs_close);
    g_clear_pointer(&sgas->rules, rules_free);
    g_clear_pointer(&sgas->client, http_client_free);
    g_string_free(sgas->records, TRUE);
    g_free(sgas->directory);
    g_free(sgas->cluster);
    g_free(sgas->machine);
    g_free(sgas);
}

static gboolean open_destination(Sgas *sgas, const SinkSettings *settings, GError **error)
{
    if (!sgas->directory == !config_text(settings->config, settings->section, "url"))
        return fail(error, ERROR_INVALID, "an sgas sink needs one destination (set either path or url)");
    if (sgas->directory)
        return directory_make_private(sgas->directory, error);
    sgas->client = http_client_new(settings->config, settings->section, error);
    return sgas->client != NULL;
}

static void *open_sgas(const SinkSettings *settings, GError **error)
{
    const char *path = config_text(settings->config, settings->section, "path");
    Sgas *sgas = g_new(Sgas, 1);
    *sgas = (Sgas){
        .directory = path ? config_resolve_path(settings->config, path) : NULL,
        .cluster = g_strdup(config_text(settings->config, settings->section, "cluster")),
        .machine = g_strdup(config_text(settings->config, settings->section, "machine")),
        .records = g_string_new(NULL),
    };
    JobConsumer consumer = {SGAS_JOBS_PER_FILE, add_job, send_jobs, sgas};
    if (record_choice_read(settings, CHOICE_JOB, CHOICE_JOB, error) &&
        open_destination(sgas, settings, error) && (sgas->rules = rules_load(settings->config, error)) &&
        (sgas->jobs = finished_jobs_open(settings, &consumer, error)))
        return sgas;
    close_sgas(sgas);
    return NULL;
}

static SinkResult deliver(void *sink, const RecordBatch *batch, GError **error)
{
    return finished_jobs_deliver(((Sgas *)sink)->jobs, batch, error);
}

static gboolean idle(void *sink, GError **error)
{
    return finished_jobs_idle(((Sgas *)sink)->jobs, error);
}

const SinkType sgas_sink = {"sgas", open_sgas, deliver, close_sgas, idle};

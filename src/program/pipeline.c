#include "program/pipeline.h"

#include <string.h>

#include "base/error.h"
#include "base/units.h"

/* Some minutes of the largest cluster's records. */
#define SERVER_JOURNAL_BYTES (2 * GIB)

static gboolean is_own_store(const SinkType *type, const SinkSettings *settings)
{
    return type == &store_sink &&
           !(settings->section && config_text(settings->config, settings->section, "path"));
}

static gboolean add_sink(Journal *journal, const char *name, const SinkType *type,
                         const SinkSettings *settings, GError **error)
{
    void *sink = type ? type->open(settings, error) : NULL;
    if (!sink || !journal_add_sink(journal, name, type, sink, error))
        return FALSE;
    if (type == &server_sink)
        journal_set_service(journal, name,
                            &(SinkService){config_number(settings->config, "client", "interval")});
    else if (type == &influxdb_sink)
        journal_set_service(
            journal, name,
            &(SinkService){config_number(settings->config, settings->section, "flush_interval")});
    else if (settings->relays && is_own_store(type, settings))
        journal_set_service(journal, name, &server_store_service);
    return TRUE;
}

/* A file that names the site's server is the whole site's, so its sinks are the server's unless they say
 * otherwise. Else each record would reach them twice. */
gboolean pipeline_runs_sink(const PipelineSettings *settings, const char *section)
{
    const char *run_by = config_text(settings->config, section, "run_by");
    if (!run_by)
        run_by = config_text(settings->config, "client", "url") ? "server" : "both";
    return settings->role != PIPELINE_STORE_ONLY &&
           !g_str_equal(run_by, settings->role == PIPELINE_SERVER ? "agent" : "server");
}

typedef struct {
    guint count;
    gboolean has_own_store;
} Added;

static gboolean add_sections(Journal *journal, const PipelineSettings *settings, Added *added, GError **error)
{
    g_autofree const char **sections = config_sections(settings->config, SINK_PREFIX);
    SinkSettings sink = {settings->config,
                         NULL,
                         settings->data_directory,
                         settings->node,
                         .relays = settings->role == PIPELINE_SERVER,
                         .resumes = TRUE,
                         .only_node = settings->only_node};
    for (const char **section = sections; (sink.section = *section); section++) {
        if (!pipeline_runs_sink(settings, *section))
            continue;
        const SinkType *type = sink_type_of(settings->config, *section, error);
        if (!add_sink(journal, *section + strlen(SINK_PREFIX), type, &sink, error)) {
            g_prefix_error(error, "[%s]: ", *section);
            return FALSE;
        }
        added->count++;
        added->has_own_store |= is_own_store(type, &sink);
    }
    return TRUE;
}

/* The sink that a program has without a section goes by its type. */
static gboolean add_implied(Journal *journal, const PipelineSettings *settings, const SinkType *type,
                            GError **error)
{
    g_autofree char *section = g_strconcat(SINK_PREFIX, type->type, NULL);
    if (config_text(settings->config, section, "type") && pipeline_runs_sink(settings, section))
        return fail(error, ERROR_INVALID, "[%s] has the name of this program's own %s (rename the section)",
                    section, type->type);
    SinkSettings sink = {settings->config,
                         type == &server_sink ? "client" : NULL,
                         settings->data_directory,
                         settings->node,
                         settings->server_url,
                         settings->token_file,
                         settings->role == PIPELINE_SERVER,
                         .resumes = TRUE,
                         .is_brief = settings->role == PIPELINE_STORE_ONLY,
                         .only_node = settings->only_node};
    return add_sink(journal, type->type, type, &sink, error);
}

const char *pipeline_server_url(const PipelineSettings *settings)
{
    if (settings->role != PIPELINE_AGENT)
        return NULL;
    return settings->server_url ? settings->server_url : config_text(settings->config, "client", "url");
}

static gboolean add_sinks(Journal *journal, const PipelineSettings *settings, GError **error)
{
    Added added = {0};
    if (!add_sections(journal, settings, &added, error))
        return FALSE;
    if (pipeline_server_url(settings))
        return add_implied(journal, settings, &server_sink, error);
    gboolean needs_store = settings->role == PIPELINE_SERVER ? !added.has_own_store : added.count == 0;
    return !needs_store || add_implied(journal, settings, &store_sink, error);
}

gint64 pipeline_journal_bytes(const Config *config, PipelineRole role)
{
    g_autofree char *set = config_place(config, "journal", "max_size");
    return role == PIPELINE_SERVER && !set ? SERVER_JOURNAL_BYTES
                                           : config_number(config, "journal", "max_size");
}

gboolean pipeline_open(Pipeline *pipeline, const PipelineSettings *settings, GError **error)
{
    *pipeline = (Pipeline){.filter = filter_new(settings->config, error)};
    if (!pipeline->filter)
        return FALSE;
    pipeline->redactor = redactor_new(settings->config);
    pipeline->journal =
        journal_open(settings->journal_directory, pipeline_journal_bytes(settings->config, settings->role),
                     pipeline->redactor, error);
    if (!pipeline->journal || !add_sinks(pipeline->journal, settings, error)) {
        pipeline_close(pipeline, 0, NULL);
        return FALSE;
    }
    journal_start(pipeline->journal);
    pipeline->output = filter_output(pipeline->filter, journal_output(pipeline->journal));
    return TRUE;
}

gboolean pipeline_close(Pipeline *pipeline, gint64 timeout_us, GError **error)
{
    gboolean delivered = !pipeline->journal || journal_close(pipeline->journal, timeout_us, error);
    g_clear_pointer(&pipeline->redactor, redactor_free);
    g_clear_pointer(&pipeline->filter, filter_free);
    *pipeline = (Pipeline){0};
    return delivered;
}

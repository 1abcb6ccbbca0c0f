#include "program/pipeline.h"

#include "base/clock.h"
#include "base/config_changes.h"
#include "base/log.h"
#include "base/units.h"
#include "program/outlets.h"
#include "program/settings.h"

/* Some minutes of the largest cluster's records. */
#define SERVER_JOURNAL_BYTES (2 * GIB)

/* For the sinks to catch up at a reload, which matters to one that the reload removes. */
#define HANDOVER_US (2 * SECOND_US)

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

const char *pipeline_server_url(const PipelineSettings *settings)
{
    if (settings->role != PIPELINE_AGENT)
        return NULL;
    return settings->server_url ? settings->server_url : config_text(settings->config, "client", "url");
}

gint64 pipeline_journal_bytes(const Config *config, PipelineRole role)
{
    g_autofree char *set = config_place(config, "journal", "max_size");
    return role == PIPELINE_SERVER && !set ? SERVER_JOURNAL_BYTES
                                           : config_number(config, "journal", "max_size");
}

static Journal *open_journal(const PipelineSettings *settings, Redactor *redactor, OutletsRigour rigour,
                             GError **error)
{
    Journal *journal =
        journal_open(settings->journal_directory, pipeline_journal_bytes(settings->config, settings->role),
                     redactor, error);
    if (!journal)
        return NULL;
    if (!outlets_attach(journal, settings, rigour, error)) {
        journal_close(journal, 0, NULL);
        return NULL;
    }
    journal_start(journal);
    return journal;
}

static void open_gate(const Pipeline *pipeline)
{
    gate_open(pipeline->gate, pipeline->filter, pipeline->redactor, pipeline->journal);
}

gboolean pipeline_open(Pipeline *pipeline, const PipelineSettings *settings, GError **error)
{
    *pipeline = (Pipeline){.filter = filter_new(settings->config, error)};
    if (!pipeline->filter)
        return FALSE;
    pipeline->redactor = redactor_new(settings->config);
    if (!(pipeline->journal = open_journal(settings, pipeline->redactor, OUTLETS_ALL_OR_NONE, error))) {
        pipeline_close(pipeline, 0, NULL);
        return FALSE;
    }
    pipeline->gate = gate_new();
    pipeline->output = gate_output(pipeline->gate);
    open_gate(pipeline);
    return TRUE;
}

gboolean pipeline_try(const PipelineSettings *settings, const char *scratch, GError **error)
{
    g_autoptr(Filter) filter = filter_new(settings->config, error);
    return filter && outlets_try(settings, scratch, error);
}

static void hand_over(Pipeline *pipeline)
{
    g_autoptr(GError) error = NULL;
    gate_shut(pipeline->gate);
    if (!journal_close(g_steal_pointer(&pipeline->journal), HANDOVER_US, &error))
        log_line("at the reload, %s", error->message);
}

static void go_back(Pipeline *pipeline, const PipelineSettings *present, GError **fatal)
{
    settings_adopt(present->config);
    if ((pipeline->journal = open_journal(present, pipeline->redactor, OUTLETS_STALL_BROKEN, fatal)))
        open_gate(pipeline);
    else
        gate_break(pipeline->gate);
}

gboolean pipeline_reload(Pipeline *pipeline, const PipelineSettings *present, const PipelineSettings *next,
                         GError **error, GError **fatal)
{
    gboolean filters_anew = config_differs(present->config, next->config, filter_keys);
    g_autoptr(Filter) filter = filters_anew ? filter_new(next->config, error) : NULL;
    if (filters_anew && !filter)
        return FALSE;
    g_autoptr(Redactor) redactor = redactor_new(next->config);
    hand_over(pipeline);
    settings_adopt(next->config);
    if (!(pipeline->journal = open_journal(next, redactor, OUTLETS_ALL_OR_NONE, error))) {
        go_back(pipeline, present, fatal);
        return FALSE;
    }
    g_autoptr(Redactor) retired_redactor = pipeline->redactor;
    g_autoptr(Filter) retired_filter = filter ? pipeline->filter : NULL;
    pipeline->redactor = g_steal_pointer(&redactor);
    if (filter)
        pipeline->filter = g_steal_pointer(&filter);
    open_gate(pipeline);
    return TRUE;
}

gboolean pipeline_close(Pipeline *pipeline, gint64 timeout_us, GError **error)
{
    gboolean delivered = !pipeline->journal || journal_close(pipeline->journal, timeout_us, error);
    g_clear_pointer(&pipeline->gate, gate_free);
    g_clear_pointer(&pipeline->redactor, redactor_free);
    g_clear_pointer(&pipeline->filter, filter_free);
    *pipeline = (Pipeline){0};
    return delivered;
}

#include "program/outlets.h"

#include <string.h>

#include "base/config_changes.h"
#include "base/error.h"
#include "base/files.h"
#include "program/rehearsal.h"

typedef struct {
    const char *name;
    const SinkType *type;
    SinkSettings settings;
    SinkService service;
    void *sink; /* once it is open */
} Outlet;

static void outlet_clear(void *data)
{
    Outlet *outlet = data;
    g_clear_pointer(&outlet->sink, outlet->type->close);
}

static gboolean blame(const char *section, GError **error)
{
    if (section && g_str_has_prefix(section, SINK_PREFIX))
        g_prefix_error(error, "[%s]: ", section);
    return FALSE;
}

static gboolean is_own_store(const Outlet *outlet)
{
    const SinkSettings *settings = &outlet->settings;
    return outlet->type == &store_sink &&
           !(settings->section && config_text(settings->config, settings->section, "path"));
}

static void add_outlet(GArray *outlets, const char *name, const SinkType *type, const SinkSettings *settings)
{
    Outlet outlet = {name, type, *settings};
    if (type == &server_sink)
        outlet.service.interval_us = config_number(settings->config, "client", "interval");
    else if (type == &influxdb_sink)
        outlet.service.interval_us = config_number(settings->config, settings->section, "flush_interval");
    else if (settings->relays && is_own_store(&outlet))
        outlet.service = server_store_service;
    g_array_append_val(outlets, outlet);
}

static SinkSettings describe(const PipelineSettings *settings, const char *section)
{
    return (SinkSettings){settings->config,
                          section,
                          settings->data_directory,
                          settings->node,
                          .relays = settings->role == PIPELINE_SERVER,
                          .resumes = TRUE,
                          .is_brief = settings->role == PIPELINE_STORE_ONLY,
                          .only_node = settings->only_node};
}

static gboolean add_sections(GArray *outlets, const PipelineSettings *settings, GError **error)
{
    g_autofree const char **sections = config_sections(settings->config, SINK_PREFIX);
    for (const char **section = sections; *section; section++) {
        if (!pipeline_runs_sink(settings, *section))
            continue;
        const SinkType *type = sink_type_of(settings->config, *section, error);
        if (!type)
            return blame(*section, error);
        SinkSettings sink = describe(settings, *section);
        add_outlet(outlets, *section + strlen(SINK_PREFIX), type, &sink);
    }
    return TRUE;
}

/* The sink that a program has without a section goes by its type. */
static gboolean add_implied(GArray *outlets, const PipelineSettings *settings, const SinkType *type,
                            GError **error)
{
    g_autofree char *section = g_strconcat(SINK_PREFIX, type->type, NULL);
    if (config_text(settings->config, section, "type") && pipeline_runs_sink(settings, section))
        return fail(error, ERROR_INVALID, "[%s] has the name of this program's own %s (rename the section)",
                    section, type->type);
    SinkSettings sink = describe(settings, type == &server_sink ? "client" : NULL);
    sink.url = settings->server_url;
    sink.token_file = settings->token_file;
    add_outlet(outlets, type->type, type, &sink);
    return TRUE;
}

static gboolean needs_store(const GArray *outlets, PipelineRole role)
{
    for (guint i = 0; i < outlets->len; i++) {
        if (role != PIPELINE_SERVER || is_own_store(&g_array_index(outlets, Outlet, i)))
            return FALSE;
    }
    return TRUE;
}

static GArray *list_outlets(const PipelineSettings *settings, GError **error)
{
    g_autoptr(GArray) outlets = g_array_new(FALSE, FALSE, sizeof(Outlet));
    g_array_set_clear_func(outlets, outlet_clear);
    if (!add_sections(outlets, settings, error))
        return NULL;
    const SinkType *implied = pipeline_server_url(settings)          ? &server_sink
                              : needs_store(outlets, settings->role) ? &store_sink
                                                                     : NULL;
    return !implied || add_implied(outlets, settings, implied, error) ? g_steal_pointer(&outlets) : NULL;
}

static SinkResult refuse_batch(void *reason, G_GNUC_UNUSED const RecordBatch *batch, GError **error)
{
    fail(error, ERROR_FAILED, "it stays closed until the next reload: %s", (const char *)reason);
    return SINK_RETRY;
}

static gboolean open_outlet(Outlet *outlet, OutletsRigour rigour, GError **error)
{
    static const SinkType stalled = {"stalled", NULL, refuse_batch, g_free};
    g_autoptr(GError) failure = NULL;
    if ((outlet->sink = outlet->type->open(&outlet->settings, &failure)))
        return TRUE;
    if (rigour == OUTLETS_ALL_OR_NONE) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return blame(outlet->settings.section, error);
    }
    outlet->type = &stalled;
    outlet->sink = g_strdup(failure->message);
    return TRUE;
}

/* A journal that is closed with only some of its sinks drops what the others still lack. So it gets none
 * until all are open. */
gboolean outlets_attach(Journal *journal, const PipelineSettings *settings, OutletsRigour rigour,
                        GError **error)
{
    g_autoptr(GArray) outlets = list_outlets(settings, error);
    for (guint i = 0; outlets && i < outlets->len; i++) {
        if (!open_outlet(&g_array_index(outlets, Outlet, i), rigour, error))
            return FALSE;
    }
    for (guint i = 0; outlets && i < outlets->len; i++) {
        Outlet *outlet = &g_array_index(outlets, Outlet, i);
        if (!journal_add_sink(journal, outlet->name, outlet->type, g_steal_pointer(&outlet->sink), error))
            return blame(outlet->settings.section, error);
        journal_set_service(journal, outlet->name, &outlet->service);
    }
    return outlets != NULL;
}

/* It reads all else before it listens, and is stopped there by an address that is none. */
static gboolean try_exporter(Outlet *outlet, Config *config, GError **error)
{
    const char *section = outlet->settings.section;
    auto_descriptor listener = rehearsal_listen(config_text(config, section, "listen"), FALSE, error);
    if (listener < 0)
        return blame(section, error);
    g_autoptr(GError) failure = NULL;
    config_override(config, section, "listen", "");
    if (open_outlet(outlet, OUTLETS_ALL_OR_NONE, &failure) || failure->code == ERROR_USAGE)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static gboolean try_outlet(Outlet *outlet, Config *config, const char *scratch, GError **error)
{
    const char *section = outlet->settings.section;
    outlet->settings.data_directory = scratch;
    outlet->settings.resumes = FALSE;
    if (outlet->type == &prometheus_sink)
        return try_exporter(outlet, config, error);
    if (section && g_str_has_prefix(section, SINK_PREFIX) && config_text(config, section, "path"))
        config_override(config, section, "path", scratch);
    return !section || open_outlet(outlet, OUTLETS_ALL_OR_NONE, error);
}

gboolean outlets_try(const PipelineSettings *settings, const char *scratch, GError **error)
{
    g_autoptr(Config) config = config_copy(settings->config);
    PipelineSettings trial = *settings;
    trial.config = config;
    g_autoptr(GArray) outlets = list_outlets(&trial, error);
    for (guint i = 0; outlets && i < outlets->len; i++) {
        if (!try_outlet(&g_array_index(outlets, Outlet, i), config, scratch, error))
            return FALSE;
    }
    return outlets != NULL;
}

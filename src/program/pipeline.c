#include "program/pipeline.h"

#include <string.h>

#define SINK_PREFIX "sink."

static gboolean add_sink(Journal *journal, const char *name, const SinkType *type,
                         const SinkSettings *settings, GError **error)
{
    void *sink = type ? type->open(settings, error) : NULL;
    return sink && journal_add_sink(journal, name, type, sink, error);
}

static gboolean add_sinks(Journal *journal, const PipelineSettings *settings, GError **error)
{
    g_autofree const char **sections = config_sections(settings->config, SINK_PREFIX);
    SinkSettings sink = {settings->config, NULL, settings->data_directory};
    if (settings->store_only || !*sections)
        return add_sink(journal, store_sink.type, &store_sink, &sink, error);
    for (const char **section = sections; (sink.section = *section); section++) {
        const SinkType *type = sink_type_find(config_text(settings->config, *section, "type"), error);
        if (!add_sink(journal, *section + strlen(SINK_PREFIX), type, &sink, error)) {
            g_prefix_error(error, "[%s]: ", *section);
            return FALSE;
        }
    }
    return TRUE;
}

gboolean pipeline_open(Pipeline *pipeline, const PipelineSettings *settings, GError **error)
{
    *pipeline = (Pipeline){.filter = filter_new(settings->config, error)};
    if (!pipeline->filter)
        return FALSE;
    pipeline->redactor = redactor_new(settings->config);
    pipeline->journal =
        journal_open(settings->journal_directory, config_number(settings->config, "journal", "max_size"),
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

/* The way from a program's records to their destinations: filters, redaction, the journal and its sinks. */
#pragma once

#include "program/gate.h"

#define SINK_PREFIX "sink."

/* Which of the configuration's sinks a program has. */
typedef enum {
    PIPELINE_AGENT,      /* its sections and its server, or with neither the store */
    PIPELINE_STORE_ONLY, /* the store */
    PIPELINE_SERVER,     /* its sections and the store */
} PipelineRole;

typedef struct {
    const Config *config;
    const char *data_directory;
    const char *journal_directory;
    PipelineRole role;
    const char *node; /* these three are from an agent's command line, and may be NULL */
    const char *server_url;
    const char *token_file;
    const gint *only_node; /* as in SinkSettings */
} PipelineSettings;

typedef struct {
    Redactor *redactor;
    Filter *filter;
    Journal *journal;
    RecordOutput output; /* lasts through reloads, unlike the three above */
    Gate *gate;
} Pipeline;

gboolean pipeline_open(Pipeline *pipeline, const PipelineSettings *settings, GError **error);

/* Whether it would open, as far as that shows beside one that is open. `scratch` is a directory to try in. */
gboolean pipeline_try(const PipelineSettings *settings, const char *scratch, GError **error);

/* Opens the journal and its sinks again with `next`, and adopts its settings. Only `output` may be in use
 * meanwhile. After a failure it goes on with `present`, unless it also sets `fatal`: then close it. */
gboolean pipeline_reload(Pipeline *pipeline, const PipelineSettings *present, const PipelineSettings *next,
                         GError **error, GError **fatal);

/* The servers that such a pipeline sends to, or NULL. */
const char *pipeline_server_url(const PipelineSettings *settings);

/* Whether such a pipeline has the sink of this [sink.NAME] section. */
gboolean pipeline_runs_sink(const PipelineSettings *settings, const char *section);

/* Fails as journal_close does. Does nothing to a pipeline that is zeroed or closed. */
gboolean pipeline_close(Pipeline *pipeline, gint64 timeout_us, GError **error);

/* `max_size` in [journal], whose default is larger for a server. */
gint64 pipeline_journal_bytes(const Config *config, PipelineRole role);

/* The way from a program's records to their destinations: filters, redaction, the journal and its sinks. */
#pragma once

#include "filter/filter.h"
#include "journal/journal.h"

typedef struct {
    const Config *config;
    const char *data_directory;
    const char *journal_directory;
    gboolean store_only; /* ignore the [sink.NAME] sections */
} PipelineSettings;

typedef struct {
    Redactor *redactor;
    Filter *filter;
    Journal *journal;
    RecordOutput output;
} Pipeline;

/* With no [sink.NAME] section, records go to the store in the data directory. */
gboolean pipeline_open(Pipeline *pipeline, const PipelineSettings *settings, GError **error);

/* Fails as journal_close does. Does nothing to a pipeline that is zeroed or closed. */
gboolean pipeline_close(Pipeline *pipeline, gint64 timeout_us, GError **error);

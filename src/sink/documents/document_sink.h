/* What the kafka, elasticsearch and files sinks share: they turn records and jobs into documents, and differ
 * only in the outlet that takes those. */
#pragma once

#include "sink/choice.h"
#include "sink/documents/document.h"

typedef struct {
    void *(*open)(const SinkSettings *settings, GError **error);

    /* Gives each Document its fate. Fails if, and only if, one stays unsent. */
    gboolean (*send)(void *outlet, const GPtrArray *documents, GError **error);
    void (*close)(void *outlet);
    gboolean is_archive; /* it takes submissions alone, and their scripts stay exact unless it is told */
} OutletType;

/* The functions of a SinkType. */
void *document_sink_open(const SinkSettings *settings, const OutletType *type, GError **error);
SinkResult document_sink_deliver(void *pointer, const RecordBatch *batch, GError **error);
gboolean document_sink_idle(void *pointer, GError **error);
void document_sink_close(void *pointer);

/* For a replay of history. A sink that was opened without `resumes` makes no summary from records. Hand it
 * each job instead, with its totals and software; it leaves out those that `records` does not ask for. The
 * next `idle` sends them, and keeps them if it fails, so call that every few hundred jobs and at the end. */
gboolean sink_takes_jobs(const SinkType *type);
gboolean document_sink_add_job(void *pointer, const Job *job, GError **error);
gint64 document_sink_refused_jobs(const void *sink);

/* Names the store that the jobs come from. Without it, their summaries are partial. */
gboolean document_sink_use_store(void *pointer, const char *data_directory, GError **error);

/* From a request to a job's findings. */
#pragma once

#include "api/providers.h"

typedef struct {
    Job *job;
    RecordBatch *mount_health;
    Findings *findings;
} Examined;

/* Loads the request's job with what a Case needs, as far as the viewer may see it, and examines it. */
Examined *request_examine_job(const Request *request, ProviderSearch among, GError **error);
void examined_free(Examined *examined);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Examined, examined_free)

/* Adds the array "findings". */
void document_put_findings(json_t *document, const Findings *findings);

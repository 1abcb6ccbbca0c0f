/* A job against the last one like it that succeeded. */
#pragma once

#include "api/question.h"

/* Adds "comparison": null, or in a few words how the job differs from that one. The job has DIFF_PARTS. */
gboolean document_put_comparison(json_t *document, const Request *request, const Job *job, GError **error);

/* Where earlier jobs found the command, library or package that a job lacks. */
#pragma once

#include "api/question.h"
#include "insight/finding.h"

typedef enum {
    AMONG_NO_JOBS,
    AMONG_OWNERS_JOBS, /* which is quick in a store of any size */
    AMONG_ALL_JOBS,
} ProviderSearch;

/* Puts that at the start of the findings' advice. Only jobs that the viewer may see count. */
gboolean providers_advise(const Request *request, const Job *job, ProviderSearch among, Findings *findings,
                          GError **error);

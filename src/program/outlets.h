/* The sinks that a pipeline has, by its role and its configuration. */
#pragma once

#include "program/pipeline.h"

typedef enum {
    OUTLETS_ALL_OR_NONE,
    OUTLETS_STALL_BROKEN, /* one that cannot be opened fails each delivery, so that its records wait */
} OutletsRigour;

/* Opens them and gives them to the journal. */
gboolean outlets_attach(Journal *journal, const PipelineSettings *settings, OutletsRigour rigour,
                        GError **error);

/* Whether they could be opened, as far as that shows while a program has them open. `scratch` is a directory
 * that stands in for the data directory and for their paths. */
gboolean outlets_try(const PipelineSettings *settings, const char *scratch, GError **error);

/* The [sampling.NAME] sections: which share of the single processes to keep, by run time. Constant once
 * read. */
#pragma once

#include "base/config.h"
#include "record/record.h"

typedef struct Sampling Sampling;

Sampling *sampling_new(const Config *config, GError **error);
void sampling_free(Sampling *sampling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampling, sampling_free)

gboolean sampling_is_empty(const Sampling *sampling);

/* The same record gets the same answer on any machine. A process that is running at `now_us` is kept only
 * once its end is sure to be, whenever that comes. */
gboolean sampling_keeps(const Sampling *sampling, const ProcessRecord *process, gint64 now_us);

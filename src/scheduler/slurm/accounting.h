/* The attempts that ended in a span of time, from one call of sacct. */
#pragma once

#include "scheduler/slurm/table.h"

/* `until_us` must have passed. After a failure, the jobs that `reader` got are true, but they are not all. */
gboolean slurm_accounting_ask(const SlurmClient *client, gint64 since_us, gint64 until_us,
                              SlurmJobReader reader, void *data, GError **error);

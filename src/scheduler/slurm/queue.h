/* Every job that the controller remembers, from one call of squeue. */
#pragma once

#include "scheduler/slurm/table.h"

/* After a failure, the jobs that `reader` got are true, but they are not all. */
gboolean slurm_queue_ask(const SlurmClient *client, SlurmJobReader reader, void *data, GError **error);

/* Whether the attempt has stopped, but Slurm is still clearing up and does not say how it ended. */
gboolean slurm_queue_is_completing(const JobStateRecord *job);

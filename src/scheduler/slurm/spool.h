/* A thread that archives each job's script and environment as they appear in Slurm's spool. */
#pragma once

#include "scheduler/scheduler.h"

typedef struct {
    const char *path; /* StateSaveLocation; it need not exist yet */
    const char *cluster;
    gint64 rescan_us;   /* also how long a whole script waits for its environment */
    gboolean no_events; /* find jobs by rescans alone */
} SpoolOptions;

typedef struct SlurmSpool SlurmSpool;

/* What the arguments point to must outlive the result. Fails if the spool is there and cannot be read. */
SlurmSpool *slurm_spool_start(const SchedulerSettings *settings, SpoolOptions options, GError **error);

/* Archives what has been spooled so far, and frees the watcher. */
void slurm_spool_stop(SlurmSpool *spool);

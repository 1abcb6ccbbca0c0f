/* A thread that follows the state of every job while this host is the controller in charge. */
#pragma once

#include "scheduler/scheduler.h"
#include "scheduler/slurm/conf.h"

typedef struct SlurmPoller SlurmPoller;

/* `rank` is this host's among the controllers, or -1 to ask whoever is in charge. The first two arguments
 * must outlive the result. */
SlurmPoller *slurm_poller_start(const SchedulerSettings *settings, const SlurmConf *conf, int rank,
                                gint64 interval_us, GError **error);
void slurm_poller_stop(SlurmPoller *poller);

/* The pause after an answer that took `reply_us`, or after that many failures in a row. */
gint64 slurm_poller_pause_us(gint64 interval_us, gint64 reply_us, guint failures);

/* A thread that follows one schedd's job_queue.log and history. */
#pragma once

#include "scheduler/htcondor/conf.h"
#include "scheduler/scheduler.h"

typedef struct Schedd Schedd;

/* What the arguments point to must outlive the result. */
Schedd *schedd_start(const SchedulerSettings *settings, const ScheddConf *conf, const char *cluster,
                     GError **error);

/* Reads what has been written so far, and frees it. */
void schedd_stop(Schedd *schedd);

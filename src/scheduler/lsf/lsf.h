#pragma once

#include "scheduler/scheduler.h"

extern const SchedulerType lsf_scheduler;

/* Reads lsf/CLUSTER/job.ID.PID.TIME, where ID may be followed by [INDEX]. */
gboolean lsf_locate(const char *cluster, const char *path, JobPlace *place);

/* Login sessions, as jobs of a cluster of their own. Off unless [login] lists cgroups. */
#pragma once

#include "scheduler/scheduler.h"

extern const SchedulerType login_scheduler;

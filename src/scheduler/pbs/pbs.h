#pragma once

#include "scheduler/scheduler.h"

extern const SchedulerType pbs_scheduler;

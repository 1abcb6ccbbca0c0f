#pragma once

#include "scheduler/scheduler.h"

extern const SchedulerType lsf_scheduler;

#pragma once

#include "scheduler/scheduler.h"

extern const SchedulerType htcondor_scheduler;

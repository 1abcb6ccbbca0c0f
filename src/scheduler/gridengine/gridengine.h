#pragma once

#include "scheduler/scheduler.h"

extern const SchedulerType gridengine_scheduler;

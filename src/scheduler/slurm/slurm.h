/* Slurm 20.11 and later. */
#pragma once

#include "scheduler/scheduler.h"

extern const SchedulerType slurm_scheduler;

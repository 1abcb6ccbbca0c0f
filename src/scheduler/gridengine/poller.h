/* A thread that asks the master for its jobs. */
#pragma once

#include "scheduler/gridengine/attempts.h"
#include "scheduler/gridengine/cell.h"
#include "scheduler/scheduler.h"

typedef struct GridenginePoller GridenginePoller;

/* The arguments must outlive the result. */
GridenginePoller *gridengine_poller_start(const SchedulerSettings *settings, const Cell *cell,
                                          Attempts *attempts, GError **error);
void gridengine_poller_stop(GridenginePoller *poller);

/* Asks for the jobs once, and keeps nothing. `cancel` is as in ChildCommand. */
gboolean gridengine_poller_try(const Cell *cell, int cancel, GError **error);

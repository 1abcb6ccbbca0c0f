/* One look for schedulers, on a thread of its own, since their usual paths may be on storage that hangs. */
#pragma once

#include "scheduler/scheduler.h"

typedef struct Scout Scout;

/* `found` ends with NULL, and includes schedulers that are there but broken. The scout is freed afterwards.
 */
typedef void ScoutReport(void *data, const SchedulerType *const *found);

/* Looks for all but the `known` ones, which end with a zeroed entry, and reports in the default main context.
 * Returns NULL if it got no thread. */
Scout *scout_send(const Config *config, const char *node, const Scheduler *known, ScoutReport *report,
                  void *data);

/* Does not wait for it. There will be no report. */
void scout_abandon(Scout *scout);

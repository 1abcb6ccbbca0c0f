/* The starters that the recorder has asked about, and a thread that names their jobs. */
#pragma once

#include "scheduler/htcondor/naming.h"
#include "scheduler/scheduler.h"

typedef struct Starters Starters;

/* Borrows the configuration. */
Starters *starters_start(NamingOptions options, GError **error);
void starters_stop(Starters *starters);

/* As `locate` of Descent. A job's one step is named after its slot, such as "slot1_2", or is "local". */
gboolean starters_locate(Starters *starters, const Launcher *launcher, JobPlace *place);

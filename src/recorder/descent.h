/* The stays of jobs that are known by descent from a scheduler's launcher. */
#pragma once

#include "recorder/roster.h"

/* The table for the roster's `launchers`. */
GHashTable *descent_launchers_new(void);

/* Completes a listener whose context is a roster. */
void descent_listen(CaptureListener *listener);

/* For an event of a lineage, once the tracker has taken it. */
void descent_take(Roster *roster, const ProcessEvent *event);

void descent_end_sweep(Roster *roster);

/* The scheduler's id for a provisional stay, or NULL. The stay may also get its node and its owner. */
char *descent_name_job(const Roster *roster, Stay *stay);

/* These two are for any stay that has ended. A short job can be over before its scheduler has read its name.
 */
gboolean descent_awaits_name(Roster *roster, Stay *stay);
void descent_close_stay(Roster *roster, Stay *stay);

/* A ReaderScreen whose context is a roster. A reader with the group that marks a job's processes would count
 * against the job's limits, and be killed with it. */
gboolean descent_screen_reader(void *context, Identity *identity);

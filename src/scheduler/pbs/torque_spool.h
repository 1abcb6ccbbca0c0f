/* Torque's server_priv/jobs. */
#pragma once

#include "scheduler/spool.h"

extern const SpoolLayout torque_spool_layout;

/* Adds what the job's file knows to a state from the log, and vouches for the state, if the two agree on the
 * owner. `full_id` is as in the log. May wait a moment for the file to be written. */
void torque_spool_vouch(const char *spool, const char *full_id, JobStateRecord *job);

/* Tells of each session as a scheduler tells of a job. Owners' names are looked up in a thread of its own. */
#pragma once

#include "record/output.h"

typedef struct LoginStates LoginStates;

LoginStates *login_states_new(RecordOutput output, GError **error);

/* Gives the lookups that are left a moment. */
void login_states_free(LoginStates *states);

/* Offers the session's state if the totals change it. Never waits. */
void login_states_note(LoginStates *states, const NodeTotalsRecord *totals);

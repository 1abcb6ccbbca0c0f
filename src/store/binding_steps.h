/* The steps of binding_solve, and what they share. */
#pragma once

#include "record/claim.h"
#include "store/binding.h"
#include "store/facts.h"

/* Schedulers give whole seconds. */
#define ROUNDING_US (2 * SECOND_US)

/* How long before a requeued attempt the unseen earlier ones may lie. */
#define REQUEUE_REACH_US (7 * DAY_US)

void bind_states(Binding *binding);
void bind_stays(Binding *binding);
void bind_submissions(Binding *binding);

/* Imported runs take no part in the steps above, so that a user's file can win them no job or script. */
gboolean stay_is_imported(const Stay *stay);
void bind_imports(Binding *binding);

/* Takes over the state. */
Attempt *attempt_new(JobStateRecord *state, gint64 queued_us);

/* An attempt of which the scheduler has said nothing. */
Attempt *attempt_new_blank(const Binding *binding, JobState state, gint64 queued_us);

/* Takes over the attempt. */
Generation *generation_add(Binding *binding, Attempt *first);

/* Whether both are known, and differ. */
gboolean owners_differ(gint64 uid, gint64 other_uid);

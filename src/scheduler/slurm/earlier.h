/* Attempts that ran and were requeued between two looks at the queue, which only sacct can tell of. */
#pragma once

#include "scheduler/outbox.h"

typedef GHashTable EarlierAttempts;

EarlierAttempts *earlier_attempts_new(void);

/* Notes those between `former`, which is NULL if the job is new, and `job`. If `is_loss`, those that are not
 * found become a gap. */
void earlier_attempts_note(EarlierAttempts *earlier, const JobStateRecord *former, const JobStateRecord *job,
                           gint64 round_us, gboolean is_loss);

/* Whether the ended attempt is one of them. A job's must come in their order. */
gboolean earlier_attempts_find(EarlierAttempts *earlier, const JobStateRecord *ended);

void earlier_attempts_give_up(EarlierAttempts *earlier, gint64 round_us, gint64 patience_us, Outbox *outbox);

/* The jobs that the master has listed, and what has been told of each. Belongs to one thread. */
#pragma once

#include "scheduler/gridengine/attempts.h"
#include "scheduler/gridengine/cell.h"
#include "scheduler/gridengine/qstat.h"
#include "scheduler/outbox.h"

typedef struct Queue Queue;

/* The pointers must outlive the result, but for `state_directory`. */
Queue *queue_new(const Cell *cell, Attempts *attempts, Outbox *outbox, const char *state_directory);
void queue_free(Queue *queue);

/* Keeps the waiting jobs for the next run, once all that was told of them has left the outbox. */
void queue_save(Queue *queue);

void queue_begin_listing(Queue *queue);

/* Completes, and may keep, the state of one job in a listing. */
void queue_take(Queue *queue, gint64 number, JobStateRecord *state);

/* After a whole listing. A waiting job that has been missing for a while was deleted. */
void queue_end_listing(Queue *queue, gint64 now_us);

/* Up to `most` numbers of jobs whose details it has not asked for since they were listed, with commas between
 * them. NULL if there are none. */
char *queue_ask_details(Queue *queue, guint most);
void queue_take_details(Queue *queue, const QstatDetails *details);

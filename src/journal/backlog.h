/* Records in memory on their way to disk, in a queue for each worth. Starts zeroed, and has no lock. */
#pragma once

#include "record/schema.h"

typedef struct {
    GQueue queues[WORTH_COUNT];
    gsize bytes; /* by record_size */
} Backlog;

/* Takes its own reference. */
void backlog_add(Backlog *backlog, const void *record);

/* Removes and returns the oldest record of the least worth, or NULL. */
Record *backlog_pop(Backlog *backlog);

/* Removes and returns the details that any one stay has beyond `share_bytes`, until `most_bytes` are left. */
RecordBatch *backlog_take_excess(Backlog *backlog, gsize share_bytes, gsize most_bytes);

/* The oldest records of the least worth: about `bytes` of them, and one at least. Sets `bytes` to their size.
 * They stay in the backlog, which must not be empty. */
RecordBatch *backlog_peek(const Backlog *backlog, gsize *bytes);

/* Moves all of `older` in front of what `backlog` holds. */
void backlog_prepend(Backlog *backlog, Backlog *older);

void backlog_clear(Backlog *backlog);

/* Records on their way to the output, kept for as long as it refuses them. Belongs to one thread. */
#pragma once

#include "record/output.h"

typedef struct Outbox Outbox;

/* Told of each batch once it is safely on disk. */
typedef void (*OutboxDelivered)(void *data, const RecordBatch *batch);

/* `what` names the records in the log, as in "job scripts". `delivered` may be NULL. */
Outbox *outbox_new(RecordOutput output, const char *cluster, const char *what, OutboxDelivered delivered,
                   void *data);
void outbox_free(Outbox *outbox);

/* Takes its own reference. */
void outbox_add(Outbox *outbox, void *record);

/* Adds a gap of one job, or of the cluster if `job` is NULL. The cluster's are counted by cause. */
void outbox_add_gap(Outbox *outbox, const char *job, const char *cause, const char *detail);

/* Appends what it holds. Returns FALSE if something is left: call it again later. After a failure it leaves
 * the output alone for a moment, however often it is called. */
gboolean outbox_flush(Outbox *outbox);

/* The same with no such pause, for the last try. */
gboolean outbox_flush_now(Outbox *outbox);

gboolean outbox_is_empty(const Outbox *outbox);

/* Whether it holds enough for one append. */
gboolean outbox_has_batch(const Outbox *outbox);

/* Whether the caller should make no more records until a flush succeeds. */
gboolean outbox_is_full(const Outbox *outbox);

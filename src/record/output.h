/* Where makers of records put them. In the programs it is the journal; in tests, an array. Both functions
 * are safe from any thread, and redact the records in place. */
#pragma once

#include "record/record.h"

typedef struct {
    /* Returns once the records are on disk. After a failure the caller still has them, and tries again. */
    gboolean (*append)(void *context, RecordBatch *batch, GError **error);

    /* Never waits. Takes its own references. What cannot be kept becomes a gap. A filter leaves in the batch
     * what it made of it. */
    void (*offer)(void *context, RecordBatch *batch);

    void *context;

    /* Like `offer`, for a batch that has been through it before. NULL where that makes no difference. */
    void (*offer_again)(void *context, RecordBatch *batch);
} RecordOutput;

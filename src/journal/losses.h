/* What one sink will never get, counted by job and cause, until that sink has been told in GapRecords.
 * The counts are kept beside the segments, where a full journal cannot drop them. Safe from any thread. */
#pragma once

#include "record/record.h"

typedef enum {
    LOSS_JOURNAL_FULL,
    LOSS_UNWRITTEN,
    LOSS_DAMAGED,
    LOSS_REJECTED,
} LossCause;

/* Past this many untold gaps, further losses are counted without their job. */
#define LOSSES_MAX_GAPS 16384

typedef struct Losses Losses;

/* Takes up what an earlier process saved in `path`. */
Losses *losses_open(const char *path);
void losses_free(Losses *losses);

/* `subject` is any record of the job or stay concerned, or NULL. Never waits for the disk. */
void losses_add(Losses *losses, LossCause cause, const Record *subject, gint64 count);

/* Brings the file up to date. After a failure, the next call tries again. */
void losses_save(Losses *losses);

/* The gaps that the sink has yet to hear of. Hand the same batch to losses_told once it has. */
RecordBatch *losses_untold(Losses *losses);
void losses_told(Losses *losses, const RecordBatch *gaps);

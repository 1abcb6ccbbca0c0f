/* Batches whose makers wait for the disk. Those that come together share one flush. Safe from any thread. */
#pragma once

#include "journal/journal.h"
#include "journal/segments.h"

typedef struct Intake Intake;

/* `write_lock` makes its holder the segments' writer. `written` is called with it held, after each write. */
Intake *intake_new(Segments *segments, GMutex *write_lock, void (*written)(void *context), void *context);

/* Answers what still waits. */
void intake_free(Intake *intake);

/* Both are as journal_receive, for records that are redacted already. The first waits. */
gboolean intake_append(Intake *intake, RecordBatch *batch, const SentLines *lines, GError **error);
void intake_submit(Intake *intake, RecordBatch *batch, const SentLines *lines, JournalDone *done,
                   void *context);

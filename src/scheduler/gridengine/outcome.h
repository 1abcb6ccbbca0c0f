/* How a job ended, from the codes of sge_status(5). */
#pragma once

#include "record/record.h"

typedef struct {
    gint64 failed, exit_status;
    gint64 virtual_bytes; /* the peak; may be UNKNOWN */
    gboolean deleted;     /* only where the file says who deleted the job */
} GridengineEnd;

/* The state must have its times and its requests. `requeued` is left UNKNOWN where the job may wait for its
 * error to be cleared. */
void gridengine_judge(const GridengineEnd *end, JobStateRecord *state);

/* A stay's failed calls that may explain a failure. Each sort has a quota of its own, and keeps its latest.
 */
#pragma once

#include "recorder/process.h"

typedef struct Evidence Evidence;

Evidence *evidence_new(Stay *stay);
void evidence_free(Evidence *evidence);

/* `process` is NULL if it is not known. */
void evidence_add(Evidence *evidence, const Process *process, const FailedCallEvent *event);

/* Keeps what the process's end has made evidence, and forgets the rest. */
void evidence_end_run(Evidence *evidence, const Process *process, const RunEnd *end);

/* Queues what is new, and if `all`, what has changed. Once a quota has been sent, the rest of that sort wait
 * for the `last` call. */
void evidence_queue(Evidence *evidence, gboolean all, gboolean last);

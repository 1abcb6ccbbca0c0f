/* Which single processes and environments a job keeps, over all its nodes. What loses its place can never
 * win it back, so choosing after each batch ends the same as choosing once. */
#pragma once

#include "record/record.h"

/* Each takes records of one job, and returns the set of those that are to go. It holds no references. */
GHashTable *keep_surplus_processes(const RecordBatch *processes);
GHashTable *keep_surplus_environments(const RecordBatch *environments);

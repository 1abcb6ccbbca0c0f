/* `jobtrail run --chirp`: stands in front of a batch job, which must not notice. */
#pragma once

#include "cli/run.h"

/* Runs the command whatever else fails, and writes nothing to its output. Without a data directory in the
 * request it keeps no record. Fails only if the command cannot be started. */
gboolean run_chirping(const RunRequest *request, RunResult *result, GError **error);

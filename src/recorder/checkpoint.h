/* What has been reported of each stay, on disk, so that a restarted agent goes on with the same stay.
 * A checkpoint is written before its totals are sent: a crash between the two loses a little, and never
 * counts anything twice. It holds no arguments or environments, which are not redacted yet. */
#pragma once

#include "record/json.h"
#include "recorder/tracker.h"

gboolean checkpoint_write(const char *directory, const Stay *stay, GError **error);
void checkpoint_remove(const char *directory, const Stay *stay);

/* Reads them all. One that cannot be read is logged and removed. */
GPtrArray *checkpoints_load(const char *directory);

/* If one of them is of this new stay's cgroup, takes it out of the array and into the stay. */
gboolean checkpoints_resume(GPtrArray *checkpoints, Tracker *tracker, Stay *stay);

/* The stay of a job that left while the agent was down, ended when it was last seen. */
Stay *checkpoint_to_ended_stay(const json_t *checkpoint, Host *host);

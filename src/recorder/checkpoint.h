/* What has been reported of each stay, on disk, so that a restarted agent goes on with the same stay.
 * A checkpoint is written before its totals are sent: a crash between the two loses a little, and never
 * counts anything twice. It holds no arguments or environments, which are not redacted yet. */
#pragma once

#include "record/json.h"
#include "recorder/tracker.h"

gboolean checkpoint_write(const char *directory, const Tracker *tracker, const Stay *stay, GError **error);

/* Replaces the checkpoint with the totals in the stay's last report, which may not be in the journal yet.
 * If it cannot, the checkpoint stays, and a restart gives the job a gap. */
void checkpoint_close(const char *directory, const Stay *stay, const RecordBatch *last_report);

/* Removes the last reports that are older than that. */
void checkpoints_expire(const char *directory, gint64 age_us);

/* Reads them all, and offers the last reports again. One that cannot be read is logged and removed. */
GPtrArray *checkpoints_load(const char *directory, RecordOutput output);

/* If one of them is of this new stay's cgroup or launcher, takes it out of the array and into the stay. */
gboolean checkpoints_resume(GPtrArray *checkpoints, Tracker *tracker, Stay *stay);

/* The stay of a job that left while the agent was down, ended when it was last seen. */
Stay *checkpoint_to_ended_stay(const json_t *checkpoint, Host *host);

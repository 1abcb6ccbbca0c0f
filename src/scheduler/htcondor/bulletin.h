/* The file in HTCondor's LOG directory through which the agent hands its summary to the cron job. Only that
 * directory's owner can read it. The agent holds a lock on it, by which a reader knows that it is alive. */
#pragma once

#include "scheduler/summary.h"

#define BULLETIN_NAME "jobtrail-summary.json"

typedef struct Bulletin Bulletin;

/* A thread does the writing. */
Bulletin *bulletin_start(const char *directory, GError **error);

/* Takes the summary over, and never waits. */
void bulletin_post(Bulletin *bulletin, NodeSummary *summary);

/* Writes what was posted last. The file stays, for the next run of the agent. */
void bulletin_stop(Bulletin *bulletin);

/* `is_current` says whether the agent that wrote it is still at work. Fails with ERROR_NOT_FOUND if none has.
 */
NodeSummary *bulletin_read(const char *directory, gboolean *is_current, GError **error);

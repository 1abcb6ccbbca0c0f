/* Made records of running jobs, their mounts and the probes, for tests of the API. Times are seconds from
 * now.
 */
#pragma once

#include "api_fixture.h"

/* What a job does in each second. */
typedef struct {
    gint64 read_bytes;
    gint64 reads;
    gint64 metadata_calls;
    gboolean estimated;
} Pace;

/* A running job, and one of its nodes. */
typedef struct {
    Fixture *fixture;
    JobStateRecord *job;
    const char *node;
} Actor;

gint64 story_time(double seconds);

/* The user is alice, with FIXTURE_UID, or bob. */
Actor story_job(Fixture *fixture, int id, const char *user, const char *node);

void *story_add(Actor actor, RecordKind kind, double time);
SampleRecord *story_sample(Actor actor, gint64 source, const char *subject, double time);

/* A sample every ten seconds, from zero. Any mount but /tmp is shared, and is its own device. */
MountRecord *story_work(Actor actor, const char *mount, int from, int to, Pace pace);

FileRecord *story_file(Actor actor, const char *mount, const char *path, int from, int to, gint64 read_bytes);

/* Probes that found one state from `from`, the last of them at `to`. */
MountHealthRecord *story_probes(Fixture *fixture, const char *node, const char *mount, MountHealth state,
                                int from, int to);

#include "storage_story.h"

#include <math.h>

#include "base/clock.h"
#include "base/list.h"

enum {
    STARTED = -20000
};

static gint64 now_us;

gint64 story_time(double seconds)
{
    return now_us + llround(seconds * SECOND_US);
}

static void keep_time(const Fixture *fixture)
{
    if (fixture->answers->len == 0 && fixture->pending->len == 1)
        now_us = g_get_real_time();
}

Actor story_job(Fixture *fixture, int id, const char *user, const char *node)
{
    keep_time(fixture);
    g_autofree char *name = g_strdup_printf("%d", id);
    JobStateRecord *job = fixture_add_job(fixture, name, 0);
    g_free(job->user);
    job->user = g_strdup(user);
    job->uid = FIXTURE_UID + !g_str_equal(user, "alice");
    job->state = JOB_RUNNING;
    job->exit_code = job->ended_us = UNKNOWN;
    job->submitted_us = job->started_us = job->head.time_us = story_time(STARTED);
    return (Actor){fixture, job, node};
}

void *story_add(Actor actor, RecordKind kind, double time)
{
    Record *record = record_new_like(kind, actor.job);
    record->node = g_strdup(actor.node);
    record->first_seen_us = story_time(STARTED);
    record->time_us = story_time(time);
    g_ptr_array_add(actor.fixture->pending, record);
    return record;
}

SampleRecord *story_sample(Actor actor, gint64 source, const char *subject, double time)
{
    SampleRecord *sample = story_add(actor, RECORD_SAMPLE, time);
    sample->source = source;
    sample->subject = g_strdup(subject);
    return sample;
}

MountRecord *story_work(Actor actor, const char *mount, int from, int to, Pace pace)
{
    for (int time = from; time <= to; time += 10) {
        gint64 *values = story_sample(actor, SOURCE_MOUNT, mount, time)->values, seconds = time - from;
        values[METRIC_READ_BYTES] = pace.read_bytes * seconds;
        values[METRIC_WRITE_BYTES] = 0;
        values[METRIC_READS] = pace.reads * seconds;
        values[METRIC_METADATA_CALLS] = pace.metadata_calls * seconds;
        values[METRIC_ESTIMATED_US] = pace.estimated * seconds * SECOND_US;
    }
    MountRecord *totals = story_add(actor, RECORD_MOUNT, to);
    totals->run = 1;
    totals->path = g_strdup(mount);
    totals->device = g_strdup(mount);
    totals->shared = !g_str_equal(mount, "/tmp");
    totals->storage = g_strdup(totals->shared ? "nfs" : "local");
    return totals;
}

FileRecord *story_file(Actor actor, const char *mount, const char *path, int from, int to, gint64 read_bytes)
{
    FileRecord *file = story_add(actor, RECORD_FILE, to);
    file->run = file->number = 1;
    file->mount = g_strdup(mount);
    file->path = g_strdup(path);
    file->is_directory = FALSE;
    file->use.read_bytes = read_bytes;
    file->first_used_us = story_time(from);
    file->last_used_us = story_time(to);
    return file;
}

MountHealthRecord *story_probes(Fixture *fixture, const char *node, const char *mount, MountHealth state,
                                int from, int to)
{
    static const gint64 latencies_us[] = {MILLISECOND_US, 500 * MILLISECOND_US, 8 * SECOND_US,
                                          MILLISECOND_US};
    keep_time(fixture);
    MountHealthRecord *span = record_new(RECORD_MOUNT_HEALTH);
    span->head.cluster = g_strdup("test");
    span->head.node = g_strdup(node);
    span->head.time_us = story_time(to);
    span->path = g_strdup(mount);
    span->device = g_strdup(mount);
    span->storage = g_strdup("nfs");
    span->since_us = story_time(from);
    span->state = state;
    span->probes = 1 + (to - from) / 10;
    span->latency_us = span->worst_latency_us = latencies_us[state];
    g_ptr_array_add(fixture->pending, span);
    return span;
}

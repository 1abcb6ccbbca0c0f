/* hung-mount. Other users' mounts are among the spans too, so one is named only if the job itself used it. */
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "insight/failures/activity.h"
#include "insight/failures/families.h"
#include "insight/health.h"

#define ADVICE                                                                                               \
    "The fault is the file system's. Tell support the mount, the node and the time, and submit the job "     \
    "again once it answers."

/* The job's own path for it, since a file system is probed at only one. */
static const char *find_used_path(const Scene *scene, const MountHealthRecord *span, const Actor *actor)
{
    for (guint i = 0; i < scene->job->mounts->len; i++) {
        const MountRecord *mount = scene->job->mounts->pdata[i];
        if (g_strcmp0(mount->path, span->path) == 0 ||
            (mount->shared > 0 && mount->device && *mount->device != '/' && strchr(mount->device, ':') &&
             g_strcmp0(mount->device, span->device) == 0))
            return mount->path;
    }
    gboolean is_used = is_under(scene->state->directory, span->path) ||
                       (actor && is_under(actor->record->directory, span->path));
    for (const char *word = NULL; actor && !is_used && (word = list_next(actor->record->arguments, word));)
        is_used = is_under(word, span->path);
    return is_used ? span->path : NULL;
}

static gboolean accuse_mount(const Scene *scene, Findings *findings, const MountHealthRecord *span,
                             gint64 until_us)
{
    g_autoptr(GPtrArray) running = scene_last_running(scene, span->head.node);
    const Actor *waiter = NULL;
    for (guint i = running->len; i > 0; i--) {
        const Actor *actor = running->pdata[i - 1];
        waiter = g_str_equal(actor->name, "sleep") ? waiter : actor;
    }
    const char *path = running->len == 0 || waiter ? find_used_path(scene, span, waiter) : NULL;
    if (!path)
        return FALSE;
    /* What the job did just before it met the mount is left out. */
    Activity activity =
        activity_since(scene, span->head.node, span->since_us + (until_us - span->since_us) / 2);
    gboolean got_answers = g_strcmp0(activity.slow_mount, path) == 0 && activity.bytes_per_second > 0;
    if (got_answers || (activity.kind != ACTIVITY_IDLE && activity.kind != ACTIVITY_BLOCKED))
        return FALSE;

    Finding *finding = findings_add(findings, CODE_HUNG_MOUNT);
    if (waiter)
        finding_point_at(finding, waiter);
    else
        finding->node = g_strdup(span->head.node);
    finding->subject = g_strdup(path);
    finding->time_us = span->since_us;
    tell(&finding->summary,
         "The file system at %s stopped answering, and the job, which uses it, stood still.", path);
    tell(&finding->evidence, "From %s it gave no answer for at least %s. %s", span->head.node,
         tell_duration(scene, until_us - span->since_us), activity_tell(scene, &activity));
    if (waiter)
        tell(&finding->evidence, "%s was still running.", tell_process(scene, waiter));
    tell(&finding->advice, "%s",
         scene->state->state == JOB_RUNNING
             ? "Tell support the mount and the node. The job may go on by itself once the mount answers."
             : ADVICE);
    return TRUE;
}

/* The end of the job, or the latest that is known of it. */
static gint64 last_moment_us(const Scene *scene)
{
    gint64 latest_us = scene->state->ended_us;
    for (guint i = 0; scene->state->ended_us == UNKNOWN && i < scene->job->nodes->len; i++)
        latest_us = MAX(latest_us, ((const Record *)scene->job->nodes->pdata[i])->time_us);
    return latest_us;
}

void examine_hung_mount(const Scene *scene, Findings *findings)
{
    enum {
        MOST_TRIES = 64
    };
    JobState state = (JobState)scene->state->state;
    gint64 until_us = last_moment_us(scene);
    if (!scene->mount_health || until_us <= 0 || state == JOB_COMPLETED || state == JOB_PREEMPTED ||
        (state == JOB_FAILED && scene->root->record->outcome == PROCESS_EXITED))
        return;
    for (guint i = 0, tries = 0; i < scene->mount_health->len && tries < MOST_TRIES; i++) {
        const MountHealthRecord *span = scene->mount_health->pdata[i];
        if (span->state != HEALTH_HUNG || !span->path || !span->head.node || span->since_us <= 0 ||
            span->since_us > until_us || health_span_until(scene->mount_health, i) < until_us)
            continue;
        tries++;
        if (accuse_mount(scene, findings, span, until_us))
            return;
    }
}

gboolean is_error_of_mount(const char *error)
{
    static const char *const errors[] = {"ESTALE", "ENOTCONN", "ESHUTDOWN", "EIO", "ETIMEDOUT", NULL};
    return error && g_strv_contains(errors, error);
}

Finding *diagnose_failing_mount(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const FailedCallRecord *call = last_notable_open(suspect);
    if (!call || !is_error_of_mount(call->error))
        return NULL;
    for (guint i = 0; scene->mount_health && i < scene->mount_health->len; i++) {
        const MountHealthRecord *span = scene->mount_health->pdata[i];
        if ((span->state != HEALTH_FAILING && span->state != HEALTH_HUNG) ||
            !is_under(call->path, span->path) || g_strcmp0(span->head.node, call->head.node) != 0)
            continue;
        Finding *finding = suspect_accuse(suspect, CODE_HUNG_MOUNT, span->path);
        tell(&finding->summary, "The file system at %s failed when %s needed it.", span->path,
             tell_name(scene, suspect->actor));
        tell(&finding->evidence, "Opening %s gave %s, and the node's own probes of the mount failed too.",
             call->path, call->error);
        suspect_quote(suspect, finding);
        tell(&finding->advice, ADVICE);
        return finding;
    }
    return NULL;
}

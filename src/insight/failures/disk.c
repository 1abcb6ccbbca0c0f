/* disk-full */
#include "insight/failures/families.h"

/* The innermost of the job's mounts that holds the path, or NULL. */
static const MountRecord *find_mount(const Scene *scene, const char *path)
{
    const MountRecord *found = NULL;
    for (guint i = 0; i < scene->job->mounts->len; i++) {
        const MountRecord *mount = scene->job->mounts->pdata[i];
        if (is_under(path, mount->path) && (!found || is_under(mount->path, found->path)))
            found = mount;
    }
    return found;
}

/* `path` may be NULL. */
static void explain(const Scene *scene, Finding *finding, const char *who, const char *path,
                    gboolean is_quota)
{
    const MountRecord *mount = find_mount(scene, path);
    tell(&finding->summary, "%s could not write %s, because %s.", who, path ? path : "a file",
         is_quota ? "a disk quota was used up" : "the file system was full");
    if (mount && g_strcmp0(mount->path, "/") != 0)
        tell(&finding->evidence, "The file is on %s.", mount->path);
    if (is_quota)
        tell(&finding->advice,
             "Remove files or ask for a larger quota. Quotas count files as well as bytes.");
    else
        tell(&finding->advice,
             "Free some space there (`df -h` and `df -i` show it), or write to another file system.");
    if (is_under(path, "/tmp") &&
        (!mount || !is_under(mount->path, "/tmp") || g_str_equal(mount->path, "/tmp")))
        tell(&finding->advice, "TMPDIR moves most programs' temporary files.");
    tell(&finding->advice, "What the job wrote there may be incomplete.");
}

Finding *diagnose_full_disk(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    const FailedCallRecord *call = last_call(suspect->actor->calls, CALL_WRITE);
    const char *said = scene_match(scene, "No space left on device|[Qq]uota exceeded", suspect->complaint);
    if (!call && !said)
        return NULL;
    const char *path =
        call ? call->path : scene_match(scene, "'((?!standard )[^' ][^']*)'", suspect->complaint);
    Finding *finding = suspect_accuse(suspect, CODE_DISK_FULL, path);
    if (call)
        tell(&finding->evidence, "Its write had failed with %s.", call->error);
    suspect_quote(suspect, finding);
    explain(scene, finding, tell_subject(scene, suspect->actor), path,
            call ? g_str_equal(call->error, "EDQUOT") : *said != 'N');
    return finding;
}

/* Many programs never check their writes, and lose their output in silence. */
void examine_failed_writes(const Scene *scene, Findings *findings)
{
    const RecordBatch *calls = scene->job->failed_calls;
    for (guint i = 0; i < calls->len && !findings_have(findings, CODE_DISK_FULL); i++) {
        const FailedCallRecord *call = calls->pdata[i];
        if (call->call != CALL_WRITE || !call->path || !call->error || g_str_equal(call->path, "/dev/full"))
            continue;
        Finding *finding = findings_add(findings, CODE_DISK_FULL);
        finding->node = g_strdup(call->head.node);
        finding->executable = g_strdup(call->executable);
        finding->pid = call->pid;
        finding->subject = g_strdup(call->path);
        finding->time_us = call->head.time_us;
        const char *who = call->executable ? base_name(call->executable) : "A program";
        tell(&finding->evidence,
             "A write by %s (pid %" G_GINT64_FORMAT " on %s) failed with %s, %s into the job.", who,
             call->pid, call->head.node ? call->head.node : "its node", call->error,
             tell_duration(scene, MAX(call->head.time_us, 0) - scene->root->started_us));
        explain(scene, finding, who, call->path, g_str_equal(call->error, "EDQUOT"));
    }
}

/* Jobs that the scheduler ended: timeout, node-failure, and killed for one that was cancelled or preempted.
 */
#include "base/clock.h"
#include "base/list.h"
#include "insight/failures/activity.h"
#include "insight/failures/families.h"
#include "scheduler/dialect.h"

static Finding *add_ending(const Scene *scene, Findings *findings, FindingCode code)
{
    const JobStateRecord *state = scene->state;
    Finding *finding = findings_add(findings, code);
    const char *word = state->scheduler_state ? state->scheduler_state : job_state_names[state->state];
    const char *reason = state->reason && code != CODE_TIMEOUT
                             ? scene_printf(scene, " (%s)", tell_briefly(scene, state->reason))
                             : "";
    gint64 elapsed_us = scene_elapsed_us(scene);
    if (elapsed_us == UNKNOWN)
        tell(&finding->evidence, "It ended as %s%s.", word, reason);
    else
        tell(&finding->evidence, "It ended as %s%s after %s.", word, reason,
             tell_duration(scene, elapsed_us));
    finding->time_us = state->ended_us;
    return finding;
}

static void tell_last_running(const Scene *scene, Finding *finding)
{
    g_autoptr(GPtrArray) running = scene_last_running(scene, NULL);
    if (running->len == 0)
        return;
    gint64 ended_us = finding->time_us;
    finding_point_at(finding, running->pdata[0]);
    finding->time_us = ended_us;
    tell(&finding->evidence, "%s was still running.", tell_process(scene, running->pdata[0]));
}

static void advise_more_time(const Scene *scene, Finding *finding)
{
    Wish wish = WISH_UNKNOWN;
    gint64 had_us = MAX(scene->state->time_limit_us, scene_elapsed_us(scene));
    if (had_us > 0 && had_us < G_MAXINT64 / 4) {
        wish.time_limit_us = 2 * (scene->state->time_limit_us > 0 ? scene->state->time_limit_us : had_us);
        finding->request = dialect_spell_as_submitted(scene->state, scene->job->submission, &wish);
    }
    tell(&finding->advice,
         "Ask for more time%s%s, or have the program save checkpoints and go on in another job.",
         finding->request ? ", such as " : "", finding->request ? finding->request : "");
}

static void advise_on_io(Finding *finding, const Activity *activity)
{
    finding->subject = g_strdup(activity->slow_mount ? activity->slow_mount : activity->mount);
    if (activity->slow_mount) {
        tell(&finding->evidence, "It was using %s, which the node's probes found slow at that time.",
             activity->slow_mount);
        tell(&finding->advice,
             "Submit it again when that file system is faster, and tell support if it stays slow.");
    }
    tell(&finding->advice, "Read and write less or in larger pieces, or use the node's own disk.");
}

void examine_timeout(const Scene *scene, Findings *findings)
{
    static const char *const doing[] = {
        [ACTIVITY_UNKNOWN] = "",
        [ACTIVITY_IDLE] = " while it sat idle",
        [ACTIVITY_BLOCKED] = " while it was blocked on I/O",
        [ACTIVITY_WORKING] = " while it was still working",
    };
    const JobStateRecord *state = scene->state;
    if (state->state != JOB_TIMEOUT)
        return;
    gboolean is_explained = findings->len > 0;
    Activity activity = activity_at_end(scene);
    if (findings_have(findings, CODE_HUNG_MOUNT))
        activity.kind = ACTIVITY_BLOCKED;
    Finding *finding = add_ending(scene, findings, CODE_TIMEOUT);
    tell(&finding->summary, "The job reached its time limit%s%s%s.", state->time_limit_us > 0 ? " of " : "",
         state->time_limit_us > 0 ? tell_duration(scene, state->time_limit_us) : "", doing[activity.kind]);
    tell(&finding->evidence, "%s",
         activity.kind == ACTIVITY_UNKNOWN ? "No samples show what it was doing by then."
                                           : activity_tell(scene, &activity));
    tell_last_running(scene, finding);
    if (is_explained && activity.kind != ACTIVITY_WORKING)
        tell(&finding->advice, "More time is unlikely to help. Deal with the finding above first.");
    else if (activity.kind == ACTIVITY_IDLE)
        tell(&finding->advice, "More time is unlikely to help. Find out what it waited for: input, a lock, a "
                               "server, or a process that had ended.");
    else if (activity.kind == ACTIVITY_BLOCKED)
        advise_on_io(finding, &activity);
    else
        advise_more_time(scene, finding);
}

/* The node whose reports stop well before those of the others, or the job's only one. */
static const NodeTotalsRecord *find_silent_node(const Scene *scene)
{
    const RecordBatch *nodes = scene->job->nodes;
    const NodeTotalsRecord *silent = NULL;
    guint count = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const NodeTotalsRecord *totals = nodes->pdata[i];
        gboolean is_latest = i + 1 == nodes->len ||
                             g_strcmp0(((const Record *)nodes->pdata[i + 1])->node, totals->head.node) != 0;
        if (totals->ended_us == UNKNOWN && totals->head.node && totals->head.time_us > 0 && is_latest &&
            totals->head.time_us + MINUTE_US < scene->state->ended_us) {
            silent = totals;
            count++;
        }
    }
    return count == 1 ? silent : NULL;
}

void examine_node_failure(const Scene *scene, Findings *findings)
{
    const JobStateRecord *state = scene->state;
    if (state->state != JOB_NODE_FAILURE)
        return;
    Finding *finding = add_ending(scene, findings, CODE_NODE_FAILURE);
    const NodeTotalsRecord *silent = find_silent_node(scene);
    if (silent) {
        finding->node = g_strdup(silent->head.node);
        tell(&finding->evidence, "The last report from %s came %s before that.", finding->node,
             tell_duration(scene, state->ended_us - silent->head.time_us));
    } else if (list_length(state->nodes) == 1) {
        finding->node = g_strdup(list_next(state->nodes, NULL));
    }
    if (finding->node)
        tell(&finding->summary, "The node %s failed or was taken down while the job ran on it.",
             finding->node);
    else
        tell(&finding->summary, "One of the job's nodes failed or was taken down while the job ran.");
    tell(&finding->advice, "%s If it happens again, tell support.",
         state->requeued > 0 ? "The scheduler has queued the job again." : "Submit the job again as it is.");
}

/* A scheduler's daemon sends the signals, so only the scheduler's own word tells who asked for them. */
static const char *tell_canceller(const Scene *scene)
{
    const JobStateRecord *state = scene->state;
    const ProcessRecord *root = scene->root->record;
    const char *who = scene_match(scene, "(?i)\\bby (?:user |uid )?<?([\\w.@-]+)", state->scheduler_state);
    who = who ? who : scene_match(scene, "(?i)\\bby (?:user|uid) <?([\\w.@-]+)", state->reason);
    if (!who && root->killer == KILLER_OUTSIDE && root->killer_uid != UNKNOWN &&
        (root->killer_uid > 0 || state->uid == 0))
        who = scene_printf(scene, "%" G_GINT64_FORMAT, root->killer_uid);
    if (!who)
        return NULL;
    if (g_strcmp0(who, state->user) == 0 ||
        g_str_equal(who, scene_printf(scene, "%" G_GINT64_FORMAT, state->uid)))
        return "its owner";
    if (g_str_equal(who, "0"))
        return "root";
    return g_ascii_isdigit(*who) ? scene_printf(scene, "uid %s", who) : who;
}

void examine_cancellation(const Scene *scene, Findings *findings)
{
    const JobStateRecord *state = scene->state;
    if (state->state != JOB_CANCELLED && state->state != JOB_PREEMPTED)
        return;
    Finding *finding = add_ending(scene, findings, CODE_KILLED);
    tell_last_running(scene, finding);
    if (state->state == JOB_PREEMPTED) {
        tell(&finding->summary, "The scheduler stopped the job to make room for another.");
        tell(&finding->advice, "%s Have the program save checkpoints, or choose a queue without preemption.",
             state->requeued > 0 ? "It is queued again." : "Submit it again.");
        return;
    }
    const char *who = tell_canceller(scene);
    gboolean started = state->started_us != UNKNOWN && (state->nodes || scene->job->nodes->len > 0);
    tell(&finding->summary, "The job was cancelled%s%s%s.", who ? " by " : "", who ? who : "",
         started ? "" : " before it started");
    if (!who)
        tell(&finding->evidence, "The record does not say who asked for that.");
    tell(&finding->advice, "%s",
         g_strcmp0(who, "its owner") == 0
             ? "Nothing, if that was meant."
             : "If you did not cancel it, ask support: the scheduler's log says who did.");
}

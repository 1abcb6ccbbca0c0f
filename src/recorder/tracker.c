#include "recorder/tracker.h"

#include <errno.h>
#include <signal.h>

#include <sys/wait.h>

#include "base/clock.h"
#include "base/list.h"
#include "recorder/killer.h"
#include "recorder/observer.h"
#include "recorder/runs.h"
#include "recorder/sightings.h"
#include "recorder/tasks.h"

void tracker_init(Tracker *tracker)
{
    *tracker = (Tracker){g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                         g_hash_table_new(g_int64_hash, g_int64_equal)};
}

void tracker_clear(Tracker *tracker)
{
    g_hash_table_unref(tracker->memberships);
    g_hash_table_unref(tracker->processes);
}

void tracker_add_group(Tracker *tracker, GroupId group, Stay *stay, Step *step)
{
    Membership *membership = g_new(Membership, 1);
    *membership = (Membership){group, stay, step};
    g_hash_table_replace(tracker->memberships, &membership->group, membership);
}

Membership *tracker_find_group(const Tracker *tracker, GroupId group)
{
    return g_hash_table_lookup(tracker->memberships, &group);
}

static gboolean removed_before(G_GNUC_UNUSED void *key, void *value, void *time_us)
{
    const Membership *membership = value;
    return membership->removed_us && membership->removed_us < *(gint64 *)time_us;
}

void tracker_prune_groups(Tracker *tracker, gint64 removed_before_us)
{
    g_hash_table_foreach_remove(tracker->memberships, removed_before, &removed_before_us);
}

Process *tracker_find(const Tracker *tracker, ProcessId id)
{
    return g_hash_table_lookup(tracker->processes, &id);
}

Process *tracker_add(Tracker *tracker, ProcessId id, Stay *stay, Step *step, gint64 started_us)
{
    Process *process = process_new(id, stay, step, started_us);
    process->sweep = tracker->sweep;
    process->doubtful = TRUE;
    g_hash_table_replace(tracker->processes, &process->id, process);
    return process;
}

static void forget(Tracker *tracker, Process *process, gint64 time_us)
{
    g_hash_table_remove(tracker->processes, &process->id);
    process_free(process, time_us);
}

/* One job's processes never refer to another's. */
static const Process *parent_in_job(const Tracker *tracker, const Stay *stay, const ProcessEvent *event)
{
    const Process *parent = tracker_find(tracker, event->parent);
    return parent && parent->stay == stay && parent->run.executable ? parent : NULL;
}

static Process *meet(Tracker *tracker, const Membership *membership, const ProcessEvent *event)
{
    gint64 started_us = event->type == EVENT_ALIVE ? process_id_start_us(event->process) : event->time_us;
    Process *process = tracker_add(tracker, event->process, membership->stay, membership->step, started_us);
    const Process *parent = parent_in_job(tracker, membership->stay, event);
    process->claimed = event->claimed;
    process->parent_pid = process_id_pid(event->parent);
    process->uid = event->uid;
    process->earlier_peak_bytes = MAX(event->memory.lifetime_peak_bytes, 0);
    const Process *tracked = tracker_find(tracker, event->parent);
    if (tracked && tracked->stay == membership->stay && !tracked->schedulers_own && event->type != EVENT_MOVE)
        process->parent = event->parent;
    if (parent)
        process->run.parent_number = parent->run.number;
    tasks_inherit(process, tracked);
    if (event->type == EVENT_MOVE) {
        process->counted = event->usage;
        process->delays = event->delays;
    }
    if (parent && event->type == EVENT_FORK) {
        process_inherit(process, parent);
        process->doubtful = FALSE;
    }
    return process;
}

static void take_exit(Tracker *tracker, Process *process, const ProcessEvent *event)
{
    RunEnd end =
        run_end_new(WIFSIGNALED(event->wait_status) ? PROCESS_KILLED : PROCESS_EXITED, event->time_us);
    if (end.outcome == PROCESS_KILLED) {
        end.signal = WTERMSIG(event->wait_status);
        killer_name(tracker, process, &event->sender, &end);
    } else {
        end.exit_code = WEXITSTATUS(event->wait_status);
    }
    process->stay->oom_kills += end.killer == KILLER_OUT_OF_MEMORY;
    process_count(process, event);
    process_end_run(process, &end);
    forget(tracker, process, event->time_us);
}

/* It goes on as a new process of the other job, which starts from what it has used so far. */
static Process *change_job(Tracker *tracker, Process *process, const Membership *membership,
                           const ProcessEvent *event)
{
    process_count(process, event);
    Usage counted = process->counted;
    g_autoptr(GBytes) paths = process->run.paths ? g_bytes_ref(process->run.paths) : NULL;
    g_autoptr(GBytes) arguments = process->run.arguments ? g_bytes_ref(process->run.arguments) : NULL;
    ProcessEvent move = *event;
    move.type = EVENT_MOVE;
    move.image = process->image;
    runs_end_as_replaced(process, event->time_us);
    forget(tracker, process, event->time_us);

    process = meet(tracker, membership, &move);
    usage_advance(&process->counted, &counted);
    const char *executable = list_next(paths, NULL);
    if (executable)
        runs_begin(process, &(Program){executable, list_next(paths, executable), arguments}, &move,
                   event->time_us);
    return process;
}

static void change_step(Process *process, Step *step)
{
    process_set_step(process, step);
    tasks_inherit(process, NULL);
}

/* A zombie has no image, and its exit has been taken already. */
gboolean tracker_introduces(const ProcessEvent *event)
{
    if (event->type == EVENT_ALIVE)
        return event->image != 0;
    return event->type == EVENT_FORK || event->type == EVENT_EXEC || event->type == EVENT_MOVE;
}

static void end_as_gone(Tracker *tracker, Process *process, gint64 now_us)
{
    RunEnd end = run_end_new(PROCESS_GONE, UNKNOWN);
    process_end_run(process, &end);
    forget(tracker, process, now_us);
}

/* A user can name any process. That must neither change another's, nor get it read for this user's job.
 * Returns whether the event counts. */
static gboolean settle_claims(Tracker *tracker, const Membership *membership, const ProcessEvent *event)
{
    Process *process = tracker_find(tracker, event->process);
    gboolean agrees =
        !process || (membership && membership->stay == process->stay && event->uid == process->uid);
    if (event->claimed) {
        if (agrees && membership)
            stay_note_preloaded(membership->stay);
        return agrees;
    }
    if (process && process->claimed && !agrees)
        end_as_gone(tracker, process, event->time_us);
    else if (process)
        process->claimed = FALSE;
    return TRUE;
}

void tracker_take(Tracker *tracker, const ProcessEvent *event)
{
    const Membership *membership = tracker_find_group(tracker, event->group);
    if (!settle_claims(tracker, membership, event))
        return;
    Process *process = tracker_find(tracker, event->process);
    gboolean in_step = membership && membership->step;
    if (process && event->type == EVENT_ALIVE) {
        process->sweep = tracker->sweep;
        process->ending = event->memory.peak_bytes == UNKNOWN;
        if (event->time_us < process->known_us)
            return;
    }
    if (!process && (!in_step || !tracker_introduces(event)))
        return;
    if (!process)
        process = meet(tracker, membership, event);
    else if (in_step && membership->stay != process->stay)
        process = change_job(tracker, process, membership, event);
    else if (in_step && membership->step != process->step)
        change_step(process, membership->step);
    if (event->type == EVENT_ENVIRONMENT)
        tasks_place(process, event->cgroups, event->environment);
    if (event->type == EVENT_ENVIRONMENT || event->type == EVENT_ERROR_FILE)
        observers_described(process, event);

    if (event->type == EVENT_EXEC)
        runs_take_exec(tracker, process, event);
    else if (event->type == EVENT_ENVIRONMENT)
        runs_take_environment(process, event->environment, event->environment_cut, event->identity);
    else if (event->type == EVENT_LIBRARY || event->type == EVENT_OPEN)
        sightings_take_file(process, event);
    else if (event->type == EVENT_ALIVE)
        runs_take_alive(process, event);
    else if (event->type == EVENT_EXIT)
        take_exit(tracker, process, event);
    else if (event->type != EVENT_ERROR_FILE)
        process->known_us = MAX(process->known_us, event->time_us);
}

void tracker_begin_sweep(Tracker *tracker)
{
    tracker->sweep++;
}

static gboolean is_reaped(const Process *process)
{
    return !process->stay->host->capture.type->exact && kill(process_id_pid(process->id), 0) != 0 &&
           errno == ESRCH;
}

void tracker_end_sweep(Tracker *tracker, gint64 began_us, gboolean whole)
{
    g_autoptr(GList) processes = g_hash_table_get_values(tracker->processes);
    for (GList *item = processes; item; item = item->next) {
        Process *process = item->data;
        if (process->sweep != tracker->sweep && process->known_us < began_us && (whole || is_reaped(process)))
            end_as_gone(tracker, process, began_us);
    }
}

static gboolean is_of_stay(G_GNUC_UNUSED void *key, void *value, void *stay)
{
    return ((const Membership *)value)->stay == stay;
}

void tracker_drop(Tracker *tracker, Stay *stay, gboolean gone)
{
    g_hash_table_foreach_remove(tracker->memberships, is_of_stay, stay);
    gint64 now_us = clock_boot_us();
    for (Process *process; (process = g_queue_peek_head(&stay->processes));) {
        if (gone)
            end_as_gone(tracker, process, now_us);
        else
            forget(tracker, process, now_us);
    }
}

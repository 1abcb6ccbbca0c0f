#include "recorder/admission.h"

#include <string.h>

#include "base/clock.h"
#include "recorder/checkpoint.h"
#include "recorder/descent.h"
#include "recorder/tasks.h"

typedef struct {
    GroupId group;
    CgroupHierarchy hierarchy;
    const Scheduler *scheduler;
    JobPlace place;
} JobCgroup;

static void job_cgroup_free(void *data)
{
    job_place_clear(&((JobCgroup *)data)->place);
    g_free(data);
}

GHashTable *admission_cgroups_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, job_cgroup_free);
}

Step *admission_join(Roster *roster, Stay *stay, GroupId group, const JobPlace *place, gint64 time_us)
{
    Step *step = place->step ? stay_step(stay, place->step, place->step_path, time_us) : NULL;
    stay->cgroups++;
    if (step) {
        step->cgroups++;
        step->was_found |= roster->checkpoints != NULL;
        step->meter.sampled |= step->was_found;
        step->task_variable = place->task_variable;
        step->has_one_task = place->has_one_task;
    }
    tracker_add_group(&roster->tracker, group, stay, step);
    return step;
}

/* A scheduler can leave a job's cgroups behind, and use them again for its next attempt. */
static void join_left_behind(Roster *roster, Stay *stay, const JobCgroup *first, gint64 time_us)
{
    g_autoptr(GList) cgroups = g_hash_table_get_values(roster->cgroups);
    for (GList *item = cgroups; item; item = item->next) {
        const JobCgroup *cgroup = item->data;
        if (cgroup == first || !g_str_equal(cgroup->place.job_path, stay->meter.path))
            continue;
        Step *step = admission_join(roster, stay, cgroup->group, &cgroup->place, time_us);
        stay->group = MIN(stay->group, cgroup->group);
        meter_discount_cgroup(&stay->meter, &stay->mounts);
        if (step)
            meter_discount_cgroup(&step->meter, &stay->mounts);
    }
}

Stay *admission_begin_stay(Roster *roster, const Scheduler *scheduler, GroupId group, const JobPlace *place,
                           gint64 time_us)
{
    Stay *stay = roster_add_stay(roster, scheduler->type->cluster(scheduler->self), place, time_us);
    stay->scheduler = scheduler;
    stay->group = group;
    if (roster->checkpoints) {
        stay->incomplete = stay->meter.sampled = TRUE;
        stay->gaps[GAP_AGENT_LATE] = !checkpoints_resume(roster->checkpoints, &roster->tracker, stay);
    }
    return stay;
}

static Stay *begin_stay(Roster *roster, const JobCgroup *cgroup, gint64 time_us)
{
    Stay *stay = admission_begin_stay(roster, cgroup->scheduler, cgroup->group, &cgroup->place, time_us);
    stay->mounts = cgroup_mounts_for(cgroup->hierarchy);
    stay->directory = g_strconcat(cgroup_mount(cgroup->hierarchy), cgroup->place.job_path, NULL);
    join_left_behind(roster, stay, cgroup, time_us);
    return stay;
}

static void admit(Roster *roster, const JobCgroup *cgroup, gint64 time_us)
{
    Stay *stay = NULL;
    for (guint i = 0; !stay && i < roster->stays->len; i++) {
        Stay *other = roster->stays->pdata[i];
        if (!other->ended_us && g_strcmp0(other->meter.path, cgroup->place.job_path) == 0)
            stay = other;
    }
    if (!stay)
        stay = begin_stay(roster, cgroup, time_us);
    admission_join(roster, stay, cgroup->group, &cgroup->place, time_us);
    roster_try_naming(roster, stay);
}

/* The first sign of a job is the time to attach the file hooks, which its first process will need. */
static gboolean on_cgroup_added(void *context, const CgroupEvent *event)
{
    Roster *roster = context;
    g_autofree JobCgroup *cgroup = g_new(JobCgroup, 1);
    *cgroup = (JobCgroup){event->group, event->hierarchy, roster->schedulers};
    if (!roster->checkpoints)
        roster_watch_files(roster, TRUE);
    while (cgroup->scheduler->type &&
           !(cgroup->scheduler->type->locate &&
             cgroup->scheduler->type->locate(cgroup->scheduler->self, event->path, &cgroup->place)))
        cgroup->scheduler++;
    /* Below systemd's manager for a user, that user makes the cgroups, and could make any number. */
    if (!cgroup->scheduler->type)
        return !strstr(event->path, "/user@");
    JobCgroup *kept = g_steal_pointer(&cgroup);
    g_hash_table_replace(roster->cgroups, &kept->group, kept);
    admit(roster, kept, event->time_us);
    return kept->place.step == NULL;
}

void admission_leave(Roster *roster, GroupId group)
{
    Membership *membership = tracker_find_group(&roster->tracker, group);
    if (!membership || membership->removed_us)
        return;
    Stay *stay = membership->stay;
    Step *step = g_steal_pointer(&membership->step);
    membership->removed_us = clock_boot_us();
    if (step && --step->cgroups == 0) {
        step->ended_us = membership->removed_us;
        stay->must_read = TRUE;
    }
    if (--stay->cgroups == 0 && !stay->ended_us)
        stay->ended_us = membership->removed_us;
}

static void on_cgroup_removed(void *context, GroupId group)
{
    Roster *roster = context;
    g_hash_table_remove(roster->cgroups, &group);
    admission_leave(roster, group);
}

static void on_group_ending(void *context, GroupId group)
{
    Roster *roster = context;
    const Membership *membership = tracker_find_group(&roster->tracker, group);
    const JobCgroup *cgroup = g_hash_table_lookup(roster->cgroups, &group);
    if (!membership)
        return;
    if (cgroup && membership->step)
        tasks_read_ending(membership->stay, membership->step, &cgroup->place);
    membership->stay->must_read = TRUE;
    roster_try_naming(roster, membership->stay);
}

/* A group that is unknown may be a step that came and went while the ring was full. */
static void on_events_lost(void *context, GroupId group, gint64 count)
{
    Roster *roster = context;
    const Membership *membership = tracker_find_group(&roster->tracker, group);
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        if (membership && membership->stay != stay)
            continue;
        stay->gaps[GAP_EVENTS_LOST] += count;
        stay->incomplete = stay->must_read = TRUE;
    }
}

/* The hooks' group is the task's own cgroup, where that is in the watched hierarchy. */
static void note_task_cgroup(const Roster *roster, const ProcessEvent *event)
{
    const JobCgroup *cgroup = g_hash_table_lookup(roster->cgroups, &event->group);
    const Process *process = tracker_find(&roster->tracker, event->process);
    if (cgroup && process && !event->claimed &&
        (cgroup->hierarchy == CGROUP_UNIFIED || cgroup->hierarchy == CGROUP_CPUACCT))
        tasks_note_cgroup(process, &cgroup->place);
}

static void on_process(void *context, const ProcessEvent *event)
{
    Roster *roster = context;
    const Membership *membership = tracker_find_group(&roster->tracker, event->group);
    if ((!membership || membership->stay->ended_us) && tracker_introduces(event)) {
        const JobCgroup *cgroup = g_hash_table_lookup(roster->cgroups, &event->group);
        if (cgroup)
            admit(roster, cgroup, event->time_us);
        membership = tracker_find_group(&roster->tracker, event->group);
    }
    if (membership && stay_is_idle(membership->stay))
        membership->stay->nameless_since_us = clock_boot_us();
    if (membership)
        membership->stay->active_us = MAX(membership->stay->active_us, event->time_us);
    tracker_take(&roster->tracker, event);
    if (group_is_lineage(event->group))
        descent_take(roster, event);
    if (event->type == EVENT_ENVIRONMENT)
        note_task_cgroup(roster, event);
}

static gint64 owner_of_group(void *context, GroupId group)
{
    const Roster *roster = context;
    const Membership *membership = tracker_find_group(&roster->tracker, group);
    const JobCgroup *cgroup = g_hash_table_lookup(roster->cgroups, &group);
    if (membership && membership->stay->uid > 0)
        return membership->stay->uid;
    return cgroup ? cgroup->place.uid : UNKNOWN;
}

CaptureListener roster_listener(Roster *roster)
{
    CaptureListener listener = {on_process,      on_cgroup_added, on_cgroup_removed,
                                on_group_ending, on_events_lost,  owner_of_group,
                                roster};
    descent_listen(&listener);
    return listener;
}

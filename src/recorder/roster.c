#include "recorder/roster.h"

#include <string.h>

#include "base/clock.h"
#include "recorder/checkpoint.h"
#include "recorder/report.h"
#include "recorder/tasks.h"

/* How long a stay's records wait for the scheduler's id. */
static const gint64 naming_us = 30 * SECOND_US;

/* How long a last report is kept on disk, and how long a new job's cgroups may stay empty. */
static const gint64 keeping_us = 30 * SECOND_US, filling_us = 10 * SECOND_US;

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

static const Scheduler *scheduler_of(const Roster *roster, const char *cluster)
{
    for (const Scheduler *scheduler = roster->schedulers; scheduler && scheduler->type; scheduler++) {
        if (g_strcmp0(scheduler->type->cluster(scheduler->self), cluster) == 0)
            return scheduler;
    }
    return NULL;
}

/* A last report was filtered when it was made. What its scheduler said of it may have been lost with it. */
static void repeat_last_report(void *context, RecordBatch *batch)
{
    const Roster *roster = context;
    const RecordOutput *output = &roster->host.output;
    for (guint i = 0; i < batch->len; i++) {
        const Record *record = batch->pdata[i];
        const Scheduler *scheduler = scheduler_of(roster, record->cluster);
        if (record->kind == RECORD_NODE_TOTALS && record->job && record->node && scheduler &&
            scheduler->type->note_totals)
            scheduler->type->note_totals(scheduler->self, (const void *)record);
    }
    (output->offer_again ? output->offer_again : output->offer)(output->context, batch);
}

void roster_init(Roster *roster, const Scheduler *schedulers, const char *state_directory)
{
    *roster = (Roster){
        .host = roster->host,
        .schedulers = schedulers,
        .state_directory = g_strdup(state_directory),
        .stays = g_ptr_array_new(),
        .cgroups = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, job_cgroup_free),
    };
    RecordOutput repeater = {.offer = repeat_last_report, .context = roster};
    roster->checkpoints = state_directory ? checkpoints_load(state_directory, repeater) : g_ptr_array_new();
    tracker_init(&roster->tracker);
}

void roster_tidy(Roster *roster)
{
    if (roster->state_directory)
        checkpoints_expire(roster->state_directory, keeping_us);
}

void roster_watch_files(Roster *roster, gboolean on)
{
    const Capture *capture = &roster->host.capture;
    if (on != roster->watching_files && capture->type->watch_files)
        capture->type->watch_files(capture->source, on);
    roster->watching_files = on;
}

void roster_clear(Roster *roster)
{
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        observers_leaving(stay);
        roster_report(roster, stay);
        tracker_drop(&roster->tracker, stay, FALSE);
        stay_free(stay);
    }
    g_ptr_array_unref(roster->stays);
    g_hash_table_unref(roster->cgroups);
    g_clear_pointer(&roster->checkpoints, g_ptr_array_unref);
    tracker_clear(&roster->tracker);
    observers_close(&roster->host);
    g_clear_pointer(&roster->host.mounts, mount_table_free);
    host_clear(&roster->host);
    g_free(roster->state_directory);
}

Stay *roster_add_stay(Roster *roster, const char *cluster, const JobPlace *place, gint64 now_us)
{
    Stay *stay = stay_new(&roster->host, cluster, place, now_us);
    stay->gaps[GAP_SHORT_PROCESSES_MISSED] = !roster->host.capture.type->exact;
    g_ptr_array_add(roster->stays, stay);
    roster_watch_files(roster, TRUE);
    return stay;
}

/* New stays are at the roster's end. */
Stay *roster_find_new(const Roster *roster, GHashTable *known)
{
    Stay *oldest = NULL;
    for (guint i = roster->stays->len; i-- > 0 && !g_hash_table_contains(known, roster->stays->pdata[i]);)
        oldest = roster->stays->pdata[i];
    return oldest;
}

static void try_naming(Stay *stay)
{
    char *job =
        stay->provisional ? stay->scheduler->type->name_job(stay->scheduler->self, stay->directory) : NULL;
    if (!job)
        return;
    g_free(stay->head->job);
    stay->head->job = job;
    stay->provisional = FALSE;
}

static Step *join(Roster *roster, Stay *stay, const JobCgroup *cgroup, gint64 time_us)
{
    const JobPlace *place = &cgroup->place;
    Step *step = place->step ? stay_step(stay, place->step, place->step_path, time_us) : NULL;
    stay->cgroups++;
    if (step) {
        step->cgroups++;
        step->was_found |= roster->checkpoints != NULL;
        step->meter.sampled |= step->was_found;
        step->task_variable = place->task_variable;
        step->has_one_task = place->has_one_task;
    }
    tracker_add_group(&roster->tracker, cgroup->group, stay, step);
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
        Step *step = join(roster, stay, cgroup, time_us);
        stay->group = MIN(stay->group, cgroup->group);
        meter_discount_cgroup(&stay->meter, &stay->mounts);
        if (step)
            meter_discount_cgroup(&step->meter, &stay->mounts);
    }
}

static Stay *begin_stay(Roster *roster, const JobCgroup *cgroup, gint64 time_us)
{
    const Scheduler *scheduler = cgroup->scheduler;
    Stay *stay = roster_add_stay(roster, scheduler->type->cluster(scheduler->self), &cgroup->place, time_us);
    stay->scheduler = scheduler;
    stay->group = cgroup->group;
    stay->mounts = cgroup_mounts_for(cgroup->hierarchy);
    stay->directory = g_strconcat(cgroup_mount(cgroup->hierarchy), cgroup->place.job_path, NULL);
    if (roster->checkpoints) {
        stay->incomplete = stay->meter.sampled = TRUE;
        stay->gaps[GAP_AGENT_LATE] = !checkpoints_resume(roster->checkpoints, &roster->tracker, stay);
    }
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
    join(roster, stay, cgroup, time_us);
    try_naming(stay);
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

static void on_cgroup_removed(void *context, GroupId group)
{
    Roster *roster = context;
    g_hash_table_remove(roster->cgroups, &group);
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

static void on_group_ending(void *context, GroupId group)
{
    const Roster *roster = context;
    const Membership *membership = tracker_find_group(&roster->tracker, group);
    const JobCgroup *cgroup = g_hash_table_lookup(roster->cgroups, &group);
    if (!membership)
        return;
    if (cgroup && membership->step)
        tasks_read_ending(membership->stay, membership->step, &cgroup->place);
    membership->stay->must_read = TRUE;
    try_naming(membership->stay);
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
    if (membership)
        membership->stay->active_us = MAX(membership->stay->active_us, event->time_us);
    tracker_take(&roster->tracker, event);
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
    return (CaptureListener){on_process,      on_cgroup_added, on_cgroup_removed,
                             on_group_ending, on_events_lost,  owner_of_group,
                             roster};
}

static void send_last(Roster *roster, Stay *stay)
{
    report_queue_totals(stay, TRUE);
    g_autoptr(RecordBatch) sent = stay_send(stay, clock_boot_us());
    if (roster->state_directory)
        checkpoint_close(roster->state_directory, stay, sent);
    stay_free(stay);
}

void roster_end_catching_up(Roster *roster)
{
    for (guint i = 0; i < roster->checkpoints->len; i++) {
        Stay *stay = checkpoint_to_ended_stay(roster->checkpoints->pdata[i], &roster->host);
        stay->scheduler = scheduler_of(roster, stay->head->cluster);
        send_last(roster, stay);
    }
    g_clear_pointer(&roster->checkpoints, g_ptr_array_unref);
    for (guint i = 0; i < roster->stays->len; i++) {
        const Stay *stay = roster->stays->pdata[i];
        for (guint j = 0; j < stay->steps->len; j++) {
            Step *step = stay->steps->pdata[j];
            if (!step->cgroups && !step->ended_us) {
                step->ended_us = clock_boot_us();
                step->sampling = SAMPLING_OFF;
            }
        }
    }
}

gboolean roster_sweep(Roster *roster)
{
    const Capture *capture = &roster->host.capture;
    gint64 began_us = clock_boot_us();
    for (guint i = 0; i < roster->stays->len; i++)
        report_prepare_sweep(roster->stays->pdata[i]);
    tracker_begin_sweep(&roster->tracker);
    gboolean whole = capture->type->sweep(capture->source);
    if (whole)
        tracker_end_sweep(&roster->tracker, began_us);
    return whole;
}

void roster_end_if_empty(Roster *roster, Stay *stay, gint64 swept_us)
{
    gboolean may_fill = !stay->active_us && !stay->incomplete && swept_us - stay->started_us < filling_us;
    if (!stay->scheduler || stay->ended_us || stay->processes.length || stay->active_us >= swept_us ||
        may_fill)
        return;
    stay->ended_us = stay->active_us ? stay->active_us : swept_us;
    /* The next stay in these cgroups has not heard what this one has. */
    const Capture *capture = &roster->host.capture;
    if (capture->type->repeat)
        capture->type->repeat(capture->source);
}

static void give_up_naming(Stay *stay)
{
    stay->gaps[GAP_JOB_UNNAMED] |= stay->provisional;
    stay->provisional = FALSE;
}

/* Totals without a checkpoint would be counted again after a restart, so they wait for one. */
static gboolean write_checkpoint(Roster *roster, const Stay *stay)
{
    g_autoptr(GError) error = NULL;
    if (roster->state_directory && !checkpoint_write(roster->state_directory, stay, &error)) {
        log_fault(&roster->checkpoint_fault, "%s; the totals of running jobs are held back", error->message);
        return FALSE;
    }
    log_recovery(&roster->checkpoint_fault, "checkpoints are being written again");
    return TRUE;
}

void roster_report(Roster *roster, Stay *stay)
{
    gint64 now_us = clock_boot_us();
    try_naming(stay);
    if (stay->provisional && now_us - stay->started_us < naming_us)
        return;
    give_up_naming(stay);
    report_settle(stay, FALSE);
    report_queue_processes(stay, now_us);
    if (write_checkpoint(roster, stay))
        report_queue_totals(stay, FALSE);
    g_ptr_array_unref(stay_send(stay, now_us));
}

void roster_close_stay(Roster *roster, Stay *stay)
{
    observers_leaving(stay);
    g_ptr_array_remove(roster->stays, stay);
    tracker_drop(&roster->tracker, stay, TRUE);
    /* Empty cgroups from before the agent's time are no job. */
    if (stay->gaps[GAP_AGENT_LATE] && !stay->active_us) {
        stay_free(stay);
        return;
    }
    stay->ended_us = MAX(stay->ended_us, stay->sampled_us + 1);
    for (guint i = 0; i < stay->steps->len; i++) {
        Step *step = stay->steps->pdata[i];
        step->ended_us = step->ended_us ? step->ended_us : stay->ended_us;
    }
    give_up_naming(stay);
    report_prepare_sweep(stay);
    report_settle(stay, FALSE);
    report_queue_samples(stay, stay->ended_us);
    report_queue_processes(stay, stay->ended_us);
    send_last(roster, stay);
}

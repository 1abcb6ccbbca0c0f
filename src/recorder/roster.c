#include "recorder/roster.h"

#include <string.h>

#include "base/clock.h"
#include "recorder/checkpoint.h"
#include "recorder/report.h"

/* How long a stay's records wait for the scheduler's id. */
static const gint64 naming_us = 30 * SECOND_US;

void roster_init(Roster *roster, const Scheduler *schedulers, const char *state_directory)
{
    *roster = (Roster){
        .schedulers = schedulers,
        .state_directory = g_strdup(state_directory),
        .stays = g_ptr_array_new(),
        .checkpoints = state_directory ? checkpoints_load(state_directory) : g_ptr_array_new(),
    };
    tracker_init(&roster->tracker);
}

void roster_clear(Roster *roster)
{
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        roster_report(roster, stay);
        tracker_drop(&roster->tracker, stay, FALSE);
        stay_free(stay);
    }
    g_ptr_array_unref(roster->stays);
    g_clear_pointer(&roster->checkpoints, g_ptr_array_unref);
    tracker_clear(&roster->tracker);
    host_clear(&roster->host);
    g_free(roster->state_directory);
}

Stay *roster_add_stay(Roster *roster, const char *cluster, const JobPlace *place, gint64 now_us)
{
    Stay *stay = stay_new(&roster->host, cluster, place, now_us);
    stay->gaps[GAP_SHORT_PROCESSES_MISSED] = !roster->host.capture.type->exact;
    g_ptr_array_add(roster->stays, stay);
    return stay;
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

static Stay *begin_stay(Roster *roster, const Scheduler *scheduler, const JobPlace *place,
                        const CgroupEvent *event)
{
    Stay *stay = roster_add_stay(roster, scheduler->type->cluster(scheduler->self), place, event->time_us);
    stay->scheduler = scheduler;
    stay->group = event->group;
    stay->mounts = cgroup_mounts_for(event->hierarchy);
    stay->directory = g_strconcat(cgroup_mount(event->hierarchy), place->job_path, NULL);
    if (roster->checkpoints) {
        stay->incomplete = stay->meter.sampled = TRUE;
        stay->gaps[GAP_AGENT_LATE] = !checkpoints_resume(roster->checkpoints, &roster->tracker, stay);
    }
    return stay;
}

static Stay *find_stay(const Roster *roster, const char *job_path)
{
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        if (stay->cgroups && g_strcmp0(stay->meter.path, job_path) == 0)
            return stay;
    }
    return NULL;
}

static gboolean on_cgroup_added(void *context, const CgroupEvent *event)
{
    Roster *roster = context;
    g_auto(JobPlace) place = {0};
    const Scheduler *scheduler = roster->schedulers;
    while (scheduler->type && !scheduler->type->locate(scheduler->self, event->path, &place))
        scheduler++;
    /* Below systemd's manager for a user, that user makes the cgroups, and could make any number. */
    if (!scheduler->type)
        return !strstr(event->path, "/user@");
    Stay *stay = find_stay(roster, place.job_path);
    if (!stay)
        stay = begin_stay(roster, scheduler, &place, event);
    Step *step = place.step ? stay_step(stay, place.step, place.step_path, event->time_us) : NULL;
    stay->cgroups++;
    if (step) {
        step->cgroups++;
        step->meter.sampled |= roster->checkpoints != NULL;
    }
    tracker_add_group(&roster->tracker, event->group, stay, step);
    try_naming(stay);
    return step == NULL;
}

static void on_cgroup_removed(void *context, GroupId group)
{
    Roster *roster = context;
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
    if (--stay->cgroups == 0)
        stay->ended_us = membership->removed_us;
}

static void on_group_ending(void *context, GroupId group)
{
    const Membership *membership = tracker_find_group(&((Roster *)context)->tracker, group);
    if (!membership)
        return;
    membership->stay->must_read = TRUE;
    try_naming(membership->stay);
}

static void on_events_lost(void *context, GroupId group, gint64 count)
{
    Roster *roster = context;
    const Membership *membership = tracker_find_group(&roster->tracker, group);
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        if (group && (!membership || membership->stay != stay))
            continue;
        stay->gaps[GAP_EVENTS_LOST] += count;
        stay->incomplete = stay->must_read = TRUE;
    }
}

static void on_process(void *context, const ProcessEvent *event)
{
    tracker_take(&((Roster *)context)->tracker, event);
}

CaptureListener roster_listener(Roster *roster)
{
    return (CaptureListener){on_process,      on_cgroup_added, on_cgroup_removed,
                             on_group_ending, on_events_lost,  roster};
}

static void send_last(Roster *roster, Stay *stay)
{
    report_queue_totals(stay, TRUE);
    stay_send(stay, clock_boot_us());
    if (roster->state_directory)
        checkpoint_remove(roster->state_directory, stay);
    stay_free(stay);
}

static const Scheduler *scheduler_of(const Roster *roster, const char *cluster)
{
    for (const Scheduler *scheduler = roster->schedulers; scheduler && scheduler->type; scheduler++) {
        if (g_str_equal(scheduler->type->cluster(scheduler->self), cluster))
            return scheduler;
    }
    return NULL;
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
    stay_send(stay, now_us);
}

void roster_close_stay(Roster *roster, Stay *stay)
{
    g_ptr_array_remove(roster->stays, stay);
    tracker_drop(&roster->tracker, stay, TRUE);
    give_up_naming(stay);
    report_prepare_sweep(stay);
    report_settle(stay, FALSE);
    report_queue_samples(stay, stay->ended_us);
    report_queue_processes(stay, stay->ended_us);
    send_last(roster, stay);
}

#include "recorder/roster.h"

#include <malloc.h>

#include "base/clock.h"
#include "recorder/admission.h"
#include "recorder/checkpoint.h"
#include "recorder/descent.h"
#include "recorder/report.h"

/* How long a stay's records wait for the scheduler's id. */
static const gint64 naming_us = 30 * SECOND_US;

/* How long a last report is kept on disk, and how long a new job's cgroups may stay empty. */
static const gint64 keeping_us = 30 * SECOND_US, filling_us = 10 * SECOND_US;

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
        .cgroups = admission_cgroups_new(),
        .launchers = descent_launchers_new(),
        .job_gids = g_hash_table_new(NULL, NULL),
    };
    RecordOutput repeater = {.offer = repeat_last_report, .context = roster};
    roster->checkpoints = state_directory ? checkpoints_load(state_directory, repeater) : g_ptr_array_new();
    tracker_init(&roster->tracker);
}

void roster_tidy(Roster *roster)
{
    if (roster->state_directory)
        checkpoints_expire(roster->state_directory, keeping_us);
    if (roster->has_closed)
        malloc_trim(0);
    roster->has_closed = FALSE;
}

void roster_watch_files(Roster *roster, gboolean on)
{
    const Capture *capture = &roster->host.capture;
    if (on != roster->watching_files && capture->type->watch_files)
        capture->type->watch_files(capture->source, on);
    roster->watching_files = on;
}

/* An observer may look at all stays as one leaves, so none is freed before all have left. */
void roster_clear(Roster *roster)
{
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        observers_leaving(stay);
        roster_report(roster, stay);
    }
    for (guint i = 0; i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        tracker_drop(&roster->tracker, stay, FALSE);
        stay_free(stay);
    }
    g_ptr_array_unref(roster->stays);
    g_hash_table_unref(roster->cgroups);
    g_hash_table_unref(roster->launchers);
    g_hash_table_unref(roster->job_gids);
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
    stay->gaps[GAP_SHORT_PROCESSES_MISSED] = !roster->host.capture.sees_all;
    stay->gaps[GAP_HOOKS_REFUSED] = roster->host.capture.lack != NULL;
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

void roster_try_naming(Roster *roster, Stay *stay)
{
    if (!stay->provisional)
        return;
    char *job = stay_is_by_descent(stay)
                    ? descent_name_job(roster, stay)
                    : stay->scheduler->type->name_job(stay->scheduler->self, stay->directory);
    if (!job)
        return;
    g_free(stay->head->job);
    stay->head->job = job;
    stay->provisional = FALSE;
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
    if (roster->tick_us && roster->swept_us >= roster->tick_us)
        return FALSE;
    roster->swept_us = began_us;
    for (guint i = 0; i < roster->stays->len; i++)
        report_prepare_sweep(roster->stays->pdata[i]);
    tracker_begin_sweep(&roster->tracker);
    gboolean whole = capture->type->sweep(capture->source);
    tracker_end_sweep(&roster->tracker, began_us, whole);
    for (guint i = 0; !whole && i < roster->stays->len; i++) {
        Stay *stay = roster->stays->pdata[i];
        stay->gaps[GAP_PROCESSES_UNREAD] += !stay->ended_us;
    }
    descent_end_sweep(roster);
    return whole;
}

void roster_end_if_empty(Roster *roster, Stay *stay, gint64 swept_us)
{
    gboolean may_fill = !stay->active_us && !stay->incomplete && swept_us - stay->started_us < filling_us;
    if (!stay->scheduler || stay_is_by_descent(stay) || stay->ended_us || stay->processes.length ||
        stay->active_us >= swept_us || may_fill)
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
    if (roster->state_directory &&
        !checkpoint_write(roster->state_directory, &roster->tracker, stay, &error)) {
        log_fault(&roster->checkpoint_fault, "%s; the totals of running jobs are held back", error->message);
        return FALSE;
    }
    log_recovery(&roster->checkpoint_fault, "checkpoints are being written again");
    return TRUE;
}

void roster_report(Roster *roster, Stay *stay)
{
    gint64 now_us = clock_boot_us();
    roster_try_naming(roster, stay);
    if (stay_is_idle(stay) || (stay->provisional && now_us - stay->nameless_since_us < naming_us))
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
    roster->has_closed = TRUE;
    descent_close_stay(roster, stay);
    tracker_drop(&roster->tracker, stay, TRUE);
    /* Empty cgroups from before the agent's time are no job. */
    if (stay_is_by_descent(stay) ? stay_is_idle(stay) : stay->gaps[GAP_AGENT_LATE] && !stay->active_us) {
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

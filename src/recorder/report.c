#include "recorder/report.h"

#include <string.h>

#include "base/clock.h"
#include "recorder/observer.h"
#include "recorder/slot.h"
#include "recorder/tasks.h"

static gboolean is_exact(const Stay *stay)
{
    return stay->host->capture.sees_all;
}

/* With every process seen, a step that has run none of the user's holds only the scheduler's. */
static gboolean step_counts(const Stay *stay, const Step *step)
{
    return step->name && (step->has_run || !is_exact(stay) || stay->incomplete);
}

static void discount_scheduler(Stay *stay, Step *step)
{
    g_autofree char *around = step->meter.path ? g_path_get_dirname(step->meter.path) : NULL;
    if (!around || strlen(around) <= strlen(stay->meter.path))
        return;
    gint64 own_us = cgroup_read_cpu_us(&stay->mounts, step->meter.path);
    gint64 all_us = cgroup_read_cpu_us(&stay->mounts, around);
    if (own_us == UNKNOWN || all_us == UNKNOWN || all_us - own_us <= step->scheduler_cpu_us)
        return;
    stay->meter.foreign_cpu_us += all_us - own_us - step->scheduler_cpu_us;
    step->scheduler_cpu_us = all_us - own_us;
}

void report_read_cgroups(Stay *stay)
{
    stay->must_read = FALSE;
    gint64 now_us = clock_boot_us();
    if (slot_is_held(stay) && meter_read(&stay->meter, &stay->mounts))
        peak_note_reading(&stay->peak, &stay->meter.reading, now_us);
    for (guint i = 0; i < stay->steps->len; i++) {
        Step *step = stay->steps->pdata[i];
        if (step->cgroups && step_counts(stay, step))
            meter_read(&step->meter, &stay->mounts);
        if (step->cgroups)
            discount_scheduler(stay, step);
    }
}

void report_prepare_sweep(Stay *stay)
{
    meter_prepare_sweep(&stay->meter);
    for (guint i = 0; i < stay->steps->len; i++) {
        Step *step = stay->steps->pdata[i];
        meter_prepare_sweep(&step->meter);
        tasks_prepare_sweep(step);
    }
}

/* Where the start was seen, a series begins with zeros, so that its first sample gives a rate. */
static void sample_meter(Stay *stay, Meter *meter, const char *step, gint64 started_us, gint64 time_us)
{
    time_us = MAX(time_us, started_us + 1);
    SampleRecord *sample = stay_queue_sample(stay, time_us);
    sample->step = g_strdup(step);
    meter_sample(meter, sample);
    if (meter == &stay->meter)
        observers_sample(stay, sample, time_us);
    if (!meter->sampled)
        stay_begin_series(stay, sample, started_us);
    meter->sampled = TRUE;
}

static void sample_step(Stay *stay, Step *step, gint64 time_us)
{
    if (!step_counts(stay, step))
        return;
    if (step->sampling == SAMPLING_UNDECIDED) {
        step->sampling = stay->sampled_steps++ < MOST_SAMPLED_STEPS ? SAMPLING_ON : SAMPLING_OFF;
        stay->gaps[GAP_STEPS_NOT_SAMPLED] += step->sampling == SAMPLING_OFF;
    }
    if (step->sampling == SAMPLING_ON)
        sample_meter(stay, &step->meter, step->name, step->started_us, time_us);
}

static void settle_meter(Meter *meter, gboolean reconcile, gboolean with_reading)
{
    if (reconcile)
        meter_reconcile(meter);
    meter_settle(meter, with_reading);
}

/* The job's own cgroup can hold the scheduler's time for steps that have gone, so its CPU time counts only
 * where whole steps may have gone unseen. */
void report_settle(Stay *stay, gboolean swept)
{
    gboolean unseen = stay->incomplete || !is_exact(stay);
    gint64 live_steps_cpu_us = UNKNOWN;
    for (guint i = stay->steps->len; i-- > 0;) {
        Step *step = stay->steps->pdata[i];
        settle_meter(&step->meter, swept && unseen, TRUE);
        tasks_settle(step, swept && unseen);
        if (step->ended_us && step->members == 0) {
            stay->ended_steps_cpu_us += MAX(step->meter.total.cpu_us, 0);
            sample_step(stay, step, step->ended_us);
            tasks_queue_samples(stay, step, TRUE, step->ended_us);
            g_ptr_array_remove_index_fast(stay->steps, i);
        } else {
            live_steps_cpu_us = known_sum(live_steps_cpu_us, step->meter.total.cpu_us);
        }
    }
    settle_meter(&stay->meter, swept && unseen, unseen);
    gint64 steps_cpu_us = known_sum(live_steps_cpu_us, stay->ended_steps_cpu_us);
    stay->meter.total.cpu_us = known_max(stay->meter.total.cpu_us, steps_cpu_us);
    if (!swept)
        return;
    stay->incomplete = FALSE;
    gint64 summed_bytes = known_sum(stay->meter.swept_anonymous_bytes, stay->meter.swept_shared_bytes);
    if (!stay->meter.has_memory_cgroup)
        peak_note_bytes(&stay->peak, summed_bytes);
}

void report_queue_samples(Stay *stay, gint64 time_us)
{
    stay->sampled_us = time_us;
    sample_meter(stay, &stay->meter, NULL, stay->started_us, time_us);
    for (guint i = 0; i < stay->steps->len; i++) {
        Step *step = stay->steps->pdata[i];
        if (!step->ended_us)
            sample_step(stay, step, time_us);
    }
}

void report_queue_task_samples(Stay *stay, gboolean all, gint64 time_us)
{
    for (guint i = 0; i < stay->steps->len; i++)
        tasks_queue_samples(stay, stay->steps->pdata[i], all, time_us);
}

void report_queue_processes(Stay *stay, gint64 now_us)
{
    for (GList *item = stay->processes.head; item; item = item->next)
        process_refresh(item->data, now_us);
    shortlist_take(&stay->shortlist, stay->outbox);
}

gint64 report_oom_kills(const Stay *stay)
{
    gint64 counted = stay->meter.reading.oom_kills;
    if (is_exact(stay))
        return stay->oom_kills;
    return counted == UNKNOWN ? UNKNOWN : MAX(counted - stay->earlier_oom_kills - stay->foreign_oom_kills, 0);
}

static NodeTotalsRecord *make_node_totals(const Stay *stay)
{
    const Meter *meter = &stay->meter;
    NodeTotalsRecord *totals = record_new(RECORD_NODE_TOTALS);
    totals->run = stay->host->run;
    totals->scheduler = g_strdup(stay->scheduler ? stay->scheduler->type->name : NULL);
    totals->uid = stay->lent_account ? UNKNOWN : stay->uid;
    totals->kernel = g_strdup(stay->host->kernel);
    totals->processor = g_strdup(stay->host->processor);
    totals->capture = g_strdup(stay->host->capture.type->name);
    totals->usage = meter->total;
    totals->unattributed_cpu_us =
        MAX(meter->total.cpu_us, 0) - MAX(meter->seen.cpu_us, 0) + stay->nameless_cpu_us;
    if (!is_exact(stay) && (meter->path || stay->scheduler) && meter->reading.cpu_us == UNKNOWN)
        totals->unattributed_cpu_us = UNKNOWN;
    totals->processes = stay->process_count;
    totals->oom_kills = report_oom_kills(stay);
    totals->peak_memory_bytes = peak_bytes(&stay->peak, meter->has_memory_cgroup);
    totals->memory_limit_bytes = meter->reading.limit_bytes;
    return totals;
}

static void queue_software(Stay *stay, gboolean final)
{
    SurveyGaps gaps = survey_gaps(stay->survey, final);
    stay->gaps[GAP_SOFTWARE_UNREAD] = gaps.unread;
    stay->gaps[GAP_SOFTWARE_CUT] = gaps.cut + stay->link_cuts;
    survey_take_records(stay->survey, stay->host->run, stay->outbox);
}

void report_queue_totals(Stay *stay, gboolean final)
{
    if (stay->survey)
        queue_software(stay, final);
    stay->gaps[GAP_MEMORY_ESTIMATED] |= !stay->meter.has_memory_cgroup && stay->process_count > 1;
    GHashTableIter executables;
    g_hash_table_iter_init(&executables, stay->executables);
    for (Executable *executable; g_hash_table_iter_next(&executables, NULL, (void **)&executable);) {
        if (executable->changed || final)
            stay_queue(stay, record_copy(executable->totals));
        executable->changed = FALSE;
    }
    NodeTotalsRecord *totals = make_node_totals(stay);
    if (final)
        totals->ended_us = stay_real_us(stay, stay->ended_us);
    observers_report(stay, totals, final);
    stay_queue(stay, totals);
}

#include "recorder/process.h"

#include "base/clock.h"
#include "base/list.h"
#include "recorder/observer.h"
#include "recorder/tasks.h"

static Run run_new(gint64 parent_number)
{
    return (Run){.parent_number = parent_number, .usage = USAGE_UNKNOWN, .peak_bytes = UNKNOWN};
}

static void count_as_alive(const Process *process, int change)
{
    if (!process->run.executable)
        return;
    process->stay->meter.processes += change;
    process->step->meter.processes += change;
    if (!process->task)
        return;
    process->task->meter.processes += change;
    process->task->changed = TRUE;
}

Process *process_new(ProcessId id, Stay *stay, Step *step, gint64 started_us)
{
    Process *process = g_new(Process, 1);
    *process = (Process){
        .id = id,
        .uid = UNKNOWN,
        .stay = stay,
        .step = step,
        .link.data = process,
        .counted = USAGE_UNKNOWN,
        .delays = DELAYS_UNKNOWN,
        .own_peak_bytes = UNKNOWN,
        .run = run_new(UNKNOWN),
    };
    step->members++;
    g_queue_push_tail_link(&stay->processes, &process->link);
    peak_open_span(&stay->peak, &process->span, started_us);
    return process;
}

void process_free(Process *process, gint64 ended_us)
{
    if (process->task)
        process->task->ended_us = MAX(process->task->ended_us, ended_us);
    count_as_alive(process, -1);
    process->step->members--;
    g_queue_unlink(&process->stay->processes, &process->link);
    peak_close_span(&process->stay->peak, &process->span, ended_us, process->own_peak_bytes);
    process_clear_text(process);
    g_free(process);
}

void process_set_task(Process *process, Task *task)
{
    if (process->task && process->task != task)
        process->task->ended_us = clock_boot_us();
    count_as_alive(process, -1);
    process->task = task;
    count_as_alive(process, 1);
}

void process_set_step(Process *process, Step *step)
{
    process_set_task(process, NULL);
    process->task_sought = FALSE;
    count_as_alive(process, -1);
    process->step->members--;
    process->step = step;
    step->members++;
    count_as_alive(process, 1);
}

static void count_memory(Process *process, const ProcessMemory *memory, gint64 time_us)
{
    Run *run = &process->run;
    run->peak_bytes = known_max(run->peak_bytes, memory->peak_bytes);
    if (memory->lifetime_peak_bytes > process->earlier_peak_bytes)
        run->peak_bytes = known_max(run->peak_bytes, memory->lifetime_peak_bytes);
    process->file_bytes = known_max(process->file_bytes, memory->file_bytes);
    if (run->peak_bytes > process->file_bytes)
        process->own_peak_bytes = MAX(process->own_peak_bytes, run->peak_bytes - process->file_bytes);
    if (stay_is_by_descent(process->stay) && !process->inside_us)
        peak_note_bytes(&process->stay->peak, process->own_peak_bytes);
    else
        peak_note_process(&process->stay->peak, process->own_peak_bytes, time_us);
}

/* The threads that ended under an earlier run of the agent are no longer in the sum. */
static Delays advance_delays(Process *process, const Delays *now)
{
    for (Delay delay = 0; process->resumed && delay < DELAY_COUNT; delay++) {
        if (now->counts[delay] != UNKNOWN)
            process->delays.counts[delay] = MIN(process->delays.counts[delay], now->counts[delay]);
    }
    process->resumed = FALSE;
    return delays_advance(&process->delays, now);
}

/* The stay's, the step's and, unless that is NULL, the task's. */
#define METERS_OF(process)                                                                                   \
    {                                                                                                        \
        &(process)->stay->meter, &(process)->step->meter, (process)->task ? &(process)->task->meter : NULL,  \
            NULL                                                                                             \
    }

void process_count(Process *process, const ProcessEvent *event)
{
    if (process->schedulers_own)
        return;
    Stay *stay = process->stay;
    Run *run = &process->run;
    gint64 old_peak_bytes = run->peak_bytes;
    Usage more = usage_advance(&process->counted, &event->usage);
    usage_add(&run->usage, &more);
    Delays more_delays = advance_delays(process, &event->delays);
    count_memory(process, &event->memory, event->time_us);
    Meter *meters[] = METERS_OF(process);
    for (Meter **meter = meters; *meter; meter++) {
        usage_add(&(*meter)->seen, &more);
        delays_add(&(*meter)->delays, &more_delays);
    }
    if (!run->executable) {
        stay->nameless_cpu_us += MAX(more.cpu_us, 0);
        return;
    }
    ExecutableRecord *totals = run->executable->totals;
    usage_add(&totals->usage, &more);
    totals->peak_memory_bytes = known_max(totals->peak_memory_bytes, run->peak_bytes);
    if (more.cpu_us > 0 || run->peak_bytes != old_peak_bytes)
        run->changed = run->executable->changed = TRUE;
}

void process_count_swept(Process *process, const ProcessEvent *event)
{
    gint64 recent_cpu_us = MAX(event->usage.cpu_us, 0) - MAX(process->counted.cpu_us, 0);
    gint64 khz = frequencies_khz(process->stay->host->frequencies, event->processor);
    process_count(process, event);
    process->swept_anonymous_bytes = MAX(event->memory.anonymous_bytes, 0);
    process->swept_shared_bytes = MAX(event->memory.shared_bytes, 0);
    Meter *meters[] = METERS_OF(process);
    for (Meter **meter = meters; *meter; meter++)
        meter_add_swept(*meter, event, khz, recent_cpu_us);
}

static void number_run(Process *process, gboolean forked, gint64 started_us)
{
    Run *run = &process->run;
    run->forked = forked;
    run->changed = TRUE;
    run->refresh_us = 0;
    if (run->number)
        return;
    run->number = ++process->stay->last_number;
    run->started_us = started_us;
    process->stay->process_count++;
}

void process_inherit(Process *process, const Process *parent)
{
    Run *run = &process->run;
    run->executable = parent->run.executable;
    process->stay->gaps[GAP_ARGUMENTS_CUT] += !process_share_text(process, parent);
    process->image = parent->image;
    process->mount_namespace = parent->mount_namespace;
    number_run(process, TRUE, process->span.started_us);
    count_as_alive(process, 1);
}

static void count_run(Process *process)
{
    Run *run = &process->run;
    run->starts_step = !process->step->has_begun && !process->parent;
    process->step->has_begun |= run->starts_step;
    run->wants_environment = run->starts_step || run->executable->totals->runs == 0;
    run->executable->totals->runs++;
    run->executable->changed = TRUE;
}

void process_begin(Process *process, const Program *program, gboolean forked, gint64 started_us)
{
    Stay *stay = process->stay;
    Run *run = &process->run;
    gboolean resumed = run->number && !run->executable;
    count_as_alive(process, -1);
    process_clear_text(process);
    run->executable = stay_executable(stay, program->executable);
    gboolean cut = !process_keep_text(process, program);
    number_run(process, forked, started_us);
    count_as_alive(process, 1);
    if (!resumed && !forked)
        count_run(process);
    if (!resumed && cut)
        stay->gaps[GAP_ARGUMENTS_CUT]++;
    if (process_surveyed(process))
        survey_note_run(process_surveyed(process), &program->stamp, program->directory, run->arguments);
    process->step->has_run = TRUE;
    stay_note_owner(stay, process->uid);
}

const char *process_executable(const Process *process)
{
    return list_next(process->run.paths, NULL);
}

Runner process_runner(const Process *process)
{
    return (Runner){process_id_pid(process->id), process->uid, process->mount_namespace};
}

Surveyed *process_surveyed(const Process *process)
{
    return process->run.executable ? process->run.executable->surveyed : NULL;
}

void process_end_run(Process *process, const RunEnd *end)
{
    Stay *stay = process->stay;
    Run *run = &process->run;
    observers_run_ended(process, end);
    if (run->executable) {
        process_keep_ended(process, end);
        stay->gaps[GAP_TASKS_UNKNOWN] +=
            process->step->task_variable && !process->task && !process->born_in_step;
        guint slot = stay->recent_end_count++ % RECENT_ENDS;
        stay->recent_ends[slot].process = process->id;
        stay->recent_ends[slot].executable = run->executable->totals->path;
    }
    stay->gaps[GAP_ENVIRONMENTS_NOT_KEPT] += run->wants_environment;
    count_as_alive(process, -1);
    process_clear_text(process);
    *run = run_new(run->number ? run->number : run->parent_number);
}

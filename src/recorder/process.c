#include "recorder/process.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "recorder/observer.h"
#include "recorder/tasks.h"

/* For each stay, so that no number of processes makes the agent large. */
static const gsize most_text_bytes = 16 * MIB, most_link_bytes = 32 * MIB, most_environment_bytes = 16 * MIB;
static const gsize most_linked_bytes = 64 * MIB;

/* What a process keeps of its arguments once its stay has no room left. */
static const gsize few_argument_bytes = 256;

static Run run_new(gint64 parent_number)
{
    return (Run){.parent_number = parent_number, .usage = USAGE_UNKNOWN, .peak_bytes = UNKNOWN};
}

static void clear_run(Process *process)
{
    Run *run = &process->run;
    process->stay->text_bytes -= run->text_bytes;
    process->stay->link_bytes -= run->link_bytes;
    run->text_bytes = run->link_bytes = 0;
    g_clear_pointer(&run->long_arguments, g_bytes_unref);
    g_clear_pointer(&run->paths, g_bytes_unref);
    g_clear_pointer(&run->arguments, g_bytes_unref);
    g_clear_pointer(&run->ancestors, g_bytes_unref);
    g_clear_pointer(&run->environment, g_bytes_unref);
    g_clear_pointer(&run->compiler_arguments, g_bytes_unref);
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
    clear_run(process);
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

static gsize size_of(GBytes *text)
{
    return text ? g_bytes_get_size(text) : 0;
}

/* Without room it loses its directory and most of its arguments, and borrows its executable's path. Returns
 * whether it had room. */
static gboolean fit_text(Process *process)
{
    Run *run = &process->run;
    gsize size = size_of(run->paths) + size_of(run->arguments);
    if (size <= 2 * few_argument_bytes || process->stay->text_bytes + size <= most_text_bytes) {
        process->stay->text_bytes += run->text_bytes = size;
        return TRUE;
    }
    const char *executable = run->executable->totals->path;
    g_bytes_unref(run->paths);
    run->paths = g_bytes_new_static(executable, strlen(executable) + 1);
    if (size_of(run->arguments) > few_argument_bytes) {
        g_autoptr(GBytes) whole = run->arguments;
        run->arguments = list_new(g_bytes_get_data(whole, NULL), few_argument_bytes);
        run->arguments_cut |= !run->long_arguments;
    }
    return FALSE;
}

GBytes *process_hold_for_link(Process *process, GBytes *text)
{
    Stay *stay = process->stay;
    if (stay->link_bytes + size_of(text) > most_link_bytes) {
        stay->link_cuts++;
        return NULL;
    }
    stay->link_bytes += size_of(text);
    process->run.link_bytes += size_of(text);
    return g_bytes_ref(text);
}

void process_inherit(Process *process, const Process *parent)
{
    Run *run = &process->run;
    run->executable = parent->run.executable;
    run->paths = g_bytes_ref(parent->run.paths);
    run->arguments = parent->run.arguments ? g_bytes_ref(parent->run.arguments) : NULL;
    process->stay->gaps[GAP_ARGUMENTS_CUT] += !fit_text(process);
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

/* Returns whether the process's record lacks some. */
static gboolean keep_arguments(Process *process, const Program *program)
{
    Run *run = &process->run;
    gsize size = size_of(program->arguments);
    run->arguments_cut = program->cut;
    /* A list that a source has cut may have gained a NUL. */
    if (size <= MOST_ARGUMENT_BYTES + 1) {
        run->arguments = program->arguments ? g_bytes_ref(program->arguments) : NULL;
        return program->cut;
    }
    run->arguments = list_new(g_bytes_get_data(program->arguments, NULL), MOST_ARGUMENT_BYTES);
    if (process->stay->linked_bytes + size <= most_linked_bytes)
        run->long_arguments = process_hold_for_link(process, program->arguments);
    run->arguments_cut |= !run->long_arguments;
    return TRUE;
}

void process_begin(Process *process, const Program *program, gboolean forked, gint64 started_us)
{
    Stay *stay = process->stay;
    Run *run = &process->run;
    gboolean resumed = run->number && !run->executable;
    GString *paths = g_string_sized_new(128);
    list_append(paths, program->executable);
    if (program->directory)
        list_append(paths, program->directory);

    count_as_alive(process, -1);
    clear_run(process);
    run->paths = g_string_free_to_bytes(paths);
    gboolean cut = keep_arguments(process, program);
    run->executable = stay_executable(stay, program->executable);
    cut |= !fit_text(process);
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

GBytes *process_longest_arguments(const Process *process)
{
    return process->run.long_arguments ? process->run.long_arguments : process->run.arguments;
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

void process_keep_environment(Process *process, GBytes *environment, gboolean cut)
{
    Stay *stay = process->stay;
    Run *run = &process->run;
    if (!run->wants_environment || !environment || stay->environments >= KEEP_ENVIRONMENTS ||
        stay->environment_bytes + size_of(environment) > most_environment_bytes)
        return;
    run->wants_environment = FALSE;
    stay->environments++;
    stay->environment_bytes += size_of(environment);
    stay->gaps[GAP_ENVIRONMENT_CUT] += cut;
    EnvironmentRecord *record = record_new(RECORD_ENVIRONMENT);
    record->head.time_us = stay_real_us(stay, run->started_us);
    record->process_number = run->number;
    record->step = g_strdup(process->step->name);
    record->executable = g_strdup(process_executable(process));
    record->starts_step = run->starts_step;
    record->environment = g_bytes_ref(environment);
    stay_queue(stay, record);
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
    clear_run(process);
    *run = run_new(run->number ? run->number : run->parent_number);
}

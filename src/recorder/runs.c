#include "recorder/runs.h"

#include "base/clock.h"
#include "capture/proc_reader.h"
#include "recorder/sightings.h"
#include "recorder/tasks.h"

/* A fork that execs within these is one process to its user, and gets one record. */
static const gint64 prelude_cpu_us = 50 * MILLISECOND_US, prelude_us = SECOND_US;

void runs_begin(Process *process, const Program *program, const ProcessEvent *event, gint64 started_us)
{
    const Scheduler *scheduler = process->stay->scheduler;
    process->image = event->image;
    process->doubtful = FALSE;
    process->file_bytes = 0;
    process->earlier_peak_bytes = MAX(event->memory.lifetime_peak_bytes, 0);
    process->schedulers_own =
        scheduler && !process->run.number && process->run.parent_number == UNKNOWN &&
        scheduler->type->owns_process(scheduler->self, process->step->name, process->uid, program->executable,
                                      program->arguments);
    if (!process->schedulers_own)
        process_begin(process, program, event->forked, started_us);
}

void runs_end_as_replaced(Process *process, gint64 time_us)
{
    RunEnd end = run_end_new(PROCESS_REPLACED, time_us);
    process_end_run(process, &end);
}

static gboolean was_prelude(const Process *process, const ProcessEvent *event)
{
    const Run *run = &process->run;
    return run->executable && run->forked && event->usage.cpu_us < prelude_cpu_us &&
           event->time_us - run->started_us < prelude_us;
}

static gboolean is_running(const Process *process, const Program *program)
{
    return !process->run.forked && g_strcmp0(process_executable(process), program->executable) == 0;
}

/* A sweep, the launch, or a note from before the exec can come before a program's own word. */
static gboolean is_known_program(const Process *process, const ProcessEvent *event)
{
    if (event->image == process->image && event->time_us < process->known_us)
        return TRUE;
    return event->claimed && event->image && is_running(process, &event->program) &&
           (!process->run.claimed || !process->image);
}

void runs_take_exec(const Tracker *tracker, Process *process, const ProcessEvent *event)
{
    if (is_known_program(process, event)) {
        process->image = event->image;
        process->known_us = MAX(process->known_us, event->time_us);
        process->run.claimed = event->claimed;
        return;
    }
    if (was_prelude(process, event)) {
        process->run.peak_bytes = UNKNOWN;
    } else if (process->run.number) {
        ProcessEvent last_word = process_event_new(EVENT_ALIVE);
        last_word.time_us = event->time_us;
        last_word.usage = event->usage;
        last_word.delays = event->delays;
        last_word.memory.lifetime_peak_bytes = event->memory.lifetime_peak_bytes;
        process_count(process, &last_word);
        runs_end_as_replaced(process, event->time_us);
    }
    process->uid = event->uid;
    process->known_us = event->time_us;
    runs_begin(process, &event->program, event, event->time_us);
    process->run.claimed = event->claimed;
    if (!process->stay->host->capture.type->exact)
        process->run.maps_due_us = event->time_us;
    const Executable *executable = process->run.executable;
    if (executable && executable->is_linker)
        sightings_note_ancestors(tracker, process);
    if (executable && event->files_unwatched && executable->totals->runs == 1) {
        process->stay->gaps[GAP_LIBRARIES_MISSED]++;
        process->run.maps_due_us = event->time_us;
    }
}

void runs_take_environment(Process *process, GBytes *environment, gboolean cut, const Identity *identity)
{
    sightings_take_environment(process, environment, identity);
    process_keep_environment(process, environment, cut);
}

/* For a process whose exec was not seen. */
static void look_up_program(Process *process, const ProcessEvent *event)
{
    g_autoptr(Description) description = proc_describe(process->id);
    if (!description)
        return;
    /* It was announced before its exec. */
    if (!process->image && is_running(process, &description->program)) {
        process->image = event->image;
        return;
    }
    gboolean replaced = process->run.number && process->image != event->image;
    if (replaced)
        runs_end_as_replaced(process, event->time_us);
    /* It may have become a user's since the event, and its files are read as this uid. */
    process->uid = description->identity.uid;
    process->known_us = clock_boot_us();
    runs_begin(process, &description->program, event, replaced ? event->time_us : process->span.started_us);
    tasks_place(process, description->cgroups, description->environment);
    GBytes *environment = description->environment;
    runs_take_environment(process, environment,
                          environment && g_bytes_get_size(environment) >= MOST_ENVIRONMENT_BYTES,
                          &description->identity);
    if (!process->schedulers_own)
        process->run.maps_due_us = event->time_us;
}

/* With an exact source, another image is most likely an exec whose event is on its way. */
void runs_take_alive(Process *process, const ProcessEvent *event)
{
    gboolean known = process->run.executable || process->schedulers_own;
    if (event->image && (!known || event->image != process->image)) {
        if (process->doubtful || !process->stay->host->capture.type->exact)
            look_up_program(process, event);
        else
            process->doubtful = TRUE;
    }
    if (process->schedulers_own || (!process->run.executable && event->image))
        return;
    if (event->image == process->image && !event->claimed)
        sightings_look_up_libraries(process, event->time_us);
    if (event->image && !event->claimed)
        tasks_look_up(process);
    process_count_swept(process, event);
}

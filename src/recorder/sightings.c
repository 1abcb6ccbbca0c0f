#include "recorder/sightings.h"

#include "base/clock.h"
#include "base/list.h"
#include "capture/preload/note.h"
#include "capture/proc_reader.h"
#include "software/link_tools.h"

void sightings_note_ancestors(const Tracker *tracker, Process *process)
{
    const int most_ancestors = 16;
    GString *ancestors = g_string_new(NULL);
    const Process *ancestor = process;
    for (int i = 0; i < most_ancestors && (ancestor = tracker_find(tracker, ancestor->parent)) &&
                    ancestor->stay == process->stay && ancestor->run.executable;
         i++) {
        list_append(ancestors, process_executable(ancestor));
        if (!process->run.compiler_arguments && ancestor->run.arguments &&
            link_is_compiler(process_executable(ancestor)))
            process->run.compiler_arguments =
                process_hold_for_link(process, process_longest_arguments(ancestor));
        process->run.outermost_pid = process_id_pid(ancestor->id);
    }
    g_autoptr(GBytes) list = g_string_free_to_bytes(ancestors);
    process->run.ancestors = process_hold_for_link(process, list);
}

void sightings_take_environment(Process *process, GBytes *environment, const Identity *identity)
{
    Run *run = &process->run;
    if (identity)
        process->mount_namespace = identity->mount_namespace;
    if (process_surveyed(process))
        survey_note_environment(process_surveyed(process), process_runner(process), identity, environment);
    if (run->ancestors && environment && !run->environment)
        run->environment = process_hold_for_link(process, environment);
}

static void note_file(const Process *process, Runner runner, const char *path, const FileStamp *stamp,
                      gboolean mapped)
{
    if (process_surveyed(process) && !g_str_has_suffix(path, "/" PRELOAD_LIBRARY_NAME))
        survey_note_file(process_surveyed(process), runner, path, stamp, mapped);
}

/* A process can change its user or its namespace without an exec. */
void sightings_take_file(const Process *process, const ProcessEvent *event)
{
    Runner runner = process_runner(process);
    if (!event->path) {
        process->stay->gaps[GAP_ARGUMENTS_CUT]++;
        return;
    }
    if (event->mount_namespace)
        runner = (Runner){runner.pid, event->uid, event->mount_namespace};
    note_file(process, runner, event->path, &event->stamp, event->type == EVENT_LIBRARY);
}

/* A program loads most of its libraries early, so each look comes twice as late as the one before. */
void sightings_look_up_libraries(Process *process, gint64 now_us)
{
    Run *run = &process->run;
    if (!run->maps_due_us || now_us < run->maps_due_us || !process_surveyed(process))
        return;
    Runner runner = process_runner(process);
    g_autoptr(GBytes) libraries = proc_read_libraries(process->id, &runner.uid);
    for (const char *path = NULL; (path = list_next(libraries, path));)
        note_file(process, runner, path, &(FileStamp){0}, TRUE);
    run->maps_due_us = now_us + MIN(now_us - run->started_us, 10 * MINUTE_US);
}

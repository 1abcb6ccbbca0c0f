/* The paths, arguments and environments of runs, and how much of them a stay has room for. */
#include "base/list.h"
#include "base/units.h"
#include "recorder/process.h"

/* For each stay, so that no number of processes makes the agent large. */
static const gsize most_text_bytes = 16 * MIB, most_link_bytes = 32 * MIB, most_environment_bytes = 16 * MIB;
static const gsize most_linked_bytes = 64 * MIB;

/* What a process keeps of its arguments once its stay has no room left. */
static const gsize few_argument_bytes = 256;

void process_clear_text(Process *process)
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

gboolean process_keep_text(Process *process, const Program *program)
{
    GString *paths = g_string_sized_new(128);
    list_append(paths, program->executable);
    if (program->directory)
        list_append(paths, program->directory);
    process->run.paths = g_string_free_to_bytes(paths);
    gboolean cut = keep_arguments(process, program);
    return fit_text(process) && !cut;
}

gboolean process_share_text(Process *process, const Process *parent)
{
    process->run.paths = g_bytes_ref(parent->run.paths);
    process->run.arguments = parent->run.arguments ? g_bytes_ref(parent->run.arguments) : NULL;
    return fit_text(process);
}

GBytes *process_longest_arguments(const Process *process)
{
    return process->run.long_arguments ? process->run.long_arguments : process->run.arguments;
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

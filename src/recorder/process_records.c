/* The records of runs, and which of them are kept. */
#include "base/clock.h"
#include "base/list.h"
#include "recorder/process.h"

RunEnd run_end_new(ProcessOutcome outcome, gint64 time_us)
{
    return (RunEnd){outcome, time_us, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

static ProcessRecord *make_record(const Process *process, const RunEnd *end)
{
    const Run *run = &process->run;
    ProcessRecord *record = record_new(RECORD_PROCESS);
    record->number = run->number;
    record->parent_number = run->parent_number;
    record->pid = process_id_pid(process->id);
    record->parent_pid = process->parent_pid ? process->parent_pid : UNKNOWN;
    record->uid = process->uid;
    record->step = g_strdup(process->step->name);
    record->executable = g_strdup(process_executable(process));
    record->directory = g_strdup(list_next(run->paths, process_executable(process)));
    record->arguments = run->arguments ? g_bytes_ref(run->arguments) : NULL;
    record->forked = run->forked;
    record->started_us = stay_real_us(process->stay, run->started_us);
    record->ended_us = end->time_us == UNKNOWN ? UNKNOWN : stay_real_us(process->stay, end->time_us);
    record->usage = run->usage;
    record->peak_memory_bytes = run->peak_bytes;
    record->outcome = end->outcome;
    record->exit_code = end->exit_code;
    record->signal = end->signal;
    record->killer = end->killer;
    record->killer_uid = end->killer_uid;
    record->killer_pid = end->killer_pid;
    record->killer_executable = g_strdup(end->killer_executable);
    return record;
}

static void note_link(const Process *process, const RunEnd *end)
{
    const Run *run = &process->run;
    const char *linker = process_executable(process);
    if (!run->ancestors || end->exit_code != 0)
        return;
    if (run->long_arguments)
        process->stay->linked_bytes += g_bytes_get_size(run->long_arguments);
    survey_note_link(
        process_surveyed(process), (Runner){run->outermost_pid, process->uid, process->mount_namespace},
        &(LinkRun){linker, process_longest_arguments(process), list_next(run->paths, linker), run->ancestors,
                   run->environment, run->compiler_arguments, run->arguments_cut},
        stay_real_us(process->stay, end->time_us));
}

void process_keep_ended(Process *process, const RunEnd *end)
{
    Stay *stay = process->stay;
    const Run *run = &process->run;
    gboolean failed = end->outcome == PROCESS_KILLED || end->exit_code > 0;
    if (failed) {
        run->executable->totals->failures = known_sum(run->executable->totals->failures, 1);
        run->executable->changed = TRUE;
    }
    if (run->sent || run->number <= KEEP_FIRST_PROCESSES) {
        stay_queue(stay, make_record(process, end));
    } else if (failed || shortlist_is_heavy(&stay->shortlist, run->usage.cpu_us)) {
        auto_record ProcessRecord *record = make_record(process, end);
        shortlist_offer(&stay->shortlist, record);
    }
    note_link(process, end);
}

void process_refresh(Process *process, gint64 now_us)
{
    Run *run = &process->run;
    gint64 age_us = now_us - run->started_us;
    gboolean worth_keeping =
        run->sent || run->number <= KEEP_FIRST_PROCESSES ||
        (age_us > SECOND_US && shortlist_is_heavy(&process->stay->shortlist, run->usage.cpu_us));
    if (!run->executable || !run->changed || !worth_keeping || now_us < run->refresh_us)
        return;
    RunEnd running = run_end_new(PROCESS_RUNNING, UNKNOWN);
    stay_queue(process->stay, make_record(process, &running));
    run->sent = TRUE;
    run->changed = FALSE;
    run->refresh_us = now_us + process_refresh_pause_us(age_us);
}

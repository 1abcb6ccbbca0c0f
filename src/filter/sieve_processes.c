/* Single processes: judged, sampled, and never left as running. */
#include "filter/sieve.h"

static gboolean is_same_run(const ProcessRecord *a, const ProcessRecord *b)
{
    return a->forked == b->forked && g_strcmp0(a->executable, b->executable) == 0;
}

static ProcessRecord *take_from(GHashTable *running, const ProcessRecord *process)
{
    ProcessRecord *earlier = g_hash_table_lookup(running, GSIZE_TO_POINTER(process->number));
    g_hash_table_steal(running, GSIZE_TO_POINTER(process->number));
    return earlier;
}

static gboolean remember(Sieve *sieve, GHashTable *running, const ProcessRecord *process)
{
    ProcessRecord *copy = process->outcome == PROCESS_RUNNING ? sieve_hold(sieve, process) : NULL;
    if (copy)
        g_hash_table_insert(running, GSIZE_TO_POINTER(copy->number), copy);
    return copy != NULL;
}

/* A fork keeps its number when it execs, so one that was shown can go on as a program that is skipped. */
static ProcessRecord *end_as_replaced(const ProcessRecord *shown, gint64 time_us)
{
    ProcessRecord *end = record_copy(shown);
    end->head.time_us = time_us;
    end->outcome = PROCESS_REPLACED;
    return end;
}

static void count_skipped(Sieve *sieve, const ProcessRecord *process)
{
    SievedProgram *program = sieve_program(sieve, process->executable);
    sieve->has_skipped = program->has_skipped = TRUE;
    program->skipped_runs += process->forked != TRUE && tally_add(&sieve->skipped_runs, process->number);
    tally_add(&sieve->omissions.tallies[OMITTED_PROCESSES], process->number);
}

/* One that is running is not counted as left out, unless there is no room to come back to it. */
static Verdict sample(Sieve *sieve, const ProcessRecord *process, gboolean was_shown)
{
    Tally *sampled_out = &sieve->omissions.tallies[OMITTED_BY_SAMPLING];
    if (was_shown || sampling_keeps(sieve->sampling, process, process->head.time_us)) {
        tally_remove(sampled_out, process->number);
        remember(sieve, sieve->shown, process);
        return VERDICT_KEPT;
    }
    if (!tally_has(sampled_out, process->number) && !remember(sieve, sieve->unshown, process))
        tally_add(sampled_out, process->number);
    return VERDICT_NOT_SAMPLED;
}

Verdict sieve_judge_process(Sieve *sieve, const ProcessRecord *process, RecordBatch *added)
{
    ProcessRecord *shown = take_from(sieve->shown, process);
    sieve_let_go(sieve, take_from(sieve->unshown, process));
    gint64 uid = sieve->uid != UNKNOWN ? sieve->uid : process->uid;
    Verdict verdict = VERDICT_SKIPPED;
    if ((shown && is_same_run(shown, process)) ||
        sieve_keeps_run(sieve, process->executable, process->arguments, uid)) {
        sieve->has_kept = sieve_program(sieve, process->executable)->kept = TRUE;
        tally_remove(&sieve->omissions.tallies[OMITTED_PROCESSES], process->number);
        verdict = sample(sieve, process, shown != NULL);
    } else {
        count_skipped(sieve, process);
        if (shown)
            g_ptr_array_add(added, end_as_replaced(shown, process->head.time_us));
    }
    sieve_let_go(sieve, shown);
    return verdict;
}

/* An idle process is not reported again, so waiting for its next record would hide it until its end. */
void sieve_show_aged(Sieve *sieve, RecordBatch *added)
{
    GHashTableIter unshown;
    g_hash_table_iter_init(&unshown, sieve->unshown);
    for (ProcessRecord *process; g_hash_table_iter_next(&unshown, NULL, (void **)&process);) {
        if (!sampling_keeps(sieve->sampling, process, sieve->head->time_us))
            continue;
        g_hash_table_iter_steal(&unshown);
        g_hash_table_insert(sieve->shown, GSIZE_TO_POINTER(process->number), process);
        g_ptr_array_add(added, record_copy(process));
    }
}

/* Executables: their totals, and what they used, stay or go together. */
#include <string.h>

#include "filter/sieve.h"

enum {
    MOST_AGENT_RUNS = 64,
    PROGRAM_BYTES = 256, /* with its arrays and its slot */
};

void sieve_program_free(void *program)
{
    SievedProgram *sieved = program;
    g_free(sieved->environment);
    g_array_unref(sieved->totals);
    g_ptr_array_unref(sieved->held);
    g_free(sieved);
}

SievedProgram *sieve_program(Sieve *sieve, const char *path)
{
    SievedProgram *program = path ? g_hash_table_lookup(sieve->programs, path) : NULL;
    if (program)
        return program;
    if (!path || g_hash_table_size(sieve->programs) >= SIEVE_MOST_PROGRAMS) {
        sieve->stranger = (SievedProgram){0};
        return &sieve->stranger;
    }
    program = g_new0(SievedProgram, 1);
    program->totals = g_array_new(FALSE, FALSE, sizeof(SievedTotals));
    program->held = record_batch_new();
    sieve->program_bytes += PROGRAM_BYTES + strlen(path);
    g_hash_table_insert(sieve->programs, g_strdup(path), program);
    return program;
}

static SievedTotals *find_totals(const SievedProgram *program, gint64 run)
{
    for (guint i = 0; program->totals && i < program->totals->len; i++) {
        if (g_array_index(program->totals, SievedTotals, i).run == run)
            return &g_array_index(program->totals, SievedTotals, i);
    }
    return NULL;
}

void sieve_learn_totals(Sieve *sieve, const ExecutableRecord *totals)
{
    SievedProgram *program = sieve_program(sieve, totals->path);
    if (program->totals && program->totals->len < MOST_AGENT_RUNS && !find_totals(program, totals->run))
        g_array_append_vals(program->totals, &(SievedTotals){totals->run}, 1);
    SievedTotals *known = find_totals(program, totals->run);
    if (!known)
        return;
    known->runs = MAX(known->runs, totals->runs);
    known->cpu_us = MAX(known->cpu_us, totals->usage.cpu_us);
}

static gboolean were_all_runs_skipped(const SievedProgram *program)
{
    gint64 runs = 0;
    for (guint i = 0; program->totals && i < program->totals->len; i++)
        runs = known_sum(runs, g_array_index(program->totals, SievedTotals, i).runs);
    return program->has_skipped && program->skipped_runs >= runs;
}

/* A run without a record of its own has unknown arguments. */
gboolean sieve_keeps_program(Sieve *sieve, const char *path)
{
    SievedProgram *program = sieve_program(sieve, path);
    if (!program->kept && !were_all_runs_skipped(program))
        program->kept = sieve_keeps_run(sieve, path, NULL, sieve->uid);
    return program->kept;
}

static void release_held(Sieve *sieve, SievedProgram *program, RecordBatch *added)
{
    for (guint i = 0; program->held && i < program->held->len; i++) {
        sieve->held_bytes -= record_size(program->held->pdata[i]);
        g_ptr_array_add(added, record_ref(program->held->pdata[i]));
    }
    if (program->held)
        g_ptr_array_set_size(program->held, 0);
}

gboolean sieve_keeps_totals(Sieve *sieve, const ExecutableRecord *totals, RecordBatch *added)
{
    gboolean keep = sieve_keeps_program(sieve, totals->path);
    SievedProgram *program = sieve_program(sieve, totals->path);
    SievedTotals *known = find_totals(program, totals->run);
    Tally *skipped = &sieve->omissions.tallies[OMITTED_EXECUTABLES];
    if (known)
        known->skipped = !keep;
    sieve->has_kept |= keep;
    sieve->has_skipped |= !keep;
    if (keep) {
        tally_remove(skipped, tally_key(0, totals->path));
        release_held(sieve, program, added);
    } else {
        tally_add(skipped, tally_key(0, totals->path));
    }
    return keep;
}

/* A record of uses holds all that the ones before it did. */
static void drop_held_uses(Sieve *sieve, RecordBatch *held, const UsesRecord *later)
{
    for (guint i = held->len; i-- > 0;) {
        const UsesRecord *uses = held->pdata[i];
        if (uses->head.kind != RECORD_USES || uses->run != later->run ||
            uses->head.time_us > later->head.time_us)
            continue;
        sieve->held_bytes -= record_size(uses);
        g_ptr_array_remove_index_fast(held, i);
    }
}

/* A package is reported once, so it must wait here in case a later run of its interpreter is kept. */
gboolean sieve_keeps_use(Sieve *sieve, const char *path, const Record *record)
{
    if (sieve_keeps_program(sieve, path))
        return TRUE;
    RecordBatch *held = sieve_program(sieve, path)->held;
    if (!held || !conditions_use(sieve->conditions, TRAIT_ARGUMENTS))
        return FALSE;
    if (record->kind == RECORD_USES)
        drop_held_uses(sieve, held, (const void *)record);
    void *copy = sieve_hold(sieve, record);
    if (copy)
        g_ptr_array_add(held, copy);
    else if (record->kind == RECORD_PACKAGE)
        omissions_add_package(&sieve->omissions, (const void *)record);
    return FALSE;
}

gint64 sieve_skipped_cpu_us(const Sieve *sieve, gint64 run)
{
    gint64 cpu_us = 0;
    GHashTableIter programs;
    g_hash_table_iter_init(&programs, sieve->programs);
    for (SievedProgram *program; g_hash_table_iter_next(&programs, NULL, (void **)&program);) {
        const SievedTotals *totals = find_totals(program, run);
        if (totals && totals->skipped)
            cpu_us = known_sum(cpu_us, totals->cpu_us);
    }
    return cpu_us;
}

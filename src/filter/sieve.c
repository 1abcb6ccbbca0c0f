#include "filter/sieve.h"

#include "base/list.h"
#include "filter/variables.h"

Sieve *sieve_new(const Conditions *conditions, const Sampling *sampling, const Record *like, gint64 run)
{
    Sieve *sieve = g_new(Sieve, 1);
    *sieve = (Sieve){
        .conditions = conditions,
        .sampling = sampling,
        .head = record_new_like(RECORD_GAP, like),
        .uid = UNKNOWN,
        .programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sieve_program_free),
        .shown = g_hash_table_new_full(NULL, NULL, NULL, record_unref),
        .unshown = g_hash_table_new_full(NULL, NULL, NULL, record_unref),
        .omissions.run = run,
    };
    return sieve;
}

void sieve_free(Sieve *sieve)
{
    record_unref(sieve->head);
    g_free(sieve->environment);
    g_hash_table_unref(sieve->programs);
    g_hash_table_unref(sieve->shown);
    g_hash_table_unref(sieve->unshown);
    tally_clear(&sieve->skipped_runs);
    tally_clear(&sieve->hidden_trees);
    omissions_clear(&sieve->omissions);
    g_free(sieve);
}

void sieve_change_rules(Sieve *sieve, const Conditions *conditions, const Sampling *sampling)
{
    GHashTableIter programs;
    g_hash_table_iter_init(&programs, sieve->programs);
    for (SievedProgram *program; g_hash_table_iter_next(&programs, NULL, (void **)&program);) {
        program->environment =
            conditions_carry_environment(conditions, sieve->conditions, program->environment);
        program->kept = FALSE;
    }
    sieve->environment = conditions_carry_environment(conditions, sieve->conditions, sieve->environment);
    sieve->conditions = conditions;
    sieve->sampling = sampling;
}

gsize sieve_size(const Sieve *sieve)
{
    gsize size = sizeof *sieve + 1024 + sieve->held_bytes + sieve->program_bytes +
                 tally_size(&sieve->skipped_runs) + tally_size(&sieve->hidden_trees);
    for (Omission omission = 0; omission < OMISSION_COUNT; omission++)
        size += tally_size(&sieve->omissions.tallies[omission]);
    return size;
}

void *sieve_hold(Sieve *sieve, const void *record)
{
    gsize size = record_size(record);
    if (sieve->held_bytes + size > SIEVE_MOST_HELD_BYTES)
        return NULL;
    sieve->held_bytes += size;
    return record_copy(record);
}

void sieve_let_go(Sieve *sieve, void *record)
{
    sieve->held_bytes -= record ? record_size(record) : 0;
    record_unref(record);
}

/* Most variables are inherited, so the stay's first environment stands in for one that was not kept. */
Subject sieve_describe(const Sieve *sieve, Topic topic, const char *path)
{
    const SievedProgram *program = path ? g_hash_table_lookup(sieve->programs, path) : NULL;
    return (Subject){topic,
                     sieve->uid,
                     program && program->environment ? program->environment : sieve->environment,
                     {[TRAIT_HOST] = sieve->head->node, [TRAIT_PATH] = path}};
}

gboolean sieve_keeps_run(Sieve *sieve, const char *path, GBytes *arguments, gint64 uid)
{
    Subject subject = sieve_describe(sieve, ABOUT_PROGRAMS, path);
    g_autoptr(GString) line = g_string_new(NULL);
    if (arguments && conditions_use(sieve->conditions, TRAIT_ARGUMENTS)) {
        for (const char *word = NULL; (word = list_next(arguments, word));)
            g_string_append_c(g_string_append(line, word), ' ');
        subject.traits[TRAIT_ARGUMENTS] = g_string_truncate(line, MAX(line->len, 1) - 1)->str;
    }
    subject.uid = uid;
    return conditions_keep(sieve->conditions, &subject);
}

static void learn_environment(Sieve *sieve, const EnvironmentRecord *record)
{
    SievedProgram *program = sieve_program(sieve, record->executable);
    if (!sieve->environment)
        sieve->environment = conditions_match_environment(sieve->conditions, record->environment);
    if (!program->environment && program != &sieve->stranger)
        program->environment = conditions_match_environment(sieve->conditions, record->environment);
}

static void learn(Sieve *sieve, const Record *record)
{
    sieve->head->time_us = MAX(sieve->head->time_us, record->time_us);
    if (record->kind == RECORD_ENVIRONMENT) {
        learn_environment(sieve, (const void *)record);
    } else if (record->kind == RECORD_EXECUTABLE) {
        sieve_learn_totals(sieve, (const void *)record);
    } else if (record->kind == RECORD_NODE_TOTALS) {
        const NodeTotalsRecord *totals = (const void *)record;
        /* A job is root's until the first of its owner's programs runs. */
        sieve->uid = known_max(sieve->uid, totals->uid);
        sieve->ended |= totals->ended_us != UNKNOWN;
    }
}

/* A program that is built goes by the path that it would run under. */
static gboolean keeps_link(Sieve *sieve, const LinkRecord *link)
{
    if (sieve_keeps_run(sieve, link->output, link->arguments, sieve->uid != UNKNOWN ? sieve->uid : link->uid))
        return TRUE;
    sieve_hide_tree(sieve, link->output);
    tally_add(&sieve->omissions.tallies[OMITTED_LINKS],
              tally_key(tally_key(0, link->build_id), link->output));
    return FALSE;
}

static gboolean keeps_package(Sieve *sieve, const PackageRecord *package)
{
    Subject subject = sieve_describe(sieve, ABOUT_PACKAGES, package->executable);
    subject.traits[TRAIT_PACKAGE] = package->name;
    subject.traits[TRAIT_LANGUAGE] = package->language;
    subject.traits[TRAIT_PACKAGE_PATH] = package->path;
    if (conditions_keep(sieve->conditions, &subject))
        return sieve_keeps_use(sieve, package->executable, &package->head);
    sieve_hide_tree(sieve, package->path);
    omissions_add_package(&sieve->omissions, package);
    return FALSE;
}

static Verdict verdict_on(GHashTable *verdicts, gint64 process_number)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(verdicts, GSIZE_TO_POINTER(process_number)));
}

static void *pass_environment(Sieve *sieve, const EnvironmentRecord *record, GHashTable *verdicts)
{
    if (verdict_on(verdicts, record->process_number) == VERDICT_SKIPPED ||
        !sieve_keeps_program(sieve, record->executable))
        return NULL;
    return variables_filter(sieve->conditions, sieve_describe(sieve, ABOUT_VARIABLES, record->executable),
                            record, offsetof(EnvironmentRecord, environment), &sieve->omissions);
}

/* The executables' CPU time and the unattributed still add up to the job's. */
static void *pass_node_totals(const Sieve *sieve, const NodeTotalsRecord *totals)
{
    gint64 skipped_cpu_us = sieve_skipped_cpu_us(sieve, totals->run);
    if (skipped_cpu_us <= 0)
        return record_ref(totals);
    NodeTotalsRecord *copy = record_copy(totals);
    copy->unattributed_cpu_us = known_sum(copy->unattributed_cpu_us, skipped_cpu_us);
    return copy;
}

/* Returns a reference to what passes of the record, or NULL. */
static void *pass(Sieve *sieve, const Record *record, GHashTable *verdicts, RecordBatch *added)
{
    const void *whole = record;
    switch (record->kind) {
    case RECORD_PROCESS: {
        Verdict verdict = sieve_judge_process(sieve, whole, added);
        g_hash_table_insert(verdicts, GSIZE_TO_POINTER(((const ProcessRecord *)whole)->number),
                            GINT_TO_POINTER(verdict));
        return verdict == VERDICT_KEPT ? record_ref(record) : NULL;
    }
    case RECORD_EXECUTABLE:
        return sieve_keeps_totals(sieve, whole, added) ? record_ref(record) : NULL;
    case RECORD_USES:
        return sieve_keeps_use(sieve, ((const UsesRecord *)whole)->path, record) ? record_ref(record) : NULL;
    case RECORD_PACKAGE:
        return keeps_package(sieve, whole) ? record_ref(record) : NULL;
    case RECORD_LINK:
        return keeps_link(sieve, whole) ? record_ref(record) : NULL;
    case RECORD_ENVIRONMENT:
        return pass_environment(sieve, whole, verdicts);
    case RECORD_FILE:
        return sieve_keeps_file(sieve, whole) ? record_ref(record) : NULL;
    case RECORD_FAILED_CALL: {
        Verdict verdict = verdict_on(verdicts, ((const FailedCallRecord *)whole)->process_number);
        return sieve_keeps_failed_call(sieve, whole, verdict) ? record_ref(record) : NULL;
    }
    case RECORD_ERROR_OUTPUT:
        return sieve_keeps_error_output(sieve, whole) ? record_ref(record) : NULL;
    case RECORD_NODE_TOTALS:
        return pass_node_totals(sieve, whole);
    default:
        return record_ref(record);
    }
}

enum {
    ROUNDS = 3
};

/* Processes decide about their executables, and those about files and the node's totals. */
static int round_of(const Record *record)
{
    if (record->kind == RECORD_PROCESS)
        return 0;
    return record->kind == RECORD_NODE_TOTALS || record->kind == RECORD_FILE ||
                   record->kind == RECORD_FAILED_CALL || record->kind == RECORD_ERROR_OUTPUT
               ? 2
               : 1;
}

void sieve_apply(Sieve *sieve, const GPtrArray *records, RecordBatch *kept, RecordBatch *added)
{
    g_autofree void **passed = g_new0(void *, records->len);
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < records->len; i++)
        learn(sieve, records->pdata[i]);
    for (int round = 0; round < ROUNDS; round++) {
        for (guint i = 0; i < records->len; i++) {
            if (round_of(records->pdata[i]) == round)
                passed[i] = pass(sieve, records->pdata[i], verdicts, added);
        }
    }
    for (guint i = 0; i < records->len; i++) {
        if (passed[i])
            g_ptr_array_add(kept, passed[i]);
    }
    sieve_show_aged(sieve, added);
}

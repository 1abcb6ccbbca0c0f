#include "scheduler/slurm/past.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "scheduler/slurm/fields.h"

/* No id is given out twice within this time, so one of two such rows is forged. */
#define RIVALS_WITHIN_US (10 * MINUTE_US)

enum {
    MOST_REMEMBERED = 20000
};

/* The latest states by cluster and id, in two generations, so that the oldest can be forgotten at once. */
typedef struct {
    GHashTable *young, *old;
} Memory;

struct SlurmPast {
    PastJobReader *reader;
    void *data;
    PastJob current;
    gint64 steps_cpu_us;
    Memory recent;      /* only of forgeable rows */
    Memory interrupted; /* those that may have gone on, or were resized */
};

static GHashTable *generation_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, record_unref);
}

static char *key_of(const JobStateRecord *job)
{
    return g_strconcat(job->head.job, " ", job->head.cluster, NULL);
}

static void remember(Memory *memory, const JobStateRecord *job)
{
    if (g_hash_table_size(memory->young) >= MOST_REMEMBERED) {
        g_hash_table_unref(memory->old);
        memory->old = memory->young;
        memory->young = generation_new();
    }
    g_hash_table_insert(memory->young, key_of(job), record_copy(job));
}

static JobStateRecord *recall(const Memory *memory, const JobStateRecord *job)
{
    g_autofree char *key = key_of(job);
    JobStateRecord *known = g_hash_table_lookup(memory->young, key);
    return known ? known : g_hash_table_lookup(memory->old, key);
}

SlurmPast *slurm_past_new(PastJobReader *reader, void *data)
{
    SlurmPast *past = g_new(SlurmPast, 1);
    *past = (SlurmPast){reader, data, .recent = {generation_new(), generation_new()},
                        .interrupted = {generation_new(), generation_new()}};
    return past;
}

void slurm_past_free(SlurmPast *past)
{
    GHashTable *tables[] = {past->recent.young, past->recent.old, past->interrupted.young,
                            past->interrupted.old};
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    record_unref(past->current.state);
    g_free(past);
}

/* A job's own row has the sum of its steps' CPU time, but only where sacct listed them. */
void slurm_past_flush(SlurmPast *past)
{
    past->current.cpu_us = known_max(past->current.cpu_us, past->steps_cpu_us);
    if (past->current.state)
        past->reader(past->data, &past->current);
    g_clear_pointer(&past->current.state, record_unref);
}

static gint64 peak_of(char *const *fields)
{
    gint64 bytes;
    return units_parse_size(fields[SACCT_PEAK_MEMORY], &bytes) && bytes > 0 ? bytes : UNKNOWN;
}

/* The steps of a job that was left out go with it. */
static void add_step(SlurmPast *past, char *const *fields, gsize stem)
{
    const JobStateRecord *job = past->current.state;
    if (!job || strlen(job->head.job) != stem || strncmp(job->head.job, fields[SACCT_ID], stem) != 0)
        return;
    past->steps_cpu_us = known_sum(past->steps_cpu_us, slurm_cpu_time_us(fields[SACCT_CPU_TIME]));
    past->current.peak_memory_bytes = known_max(past->current.peak_memory_bytes, peak_of(fields));
}

static void correct(const SlurmPast *past, JobStateRecord *state)
{
    past->reader(past->data, &(PastJob){state, UNKNOWN, UNKNOWN, .again = TRUE});
}

static gboolean have_same_owner(const JobStateRecord *a, const JobStateRecord *b)
{
    return a->uid != UNKNOWN && b->uid != UNKNOWN ? a->uid == b->uid : g_strcmp0(a->user, b->user) == 0;
}

/* Which of the two is true cannot be told, so neither owner gets the job. */
static gboolean check_rival(SlurmPast *past, const JobStateRecord *job, GError **error)
{
    const JobStateRecord *rival = recall(&past->recent, job);
    if (!rival || have_same_owner(rival, job) ||
        ABS(rival->submitted_us - job->submitted_us) > RIVALS_WITHIN_US) {
        remember(&past->recent, job);
        return TRUE;
    }
    auto_record JobStateRecord *disowned = record_copy(rival);
    disowned->uid = UNKNOWN;
    g_clear_pointer(&disowned->user, g_free);
    g_clear_pointer(&disowned->submission_job, g_free);
    correct(past, disowned);
    return fail(error, ERROR_INVALID,
                "an earlier line gives job %s another owner, so a job's name may have forged one of them, "
                "and the job "
                "is left without an owner (run jobtrail import sacct without a file)",
                job->head.job);
}

/* A resize starts a new row, with new times, for the same attempt. */
static void join_earlier(SlurmPast *past, JobStateRecord *job)
{
    const JobStateRecord *earlier = recall(&past->interrupted, job);
    if (!earlier || !have_same_owner(earlier, job) || !slurm_accounting_follows(job, earlier))
        return;
    if (slurm_accounting_may_go_on(earlier)) {
        auto_record JobStateRecord *requeued = record_copy(earlier);
        requeued->requeued = TRUE;
        correct(past, requeued);
    } else if (job->submitted_us == earlier->ended_us) {
        job->submitted_us = earlier->submitted_us;
        job->started_us = earlier->started_us;
    }
}

/* Saved output may lack the nodes, by which a job that ran is otherwise told from one that never did. */
static JobStateRecord *parse(char *const *fields)
{
    JobStateRecord *job = slurm_accounting_parse(fields);
    gint64 started_us = slurm_time_us(fields[SACCT_STARTED]);
    if (!job || *fields[SACCT_NODES] || job->ended_us == UNKNOWN)
        return job;
    if (job->state != JOB_CANCELLED || (started_us != UNKNOWN && started_us < job->ended_us)) {
        job->started_us = started_us;
        if (job->requeued != TRUE)
            slurm_set_exit_status(job, fields[SACCT_EXIT_STATUS]);
    }
    return job;
}

static gboolean check_job(const JobStateRecord *job, char *const *fields, GError **error)
{
    if (!job && strpbrk(fields[SACCT_ID], "_+"))
        return fail(
            error, ERROR_INVALID,
            "%.40s is part of a larger job, and its own id is missing (add JobIDRaw to sacct's --format)",
            fields[SACCT_ID]);
    if (!job)
        return fail(error, ERROR_INVALID, "\"%.40s\" is no job id", fields[SACCT_ID]);
    if (job->state == JOB_UNKNOWN)
        return fail(error, ERROR_INVALID, "\"%.40s\" is no state of a job", fields[SACCT_STATE]);
    if (job->uid == UNKNOWN && !*fields[SACCT_USER])
        return fail(error, ERROR_INVALID, "it names no user");
    if (job->submitted_us == UNKNOWN || (slurm_job_is_over(job) && job->ended_us == UNKNOWN))
        return fail(error, ERROR_INVALID, "it has no time of %s",
                    job->submitted_us == UNKNOWN ? "submission" : "its end");
    return TRUE;
}

/* What slurmdbd can show for a while of a job whose end it knows, but not yet its name and owner. */
static gboolean is_stand_in(const JobStateRecord *job)
{
    return job->uid == 0 && g_strcmp0(job->name, "allocation") == 0 && !job->directory;
}

static PastRow add_job(SlurmPast *past, JobStateRecord *job, char *const *fields, GError **error)
{
    if (job->uid == UNKNOWN && (job->uid = slurm_count(job->user)) != UNKNOWN)
        g_clear_pointer(&job->user, g_free);
    join_earlier(past, job);
    if (g_str_equal(job->scheduler_state, "RESIZING")) {
        job->ended_us = slurm_time_us(fields[SACCT_ENDED]);
        remember(&past->interrupted, job);
        return PAST_ROW_TAKEN;
    }
    if (!slurm_job_is_over(job) || is_stand_in(job))
        return PAST_ROW_UNFINISHED;
    if (job->source == STATE_FROM_LOG && !check_rival(past, job, error))
        return PAST_ROW_BAD;
    if (slurm_accounting_may_go_on(job))
        remember(&past->interrupted, job);
    past->current = (PastJob){record_ref(job), slurm_cpu_time_us(fields[SACCT_CPU_TIME]), peak_of(fields)};
    past->steps_cpu_us = UNKNOWN;
    return PAST_ROW_TAKEN;
}

PastRow slurm_past_add(SlurmPast *past, const char *cluster, StateSource source, char *const *fields,
                       GError **error)
{
    gsize stem = strcspn(fields[SACCT_ID], ".");
    if (fields[SACCT_ID][stem]) {
        add_step(past, fields, stem);
        return PAST_ROW_TAKEN;
    }
    slurm_past_flush(past);
    auto_record JobStateRecord *job = parse(fields);
    if (!check_job(job, fields, error))
        return PAST_ROW_BAD;
    job->head.cluster = g_strdup(cluster);
    job->source = source;
    return add_job(past, job, fields, error);
}

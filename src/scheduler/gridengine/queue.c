#include "scheduler/gridengine/queue.h"

#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "record/wire.h"
#include "scheduler/gridengine/fields.h"

/* A job that ran between two listings has its line in the accounting file by then. */
static const gint64 missing_us = MINUTE_US;
static const gint64 most_script_bytes = 16 * MIB;

typedef struct {
    JobStateRecord *told;
    guint listing;    /* the last that had it */
    gint64 missed_us; /* since when none has; 0 while it is listed */
} Job;

struct Queue {
    const Cell *cell;
    Attempts *attempts;
    Outbox *outbox;
    char *saved_path;      /* of the waiting jobs, which may be deleted while the agent is down */
    GHashTable *jobs;      /* by id */
    GHashTable *newcomers; /* by number: a RecordBatch of the listed states that lack details */
    GQueue unasked;        /* those numbers */
    guint listing;
    gboolean changed; /* since it was saved */
};

static void job_free(void *data)
{
    record_unref(((Job *)data)->told);
    g_free(data);
}

static void keep(Queue *queue, JobStateRecord *state)
{
    Job *job = g_new(Job, 1);
    *job = (Job){record_ref(state), queue->listing};
    g_hash_table_replace(queue->jobs, state->head.job, job);
}

static void load(Queue *queue)
{
    g_autoptr(GBytes) lines = file_read(AT_FDCWD, queue->saved_path, 256 * MIB);
    g_autoptr(RecordBatch) saved = record_batch_new();
    if (lines)
        wire_decode_lines(g_bytes_get_data(lines, NULL), g_bytes_get_size(lines), saved, NULL);
    for (guint i = 0; i < saved->len; i++) {
        const Record *record = saved->pdata[i];
        if (record->kind == RECORD_JOB_STATE && record->job)
            keep(queue, saved->pdata[i]);
    }
}

Queue *queue_new(const Cell *cell, Attempts *attempts, Outbox *outbox, const char *state_directory)
{
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){cell,
                     attempts,
                     outbox,
                     g_build_filename(state_directory, "queue", NULL),
                     g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_free),
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    load(queue);
    return queue;
}

void queue_save(Queue *queue)
{
    if (!queue->changed)
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, queue->jobs);
    for (const Job *job; g_hash_table_iter_next(&jobs, NULL, (void **)&job);) {
        if (job->told->state == JOB_PENDING)
            wire_encode(&job->told->head, lines);
    }
    queue->changed = !file_replace(queue->saved_path, lines->str, lines->len, FILE_ATOMIC, NULL);
}

void queue_free(Queue *queue)
{
    g_queue_clear(&queue->unasked);
    g_hash_table_unref(queue->newcomers);
    g_hash_table_unref(queue->jobs);
    g_free(queue->saved_path);
    g_free(queue);
}

static void tell(Queue *queue, JobStateRecord *state)
{
    state->head.cluster = g_strdup(queue->cell->cluster);
    state->head.time_us = g_get_real_time();
    outbox_add(queue->outbox, state);
    keep(queue, state);
    queue->changed = TRUE;
}

/* Returns FALSE while the listing and the accounting file are at different attempts. */
static gboolean number_attempt(const Queue *queue, JobStateRecord *state, const JobStateRecord *told)
{
    gint64 last_started_us;
    state->attempt = attempts_count(queue->attempts, state, &last_started_us);
    gboolean is_rerun = state->scheduler_state && strchr(state->scheduler_state, 'R');
    gboolean is_stale = state->state == JOB_RUNNING && state->started_us <= last_started_us && !is_rerun &&
                        state->attempt > 0;
    gboolean has_moved_on =
        told && told->attempt == state->attempt && told->state == JOB_RUNNING &&
        (state->state == JOB_PENDING || (is_rerun && state->started_us != told->started_us));
    return !(is_rerun && state->attempt == 0) && !is_stale && !has_moved_on;
}

static gboolean differs(const JobStateRecord *a, const JobStateRecord *b)
{
    return g_strcmp0(a->scheduler_state, b->scheduler_state) != 0 || g_strcmp0(a->alias, b->alias) != 0 ||
           g_strcmp0(a->name, b->name) != 0 || a->attempt != b->attempt || a->started_us != b->started_us ||
           a->cpus != b->cpus || a->memory_bytes != b->memory_bytes || a->time_limit_us != b->time_limit_us;
}

static void await_details(Queue *queue, gint64 number, JobStateRecord *state)
{
    RecordBatch *states = g_hash_table_lookup(queue->newcomers, GSIZE_TO_POINTER(number));
    if (!states) {
        g_hash_table_insert(queue->newcomers, GSIZE_TO_POINTER(number), states = record_batch_new());
        g_queue_push_tail(&queue->unasked, GSIZE_TO_POINTER(number));
    }
    g_ptr_array_add(states, record_ref(state));
}

void queue_begin_listing(Queue *queue)
{
    g_queue_clear(&queue->unasked);
    g_hash_table_remove_all(queue->newcomers);
    queue->listing++;
}

void queue_take(Queue *queue, gint64 number, JobStateRecord *state)
{
    Job *job = g_hash_table_lookup(queue->jobs, state->head.job);
    gboolean is_same = job && !job->missed_us && g_strcmp0(job->told->user, state->user) == 0;
    if (is_same)
        job->listing = queue->listing;
    if (is_same && !number_attempt(queue, state, job->told))
        return;
    /* A rerun gets a new time of submission. */
    if (!is_same || state->attempt != job->told->attempt) {
        await_details(queue, number, state);
        return;
    }
    state->uid = job->told->uid;
    state->submitted_us = job->told->submitted_us;
    state->account = g_strdup(job->told->account);
    if (differs(state, job->told))
        tell(queue, state);
}

/* It has no line in the accounting file. As a guess, it yields to one that comes after all. */
static void tell_deleted(const Queue *queue, const Job *job)
{
    auto_record JobStateRecord *state = record_copy(job->told);
    state->head.time_us = g_get_real_time();
    state->source = STATE_FROM_LOG;
    state->state = JOB_CANCELLED;
    state->ended_us = job->missed_us;
    g_free(state->reason);
    state->reason = g_strdup("deleted while it waited");
    outbox_add(queue->outbox, state);
}

void queue_end_listing(Queue *queue, gint64 now_us)
{
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, queue->jobs);
    for (Job *job; g_hash_table_iter_next(&jobs, NULL, (void **)&job);) {
        if (job->listing == queue->listing)
            continue;
        job->missed_us = job->missed_us ? job->missed_us : now_us;
        gboolean waited = job->told->state == JOB_PENDING;
        if (waited && now_us - job->missed_us < missing_us)
            continue;
        if (waited)
            tell_deleted(queue, job);
        queue->changed |= waited;
        g_hash_table_iter_remove(&jobs);
    }
}

char *queue_ask_details(Queue *queue, guint most)
{
    GString *numbers = g_string_new(NULL);
    for (guint i = 0; i < most && queue->unasked.length; i++)
        g_string_append_printf(numbers, "%s%zu", i ? "," : "",
                               GPOINTER_TO_SIZE(g_queue_pop_head(&queue->unasked)));
    return g_string_free(numbers, numbers->len == 0);
}

/* Only classic spooling keeps scripts in files. */
static GBytes *read_script(const Cell *cell, gint64 number)
{
    g_autofree char *path =
        cell->master_spool ? g_strdup_printf("%s/job_scripts/%" G_GINT64_FORMAT, cell->master_spool, number)
                           : NULL;
    g_autoptr(GBytes) script = path ? file_read(AT_FDCWD, path, most_script_bytes + 1) : NULL;
    return script && (gint64)g_bytes_get_size(script) <= most_script_bytes ? g_steal_pointer(&script) : NULL;
}

/* It has the same key as the node's, and either will do. */
static void send_submission(const Queue *queue, const JobStateRecord *state, GBytes *script,
                            GBytes *environment)
{
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->head.cluster = g_strdup(queue->cell->cluster);
    submission->head.job = g_strdup(state->head.job);
    submission->head.time_us = state->submitted_us;
    submission->script = g_bytes_ref(script);
    submission->environment = g_bytes_ref(environment);
    outbox_add(queue->outbox, submission);
}

/* One task's rerun renews the whole array's time, while its running tasks keep theirs in the accounting file.
 */
void queue_take_details(Queue *queue, const QstatDetails *details)
{
    const RecordBatch *states = g_hash_table_lookup(queue->newcomers, GSIZE_TO_POINTER(details->number));
    if (!states || details->submitted_us == UNKNOWN)
        return;
    g_autoptr(GBytes) script = read_script(queue->cell, details->number);
    for (guint i = 0; i < states->len && !outbox_is_full(queue->outbox); i++) {
        JobStateRecord *state = states->pdata[i];
        state->uid = details->uid;
        state->submitted_us = details->submitted_us;
        state->account = g_strdup(details->account);
        gboolean is_renewed = state->state == JOB_RUNNING && state->started_us < state->submitted_us;
        if (is_renewed || !number_attempt(queue, state, NULL))
            continue;
        tell(queue, state);
        if (script && state->attempt == 0)
            send_submission(queue, state, script, details->environment);
    }
    g_hash_table_remove(queue->newcomers, GSIZE_TO_POINTER(details->number));
}

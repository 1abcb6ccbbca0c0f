#include "scheduler/slurm/tracker.h"

#include <string.h>

#include "base/clock.h"
#include "record/wire.h"
#include "scheduler/ledger.h"
#include "scheduler/slurm/earlier.h"
#include "scheduler/slurm/fields.h"
#include "scheduler/slurm/hostlist.h"
#include "scheduler/slurm/queue.h"

/* Slurm's times are whole seconds. */
#define ROUNDING_US (2 * SECOND_US)

typedef struct {
    JobStateRecord *record; /* as it was sent, so constant */
    gint64 round_us;        /* the last round that saw it; once unsettled, the first that did not */
} Entry;

struct SlurmTracker {
    const char *cluster;
    GHashTable *queued;    /* Entry by job id */
    GHashTable *unsettled; /* Entry by attempt_key */
    EarlierAttempts *earlier;
    gboolean has_listed; /* before that, a new job's earlier attempts may be known to another agent */
    gint64 round_us;
    Outbox *outbox;
    Ledger *ledger; /* the records delivered, which the output has redacted */
};

static void entry_free(gpointer data)
{
    record_unref(((Entry *)data)->record);
    g_free(data);
}

static void remember(GHashTable *table, char *key, JobStateRecord *record, gint64 round_us)
{
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){record_ref(record), round_us};
    g_hash_table_replace(table, key, entry);
}

static char *attempt_key(const JobStateRecord *job)
{
    return g_strdup_printf("%s %" G_GINT64_FORMAT, job->head.job, job->submitted_us);
}

/* An attempt that is cancelled during its requeue keeps the submit time of the one before. */
static void stop_seeking(SlurmTracker *tracker, const JobStateRecord *job)
{
    g_autofree char *key = attempt_key(job);
    const Entry *entry = g_hash_table_lookup(tracker->unsettled, key);
    if (entry && entry->record->attempt == job->attempt)
        g_hash_table_remove(tracker->unsettled, key);
}

static gboolean comes_before(const JobStateRecord *job, const JobStateRecord *other)
{
    if (job->submitted_us != other->submitted_us)
        return job->submitted_us < other->submitted_us;
    return job->attempt < other->attempt;
}

static void read_ledger_line(void *data, char *line)
{
    SlurmTracker *tracker = data;
    auto_record JobStateRecord *job = wire_decode(line, strlen(line), NULL);
    if (!job || job->head.kind != RECORD_JOB_STATE || !job->head.job ||
        g_strcmp0(job->head.cluster, tracker->cluster) != 0)
        return;
    stop_seeking(tracker, job);
    if (job->state == JOB_UNKNOWN && job->requeued == TRUE && job->source == STATE_FROM_QUEUE)
        remember(tracker->unsettled, attempt_key(job), job, g_get_real_time());
    const Entry *entry = g_hash_table_lookup(tracker->queued, job->head.job);
    if (entry && comes_before(job, entry->record)) {
        if (job->source == STATE_FROM_ACCOUNTING)
            earlier_attempts_find(tracker->earlier, job);
        return;
    }
    earlier_attempts_note(tracker->earlier, entry ? entry->record : NULL, job, 0, entry != NULL);
    remember(tracker->queued, g_strdup(job->head.job), job, 0);
}

static void write_entry(G_GNUC_UNUSED gpointer key, gpointer entry, gpointer lines)
{
    wire_encode(((Entry *)entry)->record, lines);
}

static void on_delivered(void *data, const RecordBatch *batch)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < batch->len; i++) {
        if (((const Record *)batch->pdata[i])->kind == RECORD_JOB_STATE)
            wire_encode(batch->pdata[i], lines);
    }
    ledger_append(((SlurmTracker *)data)->ledger, lines);
}

/* Only while the outbox is empty has all that the tracker remembers been delivered. */
static void compact_ledger(SlurmTracker *tracker)
{
    guint live = g_hash_table_size(tracker->queued) + g_hash_table_size(tracker->unsettled);
    if (!outbox_is_empty(tracker->outbox) || !ledger_is_stale(tracker->ledger, live))
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    g_hash_table_foreach(tracker->unsettled, write_entry, lines);
    g_hash_table_foreach(tracker->queued, write_entry, lines);
    ledger_replace(tracker->ledger, lines);
}

SlurmTracker *slurm_tracker_new(const SchedulerSettings *settings, const char *cluster)
{
    SlurmTracker *tracker = g_new(SlurmTracker, 1);
    *tracker = (SlurmTracker){cluster, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free),
                              earlier_attempts_new()};
    tracker->outbox = outbox_new(settings->output, cluster, "job states", on_delivered, tracker);
    tracker->ledger = ledger_open(settings->state_directory, "queue", read_ledger_line, tracker);
    return tracker;
}

void slurm_tracker_free(SlurmTracker *tracker)
{
    outbox_flush_now(tracker->outbox);
    outbox_free(tracker->outbox);
    ledger_close(tracker->ledger);
    g_hash_table_unref(tracker->queued);
    g_hash_table_unref(tracker->unsettled);
    g_hash_table_unref(tracker->earlier);
    g_free(tracker);
}

Outbox *slurm_tracker_outbox(SlurmTracker *tracker)
{
    return tracker->outbox;
}

static void set_text(char **field, const char *text)
{
    g_free(*field);
    *field = g_strdup(text);
}

/* Makes the record outrank `earlier`, if given, even when the clock has stepped back. */
static void send_record(SlurmTracker *tracker, JobStateRecord *job, const JobStateRecord *earlier)
{
    set_text(&job->head.cluster, tracker->cluster);
    job->head.time_us = MAX(tracker->round_us, earlier ? earlier->head.time_us + 1 : 0);
    outbox_add(tracker->outbox, job);
}

void slurm_tracker_begin_round(SlurmTracker *tracker, gint64 time_us)
{
    compact_ledger(tracker);
    tracker->round_us = time_us;
}

/* The queue never says why an attempt was cut short, nor when: only that it had ended by `ended_us`. */
static void close_requeued(SlurmTracker *tracker, Entry *entry, gint64 ended_us)
{
    if (entry->record->requeued == TRUE)
        return;
    JobStateRecord *closed = record_copy(entry->record);
    closed->requeued = TRUE;
    if (!slurm_job_is_over(closed)) {
        closed->state = JOB_UNKNOWN;
        closed->ended_us = known_max(MIN(ended_us, tracker->round_us), closed->started_us);
        set_text(&closed->scheduler_state, "REQUEUED");
        set_text(&closed->reason, NULL);
        remember(tracker->unsettled, attempt_key(closed), closed, tracker->round_us);
    }
    send_record(tracker, closed, entry->record);
    record_unref(entry->record);
    entry->record = closed;
}

static void note_departure(SlurmTracker *tracker, JobStateRecord *job)
{
    if (!slurm_job_is_over(job))
        remember(tracker->unsettled, attempt_key(job), job, tracker->round_us);
}

/* A requeue counts the next attempt at once, but gives it a submit time only after COMPLETING. Until then
 * the row is still about the attempt that ended, and without that one's record it cannot be placed. Returns
 * whether the row is of use. */
static gboolean see_completing(SlurmTracker *tracker, JobStateRecord *job, Entry *entry)
{
    if (!entry || entry->record->submitted_us != job->submitted_us)
        return job->attempt == 0;
    if (job->attempt > entry->record->attempt) {
        close_requeued(tracker, entry, tracker->round_us);
        return FALSE;
    }
    if (entry->record->nodes && !job->nodes)
        job->nodes = g_bytes_ref(entry->record->nodes);
    return !slurm_job_is_over(entry->record);
}

/* The command never changes, and the one that was sent has been redacted. */
static gboolean is_unchanged(const JobStateRecord *job, const JobStateRecord *sent)
{
    JobStateRecord same = *job;
    same.head = sent->head;
    same.command = sent->command;
    return record_equal(&same, sent);
}

static void see_successor(SlurmTracker *tracker, const JobStateRecord *job, Entry *entry)
{
    const JobStateRecord *former = entry->record;
    if (job->attempt <= former->attempt || job->uid != former->uid) { /* the id has been used again */
        note_departure(tracker, entry->record);
        return;
    }
    earlier_attempts_note(tracker->earlier, former, job, tracker->round_us, TRUE);
    close_requeued(tracker, entry, job->submitted_us);
}

void slurm_tracker_see(SlurmTracker *tracker, JobStateRecord *job)
{
    Entry *entry = g_hash_table_lookup(tracker->queued, job->head.job);
    if (entry)
        entry->round_us = tracker->round_us;
    if (slurm_queue_is_completing(job) && !see_completing(tracker, job, entry))
        return;
    if (entry && is_unchanged(job, entry->record))
        return;
    if (entry && (job->attempt != entry->record->attempt || job->submitted_us != entry->record->submitted_us))
        see_successor(tracker, job, entry);
    if (!entry)
        earlier_attempts_note(tracker->earlier, NULL, job, tracker->round_us, tracker->has_listed);
    stop_seeking(tracker, job);
    send_record(tracker, job, entry ? entry->record : NULL);
    remember(tracker->queued, g_strdup(job->head.job), job, tracker->round_us);
}

/* squeue folds a task that waits, also for its next attempt, into the row of its array's other waiting tasks.
 */
static gboolean is_folded(const SlurmTracker *tracker, const JobStateRecord *job)
{
    const Entry *array =
        job->alias && job->submission_job ? g_hash_table_lookup(tracker->queued, job->submission_job) : NULL;
    return array && array->round_us == tracker->round_us && array->record->state == JOB_PENDING &&
           array->record->alias && slurm_array_has_task(array->record->alias, job->alias);
}

static gboolean has_departed(G_GNUC_UNUSED gpointer id, gpointer value, gpointer data)
{
    SlurmTracker *tracker = data;
    Entry *entry = value;
    if (entry->round_us == tracker->round_us)
        return FALSE;
    if (is_folded(tracker, entry->record)) {
        if (entry->record->state != JOB_PENDING)
            close_requeued(tracker, entry, tracker->round_us);
        return FALSE;
    }
    note_departure(tracker, entry->record);
    return TRUE;
}

void slurm_tracker_end_round(SlurmTracker *tracker)
{
    g_hash_table_foreach_remove(tracker->queued, has_departed, tracker);
    tracker->has_listed = TRUE;
}

gboolean slurm_tracker_has_unsettled(const SlurmTracker *tracker)
{
    return g_hash_table_size(tracker->unsettled) + g_hash_table_size(tracker->earlier) > 0;
}

/* Who and what the job is stays as the queue said. */
static void settle(SlurmTracker *tracker, JobStateRecord *outcome, const JobStateRecord *known)
{
    outcome->attempt = known->attempt;
    outcome->requeued = known_max(outcome->requeued, known->requeued);
    set_text(&outcome->user, known->user);
    set_text(&outcome->name, known->name);
    set_text(&outcome->directory, known->directory);
    set_text(&outcome->submission_job, known->submission_job);
    record_fill(outcome, known);
    set_text(&outcome->reason, NULL);
    send_record(tracker, outcome, known);
}

/* Any user can write any line of the log. So one about a job that the queue never showed names no owner and
 * no other job's script, and must fit into the time when nobody looked. */
static gboolean make_harmless(const SlurmTracker *tracker, JobStateRecord *job, gint64 since_us)
{
    gboolean is_task = job->alias && strchr(job->alias, '_');
    gint64 first_us = is_task ? known_max(job->started_us, job->submitted_us) : job->submitted_us;
    job->uid = UNKNOWN;
    if (g_strcmp0(job->submission_job, job->head.job) != 0)
        set_text(&job->submission_job, NULL);
    return !g_hash_table_contains(tracker->queued, job->head.job) && first_us >= since_us &&
           first_us <= job->ended_us && job->ended_us <= tracker->round_us + ROUNDING_US;
}

void slurm_tracker_recover(SlurmTracker *tracker, JobStateRecord *job, gint64 unseen_since_us)
{
    if (job->ended_us == UNKNOWN || job->submitted_us == UNKNOWN)
        return;
    g_autofree char *key = attempt_key(job);
    const Entry *entry = g_hash_table_lookup(tracker->unsettled, key);
    if (entry) {
        if (job->uid == entry->record->uid) {
            settle(tracker, job, entry->record);
            g_hash_table_remove(tracker->unsettled, key);
        }
        return;
    }
    if (job->source != STATE_FROM_LOG && earlier_attempts_find(tracker->earlier, job)) {
        job->requeued = TRUE;
        send_record(tracker, job, NULL);
        return;
    }
    gint64 since_us = unseen_since_us - ROUNDING_US;
    entry = g_hash_table_lookup(tracker->queued, job->head.job);
    if (job->ended_us < since_us || (entry && entry->record->submitted_us == job->submitted_us))
        return;
    if (entry && entry->record->attempt > 0 && entry->record->uid == job->uid &&
        entry->record->submitted_us > job->submitted_us)
        job->requeued = TRUE;
    if (job->source != STATE_FROM_LOG || make_harmless(tracker, job, since_us))
        send_record(tracker, job, NULL);
}

static void close_unknown(SlurmTracker *tracker, const JobStateRecord *last_seen)
{
    auto_record JobStateRecord *closed = record_copy(last_seen);
    closed->state = JOB_UNKNOWN;
    set_text(&closed->scheduler_state, NULL);
    set_text(&closed->reason, NULL);
    send_record(tracker, closed, last_seen);
    outbox_add_gap(tracker->outbox, closed->head.job, "end-missed",
                   "Slurm forgot the job before its end was seen");
}

void slurm_tracker_give_up(SlurmTracker *tracker, gint64 patience_us)
{
    earlier_attempts_give_up(tracker->earlier, tracker->round_us, patience_us, tracker->outbox);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tracker->unsettled);
    for (const Entry *entry; g_hash_table_iter_next(&iterator, NULL, (gpointer *)&entry);) {
        if (ABS(tracker->round_us - entry->round_us) < patience_us)
            continue;
        if (!slurm_job_is_over(entry->record))
            close_unknown(tracker, entry->record);
        g_hash_table_iter_remove(&iterator);
    }
}

void slurm_tracker_forget(SlurmTracker *tracker)
{
    tracker->has_listed = FALSE;
    g_hash_table_remove_all(tracker->earlier);
    if (g_hash_table_size(tracker->queued) + g_hash_table_size(tracker->unsettled) == 0)
        return;
    g_hash_table_remove_all(tracker->queued);
    g_hash_table_remove_all(tracker->unsettled);
    g_autoptr(GString) nothing = g_string_new(NULL);
    ledger_replace(tracker->ledger, nothing);
}

#include "scheduler/htcondor/tracker.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "record/wire.h"
#include "scheduler/htcondor/attempts.h"
#include "scheduler/htcondor/submissions.h"
#include "scheduler/ledger.h"
#include "scheduler/users.h"

/* A line of the ledger starts with one of these. */
#define LINE_JOB 'j'    /* its Progress, and its last state */
#define LINE_FORGET 'f' /* a job's number */
#define LINE_QUEUE 'q'  /* this and the next are places */
#define LINE_HISTORY 'h'

typedef struct {
    Progress progress;
    JobStateRecord *told; /* its last state, which the output has redacted by the time that it is saved */
    JobStateRecord *said; /* the same as it was made, without its time; NULL after a restart */
    gboolean absent;
} Job;

struct CondorTracker {
    TrackerOptions options;
    GHashTable *jobs;    /* by number */
    GHashTable *unsaved; /* numbers */
    Outbox *outbox;
    Submissions *submissions;
    Ledger *ledger;
    LogPlaces saved;
    gint64 last_time_us;
};

static void job_free(void *pointer)
{
    Job *job = pointer;
    record_clear(&job->told);
    record_clear(&job->said);
    g_free(job);
}

static void replace_text(char **text, const char *value)
{
    g_free(*text);
    *text = g_strdup(value);
}

static void write_job(GString *lines, const Job *job)
{
    const Progress *progress = &job->progress;
    const gint64 numbers[] = {progress->phase, progress->attempt, progress->started_us, progress->runs,
                              progress->completions};
    g_string_append_c(lines, LINE_JOB);
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        g_string_append_printf(lines, "%" G_GINT64_FORMAT " ", numbers[i]);
    wire_encode(job->told, lines);
}

static void read_job(CondorTracker *tracker, char *line)
{
    Progress progress;
    gint64 *numbers[] = {&progress.phase, &progress.attempt, &progress.started_us, &progress.runs,
                         &progress.completions};
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (!text_to_integer(strsep(&line, " "), numbers[i]))
            return;
    }
    auto_record JobStateRecord *told = line ? wire_decode(line, strlen(line), NULL) : NULL;
    if (!told || told->head.kind != RECORD_JOB_STATE || !told->alias)
        return;
    Job *job = g_new(Job, 1);
    *job = (Job){progress, record_ref(told)};
    g_hash_table_replace(tracker->jobs, g_strdup(told->alias), job);
}

static void read_ledger_line(void *data, char *line)
{
    CondorTracker *tracker = data;
    if (*line == LINE_JOB)
        read_job(tracker, line + 1);
    else if (*line == LINE_FORGET)
        g_hash_table_remove(tracker->jobs, line + 1);
    else if (*line == LINE_QUEUE || *line == LINE_HISTORY)
        replace_text(*line == LINE_QUEUE ? &tracker->saved.queue : &tracker->saved.history, line + 1);
}

static void ignore_delivery(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const RecordBatch *batch)
{
}

CondorTracker *condor_tracker_new(const SchedulerSettings *settings, TrackerOptions options,
                                  LogPlaces *places)
{
    CondorTracker *tracker = g_new(CondorTracker, 1);
    *tracker =
        (CondorTracker){options, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, job_free),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        outbox_new(settings->output, options.cluster, "job states", ignore_delivery, NULL)};
    tracker->submissions = submissions_new(options.spool, tracker->outbox);
    tracker->ledger = ledger_open(settings->state_directory, options.ledger, read_ledger_line, tracker);
    *places = (LogPlaces){g_strdup(tracker->saved.queue), g_strdup(tracker->saved.history)};
    return tracker;
}

void condor_tracker_free(CondorTracker *tracker)
{
    ledger_close(tracker->ledger);
    submissions_free(tracker->submissions);
    outbox_free(tracker->outbox);
    g_hash_table_unref(tracker->unsaved);
    g_hash_table_unref(tracker->jobs);
    g_free(tracker->saved.queue);
    g_free(tracker->saved.history);
    g_free(tracker);
}

Outbox *condor_tracker_outbox(CondorTracker *tracker)
{
    return tracker->outbox;
}

static void tell(CondorTracker *tracker, Job *job, JobStateRecord *state)
{
    if (job->said && record_equal(job->said, state))
        return;
    record_clear(&job->said);
    record_clear(&job->told);
    job->said = record_ref(state);
    job->told = record_copy(state);
    job->told->head.time_us = tracker->last_time_us = MAX(g_get_real_time(), tracker->last_time_us + 1);
    outbox_add(tracker->outbox, job->told);
}

static void end_as_unknown(CondorTracker *tracker, Job *job)
{
    auto_record JobStateRecord *state = record_copy(job->told);
    state->state = JOB_UNKNOWN;
    state->ended_us = g_get_real_time();
    g_clear_pointer(&state->scheduler_state, g_free);
    g_clear_pointer(&state->reason, g_free);
    tell(tracker, job, state);
    outbox_add_gap(tracker->outbox, state->head.job, "end-missed",
                   "the job left the queue unseen, and the history does not have it");
}

/* A schedd that has lost its spool gives out the same numbers again, and an owner can edit QDate. */
static Job *find_job(CondorTracker *tracker, const JobStateRecord *described)
{
    Job *job = g_hash_table_lookup(tracker->jobs, described->alias);
    if (job && job->told->submitted_us == described->submitted_us &&
        g_strcmp0(job->told->user, described->user) == 0)
        return job;
    if (job && job->told->ended_us == UNKNOWN)
        end_as_unknown(tracker, job);
    job = g_new0(Job, 1);
    g_hash_table_replace(tracker->jobs, g_strdup(described->alias), job);
    return job;
}

static void note_undescribed(CondorTracker *tracker, const ClassAd *ad)
{
    g_autofree char *number = job_ad_number(ad);
    g_autofree char *id = number ? job_ad_raw_id(tracker->options.schedd, number) : NULL;
    if (id)
        outbox_add_gap(tracker->outbox, id, "accounting-missed", "the job's ad lacks its Owner or QDate");
}

void condor_tracker_look(CondorTracker *tracker, const ClassAd *ad)
{
    auto_record JobStateRecord *described =
        job_ad_describe(ad, tracker->options.cluster, tracker->options.schedd);
    if (!described) {
        note_undescribed(tracker, ad);
        return;
    }
    Job *job = find_job(tracker, described);
    if (!job->told && job_ad_has_cut_text(ad))
        outbox_add_gap(tracker->outbox, described->head.job, "text-cut",
                       "the job's name, arguments or paths were too long to keep whole");
    described->source = STATE_FROM_QUEUE;
    described->uid = job->told ? job->told->uid : users_uid_of(described->user);
    described->submission_job = job->told && job->told->submission_job
                                    ? g_strdup(job->told->submission_job)
                                    : submissions_add(tracker->submissions, ad, described);

    g_autoptr(RecordBatch) states = record_batch_new();
    if (attempts_advance(&job->progress, ad, described, states) > 0)
        outbox_add_gap(tracker->outbox, described->head.job, "attempts-missed",
                       "the schedd's log no longer told how each earlier attempt ended");
    if (states->len == 0 && !job->told) {
        described->attempt = job->progress.attempt;
        described->state = JOB_PENDING;
        g_ptr_array_add(states, record_ref(described));
    }
    for (guint i = 0; i < states->len; i++)
        tell(tracker, job, states->pdata[i]);
    g_hash_table_add(tracker->unsaved, g_strdup(described->alias));
}

void condor_tracker_sweep(CondorTracker *tracker, const CondorQueue *queue)
{
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, tracker->jobs);
    for (gpointer number, value; g_hash_table_iter_next(&jobs, &number, &value);) {
        Job *job = value;
        gboolean was_absent = job->absent;
        job->absent = !condor_queue_has(queue, number);
        if (!job->absent || !was_absent)
            continue;
        if (job->told->ended_us == UNKNOWN)
            end_as_unknown(tracker, job);
        g_hash_table_add(tracker->unsaved, g_strdup(number));
        g_hash_table_iter_remove(&jobs);
    }
}

static void write_place(GString *lines, char kind, const char *place, char **saved, gboolean always)
{
    if (!place || (!always && g_strcmp0(place, *saved) == 0))
        return;
    g_string_append_printf(lines, "%c%s\n", kind, place);
    replace_text(saved, place);
}

/* The places come last, so that a ledger that is cut short skips nothing. */
void condor_tracker_save(CondorTracker *tracker, const LogPlaces *places)
{
    gboolean afresh = ledger_is_stale(tracker->ledger, g_hash_table_size(tracker->jobs));
    g_autoptr(GString) lines = g_string_new(NULL);
    GHashTableIter numbers;
    g_hash_table_iter_init(&numbers, afresh ? tracker->jobs : tracker->unsaved);
    for (gpointer number; g_hash_table_iter_next(&numbers, &number, NULL);) {
        const Job *job = g_hash_table_lookup(tracker->jobs, number);
        if (job)
            write_job(lines, job);
        else
            g_string_append_printf(lines, "%c%s\n", LINE_FORGET, (const char *)number);
    }
    g_hash_table_remove_all(tracker->unsaved);
    write_place(lines, LINE_QUEUE, places->queue, &tracker->saved.queue, afresh);
    write_place(lines, LINE_HISTORY, places->history, &tracker->saved.history, afresh);
    (afresh ? ledger_replace : ledger_append)(tracker->ledger, lines);
}

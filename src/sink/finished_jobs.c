#include "sink/finished_jobs.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "sink/notes.h"
#include "sink/owed_jobs.h"
#include "store/binding.h"
#include "store/store.h"

enum {
    MOST_OWED = 10000, /* beyond these, records wait in the journal */
    MOST_REMEMBERED = 20000,
};

struct FinishedJobs {
    char *section;
    JobConsumer consumer;
    gint64 interval_us;
    gint64 wait_us;
    Store *store;
    OwedJobs owed;
    GHashTable *sent; /* fingerprints, since several sources tell of each end */
    gint64 next_round_us;
};

/* What was added since the last send. */
typedef struct {
    FinishedJobs *jobs;
    GPtrArray *settled; /* OwedJob */
    GPtrArray *fingerprints;
    const OwedJob *current;
    gboolean patient; /* the current id's nodes may still report */
    gboolean waiting; /* and some have not */
} Round;

gboolean job_is_finished(const Job *job)
{
    const JobStateRecord *state = job->state;
    return state->ended_us != UNKNOWN && state->state != JOB_PENDING && state->state != JOB_RUNNING &&
           state->source != UNKNOWN && state->source != STATE_FROM_IMPORT;
}

FinishedJobs *finished_jobs_open(const SinkSettings *settings, const JobConsumer *consumer, GError **error)
{
    FinishedJobs *jobs = g_new(FinishedJobs, 1);
    *jobs = (FinishedJobs){
        .section = g_ascii_strdown(settings->section, -1),
        .consumer = *consumer,
        .interval_us = config_number(settings->config, settings->section, "interval"),
        .wait_us = config_number(settings->config, settings->section, "wait"),
        .sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_autofree char *interval_place = config_place(settings->config, settings->section, "interval");
    if (!interval_place && consumer->usual_interval_us > 0)
        jobs->interval_us = consumer->usual_interval_us;
    g_autofree char *path = sink_note_path(settings, "owed", error);
    if (path && owed_jobs_load(&jobs->owed, path, error) &&
        (jobs->store = store_open(settings->data_directory, STORE_WRITE, error)))
        return jobs;
    finished_jobs_close(jobs);
    return NULL;
}

void finished_jobs_close(FinishedJobs *jobs)
{
    g_clear_pointer(&jobs->store, store_close);
    owed_jobs_clear(&jobs->owed);
    g_hash_table_unref(jobs->sent);
    g_free(jobs->section);
    g_free(jobs);
}

/* A stay's last run is the one that tells of its end. */
static gboolean nodes_have_reported(const Job *job)
{
    g_autoptr(GHashTable) reported = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < job->nodes->len; i++) {
        const NodeTotalsRecord *totals = job->nodes->pdata[i];
        if (totals->ended_us != UNKNOWN)
            g_hash_table_add(reported, totals->head.node);
        else
            g_hash_table_remove(reported, totals->head.node);
    }
    for (const char *node = NULL; (node = list_next(job->state->nodes, node));) {
        if (!g_hash_table_contains(reported, node))
            return FALSE;
    }
    return TRUE;
}

static char *fingerprint(const Job *job)
{
    const JobStateRecord *state = job->state;
    return g_strdup_printf("%s %s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %u %u %u %u",
                           state->head.cluster, state->head.job, state->started_us, state->state,
                           job->usage.cpu_us, job->nodes->len, job->executables->len, job->uses->len,
                           job->mounts->len);
}

static gboolean consider(void *context, const Job *job, G_GNUC_UNUSED GError **error)
{
    Round *round = context;
    if (!g_str_equal(job->state->head.job, round->current->job) || !job_is_finished(job))
        return TRUE;
    if (round->patient && !nodes_have_reported(job)) {
        round->waiting = TRUE;
        return TRUE;
    }
    g_autofree char *mark = fingerprint(job);
    if (!g_hash_table_contains(round->jobs->sent, mark)) {
        round->jobs->consumer.add(round->jobs->consumer.context, job);
        g_ptr_array_add(round->fingerprints, g_steal_pointer(&mark));
    }
    return TRUE;
}

/* An id whose job is still running is settled too: its end will be news. */
static gboolean examine(Round *round, OwedJob *owed, gboolean hurried, GError **error)
{
    gint64 waited_us = g_get_real_time() - owed->noted_us;
    round->current = owed;
    round->patient = !hurried && ABS(waited_us) < round->jobs->wait_us;
    round->waiting = FALSE;
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = owed->cluster;
    filter.job = owed->job;
    filter.since_us = owed->since_us;
    filter.all_attempts = TRUE;
    g_autoptr(GError) failure = NULL;
    store_visit_jobs(round->jobs->store, &(Viewer){.administrator = TRUE}, &filter,
                     JOB_PART_TOTALS | JOB_PART_SOFTWARE, consider, round, &failure);
    if (g_error_matches(failure, ERROR_DOMAIN, ERROR_INVALID)) {
        log_line("[%s] cannot send job %s: %s", round->jobs->section, owed->job, failure->message);
    } else if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    if (!round->waiting)
        g_ptr_array_add(round->settled, owed);
    return TRUE;
}

static gboolean send_added(Round *round, GError **error)
{
    FinishedJobs *jobs = round->jobs;
    gboolean sent = round->fingerprints->len == 0 || jobs->consumer.send(jobs->consumer.context, error);
    gboolean changed = sent && round->settled->len > 0;
    if (g_hash_table_size(jobs->sent) > MOST_REMEMBERED)
        g_hash_table_remove_all(jobs->sent);
    for (guint i = 0; sent && i < round->fingerprints->len; i++)
        g_hash_table_add(jobs->sent, g_strdup(round->fingerprints->pdata[i]));
    for (guint i = 0; sent && i < round->settled->len; i++)
        g_hash_table_remove(jobs->owed.set, round->settled->pdata[i]);
    g_ptr_array_set_size(round->fingerprints, 0);
    g_ptr_array_set_size(round->settled, 0);
    return changed ? owed_jobs_save(&jobs->owed, error) : sent;
}

static int earliest_noted_first(const void *first, const void *second)
{
    const OwedJob *a = first, *b = second;
    return (a->noted_us > b->noted_us) - (a->noted_us < b->noted_us);
}

/* The `hurried` ids that have waited longest wait no longer for their nodes. */
static gboolean run_round(FinishedJobs *jobs, guint hurried, GError **error)
{
    g_autoptr(GPtrArray) settled = g_ptr_array_new();
    g_autoptr(GPtrArray) fingerprints = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GList) ids = g_list_sort(g_hash_table_get_keys(jobs->owed.set), earliest_noted_first);
    Round round = {jobs, settled, fingerprints};
    gboolean going = TRUE;
    guint place = 0;
    for (const GList *id = ids; going && id; id = id->next, place++)
        going = examine(&round, id->data, place < hurried, error) &&
                (fingerprints->len < jobs->consumer.most_jobs || send_added(&round, error));
    if (!send_added(&round, going ? error : NULL) || !going)
        return FALSE;
    jobs->next_round_us = g_get_monotonic_time() + MIN(jobs->interval_us, DAY_US);
    return TRUE;
}

gboolean finished_jobs_idle(FinishedJobs *jobs, GError **error)
{
    return g_get_monotonic_time() < jobs->next_round_us || run_round(jobs, 0, error);
}

static gboolean make_room(FinishedJobs *jobs, GError **error)
{
    return g_hash_table_size(jobs->owed.set) < MOST_OWED || run_round(jobs, MOST_OWED / 2, error);
}

/* A time that the job in question outlasted, if the record tells of an end; else UNKNOWN. */
static gint64 news_of_end(const void *record)
{
    const Record *head = record;
    if (!head->cluster || !head->job)
        return UNKNOWN;
    if (head->kind == RECORD_JOB_STATE)
        return ((const JobStateRecord *)record)->ended_us;
    gboolean left =
        head->kind == RECORD_NODE_TOTALS && ((const NodeTotalsRecord *)record)->ended_us != UNKNOWN;
    return left ? head->first_seen_us : UNKNOWN;
}

static gboolean note_ends(FinishedJobs *jobs, const RecordBatch *batch, GError **error)
{
    gboolean changed = FALSE;
    for (guint i = 0; i < batch->len; i++) {
        const Record *record = batch->pdata[i];
        gint64 time_us = news_of_end(record);
        if (time_us == UNKNOWN)
            continue;
        owed_jobs_add(&jobs->owed, &(OwedJob){record->cluster, record->job,
                                              time_bounded(time_us) - BINDING_SLACK_US, g_get_real_time()});
        changed = TRUE;
    }
    return !changed || owed_jobs_save(&jobs->owed, error);
}

static gboolean is_wanted(const FinishedJobs *jobs, const Record *record)
{
    switch (record->kind) {
    case RECORD_JOB_STATE:
    case RECORD_NODE_TOTALS:
    case RECORD_EXECUTABLE:
    case RECORD_USES:
    case RECORD_PACKAGE:
        return TRUE;
    case RECORD_MOUNT:
    case RECORD_GPU:
        return jobs->consumer.wants_all_totals;
    case RECORD_GAP:
        return jobs->consumer.wants_all_totals &&
               g_strcmp0(((const GapRecord *)record)->cause, "sink-rejected") != 0;
    default:
        return FALSE;
    }
}

/* The store's own sink may be behind, or absent, and applying a record twice changes nothing. What the
 * journal dropped for this sink is no gap in the store. */
static gboolean apply_totals(FinishedJobs *jobs, const RecordBatch *batch, GError **error)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (guint i = 0; i < batch->len; i++) {
        RecordKind kind = ((const Record *)batch->pdata[i])->kind;
        const GapRecord *gap = kind == RECORD_GAP ? batch->pdata[i] : NULL;
        gboolean is_loss = gap && gap->cause && g_str_has_prefix(gap->cause, "journal-");
        if (!is_loss && is_wanted(jobs, batch->pdata[i]))
            g_ptr_array_add(wanted, batch->pdata[i]);
    }
    return wanted->len == 0 || store_apply(jobs->store, wanted, error);
}

SinkResult finished_jobs_deliver(FinishedJobs *jobs, const RecordBatch *batch, GError **error)
{
    if (!make_room(jobs, error))
        return SINK_RETRY;
    GError *failure = NULL;
    if (!apply_totals(jobs, batch, &failure))
        return sink_result_of(failure, error);
    return note_ends(jobs, batch, error) ? SINK_DELIVERED : SINK_RETRY;
}

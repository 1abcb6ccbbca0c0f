#include "api/case.h"

#include "api/document.h"
#include "base/list.h"
#include "insight/health.h"
#include "store/storage.h"
#include "store/thinning.h"

/* Samples are read back from the job's end until its nodes add up to this much time. */
#define MOST_NODE_TIME_US (100 * HOUR_US)

/* Up to this, a job with idle CPUs has all its samples of whole nodes read, to find its busiest phase. */
#define MOST_IDLE_NODE_TIME_US (10000 * HOUR_US)

enum {
    ROWS_OF_JOB = 60, /* in each series, before the last stretch and again in it */
    MOST_NODES_WITH_TASKS = 64,
};

static gboolean add_thinned(RecordBatch *samples, const Job *job, const Series *series, const SampleRow *rows,
                            guint count, GError **error)
{
    if (count == 0)
        return TRUE;
    guint wanted = series->step ? 1 : ROWS_OF_JOB;
    g_autoptr(GArray) kept = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(SampleRow)), rows, count);
    if (count > wanted)
        rows_thin(kept, MAX(rows[count - 1].time_us / wanted - rows[0].time_us / wanted, 1));
    Series thinned = *series;
    thinned.rows = (SampleRow *)kept->data;
    thinned.count = kept->len;
    return series_to_records(samples, job, &thinned, error);
}

static gboolean take_series(void *context, const Job *job, const Series *series, GError **error)
{
    const Job *examined = context;
    RecordBatch *samples = examined->samples;
    /* "last" may have come to mean another job since. */
    if (g_strcmp0(job->state->head.job, examined->state->head.job) != 0)
        return TRUE;
    guint early = series->count - 1;
    gint64 last_us = series->rows[early].time_us;
    while (early > 0 && (guint64)last_us - (guint64)series->rows[early - 1].time_us <= CASE_LAST_STRETCH_US)
        early--;
    if (series->step)
        early = 0;
    return add_thinned(samples, job, series, series->rows, early, error) &&
           add_thinned(samples, job, series, series->rows + early, series->count - early, error);
}

static gboolean add_samples(const Request *request, Job *job, guint kinds, gint64 node_time_us,
                            GError **error)
{
    SeriesFilter filter = SERIES_FILTER_INIT;
    filter.kinds = kinds;
    filter.recent_us = MAX(node_time_us / job->nodes->len, CASE_LAST_STRETCH_US);
    JobSelector selector = {job->state->head.cluster, request_text(request, "job"), job->state->attempt};
    return store_visit_series(request->store, request->viewer, &selector, &filter, take_series, job, error);
}

static gboolean load_samples(const Request *request, Job *job, GError **error)
{
    guint kinds = SERIES_JOB | SERIES_STEP | SERIES_SOURCE(SOURCE_MOUNT) | SERIES_SOURCE(SOURCE_GPU);
    if (job->nodes->len <= MOST_NODES_WITH_TASKS)
        kinds |= SERIES_TASK;
    return job->nodes->len == 0 || add_samples(request, job, kinds, MOST_NODE_TIME_US, error);
}

static gboolean has_idle_cpus(const Findings *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        if (((Finding *)findings->pdata[i])->code == CODE_IDLE_CPUS)
            return TRUE;
    }
    return FALSE;
}

static gboolean lacks_phases(const Examined *examined)
{
    const JobStateRecord *state = examined->job->state;
    double node_us = ((double)state->ended_us - (double)state->started_us) * examined->job->nodes->len;
    return state->state == JOB_COMPLETED && node_us > MOST_NODE_TIME_US &&
           node_us <= MOST_IDLE_NODE_TIME_US && has_idle_cpus(examined->findings);
}

static gboolean is_of_whole_node(const SampleRecord *sample)
{
    return !sample->step && sample->source == UNKNOWN;
}

static int by_stay(const void *first, const void *second)
{
    const Record *a = *(void *const *)first, *b = *(void *const *)second;
    int order = g_strcmp0(a->node, b->node);
    return order ? order : (a->first_seen_us > b->first_seen_us) - (a->first_seen_us < b->first_seen_us);
}

static gboolean load_phases(const Request *request, Job *job, GError **error)
{
    g_autoptr(RecordBatch) recent = job->samples;
    job->samples = record_batch_new();
    gboolean loaded = add_samples(request, job, SERIES_JOB, MOST_IDLE_NODE_TIME_US, error);
    for (guint i = 0; i < recent->len; i++) {
        if (!is_of_whole_node(recent->pdata[i]))
            g_ptr_array_add(job->samples, record_ref(recent->pdata[i]));
    }
    g_ptr_array_sort(job->samples, by_stay); /* which is stable */
    return loaded;
}

static void take_span(void *spans, const MountHealthRecord *span)
{
    g_ptr_array_add(spans, record_copy(span));
}

static GBytes *list_reporting_nodes(const Job *job)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    GString *nodes = g_string_new(NULL);
    for (guint i = 0; i < job->nodes->len; i++) {
        const Record *totals = job->nodes->pdata[i];
        if (totals->node && g_hash_table_add(listed, totals->node))
            list_append(nodes, totals->node);
    }
    return g_string_free_to_bytes(nodes);
}

/* A job that exits by itself was not held by a mount, though it may have been refused by one. */
static gboolean can_have_met_bad_mount(const Job *job)
{
    const JobStateRecord *state = job->state;
    if (job->nodes->len == 0 || state->state == JOB_COMPLETED || state->state == JOB_PENDING)
        return FALSE;
    gboolean can =
        state->state != JOB_FAILED || state->signal > 0 || state->exit_code <= 0 || state->exit_code > 128;
    for (guint i = 0; !can && i < job->failed_calls->len; i++)
        can = is_error_of_mount(((const FailedCallRecord *)job->failed_calls->pdata[i])->error);
    return can;
}

/* Spans are the same for every viewer, so a finding may name only a mount that the job itself used. */
static gboolean load_mount_health(const Request *request, const Examined *examined, GError **error)
{
    const Job *job = examined->job;
    const JobStateRecord *state = job->state;
    if (!can_have_met_bad_mount(job))
        return TRUE;
    g_autoptr(GBytes) nodes = list_reporting_nodes(job);
    gint64 until_us = state->ended_us > 0 ? state->ended_us : g_get_real_time();
    HealthFilter filter = {state->head.cluster, until_us - CASE_LAST_STRETCH_US - HEALTH_LASTS_US, until_us,
                           .nodes = nodes};
    return store_visit_mount_health(request->store, &filter, take_span, examined->mount_health, error);
}

void examined_free(Examined *examined)
{
    g_clear_pointer(&examined->findings, g_ptr_array_unref);
    g_ptr_array_unref(examined->mount_health);
    job_free(examined->job);
    g_free(examined);
}

Examined *request_examine_job(const Request *request, ProviderSearch among, GError **error)
{
    Job *job = request_load_job(request, CASE_PARTS & ~JOB_PART_SAMPLES, error);
    if (!job)
        return NULL;
    g_autoptr(Examined) examined = g_new(Examined, 1);
    *examined = (Examined){job, record_batch_new()};
    if (!load_samples(request, job, error) || !load_mount_health(request, examined, error))
        return NULL;
    examined->findings = findings_for(&(Case){job, thresholds_of_site(), examined->mount_health});
    if (lacks_phases(examined)) {
        if (!load_phases(request, job, error))
            return NULL;
        g_ptr_array_unref(examined->findings);
        examined->findings = findings_for(&(Case){job, thresholds_of_site(), examined->mount_health});
    }
    return providers_advise(request, job, among, examined->findings, error) ? g_steal_pointer(&examined)
                                                                            : NULL;
}

void document_put_findings(json_t *document, const Findings *findings)
{
    json_t *array = json_put_array(document, "findings");
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        json_t *object = json_add_object(array);
        json_put_text(object, "code", finding_code_names[finding->code]);
        json_put_text(object, "kind", finding_kind_names[finding_code_kind(finding->code)]);
        json_put_text(object, "summary", finding->summary);
        json_put_text(object, "evidence", finding->evidence);
        json_put_text(object, "advice", finding->advice);
        json_put_text(object, "node", finding->node);
        json_put_text(object, "executable", finding->executable);
        json_put_number(object, "pid", finding->pid);
        json_put_text(object, "subject", finding->subject);
        document_put_time(object, "time", finding->time_us, CLOCK_MILLISECONDS);
        json_put_text(object, "request", finding->request);
        document_put_seconds(object, "wasted_core_seconds", finding->wasted_core_us);
        document_put_seconds(object, "wasted_gpu_seconds", finding->wasted_gpu_us);
    }
}

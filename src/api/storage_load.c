/* What each job did on each mount, from its series. */
#include <math.h>

#include "api/rates.h"
#include "api/storage_survey.h"
#include "base/clock.h"

/* How far before a span to look for the sample that its first interval begins with. */
#define LEAD_US (5 * MINUTE_US)

/* The demand in an episode is that of its end, and is set against that of the time before it. */
#define DURING_US (3 * MINUTE_US)
#define BEFORE_US (10 * MINUTE_US)

/* A probe or a sample may be this late in showing what has begun. */
#define LAG_US (20 * SECOND_US)

enum {
    STORM_CALLS = 10000,
    STORM_CALLS_PER_SECOND = 1000,
    SPARE_JOBS = 1000,
    USUAL_CALL_BYTES = 128 << 10,
    LARGEST_CALL_BYTES = 1 << 20,
};

static const Metric metrics[LOAD_FIGURES] = {METRIC_READ_BYTES, METRIC_WRITE_BYTES,    METRIC_READS,
                                             METRIC_WRITES,     METRIC_METADATA_CALLS, METRIC_ESTIMATED_US};

typedef struct {
    StorageSurvey *survey;
    GHashTable *loads; /* of the job whose series are coming, by SurveyedMount */
} Gathering;

void load_init(Load *load)
{
    *load = (Load){.active = {G_MAXINT64, UNKNOWN}};
    for (guint i = 0; i < LOAD_FIGURES; i++)
        load->figures[i] = UNKNOWN;
}

static Load *load_new(const Job *job)
{
    Load *load = g_new(Load, 1);
    load_init(load);
    load->job = (Job){record_ref(job->state), job->attempts};
    return load;
}

void load_free(Load *load)
{
    record_unref(load->job.state);
    for (Strain strain = 0; strain < STRAIN_COUNT; strain++)
        g_free(load->paths[strain]);
    g_free(load);
}

static void load_add(Load *total, const Load *part)
{
    total->jobs += part->jobs;
    for (guint i = 0; i < LOAD_FIGURES; i++)
        total->figures[i] = known_sum(total->figures[i], part->figures[i]);
    total->active.since_us = MIN(total->active.since_us, part->active.since_us);
    total->active.until_us = MAX(total->active.until_us, part->active.until_us);
}

static double per_second(double amount, gint64 duration_us)
{
    return amount * SECOND_US / (double)MAX(duration_us, SECOND_US);
}

static double both(const gint64 *figures, LoadFigure first, LoadFigure second)
{
    return (double)MAX(known_sum(figures[first], figures[second]), 0);
}

double load_measure(const Load *load, Measure measure)
{
    double calls = (double)MAX(load->figures[LOAD_METADATA_CALLS], 0);
    if (measure != MEASURE_STORM)
        return measure == MEASURE_BYTES ? both(load->figures, LOAD_READ_BYTES, LOAD_WRITE_BYTES) : calls;
    if (calls < STORM_CALLS)
        return 0;
    double rate =
        fmax(load->peak_metadata_rate, per_second(calls, load->active.until_us - load->active.since_us));
    return rate >= STORM_CALLS_PER_SECOND ? rate : 0;
}

static int heaviest_first(const void *first, const void *second, void *measure)
{
    const Load *x = *(void *const *)first, *y = *(void *const *)second;
    double a = load_measure(x, *(Measure *)measure), b = load_measure(y, *(Measure *)measure);
    return a != b ? (a < b) - (a > b) : g_strcmp0(x->job.state->head.job, y->job.state->head.job);
}

GPtrArray *loads_rank(const GPtrArray *loads, Measure measure, gint64 limit)
{
    GPtrArray *ranked = g_ptr_array_new();
    for (guint i = 0; i < loads->len; i++) {
        if (load_measure(loads->pdata[i], measure) > 0)
            g_ptr_array_add(ranked, loads->pdata[i]);
    }
    g_ptr_array_sort_with_data(ranked, heaviest_first, &measure);
    g_ptr_array_set_size(ranked, (gint)MIN(ranked->len, limit));
    return ranked;
}

/* The part of the interval that ends at a row which lies in the span. Returns whether anything was done. */
static gboolean read_interval(const Series *series, guint index, TimeSpan span, Load *load)
{
    gint64 from_us = series->rows[index - 1].time_us, to_us = series->rows[index].time_us;
    double share = rates_overlap(from_us, to_us, span.since_us, span.until_us);
    gboolean busy = FALSE;
    load_init(load);
    load->active = (TimeSpan){MAX(from_us, span.since_us), MIN(to_us, span.until_us)};
    for (guint i = 0; share > 0 && i < LOAD_FIGURES; i++) {
        gint64 growth = rates_growth(series, index, metrics[i]);
        load->figures[i] = growth == UNKNOWN || share >= 1 ? growth : llround((double)growth * share);
        busy |= load->figures[i] > 0;
    }
    return busy;
}

static Load read_span(const Series *series, TimeSpan span)
{
    Load total, part;
    load_init(&total);
    for (guint i = 1; i < series->count; i++) {
        if (!read_interval(series, i, span, &part))
            continue;
        load_add(&total, &part);
        double rate =
            per_second(load_measure(&part, MEASURE_METADATA), part.active.until_us - part.active.since_us);
        total.peak_metadata_rate = fmax(total.peak_metadata_rate, rate);
    }
    return total;
}

/* Storage takes a large call as several. Where files are sampled, the calls are not known at all. */
static Demand read_demand(const Series *series, TimeSpan span, gint64 duration_us)
{
    Load load = read_span(series, span);
    double bytes = load_measure(&load, MEASURE_BYTES), calls = both(load.figures, LOAD_READS, LOAD_WRITES);
    calls = fmax(calls, bytes / (calls > 0 ? LARGEST_CALL_BYTES : USUAL_CALL_BYTES));
    double metadata = per_second(load_measure(&load, MEASURE_METADATA), duration_us);
    return (Demand){{per_second(bytes, duration_us), metadata}, {per_second(calls, duration_us), metadata}};
}

/* An interval across an end of the episode holds work from when the mount was well. The one across its start
 * stands in until there is another, but never for a mount that has stopped. A slow mount is well again some
 * time before a probe finds it so. */
static Demand read_demand_during(const Series *series, const Episode *episode)
{
    gboolean slow = episode->state == HEALTH_SLOW;
    gint64 since_us = MAX(episode->state_since_us, episode->until_us - DURING_US);
    gint64 until_us =
        slow && !episode->ongoing ? MAX(since_us, episode->until_us - LAG_US / 2) : episode->until_us;
    guint first = 0, last = series->count - 1;
    while (last > 0 && series->rows[last].time_us > until_us)
        last--;
    while (first < last && series->rows[first].time_us < since_us)
        first++;
    if (first == last && last > 0 && slow && series->rows[last].time_us >= since_us - LAG_US)
        first--;
    TimeSpan span = {series->rows[first].time_us, series->rows[last].time_us};
    return read_demand(series, span, MAX(span.until_us - span.since_us, until_us - since_us - LAG_US));
}

static TimeSpan time_before(const Episode *episode)
{
    return (TimeSpan){episode->since_us - LAG_US - BEFORE_US, episode->since_us - LAG_US};
}

gboolean episode_has_baseline(const Episode *episode, const StorageSurvey *survey)
{
    return time_before(episode).since_us - LEAD_US >= survey->horizon_us;
}

static void add_demand(StorageSurvey *survey, SurveyedMount *mount, Load *load, const Series *series)
{
    JobDemand demand = {load,
                        load->job.state->uid,
                        g_string_chunk_insert_const(survey->names, series->node),
                        read_demand_during(series, mount->episode),
                        read_demand(series, time_before(mount->episode), BEFORE_US),
                        load->figures[LOAD_ESTIMATED_US] > 0};
    for (Strain strain = 0; strain < STRAIN_COUNT; strain++) {
        if (demand.during.amounts[strain] + demand.before.amounts[strain] > 0) {
            g_array_append_val(mount->demands, demand);
            load->in_episode = TRUE;
            return;
        }
    }
}

/* Bounds the memory of a report on a long span. */
static void thin_jobs(SurveyedMount *mount, gint64 limit)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        g_autoptr(GPtrArray) ranked = loads_rank(mount->jobs, measure, limit);
        for (guint i = 0; i < ranked->len; i++)
            g_hash_table_add(wanted, ranked->pdata[i]);
    }
    for (guint i = mount->jobs->len; i-- > 0;) {
        const Load *load = mount->jobs->pdata[i];
        if (!load->in_episode && !g_hash_table_contains(wanted, load))
            g_ptr_array_remove_index_fast(mount->jobs, i);
    }
    mount->settled_jobs = mount->jobs->len;
}

static gboolean settle_job(void *key, void *value, void *survey)
{
    SurveyedMount *mount = key;
    Load *load = value;
    load->jobs = load->active.until_us != UNKNOWN;
    g_ptr_array_add(mount->jobs, load);
    if (load->jobs > 0) {
        Load *user = g_hash_table_lookup(mount->users, &load->job.state->uid);
        if (!user) {
            user = load_new(&load->job);
            g_hash_table_insert(mount->users, &user->job.state->uid, user);
        }
        load_add(user, load);
        load_add(&mount->total, load);
    }
    if (mount->jobs->len > 2 * mount->settled_jobs + SPARE_JOBS)
        thin_jobs(mount, ((StorageSurvey *)survey)->limit);
    return TRUE;
}

static gboolean take_series(void *context, const Job *job, const Series *series, G_GNUC_UNUSED GError **error)
{
    Gathering *gathering = context;
    StorageSurvey *survey = gathering->survey;
    if (!series)
        g_hash_table_foreach_steal(gathering->loads, settle_job, survey);
    SurveyedMount *mount =
        series ? storage_survey_find(survey, job->state->head.cluster, series->subject) : NULL;
    if (!mount)
        return TRUE;
    Load *load = g_hash_table_lookup(gathering->loads, mount);
    if (!load) {
        load = load_new(job);
        g_hash_table_insert(gathering->loads, mount, load);
    }
    Load part = read_span(series, survey->span);
    load_add(load, &part);
    load->peak_metadata_rate += part.peak_metadata_rate;
    if (mount->episode)
        add_demand(survey, mount, load, series);
    return TRUE;
}

gboolean storage_survey_loads(StorageSurvey *survey, GError **error)
{
    gint64 since_us = survey->span.since_us;
    for (guint i = 0; i < survey->mounts->len; i++) {
        const Episode *episode = ((const SurveyedMount *)survey->mounts->pdata[i])->episode;
        if (episode && episode_has_baseline(episode, survey))
            since_us = MIN(since_us, time_before(episode).since_us);
    }
    JobFilter jobs = storage_survey_jobs(survey, since_us - LEAD_US);
    SeriesFilter series = SERIES_FILTER_INIT;
    series.kinds = SERIES_SOURCE(SOURCE_MOUNT);
    series.since_us = since_us - LEAD_US;
    series.until_us = survey->span.until_us + LEAD_US;
    g_autoptr(GHashTable) loads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)load_free);
    return store_visit_series_of_jobs(survey->request->store, survey->request->viewer, &jobs, &series,
                                      take_series, &(Gathering){survey, loads}, error);
}

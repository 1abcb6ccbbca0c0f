#include "cli/census.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/series.h"
#include "store/storage.h"

#define PROGRESS_US (5 * SECOND_US)

/* Samples are counted series by series, which takes less memory. */
#define PARTS ((JobParts)((JOB_PART_FINDINGS - 1) & ~JOB_PART_SAMPLES))

/* clang-format off */
#define BATCHES(each) \
    each(nodes) each(executables) each(gaps) each(processes) each(environments) each(uses) each(packages) \
    each(mounts) each(gpus) each(files) each(failed_calls) each(error_outputs) each(links)
#define BATCH_NAME(batch) #batch,
#define BATCH_LENGTH(batch) job->batch->len,
/* clang-format on */

enum {
    ATTEMPTS,
    SUBMISSIONS,
    SAMPLES,
    HEALTH_SPANS,
    FIRST_BATCH,
};

static const char *const names[] = {"attempts", "submissions", "samples", "health_spans",
                                    BATCHES(BATCH_NAME)};

enum {
    COUNTS = G_N_ELEMENTS(names),
    MOST_LINES = 10,
};

typedef struct {
    char *cluster;
    gint64 start_us;
    gint64 counts[COUNTS];
} Day;

struct Census {
    const char *name;
    GHashTable *days; /* by their description */
    gint64 visits;
    gint64 told_us;
};

static const Viewer administrator = {.administrator = TRUE};

static void day_free(void *day)
{
    g_free(((Day *)day)->cluster);
    g_free(day);
}

static Day *day_of(Census *census, const Job *job)
{
    const JobStateRecord *state = job->state;
    gint64 time_us = state->submitted_us != UNKNOWN ? state->submitted_us : state->started_us;
    gint64 start_us = MAX(time_us, 0) / DAY_US * DAY_US;
    g_autofree char *date = clock_format(start_us, CLOCK_SECONDS);
    g_autofree char *description = g_strdup_printf("%.10s on %s", date ? date : "", state->head.cluster);
    Day *day = g_hash_table_lookup(census->days, description);
    if (!day) {
        day = g_new(Day, 1);
        *day = (Day){g_strdup(state->head.cluster), start_us};
        g_hash_table_insert(census->days, g_steal_pointer(&description), day);
    }
    return day;
}

static void tell_progress(Census *census, const char *what)
{
    census->visits++;
    if (g_get_monotonic_time() - census->told_us < PROGRESS_US)
        return;
    census->told_us = g_get_monotonic_time();
    log_line("counted the %s of %" G_GINT64_FORMAT " attempts in %s so far", what, census->visits,
             census->name);
}

static gboolean count_job(void *census, const Job *job, G_GNUC_UNUSED GError **error)
{
    const guint lengths[] = {BATCHES(BATCH_LENGTH)};
    Day *day = day_of(census, job);
    day->counts[ATTEMPTS]++;
    day->counts[SUBMISSIONS] += job->submission != NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++)
        day->counts[FIRST_BATCH + i] += lengths[i];
    tell_progress(census, "records");
    return TRUE;
}

static gboolean count_series(void *census, const Job *job, const Series *series, G_GNUC_UNUSED GError **error)
{
    if (series)
        day_of(census, job)->counts[SAMPLES] += series->count;
    else
        tell_progress(census, "samples");
    return TRUE;
}

static void count_span(void *day, G_GNUC_UNUSED const MountHealthRecord *span)
{
    ((Day *)day)->counts[HEALTH_SPANS]++;
}

static gboolean count_health(Census *census, Store *store, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->days);
    for (Day *day; g_hash_table_iter_next(&iterator, NULL, (void **)&day);) {
        HealthFilter filter = {day->cluster, day->start_us, MIN(day->start_us, G_MAXINT64 / 2) + DAY_US};
        if (!store_visit_mount_health(store, &filter, count_span, day, error))
            return FALSE;
    }
    return TRUE;
}

Census *census_take(Store *store, const char *name, GError **error)
{
    g_autoptr(Census) census = g_new(Census, 1);
    *census = (Census){name, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, day_free),
                       .told_us = g_get_monotonic_time()};
    JobFilter jobs = JOB_FILTER_INIT;
    SeriesFilter series = SERIES_FILTER_INIT;
    jobs.all_attempts = TRUE;
    if (!store_visit_jobs(store, &administrator, &jobs, PARTS, count_job, census, error))
        return NULL;
    census->visits = 0;
    gboolean whole =
        store_visit_series_of_jobs(store, &administrator, &jobs, &series, count_series, census, error) &&
        count_health(census, store, error);
    return whole ? g_steal_pointer(&census) : NULL;
}

void census_free(Census *census)
{
    g_hash_table_unref(census->days);
    g_free(census);
}

guint census_count_excesses(const Census *census, const Census *other, GString *lines)
{
    guint excesses = 0;
    g_autoptr(GList) days = g_list_sort(g_hash_table_get_keys(census->days), (GCompareFunc)g_strcmp0);
    for (const GList *each = days; each; each = each->next) {
        const Day *day = g_hash_table_lookup(census->days, each->data);
        const Day *others = g_hash_table_lookup(other->days, each->data);
        for (gsize i = 0; i < COUNTS; i++) {
            gint64 count = others ? others->counts[i] : 0;
            if (day->counts[i] > count && excesses++ < MOST_LINES)
                g_string_append_printf(
                    lines, "%s of %s: %" G_GINT64_FORMAT " in %s, %" G_GINT64_FORMAT " in %s\n", names[i],
                    (const char *)each->data, day->counts[i], census->name, count, other->name);
        }
    }
    return excesses;
}

json_t *census_sums(const Census *census)
{
    json_t *sums = json_object();
    g_autoptr(GList) days = g_hash_table_get_values(census->days);
    for (gsize i = 0; i < COUNTS; i++) {
        gint64 sum = 0;
        for (const GList *each = days; each; each = each->next)
            sum += ((const Day *)each->data)->counts[i];
        json_object_set_new(sums, names[i], json_integer(sum));
    }
    return sums;
}

/* The running jobs, the busiest first. */
#include <math.h>

#include "api/document.h"
#include "api/pulse.h"
#include "api/question.h"

typedef enum {
    ORDER_CPU,
    ORDER_MEMORY,
    ORDER_GPU,
    ORDER_IO,
    ORDER_READ,
    ORDER_WRITE,
    ORDER_METADATA,
} Order;

static const char *const orders[] = {"cpu", "memory", "gpu", "io", "read", "write", "metadata", NULL};

static const char *const figure_names[PULSE_FIGURES] = {
    [PULSE_READ] = "read_bytes_per_second",
    [PULSE_WRITE] = "write_bytes_per_second",
    [PULSE_METADATA] = "metadata_calls_per_second",
    [PULSE_ALL_READ] = "all_read_bytes_per_second",
    [PULSE_ALL_WRITE] = "all_write_bytes_per_second",
    [PULSE_CPU] = "cpu_cores",
    [PULSE_MEMORY] = "memory_bytes",
    [PULSE_GPUS] = "busy_gpus",
    [PULSE_GPU_MEMORY] = "gpu_memory_bytes",
};

typedef struct {
    const char *mount;
    gint64 order;
    gint64 limit;
    gint64 now_us;
    Pulse *current;
    GPtrArray *pulses;
} Ranking;

/* Below 0 if unknown. Bytes on any descriptor stand in where those on files are not known. */
static double weigh(const Pulse *pulse, Order order)
{
    const double *figures = pulse->figures;
    gboolean on_files = !isnan(pulse_sum(figures[PULSE_READ], figures[PULSE_WRITE]));
    double read = figures[on_files ? PULSE_READ : PULSE_ALL_READ];
    double written = figures[on_files ? PULSE_WRITE : PULSE_ALL_WRITE];
    const double weights[] = {
        [ORDER_CPU] = figures[PULSE_CPU],
        [ORDER_MEMORY] = figures[PULSE_MEMORY],
        [ORDER_GPU] = figures[PULSE_GPUS],
        [ORDER_IO] = pulse_sum(read, written),
        [ORDER_READ] = read,
        [ORDER_WRITE] = written,
        [ORDER_METADATA] = figures[PULSE_METADATA],
    };
    return fmax(weights[order], -1);
}

static int busiest_first(const void *first, const void *second, void *ranking)
{
    Order order = (Order)((const Ranking *)ranking)->order;
    double a = weigh(*(void *const *)first, order), b = weigh(*(void *const *)second, order);
    return (a < b) - (a > b);
}

static void keep_busiest(Ranking *ranking)
{
    g_ptr_array_sort_with_data(ranking->pulses, busiest_first, ranking);
    g_ptr_array_set_size(ranking->pulses, (gint)MIN(ranking->pulses->len, ranking->limit));
}

static gboolean take_series(void *context, const Job *job, const Series *series, G_GNUC_UNUSED GError **error)
{
    Ranking *ranking = context;
    if (!ranking->current)
        ranking->current = pulse_new(job);
    if (series) {
        pulse_add(ranking->current, job, series, ranking->now_us);
        return TRUE;
    }
    if (!ranking->mount || pulse_narrow(ranking->current, ranking->mount))
        g_ptr_array_add(ranking->pulses, g_steal_pointer(&ranking->current));
    g_clear_pointer(&ranking->current, pulse_free);
    if (ranking->pulses->len / 2 > ranking->limit)
        keep_busiest(ranking);
    return TRUE;
}

static void put_figures(json_t *object, const double *figures, guint count, gboolean estimated)
{
    for (guint i = 0; i < count; i++)
        json_object_set_new(object, figure_names[i], document_figure(figures[i]));
    document_put_boolean(object, "estimated", estimated);
}

static json_t *describe(const Pulse *pulse)
{
    json_t *row = document_job_state(&pulse->job);
    document_put_time(row, "sampled", pulse->sampled_us, CLOCK_MILLISECONDS);
    put_figures(row, pulse->figures, PULSE_FIGURES, pulse->estimated);
    json_t *mounts = json_put_array(row, "mounts");
    for (guint i = 0; i < pulse->mounts->len; i++) {
        const MountPulse *mount = &g_array_index(pulse->mounts, MountPulse, i);
        json_t *object = json_add_object(mounts);
        json_put_text(object, "path", mount->path);
        put_figures(object, mount->figures, G_N_ELEMENTS(mount->figures), mount->estimated);
    }
    document_sort(mounts, figure_names[PULSE_READ], figure_names[PULSE_WRITE]);
    return row;
}

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(GPtrArray) pulses = g_ptr_array_new_with_free_func((GDestroyNotify)pulse_free);
    g_autofree char *mount = request_dup_mount(request);
    Ranking ranking = {mount, mount ? ORDER_IO : ORDER_CPU, .now_us = g_get_real_time(), .pulses = pulses};
    JobFilter jobs = JOB_FILTER_INIT;
    if (!request_read_filter(request, &jobs, error) ||
        !request_word(request, "sort", orders, &ranking.order, error))
        return NULL;
    Namer namers[USE_FILTERS];
    request_read_uses(request, &jobs, namers);
    ranking.limit = jobs.limit == UNKNOWN ? G_MAXINT : MIN(jobs.limit, G_MAXINT);
    jobs.limit = UNKNOWN;
    jobs.states = 1U << JOB_RUNNING;

    SeriesFilter series = pulse_filter();
    series.node = jobs.node;
    gboolean visited = store_visit_series_of_jobs(request->store, request->viewer, &jobs, &series,
                                                  take_series, &ranking, error);
    g_clear_pointer(&ranking.current, pulse_free);
    if (!visited)
        return NULL;
    keep_busiest(&ranking);
    if (!request_check_rows(request, pulses->len, error))
        return NULL;
    json_t *document = json_array();
    for (guint i = 0; i < pulses->len; i++)
        json_array_append_new(document, describe(pulses->pdata[i]));
    return document;
}

static const char *const parameters[] = {"job",     "cluster", "user",  "account",  "partition",
                                         "name",    "node",    "limit", "software", "module",
                                         "library", "package", "mount", "sort",     NULL};

const Question question_top = {"top", parameters, answer, RULES_TO_FILTER};

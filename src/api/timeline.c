/* Each figure summed over a job's nodes, in a fixed number of equal slices of time: what a chart needs,
 * however long and wide the job is. */
#include <math.h>

#include "api/document.h"
#include "api/readings.h"
#include "base/list.h"

enum {
    SLICES = 120,
    MOST_READINGS = 100000,
};

/* Where the span of time that a reading stands for begins (+1) or ends (-1). */
typedef struct {
    gint64 time_us;
    int sign;
    const Reading *reading;
} Edge;

typedef struct {
    double weighted;
    double weight;
} Mean;

typedef struct {
    double level; /* the sum over the nodes that know it at the moment */
    int nodes;
    gboolean rests; /* it is 0 where no node knows it */
    gboolean known;
    double least;
    double most;
    Mean whole;
    Mean slices[SLICES];
} Curve;

static int compare_edges(const void *first, const void *second)
{
    const Edge *a = first;
    const Edge *b = second;
    return (a->time_us > b->time_us) - (a->time_us < b->time_us);
}

/* Such a series has no samples while nothing happens. */
static gboolean rests_when_idle(gint64 source)
{
    return source != UNKNOWN && source != SOURCE_GPU && source != SOURCE_ENERGY;
}

/* An edge without a reading only marks an end of the time in which the job was sampled. */
static GArray *edges_new(const Readings *all)
{
    const GArray *readings = all->rows;
    GArray *edges = g_array_sized_new(FALSE, FALSE, sizeof(Edge), 2 * readings->len + 2);
    if (readings->len > 0 && rests_when_idle(all->source) && all->last_us > all->first_us)
        g_array_append_vals(edges, (Edge[]){{all->first_us}, {all->last_us}}, 2);
    for (guint i = 0; i < readings->len; i++) {
        const Reading *reading = &g_array_index(readings, Reading, i);
        gint64 time_us = reading->time_us;
        gint64 since_us = reading->since_us == UNKNOWN ? time_us - 1 : MIN(reading->since_us, time_us - 1);
        Edge pair[] = {{since_us, +1, reading}, {time_us, -1, reading}};
        g_array_append_vals(edges, pair, G_N_ELEMENTS(pair));
    }
    g_array_sort(edges, compare_edges);
    return edges;
}

/* A rate is about the time before its sample. A level holds from its sample to the next, so the last one,
 * taken when the job has left, counts for nothing. */
static double figure_during(const Reading *reading, guint figure)
{
    return (figure_is_rate(figure) || !reading->follows ? reading : reading - 1)->figures[figure];
}

static void mean_add(Mean *mean, double value, double weight)
{
    mean->weighted += value * weight;
    mean->weight += weight;
}

static json_t *mean_figure(const Mean *mean)
{
    return document_figure(mean->weight > 0 ? mean->weighted / mean->weight : NAN);
}

/* `from` and `to` count in slices. */
static void curve_hold(Curve *curve, guint figure, double from, double to)
{
    double level =
        curve->nodes > 0 ? MAX(curve->level, 0) / (figure_is_averaged(figure) ? curve->nodes : 1) : 0;
    curve->least = fmin(curve->least, level);
    curve->most = fmax(curve->most, level);
    mean_add(&curve->whole, level, to - from);
    for (int slice = (int)from; slice < SLICES && slice < to; slice++)
        mean_add(&curve->slices[slice], level, fmin(to, slice + 1) - fmax(from, slice));
}

static void curve_trace(Curve *curve, const Edge *edges, guint count, guint figure)
{
    double slice_us = (double)(edges[count - 1].time_us - edges[0].time_us) / SLICES;
    for (guint i = 0; i + 1 < count; i++) {
        double value = edges[i].reading ? figure_during(edges[i].reading, figure) : NAN;
        if (!isnan(value)) {
            curve->level += edges[i].sign * value;
            curve->nodes += edges[i].sign;
            curve->known = TRUE;
        }
        if ((curve->nodes > 0 || curve->rests) && edges[i + 1].time_us > edges[i].time_us)
            curve_hold(curve, figure, (double)(edges[i].time_us - edges[0].time_us) / slice_us,
                       (double)(edges[i + 1].time_us - edges[0].time_us) / slice_us);
    }
}

static void put_curve(json_t *figures, const GArray *edges, guint figure, gint64 source)
{
    Curve curve = {.rests = rests_when_idle(source), .least = NAN, .most = NAN};
    curve_trace(&curve, &g_array_index(edges, Edge, 0), edges->len, figure);
    if (!curve.known || isnan(curve.most))
        return;
    json_t *object = document_put_object(figures, figure_name(figure));
    json_object_set_new(object, "min", document_figure(curve.least));
    json_object_set_new(object, "mean", mean_figure(&curve.whole));
    json_object_set_new(object, "max", document_figure(curve.most));
    json_t *values = document_put_array(object, "values");
    for (guint slice = 0; slice < SLICES; slice++)
        json_array_append_new(values, mean_figure(&curve.slices[slice]));
}

/* The values of a Reading's member, each once. */
static void put_names(json_t *document, const char *field, const GArray *rows, gsize offset)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rows->len; i++) {
        char *name = G_STRUCT_MEMBER(char *, &g_array_index(rows, Reading, i), offset);
        if (name && g_hash_table_add(seen, name))
            list_append(list, name);
    }
    g_autoptr(GBytes) names = g_string_free_to_bytes(g_steal_pointer(&list));
    json_put_list(document, field, names);
}

static void put_choice(json_t *document, const Request *request, const Readings *readings)
{
    gint64 samples = 0;
    for (guint i = 0; i < readings->rows->len; i++)
        samples += g_array_index(readings->rows, Reading, i).samples;
    put_names(document, "nodes", readings->rows, offsetof(Reading, node));
    json_put_text(document, "step", request_text(request, "step"));
    json_put_text(document, "task", request_text(request, "task"));
    document_put_choice(document, "source", readings->source, sample_source_names);
    put_names(document, "subjects", readings->rows, offsetof(Reading, subject));
    readings_put_cover(document, readings->source);
    json_put_number(document, "samples", samples);
}

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Readings) readings = readings_new(request, MOST_READINGS, error);
    if (!readings)
        return NULL;
    g_autoptr(GArray) edges = edges_new(readings);
    gint64 started_us = edges->len ? g_array_index(edges, Edge, 0).time_us : UNKNOWN;
    gint64 ended_us = edges->len ? g_array_index(edges, Edge, edges->len - 1).time_us : UNKNOWN;

    json_t *document = json_object();
    put_choice(document, request, readings);
    document_put_time(document, "started", started_us, CLOCK_MILLISECONDS);
    document_put_time(document, "ended", ended_us, CLOCK_MILLISECONDS);
    json_t *figures = document_put_object(document, "figures");
    for (guint figure = 0; edges->len && figure < FIGURE_COUNT; figure++) {
        if (figure_belongs_to(figure, readings->source))
            put_curve(figures, edges, figure, readings->source);
    }
    return document;
}

static const char *const parameters[] = {READINGS_PARAMETERS, NULL};

const Question question_timeline = {"timeline", parameters, answer};

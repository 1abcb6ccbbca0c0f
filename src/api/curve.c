#include "api/curve.h"

#include <math.h>

#include "api/document.h"

typedef struct {
    double weighted;
    double weight;
} Mean;

typedef struct {
    const Grid *grid;
    Curve *curve;
    double level; /* the sum over the series that know it at the moment */
    int series;
    Mean whole;
    Mean slices[CURVE_MOST_SLICES];
} Trace;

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

GArray *edges_new(const Readings *readings)
{
    const GArray *rows = readings->rows;
    GArray *edges = g_array_sized_new(FALSE, FALSE, sizeof(Edge), 2 * rows->len + 2);
    if (rows->len > 0 && rests_when_idle(readings->source) && readings->last_us > readings->first_us)
        g_array_append_vals(edges, (Edge[]){{readings->first_us}, {readings->last_us}}, 2);
    for (guint i = 0; i < rows->len; i++) {
        const Reading *reading = &g_array_index(rows, Reading, i);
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

static double mean_value(const Mean *mean)
{
    return mean->weight > 0 ? mean->weighted / mean->weight : NAN;
}

static void trace_hold(Trace *trace, guint figure, gint64 from_us, gint64 to_us)
{
    const Grid *grid = trace->grid;
    double slice_us = (double)(grid->until_us - grid->since_us) / grid->slices;
    double from = (double)(from_us - grid->since_us) / slice_us,
           to = (double)(to_us - grid->since_us) / slice_us;
    double level =
        trace->series > 0 ? MAX(trace->level, 0) / (figure_is_averaged(figure) ? trace->series : 1) : 0;
    trace->curve->least = fmin(trace->curve->least, level);
    trace->curve->most = fmax(trace->curve->most, level);
    mean_add(&trace->whole, level, to - from);
    for (guint slice = (guint)from; slice < grid->slices && slice < to; slice++)
        mean_add(&trace->slices[slice], level, fmin(to, slice + 1) - fmax(from, slice));
}

gboolean curve_trace(Curve *curve, const Grid *grid, const GArray *edges, guint figure)
{
    Trace trace = {grid, curve};
    gboolean known = FALSE, rests = rests_when_idle(grid->source);
    curve->least = curve->most = NAN;
    for (guint i = 0; i + 1 < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i), *next = edge + 1;
        double value = edge->reading ? figure_during(edge->reading, figure) : NAN;
        if (!isnan(value)) {
            trace.level += edge->sign * value;
            trace.series += edge->sign;
            known = TRUE;
        }
        if ((trace.series > 0 || rests) && next->time_us > edge->time_us)
            trace_hold(&trace, figure, edge->time_us, next->time_us);
    }
    curve->mean = mean_value(&trace.whole);
    for (guint slice = 0; slice < grid->slices; slice++)
        curve->values[slice] = mean_value(&trace.slices[slice]);
    return known && !isnan(curve->most);
}

json_t *curve_put(json_t *figures, guint figure, const Curve *curve)
{
    json_t *object = json_put_object(figures, figure_name(figure));
    json_object_set_new(object, "min", document_figure(curve->least));
    json_object_set_new(object, "mean", document_figure(curve->mean));
    json_object_set_new(object, "max", document_figure(curve->most));
    return object;
}

void curve_put_values(json_t *object, const char *name, const double *values, guint count)
{
    json_t *array = json_put_array(object, name);
    for (guint i = 0; i < count; i++)
        json_array_append_new(array, document_figure(values[i]));
}

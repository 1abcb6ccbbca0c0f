#include "insight/overlap.h"

typedef struct {
    gint64 time_us;
    gboolean ends;
} Edge;

static int compare_edges(const void *first, const void *second)
{
    const Edge *a = first, *b = second;
    return a->time_us != b->time_us ? (a->time_us > b->time_us) - (a->time_us < b->time_us)
                                    : a->ends - b->ends;
}

guint overlap_peak(const GArray *spans, gint64 *late_us)
{
    g_autoptr(GArray) edges = g_array_sized_new(FALSE, FALSE, sizeof(Edge), 2 * spans->len);
    for (guint i = 0; i < spans->len; i++) {
        const TimeSpan *span = &g_array_index(spans, TimeSpan, i);
        g_array_append_vals(edges, (Edge[]){{span->since_us}, {MAX(span->since_us, span->until_us), TRUE}},
                            2);
    }
    g_array_sort(edges, compare_edges);
    guint count = 0, peak = 0;
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        if (edge->ends && late_us && 2 * count >= peak)
            *late_us = edge->time_us;
        count = edge->ends ? count - 1 : count + 1;
        peak = MAX(peak, count);
    }
    return peak;
}

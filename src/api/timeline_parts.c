#include "api/timeline_parts.h"

#include <math.h>

#include "base/error.h"
#include "record/json.h"

enum {
    MOST_PARTS = 10000,
    MOST_PARTS_WITH_VALUES = 12,
};

const char *const parts_by_names[] = {"node", "step", "task", "subject", NULL};

typedef struct {
    GArray *edges;
    json_t *figures; /* the document's */
} Part;

static void part_free(void *data)
{
    Part *part = data;
    g_array_unref(part->edges);
    g_free(part);
}

/* Its key among the parts. A rank counts within its step. */
static char *part_key(PartsBy by, const Reading *reading)
{
    const char *name = by == PARTS_BY_NODE      ? reading->node
                       : by == PARTS_BY_SUBJECT ? reading->subject
                                                : reading->step;
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", by == PARTS_BY_TASK ? reading->task : 0,
                           name ? name : "");
}

static Part *part_new(PartsBy by, const Reading *reading, json_t *object)
{
    gboolean has_step = by == PARTS_BY_STEP || by == PARTS_BY_TASK;
    json_put_text(object, "node", by == PARTS_BY_NODE || by == PARTS_BY_TASK ? reading->node : NULL);
    json_put_text(object, "step", has_step ? reading->step : NULL);
    json_put_number(object, "task", by == PARTS_BY_TASK ? reading->task : UNKNOWN);
    json_put_text(object, "subject", by == PARTS_BY_SUBJECT ? reading->subject : NULL);
    Part *part = g_new(Part, 1);
    *part = (Part){g_array_new(FALSE, FALSE, sizeof(Edge)), json_put_object(object, "figures")};
    return part;
}

/* Returns the part of each row. */
static GPtrArray *find_parts(Parts *parts, PartsBy by, const GArray *rows, json_t *objects)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *owners = g_ptr_array_sized_new(rows->len);
    Part *part = NULL;
    for (guint i = 0; i < rows->len && parts->len <= MOST_PARTS; i++) {
        const Reading *reading = &g_array_index(rows, Reading, i);
        g_autofree char *key = reading->follows ? NULL : part_key(by, reading);
        if (key && !(part = g_hash_table_lookup(by_key, key))) {
            part = part_new(by, reading, json_add_object(objects));
            g_ptr_array_add(parts, part);
            g_hash_table_insert(by_key, g_steal_pointer(&key), part);
        }
        g_ptr_array_add(owners, part);
    }
    return owners;
}

static void add_edge(void *part, void *edge)
{
    g_array_append_vals(((Part *)part)->edges, edge, 1);
}

Parts *parts_new(const Request *request, PartsBy by, const Readings *readings, const GArray *edges,
                 json_t *document, GError **error)
{
    g_autoptr(Parts) parts = g_ptr_array_new_with_free_func(part_free);
    g_autoptr(GPtrArray) owners = find_parts(parts, by, readings->rows, json_put_array(document, "parts"));
    if (parts->len > MOST_PARTS) {
        fail(error, ERROR_USAGE, "that is more than %d parts (choose one node or step)", MOST_PARTS);
        return NULL;
    }
    if (!request_check_rows(request, parts->len, error))
        return NULL;
    for (guint i = 0; i < edges->len; i++) {
        Edge *edge = &g_array_index(edges, Edge, i);
        if (edge->reading)
            add_edge(owners->pdata[edge->reading - &g_array_index(readings->rows, Reading, 0)], edge);
        else
            g_ptr_array_foreach(parts, add_edge, edge);
    }
    return g_steal_pointer(&parts);
}

static int compare_figures(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* `slices` has an array for each, of the values that parts have there. */
static void put_spread(json_t *whole, const GPtrArray *slices)
{
    double lowest[CURVE_MOST_SLICES], median[CURVE_MOST_SLICES], highest[CURVE_MOST_SLICES];
    for (guint slice = 0; slice < slices->len; slice++) {
        GArray *known = slices->pdata[slice];
        g_array_sort(known, compare_figures);
        const double *values = known->len ? &g_array_index(known, double, 0) : &(double){NAN};
        guint count = MAX(known->len, 1);
        lowest[slice] = values[0];
        median[slice] = (values[(count - 1) / 2] + values[count / 2]) / 2;
        highest[slice] = values[count - 1];
    }
    curve_put_values(whole, "lowest", lowest, slices->len);
    curve_put_values(whole, "median", median, slices->len);
    curve_put_values(whole, "highest", highest, slices->len);
}

void parts_trace(const Parts *parts, const Grid *grid, guint figure, json_t *whole)
{
    g_autoptr(GPtrArray) slices = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (slices->len < grid->slices)
        g_ptr_array_add(slices, g_array_new(FALSE, FALSE, sizeof(double)));
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = parts->pdata[i];
        Curve curve;
        if (!curve_trace(&curve, grid, part->edges, figure))
            continue;
        json_t *object = curve_put(part->figures, figure, &curve);
        if (parts->len <= MOST_PARTS_WITH_VALUES)
            curve_put_values(object, "values", curve.values, grid->slices);
        for (guint slice = 0; slice < grid->slices; slice++) {
            if (!isnan(curve.values[slice]))
                g_array_append_val(slices->pdata[slice], curve.values[slice]);
        }
    }
    put_spread(whole, slices);
}

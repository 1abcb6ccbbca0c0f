/* Each figure summed over a job's nodes, in a fixed number of equal slices of time: what a chart needs,
 * however long and wide the job is. */
#include "api/document.h"
#include "api/timeline_parts.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"

enum {
    USUAL_SLICES = 120,
    MOST_READINGS = 100000,
};

typedef struct {
    gint64 slices;
    gint64 by; /* PartsBy, or UNKNOWN */
    gboolean figures[FIGURE_COUNT];
} Wishes;

static gboolean read_figures(const Request *request, gboolean *wanted, GError **error)
{
    const char *text = request_text(request, "figures");
    g_auto(GStrv) names = g_strsplit(text ? text : "", ",", -1);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (guint figure = 0; figure < FIGURE_COUNT; figure++) {
        g_ptr_array_add(known, (void *)figure_name(figure));
        wanted[figure] = !text || g_strv_contains((const char *const *)names, figure_name(figure));
    }
    for (char **name = names; *name; name++) {
        if (!g_ptr_array_find_with_equal_func(known, *name, g_str_equal, NULL))
            return fail(error, ERROR_USAGE, "unknown figure \"%s\" (leave out figures to get them all)",
                        *name);
    }
    return TRUE;
}

static gboolean read_wishes(const Request *request, Wishes *wishes, GError **error)
{
    *wishes = (Wishes){USUAL_SLICES, UNKNOWN};
    if (!request_count(request, "slices", &wishes->slices, error) ||
        !request_word(request, "by", parts_by_names, &wishes->by, error))
        return FALSE;
    if (wishes->slices < 1 || wishes->slices > CURVE_MOST_SLICES)
        return fail(error, ERROR_USAGE, "slices is out of range (give 1 to %d)", CURVE_MOST_SLICES);
    const char *needed = wishes->by == PARTS_BY_SUBJECT ? "source"
                         : wishes->by > PARTS_BY_NODE   ? parts_by_names[wishes->by]
                                                        : NULL;
    if (needed && !request_text(request, needed))
        return fail(error, ERROR_USAGE, "by=%s has nothing to take apart (add %s=%s)",
                    parts_by_names[wishes->by], needed,
                    wishes->by == PARTS_BY_SUBJECT ? "mount, or another" : "all");
    return read_figures(request, wishes->figures, error);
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
    document_put_quotient(document, "every_seconds", readings->every_us > 0 ? readings->every_us : UNKNOWN,
                          SECOND_US);
}

static void put_figures(json_t *figures, const Readings *readings, const Grid *grid, const GArray *edges,
                        const Parts *parts)
{
    for (guint i = 0; i < readings->figure_count; i++) {
        guint figure = readings->figures[i];
        Curve curve;
        if (!curve_trace(&curve, grid, edges, figure))
            continue;
        json_t *object = curve_put(figures, figure, &curve);
        curve_put_values(object, "values", curve.values, grid->slices);
        if (parts)
            parts_trace(parts, grid, figure, object);
    }
}

static json_t *answer(const Request *request, GError **error)
{
    Wishes wishes;
    if (!read_wishes(request, &wishes, error))
        return NULL;
    g_autoptr(Readings) readings = readings_new(request, MOST_READINGS, wishes.figures, error);
    if (!readings)
        return NULL;
    g_autoptr(GArray) edges = edges_new(readings);
    Grid grid = {readings->source, edges->len ? g_array_index(edges, Edge, 0).time_us : UNKNOWN,
                 edges->len ? g_array_index(edges, Edge, edges->len - 1).time_us : UNKNOWN,
                 (guint)wishes.slices};

    g_autoptr(json_t) document = json_object();
    put_choice(document, request, readings);
    document_put_time(document, "started", grid.since_us, CLOCK_MILLISECONDS);
    document_put_time(document, "ended", grid.until_us, CLOCK_MILLISECONDS);
    g_autoptr(Parts) parts = NULL;
    if (wishes.by != UNKNOWN &&
        !(parts = parts_new(request, (PartsBy)wishes.by, readings, edges, document, error)))
        return NULL;
    put_figures(json_put_object(document, "figures"), readings, &grid, edges, parts);
    return g_steal_pointer(&document);
}

static const char *const parameters[] = {READINGS_PARAMETERS, "slices", "figures", "by", NULL};

const Question question_timeline = {"timeline", parameters, answer};

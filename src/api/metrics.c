/* The samples of some of a job's series, with the rates since the one before. */
#include "api/document.h"
#include "api/readings.h"

enum {
    USUAL_ROWS = 20000
};

static void put_reading(json_t *object, const Reading *reading, gint64 source)
{
    document_put_time(object, "time", reading->time_us, CLOCK_MILLISECONDS);
    json_put_text(object, "node", reading->node);
    if (source == UNKNOWN) {
        json_put_text(object, "step", reading->step);
        json_put_number(object, "task", reading->task);
    } else {
        document_put_choice(object, "source", source, sample_source_names);
        json_put_text(object, "subject", reading->subject);
    }
    readings_put_cover(object, source);
    json_put_number(object, "samples", reading->samples);
    for (guint figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!figure_belongs_to(figure, source))
            continue;
        if (figure_is_rate(figure))
            figure_put_total(object, figure, reading->totals[figure]);
        json_object_set_new(object, figure_name(figure), document_figure(reading->figures[figure]));
    }
}

static json_t *answer(const Request *request, GError **error)
{
    gint64 limit = USUAL_ROWS;
    if (!request_count(request, "limit", &limit, error))
        return NULL;
    limit = limit > 0 ? limit : G_MAXINT64;
    gint64 most = request->most_rows > 0 ? MIN(limit, request->most_rows) : limit, every_us = 0;
    g_autoptr(Readings) readings = readings_new(request, most, NULL, error);
    if (!readings || !request_duration(request, "every", &every_us, error))
        return NULL;
    /* Rows are thinned only as far as the asker allows. */
    if (readings->every_us != every_us && !request_check_rows(request, limit, error))
        return NULL;
    json_t *document = json_array();
    for (guint i = 0; i < readings->rows->len; i++)
        put_reading(json_add_object(document), &g_array_index(readings->rows, Reading, i), readings->source);
    return document;
}

static const char *const parameters[] = {READINGS_PARAMETERS, "limit", NULL};

const Question question_metrics = {"metrics", parameters, answer};

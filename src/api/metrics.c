/* Every sample of a job or a step, with the rates since the one before. */
#include "api/document.h"
#include "api/readings.h"

static void put_reading(json_t *object, const Reading *reading)
{
    const SampleRecord *sample = reading->sample;
    document_put_time(object, "time", sample->head.time_us, CLOCK_MILLISECONDS);
    json_put_text(object, "node", sample->head.node);
    json_put_text(object, "step", sample->step);
    for (guint figure = 0; figure < FIGURE_COUNT; figure++) {
        if (figure == METRIC_CPU_US)
            document_put_seconds(object, "cpu_seconds", sample->values[figure]);
        else if (figure_is_rate(figure))
            json_put_number(object, metric_info[figure].name, sample->values[figure]);
        json_object_set_new(object, figure_name(figure), document_figure(reading->figures[figure]));
    }
}

static json_t *answer(const Request *request, GError **error)
{
    g_autoptr(Job) job = request_load_job(request, JOB_PART_SAMPLES, error);
    g_autoptr(GArray) readings = job ? readings_new(request, job, error) : NULL;
    if (!readings)
        return NULL;
    json_t *document = json_array();
    for (guint i = 0; i < readings->len; i++)
        put_reading(document_add_object(document), &g_array_index(readings, Reading, i));
    return document;
}

static const char *const parameters[] = {READINGS_PARAMETERS, NULL};

const Question question_metrics = {"metrics", parameters, answer};

#include "api/readings.h"

#include "api/series.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

/* Schedulers give a job's start in whole seconds, and take a moment to launch it. */
#define LAUNCH_US (5 * SECOND_US)

#define EVERY_ONE "all"

typedef struct {
    const Request *request;
    Readings *readings;
    const Job *job;
    gint64 task; /* UNKNOWN unless one is named */
    gint64 since_us;
    gint64 until_us;
    gint64 series; /* how many have rows */
} Reader;

void readings_free(Readings *readings)
{
    g_array_unref(readings->rows);
    g_string_chunk_free(readings->names);
    g_free(readings);
}

void readings_put_cover(json_t *object, gint64 source)
{
    json_put_text(object, "covers", sample_source_covers_node(source) ? "node" : "job");
}

/* Puts the reading behind the first `count` rows, and returns how many there are then. */
static guint place(Readings *readings, guint count, const Reading *reading)
{
    Reading *last = reading->follows ? &g_array_index(readings->rows, Reading, count - 1) : NULL;
    gint64 every_us = readings->every_us;
    if (last && every_us > 0 && (last->time_us - 1) / every_us == (reading->time_us - 1) / every_us) {
        reading_merge(last, reading);
        return count;
    }
    if (count == readings->rows->len)
        g_array_append_vals(readings->rows, reading, 1);
    else
        g_array_index(readings->rows, Reading, count) = *reading;
    return count + 1;
}

/* This ends as long as there are no more series than rows allowed. */
static void thin(Readings *readings)
{
    while (readings->rows->len > readings->most && readings->every_us < G_MAXINT64 / 2) {
        readings->every_us = readings->every_us > 0 ? 2 * readings->every_us : SECOND_US;
        guint count = 0;
        for (guint i = 0; i < readings->rows->len; i++)
            count = place(readings, count, &g_array_index(readings->rows, Reading, i));
        g_array_set_size(readings->rows, count);
    }
}

static const char *keep_name(Readings *readings, const char *name)
{
    return name ? g_string_chunk_insert_const(readings->names, name) : NULL;
}

static gboolean add_series(Reader *reader, const Series *series, GError **error)
{
    Readings *readings = reader->readings;
    const SampleRecord *first = series->samples[0];
    Reading reading = {keep_name(readings, first->head.node), keep_name(readings, first->step), first->task,
                       keep_name(readings, first->subject)};
    for (guint i = 0; i < series->count; i++) {
        gint64 time_us = series->samples[i]->head.time_us;
        if (time_us < reader->since_us || (reader->until_us != UNKNOWN && time_us > reader->until_us))
            continue;
        series_read(series, i, &reading);
        place(readings, readings->rows->len, &reading);
        reading.follows = TRUE;
    }
    reader->series += reading.follows;
    if (reader->series > readings->most)
        return fail(error, ERROR_USAGE,
                    "that is more than %" G_GINT64_FORMAT " series (choose one --node, --step or --task)",
                    readings->most);
    thin(readings);
    return TRUE;
}

/* A step began after the last of its stay's samples that lacks it. A stay that was first seen long after the
 * job began may have been picked up late, with counters that were running already. The other series begin
 * with a sample of zeros. */
static gint64 find_origin(const Job *job, const Series *whole, const SampleRecord *first)
{
    if (first->task != UNKNOWN || first->source != UNKNOWN)
        return UNKNOWN;
    gint64 origin_us = UNKNOWN;
    for (guint i = 0; first->step && i < whole->count; i++) {
        if (whole->samples[i]->head.time_us <= first->head.time_us - SHORTEST_RATE_US)
            origin_us = whole->samples[i]->head.time_us;
    }
    gint64 started_us = job->state->started_us;
    gboolean late = started_us != UNKNOWN && first->head.first_seen_us > started_us + LAUNCH_US;
    return origin_us != UNKNOWN || late ? origin_us : first->head.first_seen_us;
}

static gboolean is_same_stay(const SampleRecord *a, const SampleRecord *b)
{
    return a->head.first_seen_us == b->head.first_seen_us && g_strcmp0(a->head.node, b->head.node) == 0;
}

static gboolean is_same_series(const SampleRecord *a, const SampleRecord *b)
{
    return is_same_stay(a, b) && a->task == b->task && a->source == b->source &&
           g_strcmp0(a->step, b->step) == 0 && g_strcmp0(a->subject, b->subject) == 0;
}

static gboolean is_wanted(const Reader *reader, const SampleRecord *sample)
{
    const Request *request = reader->request;
    const char *step = request_text(request, "step"), *task = request_text(request, "task");
    if (sample->source != reader->readings->source || !request_accepts(request, "node", sample->head.node) ||
        !request_accepts(request, "subject", sample->subject) || (sample->task != UNKNOWN) != (task != NULL))
        return FALSE;
    if (reader->task != UNKNOWN && sample->task != reader->task)
        return FALSE;
    if (g_strcmp0(step, EVERY_ONE) == 0 || (task && !step))
        return sample->step != NULL;
    return g_strcmp0(step, sample->step) == 0;
}

static gboolean add_samples(Reader *reader, const RecordBatch *batch, GError **error)
{
    const SampleRecord *const *samples = (const SampleRecord *const *)batch->pdata;
    Series whole = {0};
    for (guint start = 0, end = 0; start < batch->len; start = end) {
        const SampleRecord *first = samples[start];
        while (end < batch->len && is_same_series(first, samples[end]))
            end++;
        Series series = {samples + start, end - start};
        if (!first->step && first->source == UNKNOWN)
            whole = series;
        else if (whole.count > 0 && !is_same_stay(whole.samples[0], first))
            whole.count = 0;
        if (!is_wanted(reader, first))
            continue;
        series.origin_us = find_origin(reader->job, &whole, first);
        if (!add_series(reader, &series, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_choice(Reader *reader, GError **error)
{
    const Request *request = reader->request;
    Readings *readings = reader->readings;
    const char *task = request_text(request, "task");
    if (!request_word(request, "source", sample_source_names, &readings->source, error) ||
        !request_duration(request, "every", &readings->every_us, error) ||
        !request_span(request, &reader->since_us, &reader->until_us, error) ||
        (g_strcmp0(task, EVERY_ONE) != 0 && !request_count(request, "task", &reader->task, error)))
        return FALSE;
    if (readings->source != UNKNOWN && (task || request_text(request, "step")))
        return fail(error, ERROR_USAGE, "a source has no steps or tasks (leave out --step and --task)");
    if (readings->source == UNKNOWN && request_text(request, "subject"))
        return fail(error, ERROR_USAGE, "--subject belongs to a source (add one, such as --source mount)");
    return TRUE;
}

static gboolean check_choices(const Request *request, const RecordBatch *samples, GError **error)
{
    return request_check_choice(request, "node", samples, offsetof(Record, node), "samples", error) &&
           (g_strcmp0(request_text(request, "step"), EVERY_ONE) == 0 ||
            request_check_choice(request, "step", samples, offsetof(SampleRecord, step), "samples", error)) &&
           request_check_choice(request, "subject", samples, offsetof(SampleRecord, subject), "samples",
                                error);
}

Readings *readings_new(const Request *request, gint64 most, GError **error)
{
    g_autoptr(Readings) readings = g_new(Readings, 1);
    *readings =
        (Readings){UNKNOWN, g_array_new(FALSE, FALSE, sizeof(Reading)), g_string_chunk_new(256), most};
    Reader reader = {request, readings, .task = UNKNOWN, .since_us = UNKNOWN, .until_us = UNKNOWN};
    g_autoptr(Job) job =
        read_choice(&reader, error) ? request_load_job(request, JOB_PART_SAMPLES, error) : NULL;
    reader.job = job;
    if (!job || !check_choices(request, job->samples, error) || !add_samples(&reader, job->samples, error))
        return NULL;
    return g_steal_pointer(&readings);
}

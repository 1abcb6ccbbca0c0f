#include "api/readings.h"

#include <math.h>
#include <string.h>

#include "api/rates.h"
#include "api/reading_choice.h"
#include "base/clock.h"
#include "base/error.h"

/* Schedulers give a job's start in whole seconds, and take a moment to launch it. */
#define LAUNCH_US (5 * SECOND_US)

/* How far before --since to look for the sample that the first rate is measured from. */
#define LEAD_US (15 * MINUTE_US)

typedef struct {
    Readings *readings;
    ReadingChoice choice;
    gint64 series; /* how many have rows */

    /* Of the whole job's series on the latest stay. */
    const char *node;
    gint64 first_seen_us;
    GArray *times;

    /* Of the latest series: the rows that thinning will need, and how many samples each stands for. */
    GArray *rows;
    GArray *weights;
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

static gboolean share_a_row(const Readings *readings, gint64 first_us, gint64 second_us)
{
    gint64 every_us = readings->every_us;
    return every_us > 0 && (first_us - 1) / every_us == (second_us - 1) / every_us;
}

/* Makes `earlier` stand for `later` too. */
static void merge(const Readings *readings, Reading *earlier, const Reading *later)
{
    gint64 since_us = earlier->since_us == UNKNOWN ? earlier->time_us : earlier->since_us;
    double share = (double)(later->time_us - earlier->time_us) / (double)MAX(later->time_us - since_us, 1);
    for (guint i = 0; i < readings->figure_count; i++) {
        guint figure = readings->figures[i];
        double *held = &earlier->figures[figure], next = later->figures[figure];
        if (!isnan(next))
            *held = figure_is_rate(figure) && !isnan(*held) ? *held + (next - *held) * share : next;
        if (figure < METRIC_COUNT && later->totals[figure] != UNKNOWN)
            earlier->totals[figure] = later->totals[figure];
    }
    earlier->since_us = since_us;
    earlier->time_us = later->time_us;
    earlier->samples += later->samples;
}

/* Puts the reading behind the first `count` rows, and returns how many there are then. */
static guint place(Readings *readings, guint count, const Reading *reading)
{
    Reading *last = reading->follows ? &g_array_index(readings->rows, Reading, count - 1) : NULL;
    if (last && share_a_row(readings, last->time_us, reading->time_us)) {
        merge(readings, last, reading);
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

/* A step began after the last of its stay's samples that lacks it. A stay that was first seen long after the
 * job began may have been picked up late, with counters that were running already. The other series begin
 * with a sample of zeros. */
static gint64 find_origin(const Reader *reader, const Job *job, const Series *series)
{
    if (series->task != UNKNOWN || series->source != UNKNOWN)
        return UNKNOWN;
    gint64 origin_us = UNKNOWN;
    for (guint i = 0; series->step && i < reader->times->len; i++) {
        if (g_array_index(reader->times, gint64, i) <= series->rows[0].time_us - SHORTEST_RATE_US)
            origin_us = g_array_index(reader->times, gint64, i);
    }
    gint64 started_us = job->state->started_us;
    gboolean late = started_us != UNKNOWN && series->first_seen_us > started_us + LAUNCH_US;
    return origin_us != UNKNOWN || late ? origin_us : series->first_seen_us;
}

/* Whether no counter falls from one to the other, and they know the same figures. */
static gboolean goes_on(const Readings *readings, const SampleRow *row, const SampleRow *next)
{
    for (guint i = 0; i < readings->figure_count; i++) {
        Metric metric = readings->figures[i] < METRIC_COUNT ? readings->figures[i] : METRIC_ANONYMOUS_BYTES;
        gint64 value = row->values[metric], later = next->values[metric];
        if ((value == UNKNOWN) != (later == UNKNOWN) || (later < value && metric_info[metric].counter))
            return FALSE;
    }
    return TRUE;
}

/* The mean of a steady counter's rates is its rate between their ends, so the rows between need no working
 * out. */
static Series without_inner_rows(Reader *reader, const Series *series)
{
    g_array_set_size(reader->rows, 0);
    g_array_set_size(reader->weights, 0);
    guint weight = 0, steady = 0;
    for (const SampleRow *row = series->rows, *end = row + series->count; row < end; row++) {
        weight++;
        steady = row + 1 < end && goes_on(reader->readings, row, row + 1) ? steady + 1 : 0;
        /* A dip is told from the two rows before it. */
        if (steady > 2 && row[-1].time_us >= reader->choice.filter.since_us &&
            share_a_row(reader->readings, row->time_us, row[1].time_us))
            continue;
        g_array_append_vals(reader->rows, row, 1);
        g_array_append_val(reader->weights, weight);
        weight = 0;
    }
    Series outer = *series;
    outer.rows = (SampleRow *)reader->rows->data;
    outer.count = reader->rows->len;
    return outer;
}

static void add_rows(Reader *reader, const Series *series, gint64 origin_us)
{
    Readings *readings = reader->readings;
    Reading reading = {keep_name(readings, series->node), keep_name(readings, series->step), series->task,
                       keep_name(readings, series->subject)};
    for (guint figure = 0; figure < FIGURE_COUNT; figure++)
        reading.figures[figure] = NAN;
    for (guint i = 0; i < series->count; i++) {
        reading.since_us = i > 0 ? series->rows[i - 1].time_us : origin_us;
        reading.time_us = series->rows[i].time_us;
        if (reading.time_us < reader->choice.filter.since_us)
            continue;
        if (reading.since_us != UNKNOWN)
            reading.since_us = MAX(reading.since_us, reader->choice.filter.since_us);
        reading.samples = g_array_index(reader->weights, guint, i);
        memcpy(reading.totals, series->rows[i].values, sizeof reading.totals);
        for (guint j = 0; j < readings->figure_count; j++)
            reading.figures[readings->figures[j]] = rates_figure(series, i, readings->figures[j], origin_us);
        place(readings, readings->rows->len, &reading);
        reading.follows = TRUE;
    }
    reader->series += reading.follows;
}

static void note_stay(Reader *reader, const Series *series)
{
    if (g_strcmp0(reader->node, series->node) != 0 || reader->first_seen_us != series->first_seen_us)
        g_array_set_size(reader->times, 0);
    reader->node = keep_name(reader->readings, series->node);
    reader->first_seen_us = series->first_seen_us;
    for (guint i = 0; series_kind(series) == SERIES_JOB && i < series->count; i++)
        g_array_append_val(reader->times, series->rows[i].time_us);
    if (reader->times->len == 0)
        return;
    Readings *readings = reader->readings;
    gint64 first_us = MAX(g_array_index(reader->times, gint64, 0), reader->choice.filter.since_us);
    readings->first_us = readings->first_us == UNKNOWN ? first_us : MIN(readings->first_us, first_us);
    readings->last_us = MAX(readings->last_us, g_array_index(reader->times, gint64, reader->times->len - 1));
}

static gboolean take_series(void *context, const Job *job, const Series *series, GError **error)
{
    Reader *reader = context;
    Readings *readings = reader->readings;
    note_stay(reader, series);
    if (!series_filter_matches(&reader->choice.filter, series))
        return TRUE;
    /* Rows that were not read may lie between an early origin and the first. */
    gint64 origin_us = find_origin(reader, job, series), since_us = reader->choice.filter.since_us;
    Series outer = without_inner_rows(reader, series);
    add_rows(reader, &outer, since_us != UNKNOWN && origin_us < since_us - LEAD_US ? UNKNOWN : origin_us);
    if (reader->series > readings->most)
        return fail(error, ERROR_USAGE,
                    "that is more than %" G_GINT64_FORMAT " series (choose one --node, --step or --task)",
                    readings->most);
    thin(readings);
    return TRUE;
}

static SeriesFilter widen(SeriesFilter filter)
{
    if (filter.since_us != UNKNOWN)
        filter.since_us -= LEAD_US;
    if (filter.kinds != SERIES_TASK) {
        filter.kinds |= SERIES_JOB;
        filter.step = filter.subject = NULL;
    }
    return filter;
}

Readings *readings_new(const Request *request, gint64 most, const gboolean *wanted, GError **error)
{
    g_autoptr(Readings) readings = g_new(Readings, 1);
    *readings = (Readings){UNKNOWN,
                           g_array_new(FALSE, FALSE, sizeof(Reading)),
                           g_string_chunk_new(256),
                           .most = most,
                           .first_us = UNKNOWN,
                           .last_us = UNKNOWN};
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(guint));
    Reader reader = {readings, .times = times, .rows = rows, .weights = weights};
    if (!reading_choice_read(request, &reader.choice, error) ||
        !request_duration(request, "every", &readings->every_us, error))
        return NULL;
    readings->source = reader.choice.source;
    for (guint figure = 0; figure < FIGURE_COUNT; figure++) {
        if ((!wanted || wanted[figure]) && figure_belongs_to(figure, readings->source))
            readings->figures[readings->figure_count++] = figure;
    }
    SeriesFilter filter = widen(reader.choice.filter);
    if (!store_visit_series(request->store, request->viewer, &reader.choice.job, &filter, take_series,
                            &reader, error) ||
        (readings->rows->len == 0 && !reading_choice_check(request, &reader.choice, error)))
        return NULL;
    return g_steal_pointer(&readings);
}

#include "sink/influxdb/change.h"

#include <math.h>

#include "base/clock.h"

/* The kernel counts CPU time in ticks, so a shorter interval would give a wild rate. */
#define SHORTEST_RATE_US (250 * MILLISECOND_US)

#define BIT(metric) ((gint64)1 << (metric))
G_STATIC_ASSERT(METRIC_COUNT < 63);

static gboolean is_start(const SampleRecord *sample)
{
    gboolean has_counter = FALSE;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (sample->values[metric] == UNKNOWN)
            continue;
        if (!metric_info[metric].counter || sample->values[metric] != 0)
            return FALSE;
        has_counter = TRUE;
    }
    return has_counter;
}

static Baseline *edit_series(Baselines *baselines, const SampleRecord *sample)
{
    g_autoptr(GString) key = g_string_new(NULL);
    const char *name = sample->source == UNKNOWN ? sample->step : sample->subject;
    if (sample->source != UNKNOWN)
        g_string_append(key, sample_source_names[sample->source]);
    g_string_append_uri_escaped(g_string_append_c(key, ','), name ? name : "", NULL, FALSE);
    if (sample->task != UNKNOWN)
        g_string_append_printf(key, ",%" G_GINT64_FORMAT, sample->task);
    Baseline *baseline = baselines_edit(baselines, &sample->head, key->str);
    if (baseline->time_us == UNKNOWN && sample->source != UNKNOWN)
        baseline->number =
            baselines_edit(baselines, &sample->head, sample_source_names[sample->source])->number++;
    return baseline;
}

static void begin(Change *change, const SampleRecord *sample, const Baseline *baseline, gint64 time_us)
{
    *change = (Change){sample, time_us, .number = baseline->number};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        change->values[metric] = change->growths[metric] = UNKNOWN;
        change->rates[metric] = NAN;
    }
}

static void set_growth(Change *change, Metric metric, gint64 growth, gint64 interval_us)
{
    change->growths[metric] = growth;
    if (interval_us >= SHORTEST_RATE_US)
        change->rates[metric] = (double)growth / (double)interval_us * SECOND_US;
}

/* A counter that falls has begun again. But one of processes may dip for a sample, and its way back is no
 * work. */
static void measure(Change *change, Baseline *baseline, Metric metric)
{
    gint64 value = change->values[metric], before = baseline->values[metric];
    gboolean was_missed = (baseline->missed & BIT(metric)) != 0;
    gboolean dips = value < before && !was_missed && !change->is_start && change->sample->source == UNKNOWN;
    if (value < 0 || dips) {
        baseline->missed |= before == UNKNOWN ? 0 : BIT(metric);
        return;
    }
    baseline->missed &= ~BIT(metric);
    baseline->values[metric] = value;
    if (change->is_start || before < 0 || value < before)
        return;
    baseline->lacks_start = FALSE;
    set_growth(change, metric, value - before, was_missed ? 0 : change->time_us - baseline->time_us);
}

static void advance(Change *change, Baseline *baseline)
{
    baseline->lacks_start = !change->is_start;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_info[metric].counter)
            measure(change, baseline, metric);
    }
    if (baseline->first_us == UNKNOWN)
        baseline->first_us = change->time_us;
    baseline->time_us = change->time_us;
}

static void complete(Change *change, const SampleRecord *start, Baseline *baseline)
{
    begin(change, start, baseline, baseline->time_us);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (start->values[metric] == 0 && baseline->values[metric] != UNKNOWN)
            set_growth(change, metric, baseline->values[metric], baseline->time_us - start->head.time_us);
    }
    baseline->lacks_start = FALSE;
}

guint changes_find(Baselines *baselines, const SampleRecord *sample, Change changes[2])
{
    Baseline *baseline = edit_series(baselines, sample);
    gint64 time_us = sample->head.time_us;
    begin(changes, sample, baseline, time_us);
    changes->is_start = is_start(sample);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        changes->values[metric] = sample->values[metric];
    if (time_us > baseline->time_us) {
        advance(changes, baseline);
        return 1;
    }
    if (time_us >= baseline->first_us)
        return 0;
    gboolean completes =
        changes->is_start && baseline->lacks_start && baseline->first_us == baseline->time_us;
    if (changes->is_start)
        baseline->first_us = time_us;
    if (completes)
        complete(changes + 1, sample, baseline);
    return completes ? 2 : 1;
}

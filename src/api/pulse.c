#include "api/pulse.h"

#include <math.h>
#include <string.h>

#include "api/rates.h"
#include "base/clock.h"

/* A node that has been silent for this long, and for three of its intervals, has left or is down. */
#define STALE_US (2 * MINUTE_US)

double pulse_sum(double a, double b)
{
    return isnan(a) || isnan(b) ? fmax(a, b) : a + b;
}

SeriesFilter pulse_filter(void)
{
    SeriesFilter filter = SERIES_FILTER_INIT;
    filter.kinds = SERIES_JOB | SERIES_SOURCE(SOURCE_MOUNT) | SERIES_SOURCE(SOURCE_GPU);
    filter.recent_us = SHORTEST_RATE_US;
    return filter;
}

static void mount_pulse_clear(void *mount)
{
    g_free(((MountPulse *)mount)->path);
}

Pulse *pulse_new(const Job *job)
{
    Pulse *pulse = g_new(Pulse, 1);
    *pulse = (Pulse){{record_ref(job->state), job->attempts},
                     .sampled_us = UNKNOWN,
                     .mounts = g_array_new(FALSE, FALSE, sizeof(MountPulse))};
    g_array_set_clear_func(pulse->mounts, mount_pulse_clear);
    for (guint i = 0; i < PULSE_FIGURES; i++)
        pulse->figures[i] = NAN;
    return pulse;
}

void pulse_free(Pulse *pulse)
{
    record_unref(pulse->job.state);
    g_array_unref(pulse->mounts);
    g_free(pulse->node);
    g_free(pulse);
}

static void add(Pulse *pulse, PulseFigure figure, double value)
{
    pulse->figures[figure] = pulse_sum(pulse->figures[figure], value);
}

static void add_stay(Pulse *pulse, const Job *job, const Series *series, gint64 now_us)
{
    guint last = series->count - 1;
    gint64 since_us = series->rows[0].time_us, until_us = series->rows[last].time_us;
    pulse->sampled_us = MAX(pulse->sampled_us, until_us);
    g_clear_pointer(&pulse->node, g_free);
    if (now_us - until_us > MAX(STALE_US, 3 * (until_us - since_us)))
        return;
    pulse->node = g_strdup(series->node);
    pulse->first_seen_us = series->first_seen_us;
    pulse->since_us = last > 0 ? since_us : series->first_seen_us;
    pulse->until_us = until_us;
    add(pulse, PULSE_CPU, rates_figure(series, last, METRIC_CPU_US, UNKNOWN));
    add(pulse, PULSE_MEMORY, rates_figure(series, last, FIGURE_MEMORY_BYTES, UNKNOWN));
    add(pulse, PULSE_ALL_READ, rates_figure(series, last, METRIC_ALL_READ_BYTES, UNKNOWN));
    add(pulse, PULSE_ALL_WRITE, rates_figure(series, last, METRIC_ALL_WRITE_BYTES, UNKNOWN));
    /* An idle mount has no samples. */
    if (last > 0 && known_max(job->read_bytes, series->rows[last].values[METRIC_READ_BYTES]) != UNKNOWN) {
        add(pulse, PULSE_READ, 0);
        add(pulse, PULSE_WRITE, 0);
    }
}

static MountPulse *find_mount(const Pulse *pulse, const char *path)
{
    for (guint i = 0; i < pulse->mounts->len; i++) {
        if (g_strcmp0(g_array_index(pulse->mounts, MountPulse, i).path, path) == 0)
            return &g_array_index(pulse->mounts, MountPulse, i);
    }
    return NULL;
}

static double find_rate(const Pulse *pulse, const Series *series, Metric metric)
{
    gint64 growth = UNKNOWN;
    for (guint i = 1; i < series->count; i++)
        growth = known_sum(growth, rates_growth(series, i, metric));
    gint64 until_us = MAX(pulse->until_us, series->rows[series->count - 1].time_us);
    gint64 duration_us = MAX(until_us - pulse->since_us, SHORTEST_RATE_US);
    return growth == UNKNOWN ? NAN : (double)growth * SECOND_US / (double)duration_us;
}

static void add_mount(Pulse *pulse, const Series *series)
{
    static const Metric metrics[] = {METRIC_READ_BYTES, METRIC_WRITE_BYTES, METRIC_METADATA_CALLS};
    double rates[G_N_ELEMENTS(metrics)];
    gboolean in_use = FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(metrics); i++) {
        rates[i] = find_rate(pulse, series, metrics[i]);
        add(pulse, i, rates[i]);
        in_use |= rates[i] > 0;
    }
    if (!in_use)
        return;
    if (!find_mount(pulse, series->subject))
        g_array_append_vals(pulse->mounts, &(MountPulse){g_strdup(series->subject), {NAN, NAN, NAN}}, 1);
    MountPulse *mount = find_mount(pulse, series->subject);
    for (guint i = 0; i < G_N_ELEMENTS(metrics); i++)
        mount->figures[i] = pulse_sum(mount->figures[i], rates[i]);
    mount->estimated |= find_rate(pulse, series, METRIC_ESTIMATED_US) > 0;
    pulse->estimated |= mount->estimated;
}

void pulse_add(Pulse *pulse, const Job *job, const Series *series, gint64 now_us)
{
    if (series->source == UNKNOWN)
        add_stay(pulse, job, series, now_us);
    if (g_strcmp0(pulse->node, series->node) != 0 || pulse->first_seen_us != series->first_seen_us)
        return;
    if (series->source == SOURCE_MOUNT)
        add_mount(pulse, series);
    if (series->source == SOURCE_GPU) {
        add(pulse, PULSE_GPUS, rates_figure(series, series->count - 1, METRIC_GPU_PERCENT, UNKNOWN) / 100);
        add(pulse, PULSE_GPU_MEMORY,
            rates_figure(series, series->count - 1, METRIC_GPU_MEMORY_BYTES, UNKNOWN));
    }
}

gboolean pulse_narrow(Pulse *pulse, const char *mount)
{
    const MountPulse *found = find_mount(pulse, mount);
    if (!found)
        return FALSE;
    memcpy(pulse->figures, found->figures, sizeof found->figures);
    pulse->estimated = found->estimated;
    return TRUE;
}

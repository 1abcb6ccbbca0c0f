#include "insight/failures/activity.h"

#include "base/clock.h"
#include "base/units.h"
#include "insight/failures/telling.h"

/* Below all three, a node does nothing. */
#define LEAST_CORES 0.02
#define LEAST_BYTES_PER_SECOND (10.0 * KIB)
#define LEAST_GPU_PERCENT 5

/* It is blocked if it waits for this share of the time, and for longer than it computes. */
#define MUCH_WAITING 0.5

typedef struct {
    SampleRecord *const *rows;
    guint count;
} Rows;

static gboolean is_same_series(const SampleRecord *a, const SampleRecord *b)
{
    return a->head.first_seen_us == b->head.first_seen_us && a->source == b->source && a->task == b->task &&
           g_strcmp0(a->head.node, b->head.node) == 0 && g_strcmp0(a->step, b->step) == 0 &&
           g_strcmp0(a->subject, b->subject) == 0;
}

/* A counter may start again, and is unknown in some rows. */
static double growth(Rows series, Metric metric)
{
    double sum = 0;
    gint64 last = UNKNOWN;
    for (guint i = 0; i < series.count; i++) {
        gint64 value = series.rows[i]->values[metric];
        if (last != UNKNOWN && value > last)
            sum += (double)value - (double)last;
        last = value == UNKNOWN ? last : value;
    }
    return sum;
}

static double mean(Rows series, Metric metric)
{
    double sum = 0;
    for (guint i = 0; i < series.count; i++)
        sum += (double)MAX(series.rows[i]->values[metric], 0);
    return sum / series.count;
}

static void add_series(Activity *activity, double *most_cores, Rows series, gint64 since_us)
{
    const SampleRecord *first = series.rows[0];
    gint64 span_us = series.rows[series.count - 1]->head.time_us - first->head.time_us;
    if (first->source == SOURCE_GPU)
        activity->gpu_percent = MAX(activity->gpu_percent, mean(series, METRIC_GPU_PERCENT));
    if (span_us <= 0)
        return;
    double waiting = 0;
    if (first->source == SOURCE_MOUNT) {
        /* A mount has no samples while it rests. */
        waiting = growth(series, METRIC_IO_US) /
                  (double)MAX(MAX(span_us, activity->span_us), first->head.time_us - since_us + span_us);
    } else if (first->source == UNKNOWN) {
        double cores = growth(series, METRIC_CPU_US) / (double)span_us;
        *most_cores = MAX(*most_cores, cores);
        activity->cores += cores;
        activity->span_us = MAX(activity->span_us, span_us);
        activity->bytes_per_second +=
            (growth(series, METRIC_ALL_READ_BYTES) + growth(series, METRIC_ALL_WRITE_BYTES)) * SECOND_US /
            (double)span_us;
        waiting =
            MAX(growth(series, METRIC_IO_WAIT_US), growth(series, METRIC_IO_PRESSURE_US)) / (double)span_us;
    }
    if (waiting > activity->waiting) {
        activity->waiting = waiting;
        activity->mount = first->subject;
    }
}

static ActivityKind judge(const Activity *activity, double most_cores)
{
    if (activity->span_us < SECOND_US)
        return ACTIVITY_UNKNOWN;
    gboolean uses_gpu = activity->gpu_percent >= LEAST_GPU_PERCENT;
    /* Calls that the cache answers take time too, but that is CPU time. */
    if (!uses_gpu && activity->waiting >= MUCH_WAITING && activity->waiting > 2 * most_cores)
        return ACTIVITY_BLOCKED;
    gboolean works = most_cores >= LEAST_CORES || activity->bytes_per_second >= LEAST_BYTES_PER_SECOND;
    return works || uses_gpu ? ACTIVITY_WORKING : ACTIVITY_IDLE;
}

Activity activity_since(const Scene *scene, const char *node, gint64 since_us)
{
    SampleRecord *const *samples = (SampleRecord *const *)scene->job->samples->pdata;
    guint count = scene->job->samples->len;
    Activity activity = {0};
    double most_cores = 0;
    since_us = MAX(since_us, 0);
    for (guint end = 0; end < count;) {
        guint first = end;
        while (end < count && is_same_series(samples[first], samples[end]))
            end++;
        if (samples[first]->step || (node && g_strcmp0(samples[first]->head.node, node) != 0))
            continue;
        while (first < end && samples[first]->head.time_us < since_us)
            first++;
        if (first < end)
            add_series(&activity, &most_cores, (Rows){samples + first, end - first}, since_us);
    }
    activity.kind = judge(&activity, most_cores);
    return activity;
}

Activity activity_at_end(const Scene *scene)
{
    gint64 elapsed_us = scene_elapsed_us(scene);
    if (elapsed_us == UNKNOWN)
        return (Activity){ACTIVITY_UNKNOWN};
    return activity_since(scene, NULL, scene->state->ended_us - MIN(elapsed_us / 2, CASE_LAST_STRETCH_US));
}

const char *activity_tell(const Scene *scene, const Activity *activity)
{
    const char *gpu = "", *waiting = "";
    if (activity->gpu_percent > 0)
        gpu = scene_printf(scene, ", kept a GPU %.0f%% busy", activity->gpu_percent);
    if (activity->kind == ACTIVITY_BLOCKED)
        waiting = scene_printf(scene, ", waited for %s %.0f%% of the time",
                               activity->mount ? activity->mount : "I/O", 100 * MIN(activity->waiting, 1));
    return scene_printf(scene, "In its last %s it used %.2f CPU cores%s%s and read or wrote %s a second.",
                        tell_duration(scene, activity->span_us), activity->cores, gpu, waiting,
                        tell_size(scene, (gint64)MIN(activity->bytes_per_second, 0x1p62)));
}

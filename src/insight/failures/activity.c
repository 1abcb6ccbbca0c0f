#include "insight/failures/activity.h"

#include "base/clock.h"
#include "base/units.h"
#include "insight/failures/telling.h"
#include "insight/health.h"
#include "insight/waste/audit.h"

/* Below all three, a node does nothing. */
#define LEAST_CORES 0.02
#define LEAST_BYTES_PER_SECOND (10.0 * KIB)
#define LEAST_GPU_PERCENT 5

/* It is blocked if it waits for this share of the time, and for longer than it computes. */
#define MUCH_WAITING 0.5
#define FEW_CORES 0.25

typedef struct {
    SampleRecord *const *rows;
    guint count;
} Rows;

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

/* Waits for a server show in no counter of a job, but the node's probes wait as long. */
static gboolean was_slow(const Scene *scene, const SampleRecord *mount, gint64 since_us, gint64 span_us)
{
    double slow_us = 0;
    for (guint i = 0; scene->mount_health && i < scene->mount_health->len; i++) {
        const MountHealthRecord *span = scene->mount_health->pdata[i];
        if ((span->state == HEALTH_SLOW || span->state == HEALTH_HUNG) &&
            g_strcmp0(span->path, mount->subject) == 0 && g_strcmp0(span->head.node, mount->head.node) == 0)
            slow_us += MAX((double)MIN(health_span_until(scene->mount_health, i), since_us + span_us) -
                               (double)MAX(span->since_us, since_us),
                           0);
    }
    return slow_us >= MUCH_WAITING * (double)span_us;
}

static void add_mount(const Scene *scene, Activity *activity, Rows series, gint64 since_us)
{
    /* It has no samples while it rests, so its node's tell how much time passed. */
    const SampleRecord *first = series.rows[0];
    double waiting = growth(series, METRIC_IO_US) / (double)MAX(activity->span_us, 1);
    double calls =
        growth(series, METRIC_READS) + growth(series, METRIC_WRITES) + growth(series, METRIC_METADATA_CALLS);
    if (waiting > activity->waiting) {
        activity->waiting = waiting;
        activity->mount = first->subject;
    }
    if (calls > 0 && !activity->slow_mount && was_slow(scene, first, since_us, activity->span_us))
        activity->slow_mount = first->subject;
}

static void add_node(Activity *activity, Rows series)
{
    double span_us =
        (double)series.rows[series.count - 1]->head.time_us - (double)series.rows[0]->head.time_us;
    if (span_us <= 0 || span_us > DAY_US * 365)
        return;
    double cores = growth(series, METRIC_CPU_US) / span_us;
    double bytes = growth(series, METRIC_ALL_READ_BYTES) + growth(series, METRIC_ALL_WRITE_BYTES);
    double waited_us = MAX(growth(series, METRIC_IO_WAIT_US), growth(series, METRIC_IO_PRESSURE_US));
    activity->most_cores = MAX(activity->most_cores, cores);
    activity->cores += cores;
    activity->is_starved |= growth(series, METRIC_CPU_WAIT_US) / span_us >= FEW_CORES;
    activity->span_us = MAX(activity->span_us, (gint64)span_us);
    activity->bytes_per_second += bytes * SECOND_US / span_us;
    if (waited_us / span_us > activity->waiting) {
        activity->waiting = waited_us / span_us;
        activity->mount = NULL;
    }
}

static void add_series(const Scene *scene, Activity *activity, Rows series, gint64 since_us)
{
    gint64 source = series.rows[0]->source;
    if (source == UNKNOWN)
        add_node(activity, series);
    else if (source == SOURCE_MOUNT && activity->span_us > 0)
        add_mount(scene, activity, series, since_us);
    else if (source == SOURCE_GPU)
        activity->gpu_percent = MAX(activity->gpu_percent, mean(series, METRIC_GPU_PERCENT));
}

static ActivityKind judge(const Activity *activity)
{
    if (activity->span_us < SECOND_US)
        return ACTIVITY_UNKNOWN;
    gboolean uses_gpu = activity->gpu_percent >= LEAST_GPU_PERCENT;
    /* Calls that the cache answers take time too, but that is CPU time. */
    if (!uses_gpu && activity->waiting >= MUCH_WAITING && activity->waiting > 2 * activity->most_cores)
        return ACTIVITY_BLOCKED;
    if (!uses_gpu && activity->slow_mount && activity->most_cores < FEW_CORES)
        return ACTIVITY_BLOCKED;
    gboolean works =
        activity->most_cores >= LEAST_CORES || activity->bytes_per_second >= LEAST_BYTES_PER_SECOND;
    return works || uses_gpu || activity->is_starved ? ACTIVITY_WORKING : ACTIVITY_IDLE;
}

Activity activity_since(const Scene *scene, const char *node, gint64 since_us)
{
    SampleRecord *const *samples = (SampleRecord *const *)scene->job->samples->pdata;
    guint count = scene->job->samples->len;
    Activity activity = {0};
    since_us = CLAMP(since_us, 0, G_MAXINT64 / 2);
    for (guint end = 0; end < count;) {
        guint first = end;
        while (end < count && samples_share_series(samples[first], samples[end]))
            end++;
        if (samples[first]->step || (node && g_strcmp0(samples[first]->head.node, node) != 0))
            continue;
        while (first < end && samples[first]->head.time_us < since_us)
            first++;
        /* What a job does on being stopped says nothing of what it did before. */
        guint after = end;
        while (after > first && scene->state->ended_us > 0 &&
               samples[after - 1]->head.time_us > scene->state->ended_us)
            after--;
        if (first < after)
            add_series(scene, &activity, (Rows){samples + first, after - first}, since_us);
    }
    activity.kind = judge(&activity);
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
    if (activity->waiting >= MUCH_WAITING)
        waiting = scene_printf(scene, ", waited for %s %.0f%% of the time",
                               activity->mount ? activity->mount : "I/O", 100 * MIN(activity->waiting, 1));
    return scene_printf(scene, "In its last %s it used %.2f CPU cores%s%s and read or wrote %s a second.",
                        tell_duration(scene, activity->span_us), activity->cores, gpu, waiting,
                        tell_size(scene, (gint64)MIN(activity->bytes_per_second, 0x1p62)));
}

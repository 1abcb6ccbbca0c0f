/* Calls that are a burden to shared storage: many small ones, or many on metadata. Counts only grow, and what
 * is lost only lowers them, so these hold for a running job and for one with gaps. */
#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "insight/waste/audit.h"

#define SHORTEST_BURST_US MINUTE_US

/* An estimate must be this many times a threshold. */
#define ESTIMATE_MARGIN 2

typedef struct {
    const char *path;
    FileUse use;
    gboolean estimated;
} MountUse;

/* The calls of one kind in `use`; 0 if they are not known. */
typedef double Count(const FileUse *use, const Thresholds *thresholds);

typedef struct {
    Count *count;
    Metric metric;
    gint64 per_second;
} Habit;

typedef struct {
    MountUse mount;
    double calls, per_second;
} Burden;

static double count_small(gint64 calls, gint64 bytes, const Thresholds *thresholds)
{
    gboolean small = bytes >= 0 && (double)bytes < (double)calls * (double)thresholds->small_io_bytes;
    return small ? (double)calls : 0;
}

static double count_small_reads(const FileUse *use, const Thresholds *thresholds)
{
    /* A few large reads can lift the mean above many small ones. */
    return fmax(count_small(use->reads, use->read_bytes, thresholds),
                thresholds->small_io_bytes >= 4 * KIB ? (double)use->reads_under_4k : 0);
}

static double count_small_writes(const FileUse *use, const Thresholds *thresholds)
{
    return count_small(use->writes, use->write_bytes, thresholds);
}

static double count_metadata(const FileUse *use, G_GNUC_UNUSED const Thresholds *thresholds)
{
    return (double)MAX(use->metadata_calls, 0);
}

/* The shared ones, each over all nodes. */
static GArray *gather_mounts(const RecordBatch *records)
{
    GArray *mounts = g_array_new(FALSE, FALSE, sizeof(MountUse));
    MountUse *mount = NULL;
    for (guint i = 0; i < records->len; i++) {
        const MountRecord *record = records->pdata[i];
        if (record->shared <= 0 || !record->path)
            continue;
        if (!mount || !g_str_equal(mount->path, record->path)) {
            g_array_append_vals(mounts, &(MountUse){record->path, file_use_unknown()}, 1);
            mount = &g_array_index(mounts, MountUse, mounts->len - 1);
        }
        file_use_add(&mount->use, &record->use);
        mount->estimated |= record->estimated > 0;
    }
    return mounts;
}

/* The highest rate that one node kept up for a while. */
static double find_burst(const Audit *audit, const char *path, Metric metric)
{
    double peak = 0;
    const SampleRecord *start = NULL;
    for (guint i = 0; i < audit->job->samples->len; i++) {
        const SampleRecord *sample = audit->job->samples->pdata[i];
        if (sample->source != SOURCE_MOUNT || sample->values[metric] < 0 ||
            g_strcmp0(sample->subject, path) != 0)
            continue;
        if (start && samples_share_series(start, sample)) {
            double span_us = (double)sample->head.time_us - (double)start->head.time_us;
            if (span_us < SHORTEST_BURST_US)
                continue;
            peak = fmax(peak, (double)(sample->values[metric] - start->values[metric]) * SECOND_US / span_us);
        }
        start = sample;
    }
    return peak;
}

/* The mount with the most such calls among those over the thresholds. Without one, `calls` is 0. */
static Burden find_burden(const Audit *audit, const GArray *mounts, Habit habit)
{
    Burden worst = {0};
    for (guint i = 0; habit.per_second > 0 && i < mounts->len; i++) {
        const MountUse *mount = &g_array_index(mounts, MountUse, i);
        double calls = habit.count(&mount->use, audit->thresholds);
        double margin = mount->estimated ? ESTIMATE_MARGIN : 1;
        if (calls <= worst.calls || calls < margin * (double)audit->thresholds->least_calls)
            continue;
        double per_second =
            fmax(calls * SECOND_US / audit->run_us, find_burst(audit, mount->path, habit.metric));
        if (per_second >= margin * (double)habit.per_second)
            worst = (Burden){*mount, calls, per_second};
    }
    return worst;
}

/* The file with at least half as many such calls as the busiest directory, or else that directory. */
static const char *find_place(const Audit *audit, const char *mount, Count *count)
{
    const char *paths[2] = {NULL, NULL};
    double most[2] = {0, 0};
    for (guint i = 0; i < audit->job->files->len; i++) {
        const FileRecord *file = audit->job->files->pdata[i];
        gboolean is_directory = file->is_directory > 0;
        double calls = count(&file->use, audit->thresholds);
        if (calls > most[is_directory] && g_strcmp0(file->mount, mount) == 0) {
            most[is_directory] = calls;
            paths[is_directory] = file->path;
        }
    }
    return paths[2 * most[FALSE] < most[TRUE]];
}

static Finding *report(Audit *audit, FindingCode code, const Burden *burden, Count *count, const char *noun,
                       const char *detail)
{
    const MountUse *mount = &burden->mount;
    const char *place = find_place(audit, mount->path, count);
    Finding *finding = findings_add(audit->findings, code);
    finding->summary =
        g_strdup_printf("The job made %s%.0f %s on the shared storage at %s.",
                        mount->estimated ? "an estimated " : "", burden->calls, noun, mount->path);
    finding->evidence = g_strdup_printf("They came at up to %.0f a second%s.%s", burden->per_second, detail,
                                        place ? say(audit, " The busiest path was %s.", place) : "");
    finding->subject = g_strdup(place ? place : mount->path);
    return finding;
}

static void examine_sizes(Audit *audit, const GArray *mounts)
{
    gint64 per_second = audit->thresholds->small_io_per_second;
    Burden reads = find_burden(audit, mounts, (Habit){count_small_reads, METRIC_READS, per_second});
    Burden writes = find_burden(audit, mounts, (Habit){count_small_writes, METRIC_WRITES, per_second});
    gboolean writing = writes.calls > reads.calls;
    const Burden *worst = writing ? &writes : &reads;
    if (worst->calls == 0)
        return;
    const FileUse *use = &worst->mount.use;
    double mean = writing ? (double)use->write_bytes / (double)use->writes
                          : (double)use->read_bytes / (double)use->reads;
    const char *detail =
        use->reads_under_4k > 0 && !writing && !(mean < (double)audit->thresholds->small_io_bytes)
            ? ", each under 4 KiB"
            : say(audit, ", with %s in each on average", say_size(audit, mean));
    Finding *finding = report(audit, CODE_SMALL_IO, worst, writing ? count_small_writes : count_small_reads,
                              writing ? "small writes" : "small reads", detail);
    finding->advice =
        g_strdup(writing ? "Write through a buffer of 1 MiB or more and flush it seldom, or write "
                           "to the node's own disk and copy the result back."
                         : "Read through a buffer of 1 MiB or more, or copy the input to the "
                           "node's own disk first.");
}

static void examine_metadata(Audit *audit, const GArray *mounts)
{
    Burden worst =
        find_burden(audit, mounts,
                    (Habit){count_metadata, METRIC_METADATA_CALLS, audit->thresholds->metadata_per_second});
    if (worst.calls == 0)
        return;
    gboolean misses = 2 * (double)worst.mount.use.not_found > worst.calls;
    Finding *finding =
        report(audit, CODE_METADATA_STORM, &worst, count_metadata, "opens, lookups and other metadata calls",
               misses ? ", and most were for files that do not exist" : "");
    finding->advice =
        g_strdup(misses ? "Shorten search paths such as PYTHONPATH, and sleep between looks for a file."
                        : "Keep files open, pack small ones into an archive, or work on the "
                          "node's own disk.");
}

void examine_storage(Audit *audit)
{
    g_autoptr(GArray) mounts = gather_mounts(audit->job->mounts);
    examine_sizes(audit, mounts);
    examine_metadata(audit, mounts);
}

#include "recorder/files/mount_totals.h"

#include <string.h>

static const GapText mounts_merged = {"mounts-merged",
                                      "too many mounts; the later ones are totalled as " OTHER_MOUNTS};

struct MountList {
    Stay *stay;
    GPtrArray *mounts;
    GHashTable *by_path;
    gint64 sampled_us;
};

static void mount_totals_free(void *data)
{
    record_unref(((MountTotals *)data)->totals);
    g_free(data);
}

MountList *mount_list_new(Stay *stay, gint64 since_us)
{
    MountList *list = g_new(MountList, 1);
    *list = (MountList){stay, g_ptr_array_new_with_free_func(mount_totals_free),
                        g_hash_table_new(g_str_hash, g_str_equal), since_us};
    return list;
}

void mount_list_free(MountList *list)
{
    g_hash_table_unref(list->by_path);
    g_ptr_array_unref(list->mounts);
    g_free(list);
}

static MountTotals *totals_for(MountList *list, const Mount *mount)
{
    MountTotals *known = g_hash_table_lookup(list->by_path, mount->path);
    if (known)
        return known;
    if (list->mounts->len >= MOST_MOUNTS && !g_str_equal(mount->path, OTHER_MOUNTS))
        return totals_for(list, &(Mount){.path = OTHER_MOUNTS});
    MountRecord *totals = record_new(RECORD_MOUNT);
    totals->run = list->stay->host->run;
    totals->path = g_strdup(mount->path);
    totals->device = g_strdup(mount->device);
    totals->file_system = g_strdup(mount->file_system);
    totals->storage = g_strdup(mount->storage);
    totals->shared = mount->storage ? mount->shared : UNKNOWN;
    totals->estimated = FALSE;
    known = g_new(MountTotals, 1);
    *known = (MountTotals){totals, .sampled = file_use_unknown()};
    g_ptr_array_add(list->mounts, known);
    g_hash_table_insert(list->by_path, totals->path, known);
    return known;
}

/* A file system that only the job's namespace has, such as a container's image, goes by its type. */
static MountTotals *totals_for_private(MountList *list, const char *file_system)
{
    Mount mount = file_system ? mount_describe(file_system) : (Mount){0};
    g_autofree char *path = g_strdup_printf("(private %s)", file_system ? file_system : "mount");
    mount.path = path;
    return mount.pseudo ? NULL : totals_for(list, &mount);
}

const MountTotals *mount_list_add(MountList *list, const FileEvent *event)
{
    const Mount *found = mount_table_find(list->stay->host->mounts, event->device, event->path);
    if (found && found->pseudo)
        return NULL;
    MountTotals *mount = found ? totals_for(list, found) : totals_for_private(list, event->file_system);
    if (!mount)
        return NULL;
    file_use_add(&mount->totals->use, &event->use);
    mount->changed = TRUE;
    if (event->estimated)
        mount->totals->estimated = mount->has_estimate = TRUE;
    return mount;
}

FileUse mount_list_sum(const MountList *list)
{
    FileUse sum = file_use_unknown();
    for (guint i = 0; i < list->mounts->len; i++)
        file_use_add(&sum, &((const MountTotals *)list->mounts->pdata[i])->totals->use);
    return sum;
}

static SampleRecord *queue_sample(Stay *stay, MountTotals *mount, gint64 time_us)
{
    const FileUse *use = &mount->sampled;
    SampleRecord *sample = stay_queue_sample(stay, time_us);
    sample->source = SOURCE_MOUNT;
    sample->subject = g_strdup(mount->totals->path);
    sample->values[METRIC_READ_BYTES] = use->read_bytes;
    sample->values[METRIC_WRITE_BYTES] = use->write_bytes;
    sample->values[METRIC_READS] = use->reads;
    sample->values[METRIC_WRITES] = use->writes;
    sample->values[METRIC_OPENS] = use->opens;
    sample->values[METRIC_METADATA_CALLS] = use->metadata_calls;
    sample->values[METRIC_ERRORS] = file_use_errors(use);
    sample->values[METRIC_IO_US] = use->io_us;
    sample->values[METRIC_ESTIMATED_US] = mount->estimated_us;
    mount->sampled_us = time_us;
    return sample;
}

/* An idle mount has a sample at each end of its rest, so that a burst's rate is not spread over the rest. */
static void sample_mount(const MountList *list, MountTotals *mount, gint64 time_us)
{
    gboolean has_grown = memcmp(&mount->sampled, &mount->totals->use, sizeof(FileUse)) != 0;
    gboolean is_first = !mount->sampled_us;
    if (!has_grown && !mount->in_burst)
        return;
    if (!is_first && mount->sampled_us < list->sampled_us)
        queue_sample(list->stay, mount, list->sampled_us);
    mount->sampled = mount->totals->use;
    mount->estimated_us += mount->has_estimate ? time_us - list->sampled_us : 0;
    mount->in_burst = has_grown;
    const SampleRecord *sample = queue_sample(list->stay, mount, time_us);
    if (is_first)
        stay_begin_series(list->stay, sample, list->sampled_us);
}

void mount_list_queue_samples(MountList *list, gint64 time_us)
{
    time_us = MAX(time_us, list->sampled_us + 1);
    for (guint i = 0; i < list->mounts->len; i++) {
        MountTotals *mount = list->mounts->pdata[i];
        sample_mount(list, mount, time_us);
        mount->has_estimate = FALSE;
    }
    list->sampled_us = time_us;
}

void mount_list_queue(MountList *list, gboolean all)
{
    for (guint i = 0; i < list->mounts->len; i++) {
        MountTotals *mount = list->mounts->pdata[i];
        if (mount->sent && !(all && mount->changed))
            continue;
        stay_queue(list->stay, record_copy(mount->totals));
        mount->sent = TRUE;
        mount->changed = FALSE;
    }
    stay_report_gap(list->stay, &mounts_merged, list->mounts->len > MOST_MOUNTS);
}

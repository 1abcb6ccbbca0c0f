#include "scheduler/summary.h"

#include <string.h>

enum {
    MOST_SOFTWARE = 16
};

/* Both kinds of share start with their name. */
static void share_clear(void *share)
{
    g_free(*(char **)share);
}

static GArray *shares_new(guint size)
{
    GArray *shares = g_array_new(FALSE, FALSE, size);
    g_array_set_clear_func(shares, share_clear);
    return shares;
}

static void *find_share(GArray *shares, const char *name)
{
    for (gsize i = 0; i < shares->len; i++) {
        void *share = shares->data + i * g_array_get_element_size(shares);
        if (g_str_equal(*(char **)share, name))
            return share;
    }
    return NULL;
}

JobSummary *job_summary_new(const char *job, gint64 first_seen_us)
{
    JobSummary *summary = g_new(JobSummary, 1);
    *summary = (JobSummary){.job = g_strdup(job),
                            .first_seen_us = first_seen_us,
                            .storage = shares_new(sizeof(StorageShare)),
                            .software = shares_new(sizeof(SoftwareShare))};
    summary->time_us = summary->cpu_us = summary->peak_memory_bytes = summary->io_estimated = UNKNOWN;
    return summary;
}

void job_summary_free(JobSummary *summary)
{
    g_free(summary->job);
    g_free(summary->step);
    g_array_unref(summary->storage);
    g_array_unref(summary->software);
    g_free(summary);
}

void job_summary_add_storage(JobSummary *summary, const StorageShare *share)
{
    StorageShare *sum = find_share(summary->storage, share->name);
    if (!sum) {
        StorageShare first = {g_strdup(share->name), share->read_bytes, share->write_bytes,
                              share->metadata_calls};
        g_array_append_val(summary->storage, first);
        return;
    }
    sum->read_bytes = known_sum(sum->read_bytes, share->read_bytes);
    sum->write_bytes = known_sum(sum->write_bytes, share->write_bytes);
    sum->metadata_calls = known_sum(sum->metadata_calls, share->metadata_calls);
}

void job_summary_add_software(JobSummary *summary, const SoftwareShare *share)
{
    SoftwareShare *sum = find_share(summary->software, share->name);
    if (sum)
        sum->cpu_us = known_sum(sum->cpu_us, share->cpu_us);
    else
        g_array_append_vals(summary->software, &(SoftwareShare){g_strdup(share->name), share->cpu_us}, 1);
}

void job_summary_add(JobSummary *summary, const JobSummary *part)
{
    summary->time_us = known_max(summary->time_us, part->time_us);
    summary->cpu_us = known_sum(summary->cpu_us, part->cpu_us);
    summary->peak_memory_bytes = known_max(summary->peak_memory_bytes, part->peak_memory_bytes);
    summary->io_estimated = known_max(summary->io_estimated, part->io_estimated);
    for (guint i = 0; i < part->storage->len; i++)
        job_summary_add_storage(summary, &g_array_index(part->storage, StorageShare, i));
    for (guint i = 0; i < part->software->len; i++)
        job_summary_add_software(summary, &g_array_index(part->software, SoftwareShare, i));
}

static int compare_software(const void *first, const void *second)
{
    const SoftwareShare *a = first, *b = second;
    return a->cpu_us == b->cpu_us ? strcmp(a->name, b->name) : a->cpu_us > b->cpu_us ? -1 : 1;
}

void job_summary_rank(JobSummary *summary)
{
    g_array_sort(summary->software, compare_software);
    g_array_set_size(summary->software, MIN(summary->software->len, MOST_SOFTWARE));
}

static void free_job(void *summary)
{
    job_summary_free(summary);
}

NodeSummary *node_summary_new(void)
{
    NodeSummary *summary = g_new(NodeSummary, 1);
    *summary = (NodeSummary){g_ptr_array_new_with_free_func(free_job), record_batch_new()};
    return summary;
}

void node_summary_free(NodeSummary *summary)
{
    g_ptr_array_unref(summary->jobs);
    g_ptr_array_unref(summary->mounts);
    g_free(summary);
}

/* Appends an object with that name to the array, and returns it. */
static json_t *add_named(json_t *array, const char *name)
{
    json_t *object = json_add_object(array);
    json_put_text(object, "name", name);
    return object;
}

static void put_job(json_t *jobs, const JobSummary *summary)
{
    json_t *job = add_named(jobs, summary->job);
    json_put_text(job, "step", summary->step);
    json_put_number(job, "first_seen_us", summary->first_seen_us);
    json_put_number(job, "time_us", summary->time_us);
    json_put_number(job, "cpu_us", summary->cpu_us);
    json_put_number(job, "peak_memory_bytes", summary->peak_memory_bytes);
    json_put_number(job, "io_estimated", summary->io_estimated);
    json_t *storage = json_put_array(job, "storage"), *software = json_put_array(job, "software");
    for (guint i = 0; i < summary->storage->len; i++) {
        const StorageShare *share = &g_array_index(summary->storage, StorageShare, i);
        json_t *entry = add_named(storage, share->name);
        json_put_number(entry, "read_bytes", share->read_bytes);
        json_put_number(entry, "write_bytes", share->write_bytes);
        json_put_number(entry, "metadata_calls", share->metadata_calls);
    }
    for (guint i = 0; i < summary->software->len; i++) {
        const SoftwareShare *share = &g_array_index(summary->software, SoftwareShare, i);
        json_put_number(add_named(software, share->name), "cpu_us", share->cpu_us);
    }
}

json_t *node_summary_to_json(const NodeSummary *summary)
{
    json_t *document = json_object();
    json_t *jobs = json_put_array(document, "jobs"), *mounts = json_put_array(document, "mounts");
    for (guint i = 0; i < summary->jobs->len; i++)
        put_job(jobs, summary->jobs->pdata[i]);
    for (guint i = 0; i < summary->mounts->len; i++) {
        const MountHealthRecord *health = summary->mounts->pdata[i];
        json_t *mount = add_named(mounts, health->path);
        json_put_number(mount, "state", health->state);
        json_put_number(mount, "since_us", health->since_us);
    }
    return document;
}

static void read_shares(JobSummary *summary, const json_t *job)
{
    const json_t *storage = json_object_get(job, "storage"), *software = json_object_get(job, "software");
    for (gsize i = 0; i < json_array_size(storage); i++) {
        const json_t *entry = json_array_get(storage, i);
        g_autofree char *name = json_dup_text(entry, "name");
        StorageShare share = {name, json_get_number(entry, "read_bytes"),
                              json_get_number(entry, "write_bytes"),
                              json_get_number(entry, "metadata_calls")};
        if (name)
            job_summary_add_storage(summary, &share);
    }
    for (gsize i = 0; i < json_array_size(software); i++) {
        const json_t *entry = json_array_get(software, i);
        g_autofree char *name = json_dup_text(entry, "name");
        if (name)
            job_summary_add_software(summary, &(SoftwareShare){name, json_get_number(entry, "cpu_us")});
    }
}

static void read_job(NodeSummary *node, const json_t *job)
{
    g_autofree char *name = json_dup_text(job, "name");
    gint64 first_seen_us = json_get_number(job, "first_seen_us");
    if (!name || first_seen_us < 0)
        return;
    JobSummary *summary = job_summary_new(name, first_seen_us);
    summary->step = json_dup_text(job, "step");
    summary->time_us = json_get_number(job, "time_us");
    summary->cpu_us = json_get_number(job, "cpu_us");
    summary->peak_memory_bytes = json_get_number(job, "peak_memory_bytes");
    summary->io_estimated = json_get_number(job, "io_estimated");
    read_shares(summary, job);
    g_ptr_array_add(node->jobs, summary);
}

static void read_mount(NodeSummary *node, const json_t *mount)
{
    auto_record MountHealthRecord *health = record_new(RECORD_MOUNT_HEALTH);
    health->path = json_dup_text(mount, "name");
    health->state = json_get_number(mount, "state");
    health->since_us = json_get_number(mount, "since_us");
    if (health->path && health->state >= HEALTH_OK && health->state <= HEALTH_FAILING)
        g_ptr_array_add(node->mounts, record_ref(health));
}

NodeSummary *node_summary_from_json(const json_t *document)
{
    NodeSummary *summary = node_summary_new();
    const json_t *jobs = json_object_get(document, "jobs"), *mounts = json_object_get(document, "mounts");
    for (gsize i = 0; i < json_array_size(jobs); i++)
        read_job(summary, json_array_get(jobs, i));
    for (gsize i = 0; i < json_array_size(mounts); i++)
        read_mount(summary, json_array_get(mounts, i));
    return summary;
}

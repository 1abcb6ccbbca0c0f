#include "sink/owed_jobs.h"

#include <errno.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "record/json.h"
#include "record/record.h"

#define FORMAT 1

static guint hash(const void *job)
{
    return g_str_hash(((const OwedJob *)job)->job);
}

static gboolean equal(const void *first, const void *second)
{
    const OwedJob *a = first, *b = second;
    return g_str_equal(a->job, b->job) && g_str_equal(a->cluster, b->cluster);
}

static void owed_job_free(void *pointer)
{
    OwedJob *job = pointer;
    g_free(job->cluster);
    g_free(job->job);
    g_free(job);
}

void owed_jobs_add(OwedJobs *owed, const OwedJob *job)
{
    OwedJob *held = g_hash_table_lookup(owed->set, job);
    if (!held) {
        held = g_new(OwedJob, 1);
        *held = (OwedJob){g_strdup(job->cluster), g_strdup(job->job), job->since_us};
        g_hash_table_add(owed->set, held);
    }
    held->since_us = MIN(held->since_us, job->since_us);
    held->noted_us = job->noted_us;
}

static gboolean read_document(OwedJobs *owed, const json_t *document)
{
    const json_t *entries = json_object_get(document, "jobs");
    if (json_get_number(document, "format") != FORMAT || !json_is_array(entries))
        return FALSE;
    for (gsize i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        g_autofree char *cluster = json_dup_text(entry, "cluster");
        g_autofree char *job = json_dup_text(entry, "job");
        gint64 noted_us = json_get_number(entry, "noted_us");
        if (!cluster || !job || noted_us < 0)
            return FALSE;
        owed_jobs_add(owed, &(OwedJob){cluster, job, json_get_number(entry, "since_us"), noted_us});
    }
    return TRUE;
}

gboolean owed_jobs_load(OwedJobs *owed, const char *path, GError **error)
{
    *owed = (OwedJobs){g_strdup(path), g_hash_table_new_full(hash, equal, owed_job_free, NULL)};
    g_autoptr(GBytes) text = file_read(AT_FDCWD, path, 256 * MIB);
    if (!text)
        return errno == ENOENT || fail_errno(error, "cannot read %s", path);
    g_autoptr(json_t) document = json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL);
    return read_document(owed, document) || fail(error, ERROR_FAILED,
                                                 "%s is damaged or from a newer release (remove it, and send "
                                                 "the latest jobs with jobtrail export)",
                                                 path);
}

gboolean owed_jobs_save(const OwedJobs *owed, GError **error)
{
    g_autoptr(GString) text = g_string_new("{\"format\":" G_STRINGIFY(FORMAT) ",\"jobs\":[");
    GHashTableIter place;
    g_hash_table_iter_init(&place, owed->set);
    const char *separator = "";
    for (OwedJob *job; g_hash_table_iter_next(&place, (void **)&job, NULL); separator = ",") {
        g_autoptr(json_t) entry = json_object();
        json_put_text(entry, "cluster", job->cluster);
        json_put_text(entry, "job", job->job);
        json_put_number(entry, "since_us", job->since_us);
        json_put_number(entry, "noted_us", job->noted_us);
        g_autofree char *line = json_dumps(entry, JSON_COMPACT);
        g_string_append_printf(text, "%s\n%s", separator, line);
    }
    g_string_append(text, "]}\n");
    return file_replace(owed->path, text->str, text->len, FILE_DURABLE, error);
}

void owed_jobs_clear(OwedJobs *owed)
{
    g_clear_pointer(&owed->path, g_free);
    g_clear_pointer(&owed->set, g_hash_table_unref);
}

#include "api/file_use.h"

#include <math.h>

#include "base/list.h"

static double divide(gint64 part, gint64 whole)
{
    return part == UNKNOWN || whole <= 0 ? NAN : (double)part / (double)whole;
}

static void put_pattern(json_t *row, const FileUse *use)
{
    json_put_number(row, "random_reads", use->random_reads);
    json_object_set_new(row, "random_read_share", document_figure(divide(use->random_reads, use->reads)));
    json_object_set_new(row, "mean_read_bytes", document_figure(round(divide(use->read_bytes, use->reads))));
    json_put_number(row, "reads_under_4k", use->reads_under_4k);
    json_put_number(row, "reads_under_64k", use->reads_under_64k);
    json_put_number(row, "reads_under_1m", use->reads_under_1m);
    json_put_number(row, "reads_from_1m", use->reads_from_1m);
}

static void put_use(json_t *row, const FileUse *use, gboolean estimated)
{
    json_put_number(row, "read_bytes", use->read_bytes);
    json_put_number(row, "write_bytes", use->write_bytes);
    json_put_number(row, "reads", use->reads);
    json_put_number(row, "writes", use->writes);
    json_put_number(row, "opens", use->opens);
    json_put_number(row, "metadata_calls", use->metadata_calls);
    json_put_number(row, "mappings", use->mappings);
    document_put_seconds(row, "io_seconds", use->io_us);
    put_pattern(row, use);
    json_put_number(row, "errors", file_use_errors(use));
    json_put_number(row, "no_space", use->no_space);
    json_put_number(row, "over_quota", use->over_quota);
    json_put_number(row, "denied", use->denied);
    json_put_number(row, "not_found", use->not_found);
    document_put_boolean(row, "estimated", estimated);
}

/* For records that come by node. Returns how many nodes they are. */
static guint put_nodes(json_t *row, const GPtrArray *records)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < records->len; i++) {
        const char *node = ((const Record *)records->pdata[i])->node;
        if (i == 0 || g_strcmp0(node, ((const Record *)records->pdata[i - 1])->node) != 0)
            list_append(list, node);
    }
    g_autoptr(GBytes) nodes = g_string_free_to_bytes(g_steal_pointer(&list));
    json_put_list(row, "nodes", nodes);
    return list_length(nodes);
}

static void put_mount(json_t *row, const GPtrArray *parts)
{
    auto_record MountRecord *known = record_new(RECORD_MOUNT);
    FileUse use = file_use_unknown();
    gboolean estimated = FALSE;
    for (guint i = 0; i < parts->len; i++) {
        const MountRecord *part = parts->pdata[i];
        record_fill(known, part);
        file_use_add(&use, &part->use);
        estimated |= part->estimated > 0;
    }
    json_put_text(row, "path", known->path);
    json_put_text(row, "device", known->device);
    json_put_text(row, "file_system", known->file_system);
    json_put_text(row, "storage", known->storage);
    document_put_boolean(row, "shared", known->shared);
    put_nodes(row, parts);
    put_use(row, &use, estimated);
}

/* The size and time are those that the job found when it first came to the file. */
static FileRecord *sum_file(const GPtrArray *parts)
{
    FileRecord *total = record_new(RECORD_FILE);
    const FileRecord *sized = NULL;
    for (guint i = 0; i < parts->len; i++) {
        const FileRecord *part = parts->pdata[i];
        file_use_add(&total->use, &part->use);
        total->estimated = known_max(total->estimated, part->estimated);
        total->last_used_us = known_max(total->last_used_us, part->last_used_us);
        if (part->first_used_us != UNKNOWN &&
            (total->first_used_us == UNKNOWN || part->first_used_us < total->first_used_us))
            total->first_used_us = part->first_used_us;
        if (part->size_bytes != UNKNOWN && (!sized || part->first_used_us < sized->first_used_us))
            sized = part;
    }
    total->size_bytes = sized ? sized->size_bytes : UNKNOWN;
    total->modified_us = sized ? sized->modified_us : UNKNOWN;
    return total;
}

static void put_file(json_t *row, const GPtrArray *parts, GHashTable *mounts)
{
    const FileRecord *first = parts->pdata[0];
    const MountRecord *mount = first->mount ? g_hash_table_lookup(mounts, first->mount) : NULL;
    auto_record FileRecord *total = sum_file(parts);
    json_put_text(row, "path", first->path);
    json_put_text(row, "mount", first->mount);
    json_put_text(row, "storage", mount ? mount->storage : NULL);
    guint nodes = put_nodes(row, parts);
    put_use(row, &total->use, total->estimated > 0);
    document_put_time(row, "first_used", total->first_used_us, CLOCK_MILLISECONDS);
    document_put_time(row, "last_used", total->last_used_us, CLOCK_MILLISECONDS);
    if (first->is_directory > 0)
        return;
    /* On local storage, each node has a file of its own. */
    double copies = mount && mount->shared == FALSE ? nodes : 1;
    json_put_number(row, "size_bytes", total->size_bytes);
    document_put_time(row, "modified", total->modified_us, CLOCK_MILLISECONDS);
    json_object_set_new(row, "read_over_size",
                        document_figure(divide(total->use.read_bytes, total->size_bytes) / copies));
}

static char *key_of(const void *record, FileLevel level)
{
    const FileRecord *file = record;
    if (level == LEVEL_MOUNT)
        return g_strdup(((const MountRecord *)record)->path);
    if (!file->path || (file->is_directory > 0) != (level == LEVEL_DIRECTORY))
        return NULL;
    g_autofree char *mount = g_strescape(file->mount ? file->mount : "", NULL);
    return g_strconcat(mount, "\n", file->path, NULL);
}

/* An array of records for each row, in the records' order. */
static GPtrArray *group(const RecordBatch *records, FileLevel level, const char *node)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < records->len; i++) {
        g_autofree char *key = key_of(records->pdata[i], level);
        if (!key || (node && g_strcmp0(node, ((const Record *)records->pdata[i])->node) != 0))
            continue;
        GPtrArray *parts = g_hash_table_lookup(by_key, key);
        if (!parts) {
            parts = g_ptr_array_new();
            g_ptr_array_add(groups, parts);
            g_hash_table_insert(by_key, g_steal_pointer(&key), parts);
        }
        g_ptr_array_add(parts, records->pdata[i]);
    }
    return groups;
}

json_t *file_use_rows(const Job *job, FileLevel level, const char *node)
{
    g_autoptr(GHashTable) mounts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < job->mounts->len; i++) {
        MountRecord *mount = job->mounts->pdata[i];
        if (mount->path)
            g_hash_table_insert(mounts, mount->path, mount);
    }
    g_autoptr(GPtrArray) groups = group(level == LEVEL_MOUNT ? job->mounts : job->files, level, node);
    json_t *rows = json_array();
    for (guint i = 0; i < groups->len; i++) {
        if (level == LEVEL_MOUNT)
            put_mount(json_add_object(rows), groups->pdata[i]);
        else
            put_file(json_add_object(rows), groups->pdata[i], mounts);
    }
    document_sort(rows, "read_bytes", "write_bytes");
    return rows;
}

json_t *file_use_failed_calls(const Job *job, const char *node)
{
    json_t *rows = json_array();
    for (guint i = 0; i < job->failed_calls->len; i++) {
        const FailedCallRecord *call = job->failed_calls->pdata[i];
        if (node && g_strcmp0(node, call->head.node) != 0)
            continue;
        json_t *row = json_add_object(rows);
        document_put_time(row, "time", call->head.time_us, CLOCK_MILLISECONDS);
        json_put_text(row, "node", call->head.node);
        json_put_number(row, "pid", call->pid);
        json_put_number(row, "process_number", call->process_number);
        json_put_text(row, "executable", call->executable);
        document_put_choice(row, "call", call->call, failed_call_names);
        json_put_text(row, "path", call->path);
        json_put_text(row, "error", call->error);
        json_put_number(row, "count", call->count);
    }
    return rows;
}

#include "record/program.h"

#include <string.h>

#include "base/list.h"
#include "base/order.h"
#include "record/schema.h"

/* The records of one path. */
typedef struct {
    ExecutableRecord *totals;
    RecordBatch *uses;
    RecordBatch *packages;
} Parts;

static gboolean any_has_items(const RecordBatch *records, gsize offset)
{
    for (guint i = 0; i < records->len; i++) {
        if (list_next(G_STRUCT_MEMBER(GBytes *, records->pdata[i], offset), NULL))
            return TRUE;
    }
    return FALSE;
}

GBytes *records_unite(const RecordBatch *records, gsize offset)
{
    if (!any_has_items(records, offset))
        return g_bytes_new(NULL, 0);
    g_autoptr(GHashTable) set = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++) {
        GBytes *list = G_STRUCT_MEMBER(GBytes *, records->pdata[i], offset);
        for (const char *item = NULL; (item = list_next(list, item));) {
            if (*item && g_hash_table_add(set, (void *)item))
                g_ptr_array_add(items, (void *)item);
        }
    }
    g_ptr_array_sort(items, order_texts);
    g_ptr_array_add(items, NULL);
    return list_from_strv((const char *const *)items->pdata);
}

static int by_package(const void *first, const void *second)
{
    return g_bytes_compare(*(GBytes *const *)first, *(GBytes *const *)second);
}

GBytes *program_packages(const RecordBatch *packages)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (guint i = 0; i < packages->len; i++) {
        const PackageRecord *package = packages->pdata[i];
        const char *items[] = {package->language ? package->language : "", package->name ? package->name : "",
                               package->version ? package->version : "", NULL};
        g_ptr_array_add(names, list_from_strv(items));
    }
    g_ptr_array_sort(names, by_package);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++) {
        GBytes *name = names->pdata[i];
        if (i == 0 || !g_bytes_equal(name, names->pdata[i - 1]))
            g_string_append_len(list, g_bytes_get_data(name, NULL), (gssize)g_bytes_get_size(name));
    }
    return g_string_free_to_bytes(list);
}

gboolean package_next(GBytes *packages, PackageName *package)
{
    package->language = list_next(packages, package->version);
    package->name = package->language ? list_next(packages, package->language) : NULL;
    package->version = package->name ? list_next(packages, package->name) : NULL;
    return package->version != NULL;
}

static void parts_free(void *pointer)
{
    Parts *parts = pointer;
    record_unref(parts->totals);
    g_ptr_array_unref(parts->uses);
    g_ptr_array_unref(parts->packages);
    g_free(parts);
}

static Parts *parts_of(GHashTable *by_path, const char *path)
{
    const char *key = path ? path : "";
    Parts *parts = g_hash_table_lookup(by_path, key);
    if (!parts) {
        parts = g_new(Parts, 1);
        *parts = (Parts){record_new(RECORD_EXECUTABLE), record_batch_new(), record_batch_new()};
        parts->totals->path = *key ? g_strdup(key) : NULL;
        g_hash_table_insert(by_path, (void *)key, parts);
    }
    return parts;
}

static void totals_add(ExecutableRecord *total, const ExecutableRecord *part)
{
    total->runs = known_sum(total->runs, part->runs);
    total->failures = known_sum(total->failures, part->failures);
    usage_add(&total->usage, &part->usage);
    total->core_us = known_sum(total->core_us, part->core_us);
    total->peak_memory_bytes = known_max(total->peak_memory_bytes, part->peak_memory_bytes);
}

static UsesRecord *unite_uses(const Parts *parts)
{
    UsesRecord *united = record_new(RECORD_USES);
    united->path = g_strdup(parts->totals->path);
    for (guint i = 0; i < parts->uses->len && !united->system_package; i++) {
        const UsesRecord *uses = parts->uses->pdata[i];
        united->system_package = g_strdup(uses->system_package);
        united->system_version = uses->system_package ? g_strdup(uses->system_version) : NULL;
    }
    for (const Field *field = record_schema(RECORD_USES)->fields; field->name; field++) {
        if (field->type == FIELD_LIST)
            FIELD_DATA(united, field) = records_unite(parts->uses, field->offset);
    }
    return united;
}

static void program_free(void *pointer)
{
    Program *program = pointer;
    record_unref(program->totals);
    record_unref(program->uses);
    g_bytes_unref(program->packages);
    g_free(program);
}

static int heaviest_first(const void *first, const void *second)
{
    const ExecutableRecord *a = (*(Program *const *)first)->totals;
    const ExecutableRecord *b = (*(Program *const *)second)->totals;
    if (a->usage.cpu_us != b->usage.cpu_us)
        return a->usage.cpu_us > b->usage.cpu_us ? -1 : 1;
    return g_strcmp0(a->path, b->path);
}

GPtrArray *job_programs(const Job *job)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, parts_free);
    for (guint i = 0; i < job->executables->len; i++) {
        const ExecutableRecord *part = job->executables->pdata[i];
        totals_add(parts_of(by_path, part->path)->totals, part);
    }
    for (guint i = 0; i < job->uses->len; i++) {
        const UsesRecord *uses = job->uses->pdata[i];
        g_ptr_array_add(parts_of(by_path, uses->path)->uses, record_ref(uses));
    }
    for (guint i = 0; i < job->packages->len; i++) {
        const PackageRecord *package = job->packages->pdata[i];
        g_ptr_array_add(parts_of(by_path, package->executable)->packages, record_ref(package));
    }

    GPtrArray *programs = g_ptr_array_new_with_free_func(program_free);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, by_path);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Parts *parts = value;
        Program *program = g_new(Program, 1);
        *program = (Program){record_ref(parts->totals), unite_uses(parts), program_packages(parts->packages)};
        g_ptr_array_add(programs, program);
    }
    g_ptr_array_sort(programs, heaviest_first);
    return programs;
}

#include "filter_rig.h"

#include "base/list.h"
#include "record/schema.h"
#include "unit.h"

Filter *sift_try(const char *config, GError **error)
{
    static const ConfigKey *const tables[] = {filter_keys, NULL};
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "conf", config, -1);
    g_autoptr(Config) loaded = config_load(path, tables, error);
    return loaded ? filter_new(loaded, error) : NULL;
}

Filter *sift_new(const char *config)
{
    g_autoptr(GError) error = NULL;
    Filter *filter = sift_try(config, &error);
    assert_no_error(error);
    return filter;
}

static void gather(void *gathered, RecordBatch *batch)
{
    for (guint i = 0; i < batch->len; i++)
        g_ptr_array_add(gathered, record_ref(batch->pdata[i]));
}

RecordBatch *sift_all(Filter *filter, void *const *records)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_autoptr(RecordBatch) kept = record_batch_new();
    RecordBatch *all = record_batch_new();
    for (; *records; records++)
        g_ptr_array_add(batch, *records);
    filter_apply(filter, batch, kept, all);
    gather(all, kept);
    return all;
}

void *sifted_record(RecordKind kind)
{
    static gint made;
    Record *record = record_new(kind);
    record->cluster = g_strdup("test");
    record->job = g_strdup("7");
    record->node = g_strdup("node1");
    record->first_seen_us = SIFTED_START_US;
    record->time_us = SIFTED_START_US + g_atomic_int_add(&made, 1);
    return record;
}

ProcessRecord *sifted_process(gint64 number, const char *command, ProcessOutcome outcome)
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    ProcessRecord *process = sifted_record(RECORD_PROCESS);
    process->number = number;
    process->executable = g_strdup(words[0]);
    process->arguments = list_from_strv((const char *const *)words);
    process->forked = FALSE;
    process->outcome = outcome;
    process->started_us = SIFTED_START_US;
    process->ended_us = outcome == PROCESS_RUNNING ? UNKNOWN : SIFTED_START_US;
    return process;
}

ExecutableRecord *sifted_executable(const char *path, gint64 runs, gint64 cpu_us)
{
    ExecutableRecord *totals = sifted_record(RECORD_EXECUTABLE);
    totals->run = 1;
    totals->path = g_strdup(path);
    totals->runs = runs;
    totals->usage.cpu_us = cpu_us;
    return totals;
}

NodeTotalsRecord *sifted_totals(gint64 uid)
{
    NodeTotalsRecord *totals = sifted_record(RECORD_NODE_TOTALS);
    totals->run = 1;
    totals->uid = uid;
    totals->usage.cpu_us = 1000;
    totals->unattributed_cpu_us = 1;
    return totals;
}

const void *sifted_first(const RecordBatch *batch, RecordKind kind)
{
    for (guint i = 0; i < batch->len; i++) {
        if (((const Record *)batch->pdata[i])->kind == kind)
            return batch->pdata[i];
    }
    return NULL;
}

static void summarise(GString *text, const void *record)
{
    RecordKind kind = ((const Record *)record)->kind;
    g_string_append_printf(text, "%s%s", text->len ? " " : "", record_schema(kind)->name);
    if (kind == RECORD_GAP)
        g_string_append_printf(text, ":%s=%d", ((const GapRecord *)record)->cause,
                               (int)((const GapRecord *)record)->count);
    else if (kind == RECORD_PROCESS)
        g_string_append_printf(text, ":%d", (int)((const ProcessRecord *)record)->number);
    else if (kind == RECORD_EXECUTABLE)
        g_string_append_printf(text, ":%s", ((const ExecutableRecord *)record)->path);
    else if (kind == RECORD_PACKAGE)
        g_string_append_printf(text, ":%s", ((const PackageRecord *)record)->name);
}

char *sifted_summary(const RecordBatch *batch)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < batch->len; i++)
        summarise(text, batch->pdata[i]);
    return g_string_free(text, FALSE);
}

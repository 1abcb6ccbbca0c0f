#include "journal_rig.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"

Probe *probe_new(ProbeMode mode)
{
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){.mode = mode, .records = record_batch_new(), .gaps = record_batch_new()};
    g_mutex_init(&probe->lock);
    g_cond_init(&probe->changed);
    return probe;
}

void probe_free(Probe *probe)
{
    g_ptr_array_unref(probe->records);
    g_ptr_array_unref(probe->gaps);
    g_free(probe);
}

void probe_set_mode(Probe *probe, ProbeMode mode)
{
    g_mutex_lock(&probe->lock);
    probe->mode = mode;
    g_cond_broadcast(&probe->changed);
    g_mutex_unlock(&probe->lock);
}

void probe_await(Probe *probe, const guint *counter, guint least)
{
    gint64 deadline_us = g_get_monotonic_time() + PATIENCE_US;
    g_mutex_lock(&probe->lock);
    while (*counter < least && g_cond_wait_until(&probe->changed, &probe->lock, deadline_us))
        continue;
    guint reached = *counter;
    g_mutex_unlock(&probe->lock);
    if (reached < least)
        fail_msg("the sink got to %u, not %u", reached, least);
}

static void keep_gap(Probe *probe, const GapRecord *gap)
{
    for (guint i = 0; i < probe->gaps->len; i++) {
        const GapRecord *kept = probe->gaps->pdata[i];
        if (kept->run != gap->run || g_strcmp0(kept->head.job, gap->head.job) != 0 ||
            !g_str_equal(kept->cause, gap->cause))
            continue;
        if (kept->head.time_us >= gap->head.time_us)
            return;
        g_ptr_array_remove_index_fast(probe->gaps, i);
        break;
    }
    g_ptr_array_add(probe->gaps, record_ref(gap));
}

static SinkResult take(Probe *probe, const RecordBatch *batch)
{
    if (probe->mode != PROBE_UP)
        return probe->mode == PROBE_DOWN ? SINK_RETRY : SINK_REJECTED;
    for (guint i = 0; i < batch->len; i++) {
        const Record *record = batch->pdata[i];
        if (record->kind != RECORD_GAP && g_strcmp0(record->job, "poison") == 0)
            return SINK_REJECTED;
    }
    for (guint i = 0; i < batch->len; i++) {
        if (((const Record *)batch->pdata[i])->kind == RECORD_GAP)
            keep_gap(probe, batch->pdata[i]);
        else
            g_ptr_array_add(probe->records, record_ref(batch->pdata[i]));
    }
    return SINK_DELIVERED;
}

static SinkResult deliver(void *sink, const RecordBatch *batch, GError **error)
{
    Probe *probe = sink;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    g_mutex_lock(&probe->lock);
    probe->takes_signals |= !sigismember(&blocked, SIGTERM) || !sigismember(&blocked, SIGCHLD);
    probe->calls++;
    g_cond_broadcast(&probe->changed);
    while (probe->mode == PROBE_HUNG)
        g_cond_wait(&probe->changed, &probe->lock);
    if (probe->note)
        file_replace(probe->note, "saved", 5, FILE_ATOMIC, NULL);
    SinkResult result = take(probe, batch);
    g_mutex_unlock(&probe->lock);
    if (result != SINK_DELIVERED)
        fail(error, ERROR_FAILED, "the probe says no");
    return result;
}

static void close_probe(void *sink)
{
    Probe *probe = sink;
    g_mutex_lock(&probe->lock);
    probe->closings++;
    g_cond_broadcast(&probe->changed);
    g_mutex_unlock(&probe->lock);
}

const SinkType probe_sink = {"probe", NULL, deliver, close_probe};

gint64 probe_missed(const Probe *probe, const char *job, const char *cause)
{
    gint64 count = 0;
    for (guint i = 0; i < probe->gaps->len; i++) {
        const GapRecord *gap = probe->gaps->pdata[i];
        if ((!job || g_strcmp0(gap->head.job, job) == 0) && (!cause || g_str_equal(gap->cause, cause)))
            count += gap->count;
    }
    return count;
}

guint probe_count(const Probe *probe, RecordKind kind, const char *job)
{
    guint count = 0;
    for (guint i = 0; i < probe->records->len; i++) {
        const Record *record = probe->records->pdata[i];
        count += record->kind == kind && (!job || g_str_equal(record->job, job));
    }
    return count;
}

void *numbered_record(RecordKind kind, const char *job, gint64 number, gsize bytes)
{
    char *text = g_malloc0(bytes + 1);
    guint64 state = (guint64)number;
    for (gsize i = 0; i < bytes; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        text[i] = (char)('#' + (state >> 33) % 56);
    }
    Record *record = record_new(kind);
    record->cluster = g_strdup("test");
    record->job = g_strdup(job);
    record->time_us = number;
    if (kind == RECORD_SUBMISSION) {
        ((SubmissionRecord *)record)->script = g_bytes_new_take(text, bytes);
        return record;
    }
    record->node = g_strdup("node1");
    record->first_seen_us = 1000;
    *(kind == RECORD_SAMPLE ? &((SampleRecord *)record)->step : &((ProcessRecord *)record)->executable) =
        text;
    return record;
}

gint64 record_number(const RecordBatch *batch, guint index)
{
    assert_true(index < batch->len);
    return ((const Record *)batch->pdata[index])->time_us;
}

Journal *rig_try_open(const char *directory, gint64 max_bytes, GError **error)
{
    static Redactor *redactor;
    if (!redactor) {
        g_autoptr(Config) config = config_load(NULL, (const ConfigKey *const[]){redact_keys, NULL}, NULL);
        redactor = redactor_new(config);
    }
    return journal_open(directory, max_bytes, redactor, error);
}

Journal *rig_start(const char *directory, gint64 max_bytes, Probe *first, Probe *second)
{
    g_autoptr(GError) error = NULL;
    Journal *journal = rig_try_open(directory, max_bytes, &error);
    assert_no_error(error);
    assert_true(!first || journal_add_sink(journal, "first", &probe_sink, first, NULL));
    assert_true(!second || journal_add_sink(journal, "second", &probe_sink, second, NULL));
    journal_start(journal);
    return journal;
}

static RecordBatch *batch_of(void *record)
{
    RecordBatch *batch = record_batch_new();
    g_ptr_array_add(batch, record);
    return batch;
}

gboolean rig_try_append(Journal *journal, void *record, GError **error)
{
    g_autoptr(RecordBatch) batch = batch_of(record);
    return journal_output(journal).append(journal, batch, error);
}

void rig_append(Journal *journal, void *record)
{
    g_autoptr(GError) error = NULL;
    rig_try_append(journal, record, &error);
    assert_no_error(error);
}

void rig_offer(Journal *journal, void *record)
{
    g_autoptr(RecordBatch) batch = batch_of(record);
    journal_output(journal).offer(journal, batch);
}

void rig_close(Journal *journal)
{
    g_autoptr(GError) error = NULL;
    journal_close(journal, PATIENCE_US, &error);
    assert_no_error(error);
}

void rig_close_behind(Journal *journal)
{
    g_autoptr(GError) error = NULL;
    assert_false(journal_close(journal, 0, &error));
    assert_error_contains(error, "wait on disk");
}

Probe *rig_drain(const char *directory, gint64 max_bytes)
{
    Probe *probe = probe_new(PROBE_UP);
    rig_close(rig_start(directory, max_bytes, probe, NULL));
    return probe;
}

GPtrArray *rig_segments(const char *directory)
{
    g_autofree char *pattern = g_build_filename(directory, "*.zst", NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (gsize i = 0; i < found.gl_pathc; i++)
        g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

gint64 rig_segment_bytes(const char *directory)
{
    g_autoptr(GPtrArray) paths = rig_segments(directory);
    gint64 bytes = 0;
    struct stat status;
    for (guint i = 0; i < paths->len; i++)
        bytes += stat(paths->pdata[i], &status) == 0 ? status.st_size : 0;
    return bytes;
}

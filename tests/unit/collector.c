#include "collector.h"

#include "unit.h"

struct Collector {
    GMutex lock;
    GCond changed;
    CollectorMood mood;
    guint rebuffs;
    RecordBatch *records[RECORD_KIND_COUNT];
};

Collector *collector_open(void)
{
    Collector *collector = g_new0(Collector, 1);
    g_mutex_init(&collector->lock);
    g_cond_init(&collector->changed);
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        collector->records[kind] = record_batch_new();
    return collector;
}

void collector_close(Collector *collector)
{
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        g_ptr_array_unref(collector->records[kind]);
    g_mutex_clear(&collector->lock);
    g_cond_clear(&collector->changed);
    g_free(collector);
}

static gboolean append(void *context, RecordBatch *batch, GError **error)
{
    Collector *collector = context;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
    collector->rebuffs += collector->mood != COLLECTOR_ACCEPTS;
    g_cond_broadcast(&collector->changed);
    while (collector->mood == COLLECTOR_STALLS)
        g_cond_wait(&collector->changed, &collector->lock);
    if (collector->mood == COLLECTOR_REFUSES) {
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC, "the disk is full");
        return FALSE;
    }
    for (guint i = 0; i < batch->len; i++)
        g_ptr_array_add(collector->records[((Record *)batch->pdata[i])->kind], record_ref(batch->pdata[i]));
    g_cond_broadcast(&collector->changed);
    return TRUE;
}

RecordOutput collector_output(Collector *collector)
{
    return (RecordOutput){.append = append, .context = collector};
}

void collector_set_mood(Collector *collector, CollectorMood mood)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
    collector->mood = mood;
    g_cond_broadcast(&collector->changed);
}

static void await_count(Collector *collector, const guint *count, guint wanted)
{
    gint64 deadline_us = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    g_mutex_lock(&collector->lock);
    while (*count < wanted && g_cond_wait_until(&collector->changed, &collector->lock, deadline_us))
        continue;
    guint reached = *count;
    g_mutex_unlock(&collector->lock);
    if (reached < wanted)
        fail_msg("waited in vain for %u, and got %u", wanted, reached);
}

void collector_await_rebuffs(Collector *collector, guint appends_refused_or_stalled)
{
    await_count(collector, &collector->rebuffs, appends_refused_or_stalled);
}

void collector_await(Collector *collector, RecordKind kind, guint count)
{
    await_count(collector, &collector->records[kind]->len, count);
}

guint collector_count(Collector *collector, RecordKind kind)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
    return collector->records[kind]->len;
}

const void *collector_last(Collector *collector, RecordKind kind, const char *job)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
    for (guint i = collector->records[kind]->len; i-- > 0;) {
        const Record *record = collector->records[kind]->pdata[i];
        if (g_strcmp0(record->job, job) == 0)
            return record;
    }
    return NULL;
}

const void *collector_nth(Collector *collector, RecordKind kind, guint index)
{
    assert_true(index < collector_count(collector, kind));
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
    return collector->records[kind]->pdata[index];
}

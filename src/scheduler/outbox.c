#include "scheduler/outbox.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

#define BATCH_BYTES MIB
#define FULL_BYTES (64 * MIB)
#define RETRY_US (200 * MILLISECOND_US)

struct Outbox {
    RecordOutput output;
    const char *cluster;
    const char *what;
    OutboxDelivered delivered;
    void *data;
    GQueue batches; /* Batch, the oldest first */
    gsize bytes;
    gint64 run;
    GHashTable *gap_counts; /* by cause */
    gint64 retry_us;
    LogFault fault;
};

typedef struct {
    RecordBatch *records;
    gsize bytes;
} Batch;

Outbox *outbox_new(RecordOutput output, const char *cluster, const char *what, OutboxDelivered delivered,
                   void *data)
{
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){output,
                       cluster,
                       what,
                       delivered,
                       data,
                       .run = g_get_real_time(),
                       .gap_counts = g_hash_table_new(g_str_hash, g_str_equal)};
    return outbox;
}

static void drop_oldest(Outbox *outbox)
{
    Batch *batch = g_queue_pop_head(&outbox->batches);
    outbox->bytes -= batch->bytes;
    g_ptr_array_unref(batch->records);
    g_free(batch);
}

void outbox_free(Outbox *outbox)
{
    while (!outbox_is_empty(outbox))
        drop_oldest(outbox);
    g_hash_table_unref(outbox->gap_counts);
    g_free(outbox);
}

void outbox_add(Outbox *outbox, void *record)
{
    Batch *batch = g_queue_peek_tail(&outbox->batches);
    if (!batch || batch->bytes >= BATCH_BYTES) {
        batch = g_new(Batch, 1);
        *batch = (Batch){record_batch_new()};
        g_queue_push_tail(&outbox->batches, batch);
    }
    gsize size = record_size(record);
    g_ptr_array_add(batch->records, record_ref(record));
    batch->bytes += size;
    outbox->bytes += size;
}

void outbox_add_gap(Outbox *outbox, const char *job, const char *cause, const char *detail)
{
    auto_record GapRecord *gap = record_new(RECORD_GAP);
    gap->head.cluster = g_strdup(outbox->cluster);
    gap->head.job = g_strdup(job);
    gap->head.time_us = g_get_real_time();
    gap->run = outbox->run;
    gap->cause = g_strdup(cause);
    gap->detail = g_strdup(detail);
    gap->count = 1;
    if (!job) {
        gap->count += GPOINTER_TO_SIZE(g_hash_table_lookup(outbox->gap_counts, cause));
        g_hash_table_insert(outbox->gap_counts, (gpointer)g_intern_string(cause),
                            GSIZE_TO_POINTER(gap->count));
    }
    outbox_add(outbox, gap);
}

gboolean outbox_flush_now(Outbox *outbox)
{
    for (Batch *batch; (batch = g_queue_peek_head(&outbox->batches)); drop_oldest(outbox)) {
        g_autoptr(GError) error = NULL;
        if (!outbox->output.append(outbox->output.context, batch->records, &error)) {
            log_fault(&outbox->fault, "holding back %s: %s", outbox->what, error->message);
            outbox->retry_us = g_get_monotonic_time() + RETRY_US;
            return FALSE;
        }
        if (outbox->fault.failing) {
            g_autofree char *message = g_strdup_printf("recording %s again", outbox->what);
            log_recovery(&outbox->fault, message);
        }
        if (outbox->delivered)
            outbox->delivered(outbox->data, batch->records);
    }
    return TRUE;
}

gboolean outbox_flush(Outbox *outbox)
{
    return outbox_is_empty(outbox) ||
           (g_get_monotonic_time() >= outbox->retry_us && outbox_flush_now(outbox));
}

gboolean outbox_is_empty(const Outbox *outbox)
{
    return outbox->batches.length == 0;
}

gboolean outbox_has_batch(const Outbox *outbox)
{
    return outbox->bytes >= BATCH_BYTES;
}

gboolean outbox_is_full(const Outbox *outbox)
{
    return outbox->bytes >= FULL_BYTES;
}

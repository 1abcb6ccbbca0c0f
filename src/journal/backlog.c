#include "journal/backlog.h"

void backlog_add(Backlog *backlog, const void *record)
{
    RecordWorth worth = record_schema(((const Record *)record)->kind)->worth;
    g_queue_push_tail(&backlog->queues[worth], record_ref(record));
    backlog->bytes += record_size(record);
}

static RecordWorth least_worth(const Backlog *backlog)
{
    RecordWorth worth = 0;
    while (worth < WORTH_ESSENTIAL && backlog->queues[worth].length == 0)
        worth++;
    return worth;
}

Record *backlog_pop(Backlog *backlog)
{
    Record *record = g_queue_pop_head(&backlog->queues[least_worth(backlog)]);
    if (record)
        backlog->bytes -= record_size(record);
    return record;
}

RecordBatch *backlog_take_excess(Backlog *backlog, gsize share_bytes, gsize most_bytes)
{
    RecordBatch *excess = record_batch_new();
    GQueue *details = &backlog->queues[WORTH_DETAIL];
    g_autoptr(GHashTable) held = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (GList *link = details->head, *next; link && backlog->bytes > most_bytes; link = next) {
        Record *record = link->data;
        gsize size = record_size(record);
        gsize sum = GPOINTER_TO_SIZE(g_hash_table_lookup(held, &record->first_seen_us)) + size;
        next = link->next;
        if (sum <= share_bytes) {
            g_hash_table_insert(held, &record->first_seen_us, GSIZE_TO_POINTER(sum));
            continue;
        }
        backlog->bytes -= size;
        g_ptr_array_add(excess, record);
        g_queue_delete_link(details, link);
    }
    return excess;
}

RecordBatch *backlog_peek(const Backlog *backlog, gsize *bytes)
{
    RecordBatch *records = record_batch_new();
    gsize taken = 0;
    for (GList *link = backlog->queues[least_worth(backlog)].head; link; link = link->next) {
        gsize size = record_size(link->data);
        if (records->len > 0 && taken + size > *bytes)
            break;
        g_ptr_array_add(records, record_ref(link->data));
        taken += size;
    }
    *bytes = taken;
    return records;
}

void backlog_prepend(Backlog *backlog, Backlog *older)
{
    for (RecordWorth worth = 0; worth < WORTH_COUNT; worth++) {
        for (GList *link; (link = g_queue_pop_tail_link(&older->queues[worth]));)
            g_queue_push_head_link(&backlog->queues[worth], link);
    }
    backlog->bytes += older->bytes;
    older->bytes = 0;
}

void backlog_clear(Backlog *backlog)
{
    while (backlog->bytes > 0)
        record_unref(backlog_pop(backlog));
}

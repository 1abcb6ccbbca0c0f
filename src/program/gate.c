#include "program/gate.h"

#include "base/error.h"
#include "base/log.h"
#include "base/units.h"

/* Beyond this the recorder waits, and what it misses meanwhile is a gap. */
#define MOST_HELD_BYTES (8 * MIB)

struct Gate {
    GMutex lock;
    GCond changed;
    gboolean is_open;
    guint appending; /* threads, which do not hold the lock. The rest stays as it is while there are any */

    Filter *filter;
    RecordOutput front; /* the filter's */
    Redactor *redactor;
    Journal *journal; /* NULL while it is shut */
    RecordBatch *held;
    gsize held_bytes;
};

Gate *gate_new(void)
{
    Gate *gate = g_new0(Gate, 1);
    g_mutex_init(&gate->lock);
    g_cond_init(&gate->changed);
    gate->held = record_batch_new();
    return gate;
}

void gate_free(Gate *gate)
{
    if (gate->held->len > 0)
        log_line("records that are lost for want of a journal: %u", gate->held->len);
    g_ptr_array_unref(gate->held);
    g_cond_clear(&gate->changed);
    g_mutex_clear(&gate->lock);
    g_free(gate);
}

static gboolean append_filtered(void *context, RecordBatch *batch, GError **error)
{
    return journal_receive(((Gate *)context)->journal, batch, NULL, error);
}

/* Their maker may save the records as soon as this returns, so they are redacted at once. */
static void offer_filtered(void *context, RecordBatch *batch)
{
    Gate *gate = context;
    if (gate->journal) {
        journal_output(gate->journal).offer(gate->journal, batch);
        return;
    }
    for (guint i = 0; i < batch->len; i++) {
        redactor_apply(gate->redactor, batch->pdata[i]);
        gate->held_bytes += record_size(batch->pdata[i]);
        g_ptr_array_add(gate->held, record_copy(batch->pdata[i]));
    }
}

void gate_open(Gate *gate, Filter *filter, Redactor *redactor, Journal *journal)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    if (gate->filter && gate->filter != filter)
        filter_inherit(filter, gate->filter);
    gate->filter = filter;
    gate->front = filter_output(filter, (RecordOutput){append_filtered, offer_filtered, gate});
    gate->redactor = redactor;
    gate->journal = journal;
    offer_filtered(gate, gate->held);
    g_ptr_array_set_size(gate->held, 0);
    gate->held_bytes = 0;
    gate->is_open = TRUE;
    g_cond_broadcast(&gate->changed);
}

void gate_shut(Gate *gate)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    gate->is_open = FALSE;
    while (gate->appending > 0)
        g_cond_wait(&gate->changed, &gate->lock);
    gate->journal = NULL;
}

void gate_break(Gate *gate)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    gate->is_open = TRUE;
    g_cond_broadcast(&gate->changed);
}

static gboolean append(void *context, RecordBatch *batch, GError **error)
{
    Gate *gate = context;
    g_mutex_lock(&gate->lock);
    while (!gate->is_open)
        g_cond_wait(&gate->changed, &gate->lock);
    gboolean is_broken = !gate->journal;
    gate->appending += !is_broken;
    g_mutex_unlock(&gate->lock);
    if (is_broken)
        return fail(error, ERROR_FAILED, "the journal is closed");

    gboolean written = gate->front.append(gate->front.context, batch, error);

    g_mutex_lock(&gate->lock);
    gate->appending--;
    g_cond_broadcast(&gate->changed);
    g_mutex_unlock(&gate->lock);
    return written;
}

static void pass_offer(Gate *gate, RecordBatch *batch, gboolean is_filtered)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    while (!gate->is_open && gate->held_bytes > MOST_HELD_BYTES)
        g_cond_wait(&gate->changed, &gate->lock);
    if (is_filtered)
        offer_filtered(gate, batch);
    else
        gate->front.offer(gate->front.context, batch);
}

static void offer(void *gate, RecordBatch *batch)
{
    pass_offer(gate, batch, FALSE);
}

static void offer_again(void *gate, RecordBatch *batch)
{
    pass_offer(gate, batch, TRUE);
}

RecordOutput gate_output(Gate *gate)
{
    return (RecordOutput){append, offer, gate, offer_again};
}

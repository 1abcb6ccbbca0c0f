#include "journal/intake.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "journal/frame.h"
#include "journal/worker.h"

/* Between flushes for makers who do not wait. A flush costs as much processor time as many batches. */
#define FLUSH_INTERVAL_US (20 * MILLISECOND_US)
#define MOST_WAITING_BYTES (128 * MIB)

typedef struct {
    RecordBatch *records;
    GBytes *frame; /* made by the caller's thread, which has the records in its cache; may be NULL */
    gsize bytes;
    JournalDone *done;
    void *context;
    GError *error;
} Receipt;

struct Intake {
    Segments *segments;
    GMutex *write_lock;
    void (*written)(void *context);
    void *context;

    GMutex lock;
    GCond changed;
    GQueue waiting; /* Receipt */
    gsize waiting_bytes;
    GThread *flusher; /* from the first submission on */
    gboolean closing;
};

Intake *intake_new(Segments *segments, GMutex *write_lock, void (*written)(void *context), void *context)
{
    Intake *intake = g_new(Intake, 1);
    *intake = (Intake){segments, write_lock, written, context};
    g_mutex_init(&intake->lock);
    g_cond_init(&intake->changed);
    return intake;
}

static Receipt *receipt_new(RecordBatch *batch, const SentLines *lines, JournalDone *done, void *context)
{
    Receipt *receipt = g_new(Receipt, 1);
    *receipt = (Receipt){record_batch_new(), lines ? frame_wrap(batch, lines, 0) : NULL,
                         record_batch_size(batch), done, context};
    record_batch_add_all(receipt->records, batch);
    return receipt;
}

static void receipt_answer(Receipt *receipt, const GError *error)
{
    receipt->done(receipt->context, error);
    g_clear_error(&receipt->error);
    g_bytes_unref(receipt->frame);
    g_ptr_array_unref(receipt->records);
    g_free(receipt);
}

static gboolean write_receipt(Segments *segments, Receipt *receipt)
{
    if (receipt->frame)
        return segments_write_frame(segments, receipt->records, receipt->bytes, receipt->frame,
                                    &receipt->error);
    Backlog backlog = {0};
    for (guint i = 0; i < receipt->records->len; i++)
        backlog_add(&backlog, receipt->records->pdata[i]);
    gboolean written = segments_write(segments, &backlog, &receipt->error);
    backlog_clear(&backlog);
    return written;
}

/* A full journal refuses only the batch that does not fit. A failure of the disk may have taken the batches
 * before it along, so it fails them all. The sinks need not wait for the flush. */
static gboolean write_group(Intake *intake, const GQueue *group, GError **error)
{
    gboolean sound = TRUE;
    for (GList *link = group->head; sound && link; link = link->next) {
        Receipt *receipt = link->data;
        sound = write_receipt(intake->segments, receipt) || receipt->error->code == ERROR_TIMEOUT;
        if (!sound)
            g_propagate_error(error, g_steal_pointer(&receipt->error));
    }
    intake->written(intake->context);
    return sound && segments_sync(intake->segments, error);
}

/* On return, every batch that was waiting at the call has its answer, from this thread or another. */
static void flush(Intake *intake)
{
    g_mutex_lock(intake->write_lock);
    g_mutex_lock(&intake->lock);
    GQueue group = intake->waiting;
    g_queue_init(&intake->waiting);
    intake->waiting_bytes = 0;
    g_mutex_unlock(&intake->lock);

    g_autoptr(GError) error = NULL;
    if (group.length > 0)
        write_group(intake, &group, &error);
    for (Receipt *receipt; (receipt = g_queue_pop_head(&group));)
        receipt_answer(receipt, error ? error : receipt->error);
    g_mutex_unlock(intake->write_lock);
}

static void keep_error(void *place, const GError *error)
{
    *(GError **)place = error ? g_error_copy(error) : NULL;
}

gboolean intake_append(Intake *intake, RecordBatch *batch, const SentLines *lines, GError **error)
{
    GError *failure = NULL;
    Receipt *receipt = receipt_new(batch, lines, keep_error, &failure);
    g_mutex_lock(&intake->lock);
    g_queue_push_tail(&intake->waiting, receipt);
    g_mutex_unlock(&intake->lock);
    flush(intake);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

/* Returns FALSE once the intake closes. */
static gboolean await_submissions(Intake *intake, gint64 earliest_us)
{
    g_mutex_lock(&intake->lock);
    while (!intake->closing && intake->waiting.length == 0)
        g_cond_wait(&intake->changed, &intake->lock);
    while (!intake->closing && g_cond_wait_until(&intake->changed, &intake->lock, earliest_us))
        continue;
    gboolean open = !intake->closing;
    g_mutex_unlock(&intake->lock);
    return open;
}

static gpointer run_flusher(gpointer data)
{
    Intake *intake = data;
    for (gint64 earliest_us = 0; await_submissions(intake, earliest_us);) {
        earliest_us = g_get_monotonic_time() + FLUSH_INTERVAL_US;
        flush(intake);
    }
    return NULL;
}

void intake_submit(Intake *intake, RecordBatch *batch, const SentLines *lines, JournalDone *done,
                   void *context)
{
    Receipt *receipt = receipt_new(batch, lines, done, context);
    g_mutex_lock(&intake->lock);
    gboolean has_room = intake->waiting_bytes < MOST_WAITING_BYTES;
    if (has_room) {
        g_queue_push_tail(&intake->waiting, receipt);
        intake->waiting_bytes += receipt->bytes;
        if (intake->waiting.length == 1)
            g_cond_signal(&intake->changed);
        if (!intake->flusher)
            intake->flusher = worker_spawn("journal-flusher", run_flusher, intake);
    }
    g_mutex_unlock(&intake->lock);
    if (has_room)
        return;
    fail(&receipt->error, ERROR_TIMEOUT,
         "records come faster than the journal's disk takes them (try again)");
    receipt_answer(receipt, receipt->error);
}

void intake_free(Intake *intake)
{
    g_mutex_lock(&intake->lock);
    intake->closing = TRUE;
    g_cond_signal(&intake->changed);
    g_mutex_unlock(&intake->lock);
    if (intake->flusher)
        g_thread_join(intake->flusher);
    flush(intake);
    g_cond_clear(&intake->changed);
    g_mutex_clear(&intake->lock);
    g_free(intake);
}

#include "journal/journal.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "journal/courier.h"
#include "journal/intake.h"
#include "journal/lines.h"
#include "journal/worker.h"

/* Offers that come close together share a frame and a delivery, unless there is plenty already. */
#define LINGER_US (50 * MILLISECOND_US)
#define PLENTY_BYTES (256 * KIB)

#define MAX_BACKLOG_BYTES (16 * MIB)
#define STAY_SHARE_BYTES (4 * MIB)
#define MOST_BACKOFF_US (5 * SECOND_US)

const ConfigKey journal_keys[] = {
    {"journal", "max_size", CONFIG_SIZE, "256M", "1M"},
    {0},
};

const SinkService server_store_service = {2 * SECOND_US, 48 * MIB, TRUE};

struct Journal {
    char *directory;
    Redactor *redactor;
    Segments *segments;
    GMutex write_lock; /* makes its holder the segments' writer */
    GPtrArray *couriers;
    Intake *intake;
    GThread *writer;

    GMutex lock; /* never held while the disk is used */
    GCond changed;
    Backlog offered;
    gboolean closing;
};

static void for_each_courier(Journal *journal, void (*function)(Courier *courier))
{
    for (guint i = 0; i < journal->couriers->len; i++)
        function(journal->couriers->pdata[i]);
}

static void wake_couriers(void *journal)
{
    for_each_courier(journal, courier_wake);
}

Journal *journal_open(const char *directory, gint64 max_bytes, Redactor *redactor, GError **error)
{
    Segments *segments = segments_open(directory, max_bytes, error);
    if (!segments)
        return NULL;
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){
        .directory = g_strdup(directory),
        .redactor = redactor,
        .segments = segments,
        .couriers = g_ptr_array_new(),
    };
    g_mutex_init(&journal->write_lock);
    g_mutex_init(&journal->lock);
    g_cond_init(&journal->changed);
    journal->intake = intake_new(segments, &journal->write_lock, wake_couriers, journal);
    return journal;
}

gboolean journal_add_sink(Journal *journal, const char *name, const SinkType *type, void *sink,
                          GError **error)
{
    SegmentReader *reader = segment_reader_open(journal->segments, name, error);
    if (!reader) {
        type->close(sink);
        return FALSE;
    }
    g_ptr_array_add(journal->couriers, courier_new(name, reader, type, sink));
    return TRUE;
}

void journal_set_service(Journal *journal, const char *name, const SinkService *service)
{
    for (guint i = 0; i < journal->couriers->len; i++) {
        if (g_str_equal(courier_lag(journal->couriers->pdata[i]).name, name))
            courier_set_service(journal->couriers->pdata[i], service);
    }
}

GArray *journal_lags(Journal *journal)
{
    GArray *lags = g_array_new(FALSE, FALSE, sizeof(SinkLag));
    for (guint i = 0; i < journal->couriers->len; i++) {
        SinkLag lag = courier_lag(journal->couriers->pdata[i]);
        g_array_append_val(lags, lag);
    }
    return lags;
}

char *journal_dup_obstacle(Journal *journal, guint sink)
{
    return courier_dup_obstacle(journal->couriers->pdata[sink]);
}

static gboolean write_backlog(Journal *journal, Backlog *backlog, GError **error)
{
    g_mutex_lock(&journal->write_lock);
    gboolean written = segments_write(journal->segments, backlog, error);
    wake_couriers(journal);
    g_mutex_unlock(&journal->write_lock);
    return written;
}

/* Needs the lock held. Returns how many records it dropped. A job that floods gives way before all others. */
static guint trim_offered(Journal *journal, gsize most_bytes)
{
    if (journal->offered.bytes <= most_bytes)
        return 0;
    g_autoptr(RecordBatch) excess = backlog_take_excess(&journal->offered, STAY_SHARE_BYTES, most_bytes);
    guint dropped = 0;
    for (; dropped < excess->len; dropped++)
        segments_count_lost(journal->segments, LOSS_UNWRITTEN, excess->pdata[dropped]);
    for (; journal->offered.bytes > most_bytes; dropped++) {
        auto_record Record *record = backlog_pop(&journal->offered);
        segments_count_lost(journal->segments, LOSS_UNWRITTEN, record);
    }
    if (dropped > 0)
        wake_couriers(journal);
    return dropped;
}

/* What it cannot write goes on waiting. */
static gboolean write_offered(Journal *journal, GError **error)
{
    g_mutex_lock(&journal->lock);
    Backlog taken = journal->offered;
    journal->offered = (Backlog){0};
    g_mutex_unlock(&journal->lock);
    if (taken.bytes == 0 || write_backlog(journal, &taken, error))
        return TRUE;

    g_mutex_lock(&journal->lock);
    backlog_prepend(&journal->offered, &taken);
    trim_offered(journal, MAX_BACKLOG_BYTES);
    g_mutex_unlock(&journal->lock);
    return FALSE;
}

/* Returns FALSE once the journal closes. */
static gboolean await_offers(Journal *journal, guint failures)
{
    g_mutex_lock(&journal->lock);
    while (!journal->closing && journal->offered.bytes == 0)
        g_cond_wait(&journal->changed, &journal->lock);
    gint64 until_us =
        g_get_monotonic_time() + (failures > 0 ? worker_backoff_us(failures, MOST_BACKOFF_US) : LINGER_US);
    while (!journal->closing && (failures > 0 || journal->offered.bytes < PLENTY_BYTES) &&
           g_cond_wait_until(&journal->changed, &journal->lock, until_us))
        continue;
    gboolean open = !journal->closing;
    g_mutex_unlock(&journal->lock);
    return open;
}

static gpointer run_writer(gpointer data)
{
    Journal *journal = data;
    LogFault fault = {0};
    for (guint failures = 0; await_offers(journal, failures);) {
        g_autoptr(GError) error = NULL;
        failures = write_offered(journal, &error) ? 0 : failures + 1;
        if (failures > 0)
            log_fault(&fault, "records wait in memory: %s", error->message);
        else
            log_recovery(&fault, "the journal can be written again");
    }
    return NULL;
}

void journal_start(Journal *journal)
{
    journal->writer = worker_spawn("journal-writer", run_writer, journal);
    for_each_courier(journal, courier_start);
}

/* Returns whether that changed any record. */
static gboolean redact_batch(Journal *journal, RecordBatch *batch)
{
    gboolean changed = FALSE;
    for (guint i = 0; i < batch->len; i++)
        changed |= redactor_apply(journal->redactor, batch->pdata[i]);
    return changed;
}

/* Returns the lines if they can still stand for the batch. */
static const SentLines *redact_received(Journal *journal, RecordBatch *batch, const SentLines *lines)
{
    return !redact_batch(journal, batch) && lines && lines_are_checked(lines->frame) ? lines : NULL;
}

gboolean journal_receive(Journal *journal, RecordBatch *batch, const SentLines *lines, GError **error)
{
    if (batch->len == 0)
        return TRUE;
    if (!intake_append(journal->intake, batch, redact_received(journal, batch, lines), error))
        return FALSE;
    segments_pace(journal->segments);
    return TRUE;
}

void journal_receive_later(Journal *journal, RecordBatch *batch, const SentLines *lines, JournalDone *done,
                           void *context)
{
    if (batch->len == 0)
        done(context, NULL);
    else
        intake_submit(journal->intake, batch, redact_received(journal, batch, lines), done, context);
}

static gboolean append(void *context, RecordBatch *batch, GError **error)
{
    return journal_receive(context, batch, NULL, error);
}

/* The backlog is trimmed before the batch is added: that is in memory anyway, and however large it is, a
 * sound disk should get all of it. */
static void offer(void *context, RecordBatch *batch)
{
    Journal *journal = context;
    if (batch->len == 0)
        return;
    redact_batch(journal, batch);
    g_mutex_lock(&journal->lock);
    trim_offered(journal, MAX_BACKLOG_BYTES);
    gsize before = journal->offered.bytes;
    for (guint i = 0; i < batch->len; i++)
        backlog_add(&journal->offered, batch->pdata[i]);
    if (before == 0 || (before < PLENTY_BYTES && journal->offered.bytes >= PLENTY_BYTES))
        g_cond_signal(&journal->changed);
    g_mutex_unlock(&journal->lock);
}

RecordOutput journal_output(Journal *journal)
{
    return (RecordOutput){append, offer, journal};
}

static gboolean finish_writing(Journal *journal, GError **error)
{
    intake_free(journal->intake);
    g_mutex_lock(&journal->lock);
    journal->closing = TRUE;
    g_cond_signal(&journal->changed);
    g_mutex_unlock(&journal->lock);
    if (journal->writer)
        g_thread_join(journal->writer);
    if (write_offered(journal, error))
        return TRUE;

    g_mutex_lock(&journal->lock);
    guint lost = trim_offered(journal, 0);
    g_mutex_unlock(&journal->lock);
    g_prefix_error(error, "%u record%s lost: ", lost, lost == 1 ? " was" : "s were");
    return FALSE;
}

static gboolean finish_delivering(Journal *journal, gint64 deadline_us, GError **error)
{
    for_each_courier(journal, courier_hurry);
    gboolean delivered = TRUE;
    for (guint i = 0; i < journal->couriers->len; i++)
        delivered &= courier_finish(journal->couriers->pdata[i], deadline_us, delivered ? error : NULL);
    if (!delivered)
        g_prefix_error(error, "undelivered records wait on disk in %s: ", journal->directory);
    return delivered;
}

gboolean journal_close(Journal *journal, gint64 timeout_us, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + MIN(timeout_us, 365 * DAY_US);
    gboolean written = finish_writing(journal, error);
    gboolean delivered = finish_delivering(journal, deadline_us, written ? error : NULL);
    segments_close(journal->segments);

    g_ptr_array_unref(journal->couriers);
    g_cond_clear(&journal->changed);
    g_mutex_clear(&journal->lock);
    g_mutex_clear(&journal->write_lock);
    g_free(journal->directory);
    g_free(journal);
    return written && delivered;
}

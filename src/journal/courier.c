#include "journal/courier.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "journal/worker.h"

#define MOST_BACKOFF_US (30 * SECOND_US)
#define HURRIED_BACKOFF_US (500 * MILLISECOND_US)
#define IDLE_US SECOND_US

/* What a delivery that is under way at the deadline gets beyond it. */
#define GRACE_US SECOND_US

struct Courier {
    char *name;
    SegmentReader *reader;
    const SinkType *type;
    void *sink;
    gint64 interval_us;
    gint64 due_us; /* when the next batch may go, by the monotonic clock */
    GThread *thread;
    LogFault retry_fault;
    LogFault rejection_fault;
    LogFault loss_fault;

    GMutex lock;
    GCond changed;
    gboolean woken;
    gboolean hurried;
    gboolean stopping;
    gboolean in_sink;   /* the thread is in the sink's code */
    gboolean abandoned; /* the reader is gone, and the thread frees the rest */
    gboolean done;
    char *obstacle; /* why the latest attempt failed */
};

Courier *courier_new(const char *name, SegmentReader *reader, const SinkType *type, void *sink)
{
    Courier *courier = g_new(Courier, 1);
    *courier = (Courier){.name = g_strdup(name), .reader = reader, .type = type, .sink = sink};
    g_mutex_init(&courier->lock);
    g_cond_init(&courier->changed);
    return courier;
}

void courier_set_service(Courier *courier, const SinkService *service)
{
    courier->interval_us = service->interval_us;
    segment_reader_set_service(courier->reader, service);
}

SinkLag courier_lag(Courier *courier)
{
    SinkLag lag = segment_reader_lag(courier->reader);
    lag.name = courier->name;
    return lag;
}

char *courier_dup_obstacle(Courier *courier)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);
    return g_strdup(courier->obstacle);
}

static void courier_free(Courier *courier)
{
    courier->type->close(courier->sink);
    g_cond_clear(&courier->changed);
    g_mutex_clear(&courier->lock);
    g_free(courier->obstacle);
    g_free(courier->name);
    g_free(courier);
}

static void raise_flag(Courier *courier, gboolean *flag)
{
    g_mutex_lock(&courier->lock);
    *flag = TRUE;
    g_cond_broadcast(&courier->changed);
    g_mutex_unlock(&courier->lock);
}

/* It can only become so while the thread is in the sink. */
static gboolean is_abandoned(Courier *courier)
{
    g_mutex_lock(&courier->lock);
    gboolean abandoned = courier->abandoned;
    g_mutex_unlock(&courier->lock);
    return abandoned;
}

static SinkResult enter_sink(Courier *courier, const RecordBatch *batch, GError **error)
{
    if (batch)
        return courier->type->deliver(courier->sink, batch, error);
    return courier->type->idle(courier->sink, error) ? SINK_DELIVERED : SINK_RETRY;
}

/* Sets the error unless the batch was delivered. A NULL batch gives the sink its idle turn. */
static SinkResult call_sink(Courier *courier, const RecordBatch *batch, GError **error)
{
    g_mutex_lock(&courier->lock);
    gboolean allowed = courier->in_sink = !courier->stopping;
    g_mutex_unlock(&courier->lock);

    SinkResult result = allowed ? enter_sink(courier, batch, error) : SINK_RETRY;

    g_mutex_lock(&courier->lock);
    courier->in_sink = FALSE;
    if (courier->abandoned)
        result = SINK_RETRY;
    g_mutex_unlock(&courier->lock);
    if (result == SINK_DELIVERED)
        g_clear_error(error);
    else if (!*error)
        fail(error, ERROR_FAILED, "it gave no reason");
    return result;
}

/* Halves a rejected span until the records at fault stand alone, so that they take no others with them. */
static gboolean deliver_span(Courier *courier, gpointer *records, guint count, RecordBatch *rejected,
                             GError **error)
{
    if (count == 0)
        return TRUE;
    g_autoptr(GPtrArray) batch = g_ptr_array_sized_new(count);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(batch, records[i]);
    SinkResult result = call_sink(courier, batch, error);
    if (result != SINK_REJECTED)
        return result == SINK_DELIVERED;

    if (count == 1) {
        log_fault(&courier->rejection_fault, "sink %s rejected a record, which is set aside: %s",
                  courier->name, (*error)->message);
        g_ptr_array_add(rejected, record_ref(records[0]));
    }
    g_clear_error(error);
    return count == 1 || (deliver_span(courier, records, count / 2, rejected, error) &&
                          deliver_span(courier, records + count / 2, count - count / 2, rejected, error));
}

static void await_interval(Courier *courier)
{
    if (courier->interval_us == 0)
        return;
    g_mutex_lock(&courier->lock);
    while (!courier->hurried && !segment_reader_has_plenty(courier->reader) &&
           g_cond_wait_until(&courier->changed, &courier->lock, courier->due_us))
        continue;
    g_mutex_unlock(&courier->lock);
    courier->due_us = g_get_monotonic_time() + courier->interval_us;
}

static gboolean deliver_records(Courier *courier, GError **error)
{
    g_autoptr(RecordBatch) batch = segment_reader_take(courier->reader, error);
    g_autoptr(RecordBatch) rejected = record_batch_new();
    if (!batch || !deliver_span(courier, batch->pdata, batch->len, rejected, error))
        return FALSE;
    if (rejected->len > 0)
        segment_reader_set_aside(courier->reader, rejected);
    segment_reader_commit(courier->reader);
    return TRUE;
}

/* A sink may pass on no gaps. Rejections are logged as they happen. */
static void log_losses(Courier *courier, const RecordBatch *gaps)
{
    for (guint i = 0; i < gaps->len; i++) {
        const GapRecord *gap = gaps->pdata[i];
        if (g_str_has_prefix(gap->cause, "journal-"))
            log_fault(&courier->loss_fault,
                      "sink %s missed records: %s (jobtrail export can send jobs that the store has)",
                      courier->name, gap->cause);
    }
}

/* A rejected gap makes no further gap, or there would be no end to them. */
static gboolean deliver_gaps(Courier *courier, GError **error)
{
    Losses *losses = segment_reader_losses(courier->reader);
    g_autoptr(RecordBatch) gaps = losses_untold(losses);
    g_autoptr(RecordBatch) rejected = record_batch_new();
    if (!deliver_span(courier, gaps->pdata, gaps->len, rejected, error))
        return FALSE;
    log_losses(courier, gaps);
    losses_told(losses, gaps);
    losses_save(losses);
    return TRUE;
}

static gboolean give_idle_turn(Courier *courier, GError **error)
{
    g_mutex_lock(&courier->lock);
    gboolean wanted = courier->type->idle && !courier->hurried;
    g_mutex_unlock(&courier->lock);
    return !wanted || call_sink(courier, NULL, error) == SINK_DELIVERED;
}

/* Gaps go ahead of each batch, so that a job does not look whole when it is not. A sink that waits for its
 * interval has had all that it wants, and gets its idle turn though more has come. So, now and then, does one
 * that never catches up. */
static gboolean catch_up(Courier *courier, GError **error)
{
    gint64 turn_due_us = g_get_monotonic_time() + IDLE_US;
    while (!segment_reader_at_end(courier->reader)) {
        await_interval(courier);
        if (!deliver_gaps(courier, error) || !deliver_records(courier, error))
            return FALSE;
        gboolean rests = courier->interval_us > 0 && !segment_reader_has_plenty(courier->reader);
        if (!rests && g_get_monotonic_time() < turn_due_us)
            continue;
        if (!give_idle_turn(courier, error))
            return FALSE;
        turn_due_us = g_get_monotonic_time() + IDLE_US;
    }
    return deliver_gaps(courier, error) && give_idle_turn(courier, error);
}

static void note_outcome(Courier *courier, const GError *error)
{
    g_mutex_lock(&courier->lock);
    gboolean stopping = courier->stopping;
    if (!stopping) {
        g_free(courier->obstacle);
        courier->obstacle = error ? g_strdup(error->message) : NULL;
    }
    g_mutex_unlock(&courier->lock);
    if (error && !stopping) {
        log_fault(&courier->retry_fault, "sink %s is behind and will be tried again: %s", courier->name,
                  error->message);
    } else if (!error && courier->retry_fault.failing) {
        g_autofree char *message = g_strdup_printf("sink %s has caught up", courier->name);
        log_recovery(&courier->retry_fault, message);
    }
}

/* Returns FALSE when the thread's work is over. */
static gboolean await_turn(Courier *courier, guint failures)
{
    g_mutex_lock(&courier->lock);
    gboolean hurried = courier->hurried;
    if (failures > 0) {
        gint64 until_us = g_get_monotonic_time() +
                          worker_backoff_us(failures, hurried ? HURRIED_BACKOFF_US : MOST_BACKOFF_US);
        while (!courier->stopping && courier->hurried == hurried &&
               g_cond_wait_until(&courier->changed, &courier->lock, until_us))
            continue;
    } else if (courier->type->idle) {
        gint64 until_us = g_get_monotonic_time() + IDLE_US;
        while (!courier->woken && !courier->hurried &&
               g_cond_wait_until(&courier->changed, &courier->lock, until_us))
            continue;
        courier->woken |= !courier->hurried;
    } else {
        while (!courier->woken && !courier->hurried)
            g_cond_wait(&courier->changed, &courier->lock);
    }
    gboolean more = !courier->stopping && (failures > 0 || courier->woken);
    courier->woken = FALSE;
    g_mutex_unlock(&courier->lock);
    return more;
}

static gpointer run(gpointer data)
{
    Courier *courier = data;
    guint failures = 0;
    /* After a reload, the files of an abandoned sink are its successor's. */
    file_replace_until(&courier->abandoned);
    do {
        g_autoptr(GError) error = NULL;
        failures = catch_up(courier, &error) ? 0 : failures + 1;
        if (is_abandoned(courier)) {
            courier_free(courier);
            return NULL;
        }
        if (failures > 0)
            segment_reader_rewind(courier->reader);
        note_outcome(courier, error);
    } while (await_turn(courier, failures));
    raise_flag(courier, &courier->done);
    return NULL;
}

void courier_start(Courier *courier)
{
    courier->thread = worker_spawn("journal-sink", run, courier);
}

void courier_wake(Courier *courier)
{
    raise_flag(courier, &courier->woken);
}

void courier_hurry(Courier *courier)
{
    raise_flag(courier, &courier->hurried);
}

static void await_done(Courier *courier, gint64 deadline_us)
{
    while (!courier->done && g_cond_wait_until(&courier->changed, &courier->lock, deadline_us))
        continue;
}

/* Returns FALSE if the thread was abandoned, and then the courier may be gone already. */
static gboolean stop_thread(Courier *courier, gint64 deadline_us)
{
    GThread *thread = courier->thread;
    g_mutex_lock(&courier->lock);
    await_done(courier, deadline_us);
    courier->stopping = TRUE;
    g_cond_broadcast(&courier->changed);
    await_done(courier, g_get_monotonic_time() + GRACE_US);
    gboolean stuck = courier->in_sink;
    g_atomic_int_set(&courier->abandoned, stuck);
    g_mutex_unlock(&courier->lock);
    if (stuck)
        g_thread_unref(thread);
    else
        g_thread_join(thread);
    return !stuck;
}

gboolean courier_finish(Courier *courier, gint64 deadline_us, GError **error)
{
    g_autofree char *name = g_strdup(courier->name);
    if (courier->thread && !stop_thread(courier, deadline_us))
        return fail(error, ERROR_TIMEOUT, "sink %s does not answer", name);

    g_autoptr(RecordBatch) gaps = losses_untold(segment_reader_losses(courier->reader));
    gboolean caught_up = gaps->len == 0 && segment_reader_at_end(courier->reader);
    if (!caught_up)
        fail(error, ERROR_TIMEOUT, "sink %s is behind: %s", name,
             courier->obstacle ? courier->obstacle : "time ran out");
    courier_free(courier);
    return caught_up;
}

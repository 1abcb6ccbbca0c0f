#include "scheduler/htcondor/schedd.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "scheduler/htcondor/history.h"
#include "scheduler/htcondor/tracker.h"
#include "scheduler/tail.h"
#include "scheduler/worker.h"

#define POLL_US (200 * MILLISECOND_US)
#define SWEEP_US (5 * SECOND_US)
#define STOP_US (10 * SECOND_US)
#define LINES_PER_TURN 10000

struct Schedd {
    const SchedulerSettings *settings;
    const ScheddConf *conf;
    const char *cluster;
    Worker *thread; /* for the thread that started it */
    Worker *worker; /* the same, for itself */
    CondorTracker *tracker;
    Outbox *outbox;
    LogPlaces places;
    LogFault fault;
    gint64 swept_us;

    Tail *queue_log;
    CondorQueue *queue;
    char *header;       /* the log's first line, which no other log of this schedd has */
    gint64 offset;      /* of the last line that was read */
    gint64 told_offset; /* lines up to this one only rebuild the queue: an earlier run has told of them */

    Tail *history;
    HistoryReader *history_reader;
};

static void tell_loss(Schedd *schedd, const TailLine *line, const char *reason)
{
    g_autofree char *detail =
        g_strdup_printf("%s, at byte %" G_GINT64_FORMAT ": %s", line->path, line->offset, reason);
    log_fault(&schedd->fault, "job states may be missing from %s", detail);
    outbox_add_gap(schedd->outbox, NULL, "accounting-missed", detail);
}

/* One transaction can submit any number of jobs, so the records must leave while it is told. */
static void look(void *data, const ClassAd *ad)
{
    Schedd *schedd = data;
    if (schedd->offset > schedd->told_offset)
        condor_tracker_look(schedd->tracker, ad);
    while (outbox_has_batch(schedd->outbox) && !outbox_flush(schedd->outbox) &&
           outbox_is_full(schedd->outbox) && worker_wait(schedd->worker, -1, POLL_US))
        continue;
}

/* A place in the queue's log is "OFFSET HEADER". Each rotation starts with the whole queue. */
static void begin_log(Schedd *schedd, const char *header)
{
    condor_queue_settle(schedd->queue);
    condor_queue_free(schedd->queue);
    schedd->queue = condor_queue_new(look, schedd);
    g_free(schedd->header);
    schedd->header = g_strdup(header);
    g_auto(GStrv) place = g_strsplit(schedd->places.queue ? schedd->places.queue : "", " ", 2);
    if (g_strv_length(place) != 2 || !g_str_equal(place[1], header) ||
        !text_to_integer(place[0], &schedd->told_offset))
        schedd->told_offset = -1;
}

static void read_queue_line(Schedd *schedd, const TailLine *line)
{
    if (line->offset == 0)
        begin_log(schedd, line->text);
    else if (schedd->offset == schedd->told_offset)
        condor_queue_settle(schedd->queue);
    schedd->offset = line->offset;
    gboolean read = !line->ended || !*line->text || condor_queue_apply(schedd->queue, line->text);
    if ((!read || line->after_a_gap) && line->offset > MAX(schedd->told_offset, 0))
        tell_loss(schedd, line, read ? "the line before is too long" : "the line is no entry of a queue");
}

/* It may lie within a transaction, which is told only at its end. */
static void note_queue_place(Schedd *schedd)
{
    if (!schedd->header || schedd->offset <= schedd->told_offset)
        return;
    g_free(schedd->places.queue);
    schedd->places.queue = g_strdup_printf("%" G_GINT64_FORMAT " %s", schedd->offset, schedd->header);
}

/* These two return whether there is more. While there is, they stop only where a restart can go on from. */
static gboolean read_queue(Schedd *schedd)
{
    TailLine line;
    gboolean more = TRUE;
    for (guint count = 0; more && (count < LINES_PER_TURN || !condor_queue_is_settled(schedd->queue));
         count++) {
        if ((more = tail_next(schedd->queue_log, &line)))
            read_queue_line(schedd, &line);
    }
    condor_queue_settle(schedd->queue);
    note_queue_place(schedd);
    return more;
}

static void read_history_line(Schedd *schedd, const TailLine *line)
{
    g_autoptr(ClassAd) ad = NULL;
    if (!history_reader_add(schedd->history_reader, line->text, &ad))
        tell_loss(schedd, line, "the line is no attribute of a job ad");
    else if (line->after_a_gap)
        tell_loss(schedd, line, "what came before was removed unread, or is too long");
    if (ad)
        condor_tracker_look(schedd->tracker, ad);
}

static gboolean read_history(Schedd *schedd)
{
    TailLine line;
    gboolean more = TRUE, amid = FALSE;
    for (guint count = 0; more && (count < LINES_PER_TURN || amid); count++) {
        if ((more = tail_next(schedd->history, &line)))
            read_history_line(schedd, &line);
        amid = history_reader_is_amid_ad(schedd->history_reader);
    }
    if (!amid) {
        g_free(schedd->places.history);
        schedd->places.history = tail_place(schedd->history);
    }
    return more;
}

/* The history knows only a job's last attempt, so it waits until the queue has told of the others. While the
 * output fails, the rest waits in the logs. Returns whether there is more to do at once. */
static gboolean take_turn(Schedd *schedd, gboolean (*flush)(Outbox *outbox))
{
    if (!flush(schedd->outbox))
        return FALSE;
    gboolean more = read_queue(schedd) || (schedd->history && read_history(schedd));
    if (!more && schedd->header && g_get_monotonic_time() >= schedd->swept_us + SWEEP_US) {
        condor_tracker_sweep(schedd->tracker, schedd->queue);
        schedd->swept_us = g_get_monotonic_time();
    }
    if (!flush(schedd->outbox))
        return FALSE;
    condor_tracker_save(schedd->tracker, &schedd->places);
    return more;
}

static void follow(Schedd *schedd, const char *name)
{
    const ScheddConf *conf = schedd->conf;
    g_autofree char *ledger = g_strconcat("jobs-", conf->daemon, NULL);
    schedd->tracker = condor_tracker_new(
        schedd->settings, (TrackerOptions){schedd->cluster, name, conf->spool, ledger}, &schedd->places);
    schedd->outbox = condor_tracker_outbox(schedd->tracker);
    schedd->queue_log = tail_new(conf->queue_log, TAIL_ROTATED, NULL, G_MAXINT64);
    schedd->queue = condor_queue_new(look, schedd);
    schedd->history = conf->history ? tail_new(conf->history, TAIL_ROTATED, schedd->places.history, 0) : NULL;
    schedd->history_reader = history_reader_new();

    while (worker_wait(schedd->worker, -1, take_turn(schedd, outbox_flush) ? 0 : POLL_US))
        continue;
    gint64 deadline_us = g_get_monotonic_time() + STOP_US;
    while (take_turn(schedd, outbox_flush_now) && g_get_monotonic_time() < deadline_us)
        continue;

    history_reader_free(schedd->history_reader);
    g_clear_pointer(&schedd->history, tail_free);
    condor_queue_free(schedd->queue);
    tail_free(schedd->queue_log);
    condor_tracker_free(schedd->tracker);
    g_free(schedd->header);
    g_free(schedd->places.queue);
    g_free(schedd->places.history);
}

/* The name in a job's GlobalJobId is its owner's to edit, so the schedd's own word is awaited. */
static void run(Worker *worker, void *data)
{
    Schedd *schedd = data;
    g_autofree char *name = NULL;
    schedd->worker = worker;
    gint64 complain_us = g_get_monotonic_time() + MINUTE_US;
    while (!(name = schedd_conf_read_name(schedd->conf)) && worker_wait(worker, -1, POLL_US)) {
        if (g_get_monotonic_time() > complain_us)
            log_fault(&schedd->fault,
                      "waiting for %s to publish its name (start it, and set SCHEDD_DAEMON_AD_FILE)",
                      schedd->conf->daemon);
    }
    if (name)
        follow(schedd, name);
}

Schedd *schedd_start(const SchedulerSettings *settings, const ScheddConf *conf, const char *cluster,
                     GError **error)
{
    g_autofree Schedd *schedd = g_new(Schedd, 1);
    *schedd = (Schedd){settings, conf, cluster, .told_offset = -1};
    schedd->thread = worker_start("schedd", run, schedd, error);
    return schedd->thread ? g_steal_pointer(&schedd) : NULL;
}

void schedd_stop(Schedd *schedd)
{
    worker_stop(schedd->thread);
    g_free(schedd);
}

#include "scheduler/slurm/poller.h"

#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "scheduler/slurm/accounting.h"
#include "scheduler/slurm/completion.h"
#include "scheduler/slurm/queue.h"
#include "scheduler/slurm/tracker.h"
#include "scheduler/worker.h"

#define PAUSE_PER_REPLY 5 /* so the controller spends at most a sixth of its time on us */
#define MAX_SLOW_PAUSE_US (2 * MINUTE_US)
#define MAX_FAILED_PAUSE_US (30 * SECOND_US)
#define FLUSH_RETRY_US (250 * MILLISECOND_US)

#define ACCOUNTING_PAUSE_US (30 * SECOND_US)
#define ACCOUNTING_LAG_US (20 * SECOND_US)    /* slurmdbd hears of an end a little after the queue */
#define ACCOUNTING_REWIND_US (10 * MINUTE_US) /* an end is dated from before COMPLETING */
#define ACCOUNTING_SPAN_US (6 * HOUR_US)

/* Every job that had ended by then has been recorded, or counted as missed. */
typedef struct {
    gint64 time_us; /* UNKNOWN before the first look */
    LogPosition log;
} Mark;

struct SlurmPoller {
    const SchedulerSettings *settings;
    SlurmClient client;
    int rank;
    gint64 interval_us;
    Worker *worker; /* for the thread that started it */
    Worker *self;   /* the same, for its own thread */
    SlurmTracker *tracker;
    Outbox *outbox;
    char *mark_path;
    Mark mark;
    gint64 unseen_since_us; /* while catching up */
    gint64 next_accounting_us;
    guint failures;
    LogFault queue_fault;
    LogFault catch_up_fault;
};

gint64 slurm_poller_pause_us(gint64 interval_us, gint64 reply_us, guint failures)
{
    gint64 slow_us = MIN(PAUSE_PER_REPLY * reply_us, MAX_SLOW_PAUSE_US);
    gint64 failed_us = MIN(MIN(interval_us, MAX_FAILED_PAUSE_US) << MIN(failures, 10), MAX_FAILED_PAUSE_US);
    return MAX(interval_us, MAX(slow_us, failed_us));
}

static Mark load_mark(const char *path)
{
    char text[256];
    file_read_small(AT_FDCWD, path, text, sizeof text);
    gint64 time_us = text_find_number(text, "time_us", UNKNOWN);
    return (Mark){time_us > 0 ? time_us : UNKNOWN,
                  {text_find_number(text, "log_inode", 0), MAX(text_find_number(text, "log_offset", 0), 0)}};
}

/* If this fails, the next start merely catches up from further back. */
static void save_mark(const SlurmPoller *poller)
{
    const Mark *mark = &poller->mark;
    if (mark->time_us == UNKNOWN)
        return;
    g_autofree char *text = g_strdup_printf("time_us %" G_GINT64_FORMAT "\nlog_inode %" G_GINT64_FORMAT
                                            "\nlog_offset %" G_GINT64_FORMAT "\n",
                                            mark->time_us, mark->log.inode, mark->log.offset);
    file_replace(poller->mark_path, text, strlen(text), FILE_ATOMIC, NULL);
}

static Mark mark_now(const SlurmConf *conf)
{
    Mark mark = {g_get_real_time()};
    if (conf->completion_log)
        mark.log = slurm_completion_end(conf->completion_log);
    return mark;
}

/* Whether Slurm could have forgotten a job that ended after the mark. It rounds an end down to the second. */
static gboolean was_blind(const SlurmPoller *poller)
{
    gint64 memory_us = poller->client.conf->min_job_age_us;
    return poller->mark.time_us != UNKNOWN && memory_us > 0 &&
           g_get_real_time() - poller->mark.time_us >= memory_us - MIN(SECOND_US, memory_us / 4);
}

static void note_missed(SlurmPoller *poller, const char *why)
{
    g_autofree char *since = clock_format(poller->mark.time_us, CLOCK_SECONDS);
    g_autofree char *detail = g_strdup_printf("jobs that ended after %s may be missing: %s", since, why);
    log_fault(&poller->catch_up_fault, "%s", detail);
    outbox_add_gap(poller->outbox, NULL, "states-missed", detail);
}

static gboolean is_stopping(const SlurmPoller *poller)
{
    return !worker_wait(poller->self, -1, 0);
}

static void on_queued(void *data, JobStateRecord *job)
{
    slurm_tracker_see(((SlurmPoller *)data)->tracker, job);
}

static void on_recovered(void *data, JobStateRecord *job)
{
    SlurmPoller *poller = data;
    slurm_tracker_recover(poller->tracker, job, poller->unseen_since_us);
    if (outbox_has_batch(poller->outbox))
        outbox_flush(poller->outbox);
}

/* A long absence is made up one span in each round. The mark stays behind for as long as sacct fails. */
static void catch_up_from_accounting(SlurmPoller *poller, Mark now)
{
    if (g_get_monotonic_time() < poller->next_accounting_us)
        return;
    gint64 since_us = MIN(poller->mark.time_us, now.time_us);
    gint64 until_us = MIN(since_us + ACCOUNTING_SPAN_US, now.time_us);
    g_autoptr(GError) error = NULL;
    gboolean answered = slurm_accounting_ask(&poller->client, since_us - ACCOUNTING_REWIND_US,
                                             until_us - SECOND_US, on_recovered, poller, &error);
    if (!answered || until_us == now.time_us)
        poller->next_accounting_us = g_get_monotonic_time() + ACCOUNTING_PAUSE_US;
    if (!answered) {
        if (!is_stopping(poller))
            log_fault(&poller->catch_up_fault, "cannot catch up on ended jobs yet: %s", error->message);
        return;
    }
    log_recovery(&poller->catch_up_fault, "catching up on ended jobs again");
    poller->mark.time_us = until_us;
    if (until_us == now.time_us)
        slurm_tracker_give_up(poller->tracker, ACCOUNTING_LAG_US);
}

static void catch_up_from_log(SlurmPoller *poller, gboolean blind)
{
    g_autoptr(GError) error = NULL;
    gboolean whole = FALSE;
    slurm_completion_read(poller->client.conf->completion_log, poller->mark.log, on_recovered, poller, &whole,
                          &error);
    if (blind && !whole)
        note_missed(poller,
                    error ? error->message : "parts of the completion log are gone or cannot be trusted");
}

static void catch_up(SlurmPoller *poller, Mark now)
{
    const SlurmConf *conf = poller->client.conf;
    gboolean blind = was_blind(poller);
    gboolean needed = blind || slurm_tracker_has_unsettled(poller->tracker);
    poller->unseen_since_us = blind ? poller->mark.time_us : G_MAXINT64;
    if (poller->mark.time_us == UNKNOWN)
        poller->mark = now;

    if (needed && conf->has_accounting) {
        catch_up_from_accounting(poller, now);
        if (blind)
            return;
    } else if (needed) {
        if (conf->completion_log)
            catch_up_from_log(poller, blind);
        else if (blind)
            note_missed(poller, "Slurm keeps no history (use slurmdbd or JobCompType=jobcomp/filetxt)");
        slurm_tracker_give_up(poller->tracker, 0);
    }
    poller->mark = now;
}

/* Returns the pause before the next round. */
static gint64 take_round(SlurmPoller *poller)
{
    Mark now = mark_now(poller->client.conf);
    if (poller->rank >= 0 && !slurm_conf_is_in_charge(poller->client.conf, poller->rank)) {
        slurm_tracker_forget(poller->tracker);
        poller->mark = now;
        return poller->interval_us;
    }
    g_autoptr(GError) error = NULL;
    gint64 asked_us = g_get_monotonic_time();
    slurm_tracker_begin_round(poller->tracker, now.time_us);
    gboolean answered = slurm_queue_ask(&poller->client, on_queued, poller, &error);
    gint64 reply_us = g_get_monotonic_time() - asked_us;
    poller->failures = answered ? 0 : poller->failures + 1;
    if (answered) {
        log_recovery(&poller->queue_fault, "Slurm's queue answers again");
        slurm_tracker_end_round(poller->tracker);
        outbox_flush(poller->outbox); /* before sacct, which may be slow */
        catch_up(poller, now);
    } else if (!is_stopping(poller)) {
        log_fault(&poller->queue_fault, "cannot list Slurm's jobs: %s", error->message);
    }
    return slurm_poller_pause_us(poller->interval_us, reply_us, poller->failures);
}

/* The mark on disk never gets ahead of the records. */
static gboolean deliver(SlurmPoller *poller)
{
    if (!outbox_flush(poller->outbox))
        return FALSE;
    save_mark(poller);
    return TRUE;
}

/* While the outbox is full nobody asks, which is then made up for like any other downtime. */
static void run(Worker *worker, void *data)
{
    SlurmPoller *poller = data;
    poller->self = worker;
    poller->client.cancel = worker_stop_descriptor(worker);
    poller->tracker = slurm_tracker_new(poller->settings, poller->client.conf->cluster);
    poller->outbox = slurm_tracker_outbox(poller->tracker);
    poller->mark = load_mark(poller->mark_path);
    gint64 due_us = 0, wait_us;
    do {
        if (g_get_monotonic_time() >= due_us) {
            gint64 pause_us = outbox_is_full(poller->outbox) ? poller->interval_us : take_round(poller);
            due_us = g_get_monotonic_time() + pause_us;
        }
        wait_us = deliver(poller) ? due_us - g_get_monotonic_time() : FLUSH_RETRY_US;
    } while (worker_wait(worker, -1, wait_us));
    slurm_tracker_free(poller->tracker);
}

static void poller_free(SlurmPoller *poller)
{
    g_free(poller->mark_path);
    g_free(poller);
}

SlurmPoller *slurm_poller_start(const SchedulerSettings *settings, const SlurmConf *conf, int rank,
                                gint64 interval_us, GError **error)
{
    if (conf->min_job_age_us > 0)
        interval_us = MIN(interval_us, conf->min_job_age_us / 4);
    SlurmPoller *poller = g_new(SlurmPoller, 1);
    *poller = (SlurmPoller){settings,
                            {conf},
                            rank,
                            interval_us,
                            .mark_path = g_build_filename(settings->state_directory, "mark", NULL)};
    poller->worker = worker_start("slurm-queue", run, poller, error);
    if (poller->worker)
        return poller;
    poller_free(poller);
    return NULL;
}

void slurm_poller_stop(SlurmPoller *poller)
{
    worker_stop(poller->worker);
    poller_free(poller);
}

#include "scheduler/gridengine/poller.h"

#include <string.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "scheduler/gridengine/queue.h"
#include "scheduler/worker.h"

enum {
    JOBS_A_QUESTION = 50,
    QUESTIONS_A_ROUND = 20,
    IDLE_FOR_EACH_BUSY = 10, /* so that a slow master is asked less often */
};

static const gint64 timeout_us = MINUTE_US, saving_us = MINUTE_US;
static const gint64 most_listing_bytes = GIB, most_detail_bytes = 128 * MIB;

struct GridenginePoller {
    const SchedulerSettings *settings;
    const Cell *cell;
    Attempts *attempts;
    Worker *worker;
    int cancel;
    Outbox *outbox;
    Queue *queue;
    GString *output; /* not read yet */
    LogFault fault;
};

static gboolean run_qstat(GridenginePoller *poller, const char *option, const char *value, ChildReader reader,
                          gint64 most_bytes, GError **error)
{
    const Cell *cell = poller->cell;
    g_autofree char *program = cell_find_qstat(cell);
    if (!program)
        return fail(error, ERROR_FAILED, "found no qstat in %s/bin", cell->root);
    g_autofree char *root = g_strconcat("SGE_ROOT=", cell->root, NULL);
    g_autofree char *name = g_strconcat("SGE_CELL=", cell->name, NULL);
    g_autofree char *port =
        cell->master_port ? g_strconcat("SGE_QMASTER_PORT=", cell->master_port, NULL) : NULL;
    gboolean is_listing = g_str_equal(option, "-u");
    ChildCommand command = {
        (const char *const[]){program, "-xml", option, value, is_listing ? "-r" : NULL, "-s", "prs", NULL},
        (const char *const[]){"TZ=UTC", "PATH=/usr/bin:/bin", root, name, port, NULL}, timeout_us, most_bytes,
        poller->cancel};
    g_string_truncate(poller->output, 0);
    return child_run(&command, reader, poller, error);
}

static gboolean gather(void *data, const char *output, gsize size, G_GNUC_UNUSED GError **error)
{
    g_string_append_len(((GridenginePoller *)data)->output, output, (gssize)size);
    return TRUE;
}

static gboolean read_listing(void *data, const char *output, gsize size, GError **error)
{
    GridenginePoller *poller = data;
    gather(poller, output, size, error);
    char *start = poller->output->str;
    for (char *end; (end = strstr(start, QSTAT_END_OF_JOB)); start = end + strlen(QSTAT_END_OF_JOB)) {
        gint64 number;
        *end = '\0';
        auto_record JobStateRecord *state = qstat_read_job(start, &number);
        if (state)
            queue_take(poller->queue, number, state);
    }
    g_string_erase(poller->output, 0, start - poller->output->str);
    return TRUE;
}

/* qstat fails if all of the jobs have ended by now, and the next listing shows any other fault. */
static void ask_details(GridenginePoller *poller, const char *numbers)
{
    if (!run_qstat(poller, "-j", numbers, gather, most_detail_bytes, NULL))
        return;
    QstatDetails details;
    for (char *rest = poller->output->str; qstat_next_details(&rest, &details); qstat_details_clear(&details))
        queue_take_details(poller->queue, &details);
}

static gboolean poll_master(GridenginePoller *poller, GError **error)
{
    queue_begin_listing(poller->queue);
    if (!run_qstat(poller, "-u", "*", read_listing, most_listing_bytes, error))
        return FALSE;
    if (!strstr(poller->output->str, "</job_info>"))
        return fail(error, ERROR_FAILED, "qstat printed no list of jobs");
    queue_end_listing(poller->queue, g_get_real_time());
    for (int i = 0; i < QUESTIONS_A_ROUND && outbox_flush(poller->outbox); i++) {
        g_autofree char *numbers = queue_ask_details(poller->queue, JOBS_A_QUESTION);
        if (!numbers)
            break;
        ask_details(poller, numbers);
    }
    return TRUE;
}

static void take_turn(GridenginePoller *poller, Worker *worker)
{
    g_autoptr(GError) error = NULL;
    if (!outbox_flush(poller->outbox))
        return;
    if (poll_master(poller, &error))
        log_recovery(&poller->fault, "Grid Engine's master answers again");
    else if (worker_wait(worker, -1, 0))
        log_fault(&poller->fault, "cannot list Grid Engine's jobs: %s (trying again)", error->message);
    g_string_free(poller->output, TRUE);
    poller->output = g_string_new(NULL);
}

static void run(Worker *worker, void *data)
{
    GridenginePoller *poller = data;
    const SchedulerSettings *settings = poller->settings;
    gint64 interval_us = config_number(settings->config, "gridengine", "poll_interval"), busy_us,
           saved_us = 0;
    poller->cancel = worker_stop_descriptor(worker);
    poller->output = g_string_new(NULL);
    poller->outbox = outbox_new(settings->output, poller->cell->cluster, "job states", NULL, NULL);
    poller->queue = queue_new(poller->cell, poller->attempts, poller->outbox, settings->state_directory);
    do {
        gint64 began_us = g_get_monotonic_time();
        take_turn(poller, worker);
        busy_us = g_get_monotonic_time() - began_us;
        if (outbox_flush(poller->outbox) && began_us - saved_us >= saving_us) {
            queue_save(poller->queue);
            saved_us = began_us;
        }
    } while (worker_wait(worker, -1, MAX(interval_us, MIN(IDLE_FOR_EACH_BUSY * busy_us, timeout_us))));
    if (outbox_flush_now(poller->outbox))
        queue_save(poller->queue);
    queue_free(poller->queue);
    outbox_free(poller->outbox);
    g_string_free(poller->output, TRUE);
}

GridenginePoller *gridengine_poller_start(const SchedulerSettings *settings, const Cell *cell,
                                          Attempts *attempts, GError **error)
{
    g_autofree GridenginePoller *poller = g_new(GridenginePoller, 1);
    *poller = (GridenginePoller){settings, cell, attempts};
    poller->worker = worker_start("qstat", run, poller, error);
    return poller->worker ? g_steal_pointer(&poller) : NULL;
}

void gridengine_poller_stop(GridenginePoller *poller)
{
    worker_stop(poller->worker);
    g_free(poller);
}

static gboolean discard(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *output, G_GNUC_UNUSED gsize size,
                        G_GNUC_UNUSED GError **error)
{
    return TRUE;
}

gboolean gridengine_poller_try(const Cell *cell, int cancel, GError **error)
{
    g_autoptr(GString) output = g_string_new(NULL);
    GridenginePoller poller = {.cell = cell, .cancel = cancel, .output = output};
    return run_qstat(&poller, "-u", "*", discard, most_listing_bytes, error);
}

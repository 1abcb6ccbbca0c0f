#include "program/keeper.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "store/open_stays.h"
#include "store/upkeep.h"

/* After a start, and after a failure. */
#define SOON_US (5 * MINUTE_US)

struct Keeper {
    char *directory;
    Retention retention;
    gint64 interval_us;
    gint64 advanced_us; /* by the boot clock: when the store's clock last moved */
    LogFault fault;
    GThread *thread;
    GAsyncQueue *stop; /* gets an item when it is to stop */
    gboolean stopping;
};

static gboolean rest(void *context, gint64 duration_us)
{
    Keeper *keeper = context;
    keeper->stopping = keeper->stopping || g_async_queue_timeout_pop(keeper->stop, duration_us);
    return !keeper->stopping;
}

/* A clock that jumps years ahead would expire everything. So the store's runs at most twice as fast as time
 * passes here, which also lets it catch up after the daemon was down. */
static gboolean read_clock(Keeper *keeper, Store *store, gint64 *now_us, GError **error)
{
    gint64 wall_us = g_get_real_time(), boot_us = clock_boot_us();
    if (!store_advance_clock(store, wall_us, 2 * (boot_us - keeper->advanced_us), now_us, error))
        return FALSE;
    keeper->advanced_us = boot_us;
    if (wall_us - *now_us > 7 * DAY_US)
        log_line("the clock is %" G_GINT64_FORMAT " days ahead of the store's, which retention goes by "
                 "(if the clock is right, run jobtrail prune to catch up at once)",
                 (wall_us - *now_us) / DAY_US);
    return TRUE;
}

static gboolean look_after(Keeper *keeper, GError **error)
{
    g_autoptr(Store) store = store_open(keeper->directory, STORE_CHANGE, error);
    Upkeep upkeep = {.rest = rest, .context = keeper};
    gint64 now_us;
    if (!store || !read_clock(keeper, store, &now_us, error) ||
        !store_expire(store, &keeper->retention, now_us, &upkeep, error))
        return FALSE;
    if (upkeep.counts[DATA_JOBS] > 0)
        log_line("jobs that have expired: %" G_GINT64_FORMAT, upkeep.counts[DATA_JOBS]);
    return store_reclaim(store, &upkeep, error);
}

static void *keep(void *context)
{
    Keeper *keeper = context;
    for (gint64 wait_us = SOON_US; rest(keeper, MIN(wait_us, keeper->interval_us));) {
        g_autoptr(GError) error = NULL;
        gboolean done = look_after(keeper, &error) || g_error_matches(error, ERROR_DOMAIN, ERROR_NOT_FOUND);
        if (done)
            log_recovery(&keeper->fault, "retention works again");
        else if (!keeper->stopping)
            log_fault(&keeper->fault, "retention must wait: %s", error->message);
        wait_us = done ? keeper->interval_us : SOON_US;
    }
    return NULL;
}

static void recall_owners(const char *directory, Filter *filter)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = store_open(directory, STORE_READ, &error);
    g_autoptr(RecordBatch) totals = store ? store_open_stays(store, &error) : NULL;
    g_autoptr(RecordBatch) stored_already = record_batch_new();
    if (totals)
        filter_apply(filter, totals, stored_already, stored_already);
    else
        log_line("the filters do not know the owners of running jobs yet: %s", error->message);
}

Keeper *keeper_start(const Config *config, const char *data_directory, Filter *filter)
{
    if (filter && !filter_is_empty(filter))
        recall_owners(data_directory, filter);
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){g_strdup(data_directory), retention_read(config),
                       MIN(config_number(config, "retention", "interval"), 30 * DAY_US), clock_boot_us(),
                       .stop = g_async_queue_new()};
    keeper->thread = g_thread_new("keeper", keep, keeper);
    return keeper;
}

void keeper_stop(Keeper *keeper)
{
    g_async_queue_push(keeper->stop, keeper);
    g_thread_join(keeper->thread);
    g_async_queue_unref(keeper->stop);
    g_free(keeper->directory);
    g_free(keeper);
}

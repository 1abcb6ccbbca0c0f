#include "capture/proc_errand.h"

#include <signal.h>

#include "base/clock.h"
#include "base/files.h"

enum {
    MOST_STUCK = 8
};
static const gint64 deadline_us = 2 * SECOND_US;

typedef struct {
    int pid;
    ProcErrand errand;
    void *data;
    GDestroyNotify discard;
    enum {
        WAITING,
        DONE,
        ABANDONED
    } state;
} Order;

static GMutex lock;
static GCond finished;
static GThreadPool *pool;
static GHashTable *stuck; /* the pids of abandoned orders */

static void serve(void *data, G_GNUC_UNUSED void *unused)
{
    Order *order = data;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d", order->pid);
    auto_descriptor directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        order->errand(order->data, directory);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (order->state == ABANDONED) {
        g_hash_table_remove(stuck, GINT_TO_POINTER(order->pid));
        order->discard(order->data);
        g_free(order);
    } else {
        order->state = DONE;
        g_cond_broadcast(&finished);
    }
}

gboolean proc_errand_run(int pid, ProcErrand errand, void *data, GDestroyNotify discard)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!pool) {
        pool = g_thread_pool_new(serve, NULL, MOST_STUCK, FALSE, NULL);
        stuck = g_hash_table_new(NULL, NULL);
    }
    if (g_hash_table_size(stuck) >= MOST_STUCK || g_hash_table_contains(stuck, GINT_TO_POINTER(pid))) {
        discard(data);
        return FALSE;
    }
    Order *order = g_new(Order, 1);
    *order = (Order){pid, errand, data, discard};
    g_thread_pool_push(pool, order, NULL);
    gint64 until_us = g_get_monotonic_time() + deadline_us;
    while (order->state == WAITING && g_cond_wait_until(&finished, &lock, until_us))
        continue;
    if (order->state == DONE) {
        g_free(order);
        return TRUE;
    }
    order->state = ABANDONED;
    g_hash_table_add(stuck, GINT_TO_POINTER(pid));
    return FALSE;
}

#include "journal/worker.h"

#include <signal.h>

#include "base/clock.h"

#define FIRST_BACKOFF_US (100 * MILLISECOND_US)

GThread *worker_spawn(const char *name, GThreadFunc function, gpointer data)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThread *thread = g_thread_new(name, function, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

gint64 worker_backoff_us(guint failures, gint64 most_us)
{
    gint64 longest_us = MIN(FIRST_BACKOFF_US << MIN(failures - 1, 20), most_us);
    return (gint64)((double)longest_us * g_random_double_range(0.5, 1));
}

#include "scheduler/worker.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

struct Worker {
    GThread *thread;
    int stop;
    WorkerFunction function;
    void *data;
};

static gpointer run(gpointer data)
{
    Worker *worker = data;
    worker->function(worker, worker->data);
    return NULL;
}

static void worker_free(Worker *worker)
{
    descriptor_clear(&worker->stop);
    g_free(worker);
}

Worker *worker_start(const char *name, WorkerFunction function, void *data, GError **error)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){.stop = eventfd(0, EFD_CLOEXEC), .function = function, .data = data};
    if (worker->stop < 0)
        fail_errno(error, "cannot start the thread %s", name);
    else if ((worker->thread = g_thread_try_new(name, run, worker, error)))
        return worker;
    worker_free(worker);
    return NULL;
}

void worker_stop(Worker *worker)
{
    eventfd_write(worker->stop, 1);
    g_thread_join(worker->thread);
    worker_free(worker);
}

gboolean worker_wait(Worker *worker, int descriptor, gint64 timeout_us)
{
    struct pollfd watched[] = {{worker->stop, POLLIN}, {descriptor, POLLIN}};
    poll(watched, G_N_ELEMENTS(watched),
         (CLAMP(timeout_us, 0, DAY_US) + MILLISECOND_US - 1) / MILLISECOND_US);
    return !watched[0].revents;
}

int worker_stop_descriptor(const Worker *worker)
{
    return worker->stop;
}

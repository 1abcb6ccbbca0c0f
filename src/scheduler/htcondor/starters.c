#include "scheduler/htcondor/starters.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "scheduler/worker.h"

#define EAGER_US (10 * MILLISECOND_US)
#define PATIENT_US SECOND_US
#define FORGET_US MINUTE_US

typedef struct {
    Naming naming; /* the thread's, but for its pid, start and call, which never change */
    gint64 asked_us;
    char *job;
    gboolean has_slot_user;
} Starter;

struct Starters {
    NamingOptions options;
    Worker *worker;
    int wake;
    GMutex lock; /* for `all`, and the members of a Starter after its naming; only the thread removes one */
    GPtrArray *all;
};

static void starter_free(void *pointer)
{
    Starter *starter = pointer;
    naming_clear(&starter->naming);
    g_free(starter->job);
    g_free(starter);
}

/* Forgets those that the recorder has stopped asking about, and returns the nameless among the rest. */
static GPtrArray *list_nameless(Starters *starters)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&starters->lock);
    GPtrArray *nameless = g_ptr_array_new();
    gint64 now_us = clock_boot_us();
    for (guint i = starters->all->len; i-- > 0;) {
        Starter *starter = starters->all->pdata[i];
        if (now_us > starter->asked_us + FORGET_US)
            g_ptr_array_remove_index_fast(starters->all, i);
        else if (!starter->job && !starter->naming.given_up)
            g_ptr_array_add(nameless, starter);
    }
    return nameless;
}

/* A job that fails at once takes its ads with it. A starter that takes long is fetching its job's files. */
static gint64 pause_for(const Starter *starter)
{
    gint64 age_us = clock_boot_us() - starter->naming.started_us;
    return CLAMP(age_us / 20, EAGER_US, PATIENT_US);
}

/* Returns how long to wait for the next turn. */
static gint64 take_turn(Starters *starters)
{
    g_autoptr(GPtrArray) nameless = list_nameless(starters);
    gint64 pause_us = FORGET_US;
    for (guint i = 0; i < nameless->len; i++) {
        Starter *starter = nameless->pdata[i];
        char *job = naming_try(&starter->naming, &starters->options);
        if (!job)
            pause_us = MIN(pause_us, pause_for(starter));
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&starters->lock);
        starter->job = job;
        starter->has_slot_user = starter->naming.word.has_slot_user;
    }
    return pause_us;
}

static void run(Worker *worker, void *data)
{
    Starters *starters = data;
    starters->options.cancel = worker_stop_descriptor(worker);
    for (eventfd_t count; worker_wait(worker, starters->wake, take_turn(starters));)
        eventfd_read(starters->wake, &count);
}

Starters *starters_start(NamingOptions options, GError **error)
{
    Starters *starters = g_new(Starters, 1);
    *starters = (Starters){options, .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                           .all = g_ptr_array_new_with_free_func(starter_free)};
    g_mutex_init(&starters->lock);
    if (starters->wake < 0)
        fail_errno(error, "cannot start the thread starters");
    else if ((starters->worker = worker_start("starters", run, starters, error)))
        return starters;
    starters_stop(starters);
    return NULL;
}

void starters_stop(Starters *starters)
{
    g_clear_pointer(&starters->worker, worker_stop);
    descriptor_clear(&starters->wake);
    g_ptr_array_unref(starters->all);
    g_mutex_clear(&starters->lock);
    g_free(starters);
}

static Starter *find_or_add(Starters *starters, const Launcher *launcher)
{
    for (guint i = 0; i < starters->all->len; i++) {
        Starter *starter = starters->all->pdata[i];
        if (starter->naming.pid == launcher->pid && starter->naming.started_us == launcher->started_us)
            return starter;
    }
    Starter *starter = g_new(Starter, 1);
    *starter = (Starter){{launcher->pid, launcher->started_us}};
    starter_call_parse(launcher->arguments, &starter->naming.call);
    g_ptr_array_add(starters->all, starter);
    eventfd_write(starters->wake, 1);
    return starter;
}

gboolean starters_locate(Starters *starters, const Launcher *launcher, JobPlace *place)
{
    if (starter_is_query(launcher->arguments))
        return FALSE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&starters->lock);
    Starter *starter = find_or_add(starters, launcher);
    const StarterCall *call = &starter->naming.call;
    starter->asked_us = clock_boot_us();
    place->provisional = !starter->job;
    place->job = starter->job ? g_strdup(starter->job) : g_strdup_printf("starter-%d", launcher->pid);
    place->step = g_strdup(call->number ? "local" : call->slot ? call->slot : "slot");
    place->lent_account = !starter->job || starter->has_slot_user;
    place->has_one_task = TRUE;
    return TRUE;
}

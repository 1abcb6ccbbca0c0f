#include "capture/bpf/departure.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

/* Newer than some C libraries, and the same on all processors. */
enum {
    NUMBER_OF_FSOPEN = 430,
    NUMBER_OF_FSCONFIG = 431,
    NUMBER_OF_FSMOUNT = 432,
    CLOSE_ON_EXEC = 1,
    COMMAND_CREATE = 6,
};

static const gint64 unpinning_us = 200 * MILLISECOND_US;

/* It is in no directory, so it goes with its descriptor, however this process ends. */
static int make_private_file_system(void)
{
    auto_descriptor context = (int)syscall(NUMBER_OF_FSOPEN, "bpf", CLOSE_ON_EXEC);
    if (context < 0 || syscall(NUMBER_OF_FSCONFIG, context, COMMAND_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(NUMBER_OF_FSMOUNT, context, CLOSE_ON_EXEC, 0);
}

/* A pin is let go of a moment after its file system, by one of the kernel's workers. Without it, the program
 * only takes longer to end. */
void departure_prepare(Departure *departure, const struct bpf_link *link)
{
    if (departure->pins <= 0)
        departure->pins = make_private_file_system();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%d", departure->pins, bpf_link__fd(link));
    if (departure->pins > 0)
        bpf_obj_pin(bpf_link__fd(link), path);
}

static void unpin(Departure *departure)
{
    if (departure->pins > 0)
        close(departure->pins);
    departure->pins = 0;
}

/* Here the pins go first, since a hook cannot be attached again until it is known to be gone. */
static void *detach(void *data)
{
    Departure *departure = data;
    g_usleep(unpinning_us);
    g_ptr_array_unref(departure->links);
    g_atomic_int_set(&departure->done, TRUE);
    return NULL;
}

void departure_begin(Departure *departure, GPtrArray *links)
{
    unpin(departure);
    departure->links = links;
    departure->done = FALSE;
    if (!(departure->thread = g_thread_try_new("detach", detach, departure, NULL)))
        detach(departure);
}

gboolean departure_finish(Departure *departure)
{
    if (departure->thread && g_atomic_int_get(&departure->done))
        g_thread_join(g_steal_pointer(&departure->thread));
    return !departure->thread;
}

void departure_clear(Departure *departure)
{
    unpin(departure);
    if (departure->thread)
        g_thread_join(g_steal_pointer(&departure->thread));
}

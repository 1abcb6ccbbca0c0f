#include "software/seats.h"

#include <string.h>

#include "base/files.h"

/* When a container ends, Apptainer waits a second for its image to be unmounted, and then complains in the
 * job's output. */
enum {
    CONTAINER_LINGER_MS = 200
};

static void seat_free(void *data)
{
    Seat *seat = data;
    g_clear_handle_id(&seat->timer, g_source_remove);
    descriptor_clear(&seat->mounts);
    descriptor_clear(&seat->reader);
    g_free(seat);
}

GPtrArray *seats_new(void)
{
    return g_ptr_array_new_with_free_func(seat_free);
}

static int open_mounts(int pid, guint32 wanted)
{
    char path[48];
    struct stat status;
    g_snprintf(path, sizeof path, "/proc/%d/ns/mnt", pid);
    int mounts = open(path, O_RDONLY | O_CLOEXEC);
    if (mounts >= 0 && (fstat(mounts, &status) != 0 || status.st_ino != wanted))
        descriptor_clear(&mounts);
    return mounts;
}

static Seat *find_seat(const GPtrArray *seats, const Identity *identity)
{
    for (guint i = 0; i < seats->len; i++) {
        Seat *seat = seats->pdata[i];
        if (memcmp(&seat->identity, identity, sizeof *identity) == 0)
            return seat;
    }
    return NULL;
}

Seat *seats_take(GPtrArray *seats, const Identity *identity, int pid)
{
    Identity wanted = *identity;
    Seat *seat = find_seat(seats, &wanted);
    int mounts = !seat && wanted.mount_namespace ? open_mounts(pid, wanted.mount_namespace) : -1;
    if (!seat && mounts < 0) {
        wanted.mount_namespace = 0;
        seat = find_seat(seats, &wanted);
    }
    if (!seat) {
        seat = g_new(Seat, 1);
        *seat = (Seat){wanted, mounts, -1, .seats = seats};
        g_ptr_array_add(seats, seat);
    }
    g_clear_handle_id(&seat->timer, g_source_remove);
    seat->references++;
    return seat;
}

static gboolean on_idle(void *data)
{
    Seat *seat = data;
    seat->timer = 0;
    g_ptr_array_remove_fast(seat->seats, seat);
    return G_SOURCE_REMOVE;
}

void seat_release(Seat *seat)
{
    if (--seat->references == 0 && seat->contained)
        seat->timer = g_timeout_add(CONTAINER_LINGER_MS, on_idle, seat);
}

void seats_leave_idle(GPtrArray *seats)
{
    for (guint i = seats->len; i-- > 0;) {
        if (((const Seat *)seats->pdata[i])->references == 0)
            g_ptr_array_remove_index_fast(seats, i);
    }
}

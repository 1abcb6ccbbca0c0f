#include "software/desk.h"

#include <sys/stat.h>

enum {
    MOST_CACHED = 2048,
    BURST = 200,
};
static const gint64 cache_us = 5 * MINUTE_US;

struct Desk {
    const Inspector *inspector;
    guint32 mount_namespace;
    GHashTable *cache; /* a uid and a question to a RecordBatch */
    gint64 cache_ends_us;
    gint64 paced_us;     /* when the questions so far would have been asked, at the steady rate */
    ReaderScreen screen; /* may be NULL */
    void *screen_context;
};

Desk *desk_new(const Inspector *inspector)
{
    struct stat mounts = {0};
    stat("/proc/self/ns/mnt", &mounts);
    Desk *desk = g_new(Desk, 1);
    *desk = (Desk){inspector, mounts.st_ino,
                   g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                         (GDestroyNotify)g_ptr_array_unref)};
    return desk;
}

void desk_free(Desk *desk)
{
    g_hash_table_unref(desk->cache);
    g_free(desk);
}

void desk_set_screen(Desk *desk, ReaderScreen screen, void *context)
{
    desk->screen = screen;
    desk->screen_context = context;
}

gboolean desk_screen(const Desk *desk, Identity *identity)
{
    return !desk->screen || desk->screen(desk->screen_context, identity);
}

int desk_open_reader(const Desk *desk, const Identity *identity, int mounts)
{
    return inspector_open_reader(desk->inspector, identity, mounts);
}

gboolean desk_shares_mounts(const Desk *desk, const Identity *identity)
{
    return !identity->mount_namespace || identity->mount_namespace == desk->mount_namespace;
}

const RecordBatch *desk_find_answer(Desk *desk, GBytes *key)
{
    gint64 now_us = g_get_monotonic_time();
    if (now_us > desk->cache_ends_us || g_hash_table_size(desk->cache) > MOST_CACHED) {
        g_hash_table_remove_all(desk->cache);
        desk->cache_ends_us = now_us + cache_us;
    }
    return key ? g_hash_table_lookup(desk->cache, key) : NULL;
}

void desk_keep_answer(Desk *desk, GBytes *key, RecordBatch *answer)
{
    g_hash_table_insert(desk->cache, g_bytes_ref(key), g_ptr_array_ref(answer));
}

gint64 desk_next_turn_us(const Desk *desk)
{
    return desk->paced_us - BURST * DESK_PACE_US;
}

void desk_count_question(Desk *desk, gint64 now_us)
{
    desk->paced_us = MAX(desk->paced_us, now_us) + DESK_PACE_US;
}

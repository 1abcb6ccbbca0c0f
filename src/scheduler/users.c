#include "scheduler/users.h"

#include <errno.h>
#include <pwd.h>

#include "base/clock.h"
#include "base/units.h"
#include "record/record.h"

#define MOST_CACHED 100000
#define KEEP_US MINUTE_US

/* The name service may be across a network, and a log has millions of lines. */
static GMutex lock;
static GHashTable *uids;
static gint64 emptied_us;

static gboolean recall(const char *user, void **uid)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!uids)
        uids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_size(uids) >= MOST_CACHED || g_get_monotonic_time() - emptied_us > KEEP_US) {
        g_hash_table_remove_all(uids);
        emptied_us = g_get_monotonic_time();
    }
    return g_hash_table_lookup_extended(uids, user, NULL, uid);
}

static guint look_up(const char *user)
{
    struct passwd account, *found = NULL;
    char buffer[16 * KIB];
    while (getpwnam_r(user, &account, buffer, sizeof buffer, &found) == EINTR)
        continue;
    return found ? found->pw_uid : G_MAXUINT;
}

gint64 users_uid_of(const char *user)
{
    void *uid;
    if (!recall(user, &uid)) {
        uid = GUINT_TO_POINTER(look_up(user));
        g_mutex_lock(&lock);
        g_hash_table_insert(uids, g_strdup(user), uid);
        g_mutex_unlock(&lock);
    }
    return GPOINTER_TO_UINT(uid) == G_MAXUINT ? UNKNOWN : (gint64)GPOINTER_TO_UINT(uid);
}

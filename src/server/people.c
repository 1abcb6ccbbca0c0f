#include "server/people.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "record/record.h"

enum {
    MOST_GROUPS = 65536,
    MOST_KEPT = 100000,
};

struct People {
    GMutex lock;
    GHashTable *answers; /* by "UID WORD" */
    gint64 expiry_us;
};

People *people_new(void)
{
    People *people = g_new0(People, 1);
    g_mutex_init(&people->lock);
    people->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return people;
}

void people_free(People *people)
{
    g_mutex_clear(&people->lock);
    g_hash_table_unref(people->answers);
    g_free(people);
}

static gboolean is_member(const struct passwd *user, const char *name)
{
    struct group entry, *group = NULL;
    g_autofree char *buffer = NULL;
    for (gsize size = 16 * KIB; size <= 64 * MIB; size *= 4) {
        buffer = g_realloc(buffer, size);
        if (getgrnam_r(name, &entry, buffer, size, &group) != ERANGE)
            break;
    }
    g_autofree gid_t *groups = g_new(gid_t, MOST_GROUPS);
    int count = MOST_GROUPS;
    if (!group || getgrouplist(user->pw_name, user->pw_gid, groups, &count) < 0)
        return FALSE;
    while (count > 0 && groups[count - 1] != group->gr_gid)
        count--;
    return count > 0;
}

gint64 people_find_uid(const char *name, gboolean numbers)
{
    struct passwd entry, *user = NULL;
    char buffer[16 * KIB];
    gint64 uid;
    if (numbers && text_to_integer(name, &uid))
        return uid >= 0 ? uid : UNKNOWN;
    return getpwnam_r(name, &entry, buffer, sizeof buffer, &user) == 0 && user ? user->pw_uid : UNKNOWN;
}

char *people_find_name(gint64 uid)
{
    struct passwd entry, *user = NULL;
    char buffer[16 * KIB];
    return getpwuid_r((uid_t)uid, &entry, buffer, sizeof buffer, &user) == 0 && user ? g_strdup(user->pw_name)
                                                                                     : NULL;
}

static gboolean look_up(const char *word, gint64 uid)
{
    struct passwd entry, *user = NULL;
    char buffer[16 * KIB];
    if (*word != '@')
        return people_find_uid(word, FALSE) == uid;
    return getpwuid_r((uid_t)uid, &entry, buffer, sizeof buffer, &user) == 0 && user &&
           is_member(user, word + 1);
}

/* A lookup that hangs holds no lock. */
static gboolean is_named(People *people, const char *word, gint64 uid)
{
    g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT " %s", uid, word);
    void *answer = NULL;
    g_mutex_lock(&people->lock);
    if (g_get_monotonic_time() > people->expiry_us || g_hash_table_size(people->answers) > MOST_KEPT) {
        g_hash_table_remove_all(people->answers);
        people->expiry_us = g_get_monotonic_time() + MINUTE_US;
    }
    gboolean known = g_hash_table_lookup_extended(people->answers, key, NULL, &answer);
    g_mutex_unlock(&people->lock);
    if (known)
        return answer != NULL;
    gboolean named = look_up(word, uid);
    g_mutex_lock(&people->lock);
    g_hash_table_insert(people->answers, g_steal_pointer(&key), named ? people : NULL);
    g_mutex_unlock(&people->lock);
    return named;
}

gboolean people_include(People *people, GStrv words, gint64 uid)
{
    for (; *words; words++) {
        gint64 number = 0;
        gboolean numbered = g_str_equal(*words, "root") || text_to_integer(*words, &number);
        if (numbered ? number == uid : is_named(people, *words, uid))
            return TRUE;
    }
    return FALSE;
}

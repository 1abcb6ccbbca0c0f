#include "import/owner.h"

#include <pwd.h>
#include <unistd.h>

#include "base/error.h"
#include "scheduler/users.h"

enum {
    MOST_CACHED = 100000
};

/* The name service may be across a network, and there are millions of files. */
static const char *name_of(gint64 uid)
{
    static GHashTable *names;
    void *name;
    if (!names)
        names = g_hash_table_new(NULL, NULL);
    if (g_hash_table_size(names) >= MOST_CACHED)
        g_hash_table_remove_all(names);
    if (!g_hash_table_lookup_extended(names, GUINT_TO_POINTER(uid), NULL, &name)) {
        const struct passwd *account = getpwuid((uid_t)uid);
        name = account ? (void *)g_intern_string(account->pw_name) : NULL;
        g_hash_table_insert(names, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

gboolean import_owner(const ImportFile *file, const char *claimed_user, Owner *owner, GError **error)
{
    gboolean trusted = file->uid == 0 || file->uid == geteuid();
    gint64 claimed_uid = claimed_user ? users_uid_of(claimed_user) : UNKNOWN;
    if (trusted && claimed_user) {
        *owner = (Owner){claimed_uid, claimed_user};
        return TRUE;
    }
    const char *name = name_of(file->uid);
    if (claimed_user && claimed_uid != file->uid && (name || claimed_uid != UNKNOWN))
        return fail(error, ERROR_INVALID,
                    "it names the user %s, but belongs to uid %" G_GINT64_FORMAT
                    " (if it is genuine, give it to that user or to root)",
                    claimed_user, file->uid);
    *owner = (Owner){file->uid, name ? name : claimed_user};
    return TRUE;
}

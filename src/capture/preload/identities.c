#include "capture/preload/identities.h"

#include <unistd.h>

#include "capture/proc_reader.h"

enum {
    MOST_IDENTITIES = 2048,
    NO_GROUP = 65534
};

struct Identities {
    GHashTable *known; /* "UID GROUP NAMESPACE" to Identity; namespace 0 is for any other */
    Identity bare;
};

Identities *identities_new(void)
{
    Identities *identities = g_new0(Identities, 1);
    identities->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return identities;
}

void identities_free(Identities *identities)
{
    g_hash_table_unref(identities->known);
    g_free(identities);
}

static char *key_of(const ProcessEvent *exec, guint32 mount_namespace)
{
    return g_strdup_printf("%u %" G_GUINT64_FORMAT " %u", (guint32)exec->uid, exec->group, mount_namespace);
}

static const Identity *look_up(const Identities *identities, const ProcessEvent *exec,
                               guint32 mount_namespace)
{
    g_autofree char *key = key_of(exec, mount_namespace);
    return g_hash_table_lookup(identities->known, key);
}

static void keep(Identities *identities, const ProcessEvent *exec, const Identity *identity,
                 guint32 mount_namespace)
{
    Identity *copy = g_new(Identity, 1);
    *copy = *identity;
    copy->mount_namespace = mount_namespace;
    g_hash_table_replace(identities->known, key_of(exec, mount_namespace), copy);
}

/* A note can name any pid, so only the user's own processes are read. */
static void learn(Identities *identities, const ProcessEvent *exec)
{
    char path[32];
    struct stat status;
    g_snprintf(path, sizeof path, "/proc/%d", process_id_pid(exec->process));
    if (stat(path, &status) != 0 || status.st_uid != exec->uid)
        return;
    g_autoptr(Description) description = proc_describe(exec->process);
    if (!description || description->identity.uid != exec->uid)
        return;
    if (g_hash_table_size(identities->known) > MOST_IDENTITIES)
        g_hash_table_remove_all(identities->known);
    keep(identities, exec, &description->identity, description->identity.mount_namespace);
    keep(identities, exec, &description->identity, 0);
}

const Identity *identities_find(Identities *identities, const ProcessEvent *exec, guint32 mount_namespace)
{
    if (!look_up(identities, exec, mount_namespace))
        learn(identities, exec);
    const Identity *found = look_up(identities, exec, mount_namespace);
    if (found || (found = look_up(identities, exec, 0)))
        return found;
    identities->bare = (Identity){exec->uid, exec->uid == geteuid() ? getegid() : NO_GROUP};
    return &identities->bare;
}

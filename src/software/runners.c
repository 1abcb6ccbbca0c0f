#include "software/runners.h"

#include <unistd.h>

#include "base/list.h"

enum {
    MOST_KEPT = 2048
};

struct Runners {
    const Desk *desk;
    GHashTable *images;     /* a mount namespace to its container's image */
    GHashTable *identities; /* a uid to the Identity of its latest run */
};

Runners *runners_new(const Desk *desk)
{
    Runners *runners = g_new(Runners, 1);
    *runners = (Runners){desk, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return runners;
}

void runners_free(Runners *runners)
{
    g_hash_table_unref(runners->images);
    g_hash_table_unref(runners->identities);
    g_free(runners);
}

const char *runners_find_image(const Runners *runners, guint32 mount_namespace)
{
    return g_hash_table_lookup(runners->images, GUINT_TO_POINTER(mount_namespace));
}

gboolean runners_find_identity(const Runners *runners, Runner runner, Identity *identity)
{
    const Identity *latest =
        runner.uid < 0 ? NULL : g_hash_table_lookup(runners->identities, GUINT_TO_POINTER(runner.uid));
    if (!latest && runner.uid != geteuid())
        return FALSE;
    *identity = latest ? *latest : (Identity){geteuid(), getegid()};
    if (runner.mount_namespace)
        identity->mount_namespace = runner.mount_namespace;
    return TRUE;
}

static void note_identity(Runners *runners, const Identity *identity)
{
    void *key = GUINT_TO_POINTER(identity->uid);
    if (g_hash_table_size(runners->identities) >= MOST_KEPT &&
        !g_hash_table_contains(runners->identities, key))
        return;
    Identity *copy = g_new(Identity, 1);
    *copy = *identity;
    g_hash_table_insert(runners->identities, key, copy);
}

/* An image that is unpacked for one run, as with --unsquash, lies in TMPDIR/rootfs-RANDOM/root. */
static const char *read_image(GBytes *environment, const char *path_variable, const char *name_variable)
{
    const char *path = list_lookup(environment, path_variable);
    gboolean unpacked = path && g_str_has_suffix(path, "/root") && strstr(path, "/rootfs-");
    const char *name = unpacked ? list_lookup(environment, name_variable) : NULL;
    return name ? name : path;
}

/* A process in a container that has cleared its environment is known by its mount namespace. */
static const char *note_container(Runners *runners, const Identity *identity, GBytes *environment)
{
    const char *image = read_image(environment, "APPTAINER_CONTAINER", "APPTAINER_NAME");
    if (!image)
        image = read_image(environment, "SINGULARITY_CONTAINER", "SINGULARITY_NAME");
    if (identity && identity->mount_namespace) {
        void *key = GUINT_TO_POINTER(identity->mount_namespace);
        if (desk_shares_mounts(runners->desk, identity))
            return NULL;
        if (image && g_hash_table_size(runners->images) < MOST_KEPT)
            g_hash_table_insert(runners->images, key, g_strndup(image, PATH_MAX));
        else if (!image)
            image = runners_find_image(runners, identity->mount_namespace);
    }
    return image;
}

const char *runners_note_run(Runners *runners, const Identity *identity, GBytes *environment)
{
    if (identity)
        note_identity(runners, identity);
    return note_container(runners, identity, environment);
}

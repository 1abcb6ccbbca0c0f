#include "sample/mounts.h"

#include <poll.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "sample/octal.h"

#define SECTION_PREFIX "storage."

const ConfigKey mount_keys[] = {
    {SECTION_PREFIX "*", "path", CONFIG_TEXT},
    {SECTION_PREFIX "*", "shared", CONFIG_BOOLEAN, "yes"},
    {0},
};

typedef struct {
    Mount mount;
    const char *root; /* the directory of its file system that it shows */
    GStringChunk *texts;
    gboolean listed; /* in the reading under way */
} Entry;

struct MountTable {
    const Config *config;
    const char **sections;
    int mountinfo;
    GHashTable *entries; /* those of now and every shared one so far, by what it is and where */
    GPtrArray *current;
};

static const struct {
    const char *storage;
    gboolean shared;
    const char *file_systems;
} storages[] = {
    {"tmpfs", FALSE, " tmpfs ramfs hugetlbfs "},
    {"nfs", TRUE, " nfs nfs4 "},
    {"lustre", TRUE, " lustre "},
    {"gpfs", TRUE, " gpfs "},
    {"beegfs", TRUE, " beegfs fhgfs "},
    {"ceph", TRUE, " ceph fuse.ceph fuse.ceph-fuse "},
    {"afs", TRUE, " afs auristorfs "},
    {"cvmfs", TRUE, " fuse.cvmfs2 "},
    {"network", TRUE,
     " cifs smb3 9p virtiofs panfs wekafs dvs pvfs2 gfs2 ocfs2 fuse.glusterfs fuse.daos fuse.eosxd "
     "fuse.quobyte fuse.juicefs "},
    {NULL, FALSE,
     " autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs efivarfs fusectl mqueue nfsd "
     "nsfs proc pstore rpc_pipefs securityfs selinuxfs sysfs tracefs pipefs sockfs anon_inodefs pidfs "},
};

Mount mount_describe(const char *file_system)
{
    g_autofree char *word = g_strconcat(" ", file_system, " ", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(storages); i++) {
        if (strstr(storages[i].file_systems, word))
            return (Mount){.file_system = file_system,
                           .storage = storages[i].storage,
                           .shared = storages[i].shared,
                           .pseudo = !storages[i].storage};
    }
    return (Mount){.file_system = file_system, .storage = "local"};
}

/* The length of `directory` if it is `path` or above it, else 0. */
static gsize holds(const char *directory, const char *path)
{
    gsize length = strlen(directory);
    while (length > 1 && directory[length - 1] == '/')
        length--;
    gboolean within =
        strncmp(directory, path, length) == 0 && (length == 1 || path[length] == '/' || !path[length]);
    return within ? length : 0;
}

static void name_by_site(const MountTable *table, Mount *mount)
{
    gsize longest = 0;
    for (const char **section = table->sections; *section && !mount->pseudo; section++) {
        gsize length = holds(config_text(table->config, *section, "path"), mount->path);
        if (length <= longest)
            continue;
        longest = length;
        mount->storage = *section + strlen(SECTION_PREFIX);
        mount->shared = config_number(table->config, *section, "shared") != 0;
    }
}

static const char *keep_text(Entry *entry, const char *field)
{
    g_autofree char *plain = octal_unescape(field);
    return g_string_chunk_insert(entry->texts, plain);
}

static void entry_free(void *entry)
{
    g_string_chunk_free(((Entry *)entry)->texts);
    g_free(entry);
}

/* Each job can bring mounts of its own, and a user any number through FUSE. */
static gboolean is_gone(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *unused)
{
    Entry *entry = value;
    gboolean gone = !entry->listed && !entry->mount.shared;
    entry->listed = FALSE;
    return gone;
}

static Entry *read_line(MountTable *table, const char *line)
{
    const char *tail = strstr(line, " - ");
    g_auto(GStrv) head = g_strsplit(line, " ", 6);
    g_auto(GStrv) rest = g_strsplit(tail ? tail + 3 : "", " ", 3);
    if (g_strv_length(head) < 6 || g_strv_length(rest) < 3 || !strchr(head[2], ':'))
        return NULL;
    g_autofree char *key = g_strjoin(" ", head[2], head[3], head[4], rest[0], rest[1], NULL);
    Entry *entry = g_hash_table_lookup(table->entries, key);
    if (entry)
        return entry;

    /* CVMFS mounts as plain "fuse". */
    gboolean is_cvmfs = g_str_has_prefix(rest[0], "fuse") && g_str_equal(rest[1], "cvmfs2");
    entry = g_new(Entry, 1);
    *entry = (Entry){.texts = g_string_chunk_new(128)};
    entry->mount = mount_describe(keep_text(entry, is_cvmfs ? "fuse.cvmfs2" : rest[0]));
    entry->root = keep_text(entry, head[3]);
    entry->mount.path = keep_text(entry, head[4]);
    entry->mount.device = keep_text(entry, rest[1]);
    entry->mount.number =
        makedev(g_ascii_strtoull(head[2], NULL, 10), g_ascii_strtoull(strchr(head[2], ':') + 1, NULL, 10));
    entry->mount.used_us = clock_boot_us();
    /* A user's own FUSE mount can call itself anything, and hang at will. */
    if (strstr(rest[2], "user_id=") && !strstr(rest[2], "user_id=0,"))
        entry->mount.shared = FALSE;
    else
        name_by_site(table, &entry->mount);
    g_hash_table_insert(table->entries, g_steal_pointer(&key), entry);
    return entry;
}

static void relate_mounts(const GPtrArray *entries, const GPtrArray *triggers)
{
    g_autoptr(GHashTable) mains = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = entries->pdata[i];
        Mount *mount = &entry->mount;
        for (guint j = 0; j < triggers->len && !mount->automounted; j++)
            mount->automounted = holds(triggers->pdata[j], mount->path) > 0;
        Entry *rival = g_hash_table_lookup(mains, GSIZE_TO_POINTER(mount->number));
        mount->is_main = !rival || strlen(entry->root) < strlen(rival->root);
        if (rival && mount->is_main)
            rival->mount.is_main = FALSE;
        if (mount->is_main)
            g_hash_table_insert(mains, GSIZE_TO_POINTER(mount->number), entry);
    }
}

static void read_mounts(MountTable *table)
{
    g_autoptr(GBytes) text =
        lseek(table->mountinfo, 0, SEEK_SET) == 0 ? file_read_from(table->mountinfo, 64 * MIB) : NULL;
    if (!text || !g_bytes_get_size(text))
        return;
    g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(text, NULL), "\n", -1);
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_set_size(table->current, 0);
    g_autoptr(GPtrArray) triggers = g_ptr_array_new();
    for (guint i = g_strv_length(lines); i-- > 0;) {
        Entry *entry = read_line(table, lines[i]);
        if (!entry)
            continue;
        entry->listed = TRUE;
        if (g_str_equal(entry->mount.file_system, "autofs"))
            g_ptr_array_add(triggers, (void *)entry->mount.path);
        if (g_hash_table_add(paths, (void *)entry->mount.path))
            g_ptr_array_insert(table->current, 0, entry);
    }
    relate_mounts(table->current, triggers);
    g_hash_table_foreach_remove(table->entries, is_gone, NULL);
}

static gboolean check_sections(const MountTable *table, GError **error)
{
    for (const char **section = table->sections; *section; section++) {
        const char *path = config_text(table->config, *section, "path");
        if (path && *path == '/')
            continue;
        fail(error, ERROR_INVALID, "a storage needs an absolute path (write one such as path = /pnfs)");
        return config_blame(table->config, *section, "path", error);
    }
    return TRUE;
}

MountTable *mount_table_new(const Config *config, const char *mountinfo, GError **error)
{
    const char *path = mountinfo ? mountinfo : "/proc/self/mountinfo";
    g_autoptr(MountTable) table = g_new(MountTable, 1);
    *table =
        (MountTable){config, config_sections(config, SECTION_PREFIX), -1,
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free), g_ptr_array_new()};
    if (!check_sections(table, error))
        return NULL;
    if ((table->mountinfo = open(path, O_RDONLY | O_CLOEXEC)) < 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    read_mounts(table);
    return g_steal_pointer(&table);
}

void mount_table_free(MountTable *table)
{
    descriptor_clear(&table->mountinfo);
    g_ptr_array_unref(table->current);
    g_hash_table_unref(table->entries);
    g_free(table->sections);
    g_free(table);
}

const GPtrArray *mount_table_list(MountTable *table)
{
    struct pollfd change = {table->mountinfo, POLLPRI};
    if (poll(&change, 1, 0) > 0)
        read_mounts(table);
    return table->current;
}

static const Mount *note_use(Mount *mount)
{
    if (mount && mount->automounted)
        mount->used_us = clock_boot_us();
    return mount;
}

static const Mount *find_now(const MountTable *table, dev_t number, const char *path)
{
    Entry *best = NULL;
    gsize longest = 0;
    for (guint i = 0; i < table->current->len; i++) {
        Entry *entry = table->current->pdata[i];
        if (entry->mount.number != number)
            continue;
        gsize length = path ? holds(entry->mount.path, path) : 0;
        if (length > longest || (!longest && entry->mount.is_main)) {
            best = entry;
            longest = length;
        }
    }
    return best ? note_use(&best->mount) : NULL;
}

const Mount *mount_table_find(MountTable *table, dev_t number, const char *path)
{
    const Mount *mount = find_now(table, number, path);
    if (mount)
        return mount;
    mount_table_list(table);
    return find_now(table, number, path);
}

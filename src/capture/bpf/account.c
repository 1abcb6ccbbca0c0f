#include "capture/bpf/account.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "capture/bpf/count_batches.h"
#include "capture/bpf/names.h"

G_STATIC_ASSERT((int)FIGURES == (int)FILE_USE_FIGURES);
G_STATIC_ASSERT(offsetof(FileUse, mappings) == MAPPINGS * sizeof(gint64));
G_STATIC_ASSERT(offsetof(FileUse, io_us) == IO_NS * sizeof(gint64));

/* By then no hook is still adding to a retired entry. */
static const gint64 settling_us = 500 * MILLISECOND_US;

/* A file that a sample has hit less often may be any one of many, and counts for its directory. */
static const gint64 fewest_samples = 4;

static const guint few_entries = 64;

/* From here on, one pass over all the map's buckets costs less than a system call for each entry. */
static const guint batch_entries = 128;

/* Fewer calls on a mount between two collections cost too little to be worth sampling. */
static const gsize busy_calls = 2000;

typedef struct {
    struct count_key key;
    guint32 device, flags;
    char file_system[FILE_SYSTEM_BYTES];
    char *path;           /* NULL for a mount */
    gint64 read[FIGURES]; /* from the hooks, with time in microseconds */
    gint64 news[FIGURES]; /* not reported yet */
    guint64 unnamed_calls;
    struct stamp stamp;
    gboolean is_read_ahead; /* in this collection */
} Entry;

static void entry_free(void *entry)
{
    g_free(((Entry *)entry)->path);
    g_free(entry);
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct count_key)) == 0;
}

static guint hash_key(gconstpointer key)
{
    guint64 subject = ((const struct count_key *)key)->subject;
    return (guint)(subject ^ subject >> 32);
}

Account *account_new(const FileHooks *files, GroupId group)
{
    Account *account = g_new(Account, 1);
    *account = (Account){
        .group = group,
        .files = files,
        .plan.name_limit = FIRST_NAME_LIMIT,
        .named = g_hash_table_new_full(hash_key, keys_equal, NULL, entry_free),
        .mounts = g_ptr_array_new_with_free_func(entry_free),
        .recent_calls = g_hash_table_new(NULL, NULL),
    };
    return account;
}

void account_free(Account *account)
{
    g_hash_table_unref(account->named);
    g_ptr_array_unref(account->mounts);
    g_hash_table_unref(account->recent_calls);
    g_free(account);
}

#define MAP(account, name) bpf_map__fd((account)->files->hooks->maps.name)

void account_erase(Account *account)
{
    GHashTableIter entries;
    void *key;
    for (g_hash_table_iter_init(&entries, account->named); g_hash_table_iter_next(&entries, &key, NULL);)
        bpf_map_delete_elem(MAP(account, named_counts), key);
    for (guint i = 0; i < account->mounts->len; i++)
        bpf_map_delete_elem(MAP(account, mount_counts), &((Entry *)account->mounts->pdata[i])->key);
    bpf_map_delete_elem(MAP(account, plans), &account->group);
    bpf_map_delete_elem(MAP(account, ledgers), &account->group);
    file_hooks_announce_change(account->files);
}

/* Threads that meet a file together each send its name. */
void account_take_name(Account *account, const struct name_message *message)
{
    if (g_hash_table_contains(account->named, &message->key))
        return;
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){message->key, message->device, message->head.flags,
                     .path = names_join((const char *)(message + 1), message->text_size, message->base_size)};
    g_strlcpy(entry->file_system, message->file_system, sizeof entry->file_system);
    g_hash_table_add(account->named, entry);
}

static Entry *find_mount(const Account *account, guint64 device)
{
    for (guint i = 0; i < account->mounts->len; i++) {
        if (((Entry *)account->mounts->pdata[i])->device == device)
            return account->mounts->pdata[i];
    }
    return NULL;
}

static void find_new_mounts(Account *account)
{
    struct count_key key;
    for (void *last = NULL; bpf_map_get_next_key(MAP(account, mount_counts), last, &key) == 0; last = &key) {
        if (key.account != account->group || find_mount(account, key.subject))
            continue;
        Entry *entry = g_new(Entry, 1);
        *entry = (Entry){key, key.subject};
        g_ptr_array_add(account->mounts, entry);
    }
}

static void read_ledger(Account *account, CountingTally *tally)
{
    struct ledger now, *was = &account->ledger;
    if (bpf_map_lookup_elem(MAP(account, ledgers), &account->group, &now) != 0)
        return;
    gint64 calls = (gint64)(now.calls - was->calls);
    tally->calls += calls;
    tally->cost_ns +=
        (gint64)(now.hook_ns - was->hook_ns) + (gint64)((double)calls * account->files->entering_ns);
    tally->missed_calls += (gint64)(now.missed_calls - was->missed_calls);
    tally->foreign_calls += (gint64)(now.foreign_calls - was->foreign_calls);
    tally->queues += (gint64)(now.queues - was->queues);
    *was = now;
    if (now.mounts > account->mounts->len)
        find_new_mounts(account);
}

static void take_counts(Entry *entry, const struct counts *counts, CountingTally *tally)
{
    tally->unnamed_calls += (gint64)(counts->unnamed_calls - entry->unnamed_calls);
    entry->unnamed_calls = counts->unnamed_calls;
    for (int i = 0; i < FIGURES; i++) {
        gint64 figure = (gint64)(i == IO_NS ? counts->figures[i] / 1000 : counts->figures[i]);
        entry->news[i] = figure - entry->read[i];
        entry->read[i] = figure;
    }
    if (entry->path)
        entry->stamp = counts->stamp;
    else
        memcpy(entry->file_system, counts->file_system, sizeof entry->file_system - 1);
}

static void read_entry(int map, Entry *entry, CountingTally *tally)
{
    struct counts counts;
    if (entry->is_read_ahead)
        entry->is_read_ahead = FALSE;
    else if (bpf_map_lookup_elem(map, &entry->key, &counts) == 0)
        take_counts(entry, &counts, tally);
    else
        memset(entry->news, 0, sizeof entry->news);
}

typedef struct {
    GHashTable *named;
    CountingTally *tally;
} Reading;

static void read_ahead(void *context, const struct count_key *key, const struct counts *counts)
{
    const Reading *reading = context;
    Entry *entry = g_hash_table_lookup(reading->named, key);
    if (!entry || entry->is_read_ahead)
        return;
    take_counts(entry, counts, reading->tally);
    entry->is_read_ahead = TRUE;
}

static gboolean has_news(const Entry *entry)
{
    static const gint64 nothing[FIGURES];
    return memcmp(entry->news, nothing, sizeof nothing) != 0;
}

/* The calls that were not sampled have counted for the mount, so the sum stays as it is. */
static void claim_share(Entry *entry, Entry *mount)
{
    for (int i = 0; mount && i < FIGURES; i++) {
        gint64 share = MIN(entry->news[i] * (FILE_SAMPLING - 1), mount->news[i]);
        entry->news[i] += share;
        mount->news[i] -= share;
    }
}

static gboolean is_chance_sample(const Entry *entry)
{
    return entry->flags == NAME_IS_SAMPLED &&
           entry->read[READS] + entry->read[WRITES] + entry->read[METADATA_CALLS] < fewest_samples;
}

static void report(const Account *account, const Entry *entry, const FileListener *listener, double scale)
{
    g_autofree char *directory = is_chance_sample(entry) ? g_path_get_dirname(entry->path) : NULL;
    gboolean has_stamp = entry->stamp.inode && !directory;
    FileEvent event = {
        .group = account->job ? account->job : account->group,
        .time_us = clock_boot_us(),
        .device = makedev(entry->device >> 20, entry->device & 0xfffff),
        .file_system = entry->file_system[0] ? entry->file_system : NULL,
        .path = directory ? directory : entry->path,
        .is_directory = directory || entry->flags & NAME_OF_DIRECTORY,
        .size_bytes = has_stamp ? entry->stamp.size : UNKNOWN,
        .modified_us = has_stamp ? entry->stamp.modified_ns / 1000 : UNKNOWN,
        .estimated = scale != 1,
        .apportioned = (entry->flags & NAME_IS_SAMPLED) != 0,
    };
    for (int i = 0; i < FIGURES; i++)
        G_STRUCT_MEMBER(gint64, &event.use, i * sizeof(gint64)) =
            scale == 1 ? entry->news[i] : (gint64)((double)entry->news[i] * scale + 0.5);
    if (!account->files->timing)
        event.use.io_us = UNKNOWN;
    listener->file(listener->context, &event);
}

static void note_calls(Account *account, const Entry *entry)
{
    void *device = GUINT_TO_POINTER(entry->device);
    gsize calls = GPOINTER_TO_SIZE(g_hash_table_lookup(account->recent_calls, device)) + entry->news[READS] +
                  entry->news[WRITES] + entry->news[METADATA_CALLS];
    g_hash_table_insert(account->recent_calls, device, GSIZE_TO_POINTER(calls));
}

/* Nearly every program maps these. */
static gboolean is_c_librarys(const char *path)
{
    return g_str_has_suffix(path, "/ld.so.cache") || g_str_has_suffix(path, "/gconv-modules.cache") ||
           strstr(path, "/lib/locale/") || g_str_has_suffix(path, ".mo");
}

/* Returns how many had news. */
static guint collect_named(Account *account, const FileListener *listener, double scale, CountingTally *tally)
{
    gboolean settled = clock_boot_us() - account->retired_us > settling_us;
    guint active = 0;
    GHashTableIter entries;
    Entry *entry;
    g_hash_table_iter_init(&entries, account->named);
    while (g_hash_table_iter_next(&entries, (void **)&entry, NULL)) {
        read_entry(MAP(account, named_counts), entry, tally);
        if (entry->flags & NAME_IS_SAMPLED)
            claim_share(entry, find_mount(account, entry->device));
        if (has_news(entry)) {
            note_calls(account, entry);
            report(account, entry, listener, scale);
            active++;
        }
        if (entry->news[MAPPINGS] && !(entry->flags & NAME_OF_DIRECTORY) && !is_c_librarys(entry->path))
            tally->mappings += entry->news[MAPPINGS];
        if (entry->key.generation + !settled < account->plan.generation) {
            bpf_map_delete_elem(MAP(account, named_counts), &entry->key);
            g_hash_table_iter_remove(&entries);
        }
    }
    return active;
}

gboolean account_collect(Account *account, const FileListener *listener, double scale, CountingTally *tally)
{
    scale *= account->plan.slice_mask + 1;
    read_ledger(account, tally);
    g_hash_table_remove_all(account->recent_calls);
    for (guint i = 0; i < account->mounts->len; i++)
        read_entry(MAP(account, mount_counts), account->mounts->pdata[i], tally);
    if (account->has_most_entries && g_hash_table_size(account->named) >= batch_entries)
        count_batches_read(MAP(account, named_counts), read_ahead, &(Reading){account->named, tally});
    guint active = collect_named(account, listener, scale, tally);
    for (guint i = 0; i < account->mounts->len; i++) {
        note_calls(account, account->mounts->pdata[i]);
        if (has_news(account->mounts->pdata[i]))
            report(account, account->mounts->pdata[i], listener, scale);
    }
    guint64 names = account->ledger.names - account->earlier_names;
    return 2 * names >= account->plan.name_limit - account->earlier_names ||
           (names > few_entries && active < names / 2);
}

/* Returns whether it was not sampled before. */
static gboolean sample_device(struct plan *plan, guint32 device)
{
    int place = 0;
    while (place < MOST_SAMPLED_DEVICES && plan->sampled_devices[place] &&
           plan->sampled_devices[place] != device)
        place++;
    if (place == MOST_SAMPLED_DEVICES)
        return plan->sample_everywhere = TRUE;
    gboolean is_new = !plan->sampled_devices[place];
    plan->sampled_devices[place] = device;
    return is_new;
}

/* A mount that has been busy stays sampled for as long as any is wanted to be. Returns whether that changed.
 */
static gboolean choose_sampled(const Account *account, struct plan *plan)
{
    gboolean changed = FALSE;
    if (!account->wanted.sample_files) {
        changed = plan->sampled_devices[0] != 0;
        memset(plan->sampled_devices, 0, sizeof plan->sampled_devices);
        plan->sample_everywhere = FALSE;
        return changed;
    }
    GHashTableIter devices;
    g_hash_table_iter_init(&devices, account->recent_calls);
    for (void *device, *calls; !plan->sample_everywhere && g_hash_table_iter_next(&devices, &device, &calls);)
        changed |= GPOINTER_TO_SIZE(calls) >= busy_calls && sample_device(plan, GPOINTER_TO_UINT(device));
    return changed;
}

/* An entry is either sampled or not, so a change of that takes a new generation. */
void account_plan(Account *account, gboolean new_generation, guint64 name_quota)
{
    struct plan plan = account->plan;
    plan.slice_mask = MAX(account->wanted.slice_stride, 1) - 1;
    if (choose_sampled(account, &plan) || new_generation) {
        plan.generation++;
        account->earlier_names = account->ledger.names;
        account->retired_us = clock_boot_us();
    }
    plan.name_limit = account->earlier_names + name_quota;
    plan.sampled_name_limit = account->earlier_names + name_quota / 2;
    if (memcmp(&plan, &account->plan, sizeof plan) == 0 ||
        bpf_map_update_elem(MAP(account, plans), &account->group, &plan, BPF_ANY) != 0)
        return;
    account->plan = plan;
    file_hooks_announce_change(account->files);
}

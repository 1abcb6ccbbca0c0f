#include "capture/bpf/file_counter.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "capture/bpf/account.h"

/* A job has two generations at once, and a quarter of the map is kept for jobs that are yet to come. */
enum {
    SHARED_NAMES = MOST_NAMED * 3 / 8,
    MOST_NAMES_A_JOB = 4096,
    MOST_SAMPLED_NAMES = 256,
    FEWEST_NAMES_A_JOB = 8,
};

/* Any more is time in which something else ran. */
static const gint64 longest_naming_ns = 20000;

struct FileCounter {
    FileHooks *files;
    FileListener listener;
    FileGuide guide;
    GHashTable *accounts; /* GroupId to Account */
    guint jobs;           /* as of the last survey */
    guint64 skipped;
    GHashTable *mounts; /* the keys in the hooks' map, as GBytes, to whether the guide still lists them */
    guint64 mounts_hash;
};

#define MAP(counter, name) bpf_map__fd((counter)->files->hooks->maps.name)

static gint64 read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void add_mount_key(FileCounter *counter, const void *text, gsize size, struct mount_value value)
{
    struct mount_key key = {8 * size};
    memcpy(key.text, text, size);
    bpf_map_update_elem(MAP(counter, known_mounts), &key, &value, BPF_ANY);
    g_hash_table_replace(counter->mounts, g_bytes_new(&key, sizeof key), GINT_TO_POINTER(TRUE));
}

static void add_mount(void *data, const char *path, dev_t device, gboolean pseudo)
{
    struct mount_value value = {major(device) << 20 | minor(device), pseudo};
    g_autofree char *prefix = g_strconcat(path, g_str_equal(path, "/") ? "" : "/", NULL);
    char by_device[1 + sizeof value.device] = {0};
    memcpy(by_device + 1, &value.device, sizeof value.device);
    add_mount_key(data, by_device, sizeof by_device, value);
    if (strlen(prefix) <= MOUNT_PATH_BYTES)
        add_mount_key(data, prefix, strlen(prefix), value);
}

static void hash_mount(void *hash, const char *path, dev_t device, G_GNUC_UNUSED gboolean pseudo)
{
    *(guint64 *)hash = (*(guint64 *)hash * 31 + g_str_hash(path)) * 31 + device;
}

static void teach_mounts(FileCounter *counter)
{
    guint64 hash = 0;
    counter->guide.list_mounts(counter->guide.context, hash_mount, &hash);
    if (hash == counter->mounts_hash)
        return;
    counter->mounts_hash = hash;
    counter->guide.list_mounts(counter->guide.context, add_mount, counter);
    GHashTableIter mounts;
    void *key, *listed;
    for (g_hash_table_iter_init(&mounts, counter->mounts); g_hash_table_iter_next(&mounts, &key, &listed);) {
        if (listed) {
            g_hash_table_iter_replace(&mounts, NULL);
        } else {
            bpf_map_delete_elem(MAP(counter, known_mounts), g_bytes_get_data(key, NULL));
            g_hash_table_iter_remove(&mounts);
        }
    }
    file_hooks_announce_change(counter->files);
}

FileCounter *file_counter_new(FileHooks *files, const FileListener *listener, const FileGuide *guide)
{
    FileCounter *counter = g_new(FileCounter, 1);
    *counter = (FileCounter){
        files,
        *listener,
        *guide,
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)account_free),
        .mounts = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
    };
    teach_mounts(counter);
    return counter;
}

void file_counter_free(FileCounter *counter)
{
    g_hash_table_unref(counter->accounts);
    g_hash_table_unref(counter->mounts);
    g_free(counter);
}

static Account *open_account(FileCounter *counter, GroupId group)
{
    Account *account = g_hash_table_lookup(counter->accounts, &group);
    if (!account) {
        account = account_new(counter->files, group);
        g_hash_table_insert(counter->accounts, &account->group, account);
    }
    return account;
}

static guint64 name_quota(const FileCounter *counter, const Account *account)
{
    guint64 most = account->wanted.sample_files || account->job != account->group ? MOST_SAMPLED_NAMES
                                                                                  : MOST_NAMES_A_JOB;
    gint64 share = (gint64)(SHARED_NAMES / MAX(counter->jobs, 1)) - SPARE_DIRECTORIES;
    return MIN((guint64)MAX(share, FEWEST_NAMES_A_JOB), most);
}

/* Has the group count in its job's account from now on. Returns the job. */
static GroupId join_job(FileCounter *counter, GroupId group)
{
    GroupId job = counter->guide.job_of(counter->guide.context, group);
    if (job && job != group && bpf_map_update_elem(MAP(counter, accounts), &group, &job, BPF_NOEXIST) == 0)
        file_hooks_announce_change(counter->files);
    return job;
}

void file_counter_add_group(FileCounter *counter, GroupId group)
{
    if (join_job(counter, group) != group)
        return;
    Account *account = open_account(counter, group);
    account->job = group;
    counter->jobs++;
    teach_mounts(counter);
    account_plan(account, FALSE, name_quota(counter, account));
}

void file_counter_take_name(FileCounter *counter, const struct name_message *message)
{
    gint64 began_ns = read_clock_ns(CLOCK_MONOTONIC);
    Account *account = open_account(counter, message->key.account);
    account_take_name(account, message);
    gint64 spent_ns = read_clock_ns(CLOCK_MONOTONIC) - began_ns;
    account->naming_ns += MIN(spent_ns, longest_naming_ns);
}

static gboolean is_group(const FileCounter *counter, GroupId group)
{
    struct group value;
    return bpf_map_lookup_elem(MAP(counter, groups), &group, &value) == 0;
}

static void compare_accounts(const FileCounter *counter)
{
    g_autoptr(GList) accounts = g_hash_table_get_values(counter->accounts);
    guint entries = 0;
    for (const GList *link = accounts; link; link = link->next)
        entries += g_hash_table_size(((Account *)link->data)->named);
    for (const GList *link = accounts; link; link = link->next) {
        Account *account = link->data;
        account->has_most_entries = 2 * g_hash_table_size(account->named) > entries;
    }
}

/* An account stays its job's until that is released, even if the guide has forgotten its group. */
gint64 file_counter_survey(FileCounter *counter)
{
    GroupId group;
    for (void *last = NULL; bpf_map_get_next_key(MAP(counter, ledgers), last, &group) == 0; last = &group)
        open_account(counter, group);
    GHashTableIter accounts;
    Account *account;
    counter->jobs = 0;
    g_hash_table_iter_init(&accounts, counter->accounts);
    while (g_hash_table_iter_next(&accounts, NULL, (void **)&account)) {
        if (!account->job)
            account->job = join_job(counter, account->group);
        counter->jobs += account->job == account->group;
        if (!account->job && !is_group(counter, account->group)) {
            account_collect(account, &counter->listener, 1, &(CountingTally){0});
            account_erase(account);
            g_hash_table_iter_remove(&accounts);
        }
    }
    compare_accounts(counter);
    teach_mounts(counter);
    guint64 earlier = counter->skipped;
    counter->skipped = file_hooks_count_skipped(counter->files);
    return (gint64)(counter->skipped - earlier);
}

static GPtrArray *accounts_of(const FileCounter *counter, GroupId job)
{
    GPtrArray *found = g_ptr_array_new();
    GHashTableIter accounts;
    Account *account;
    g_hash_table_iter_init(&accounts, counter->accounts);
    while (g_hash_table_iter_next(&accounts, NULL, (void **)&account)) {
        if (account->job == job)
            g_ptr_array_add(found, account);
    }
    return found;
}

void file_counter_collect(FileCounter *counter, GroupId job, double scale, CountingTally *tally)
{
    gint64 began_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GPtrArray) accounts = accounts_of(counter, job);
    for (guint i = 0; i < accounts->len; i++) {
        Account *account = accounts->pdata[i];
        gboolean is_stale = account_collect(account, &counter->listener, scale, tally);
        account_plan(account, is_stale, name_quota(counter, account));
        tally->cost_ns += account->naming_ns;
        account->naming_ns = 0;
    }
    tally->cost_ns += read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

void file_counter_plan(FileCounter *counter, GroupId job, CountingPlan plan)
{
    Account *account = open_account(counter, job);
    account->job = job;
    account->wanted = plan;
    account_plan(account, FALSE, name_quota(counter, account));
}

/* A scheduler may use the same cgroups for another job. */
void file_counter_release(FileCounter *counter, GroupId job)
{
    g_autoptr(GPtrArray) accounts = accounts_of(counter, job);
    for (guint i = 0; i < accounts->len; i++) {
        Account *account = accounts->pdata[i];
        account->wanted = (CountingPlan){0};
        account_plan(account, TRUE, name_quota(counter, account));
        account->job = 0;
    }
}

gboolean file_counter_attach(FileCounter *counter, gboolean on)
{
    return file_hooks_attach(counter->files, on);
}

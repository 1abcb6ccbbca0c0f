/* What jobs do on storage: folds the calls that a source counts, or else samples of their open files. */
#include "base/clock.h"
#include "capture/file_sampler.h"
#include "recorder/files/directory_list.h"
#include "recorder/files/evidence.h"
#include "recorder/files/file_list.h"
#include "recorder/files/software_paths.h"
#include "recorder/roster.h"

static const ConfigKey keys[] = {
    {"capture", "files", CONFIG_CHOICE, "exact", "exact sampled off"},
    {0},
};

#define SAMPLING_MISSES                                                                                      \
    "bytes are estimated from the offsets of open files, which misses files that are open briefly, the "     \
    "last "                                                                                                  \
    "of each file, positioned and mapped I/O, and all calls and errors"

static const GapText sampled_by_choice = {"files-sampled", SAMPLING_MISSES};
static const GapText sampled_by_need = {"files-sampled", "no hook could count files, so " SAMPLING_MISSES};
static const GapText samples_cut = {
    "file-samples-cut", "looks at open files were late, or met too many processes or descriptors"};

/* Reports come on ticks, which are not quite on time. */
static const gint64 slack_us = SECOND_US / 2;

/* One stay's. */
typedef struct {
    MountList *mounts;
    DirectoryList *directories;
    FileList *files;
    Evidence *evidence;
    FileSampler *sampler; /* NULL where the source counts */
    gint64 since_us, looked_us;
    gint64 refresh_us; /* when all that has changed is next sent */
    gboolean leaving;
} Account;

typedef struct {
    Roster *roster;
    gboolean wants_exact;
    gint64 opened_us;
    GHashTable *accounts; /* by Stay */
} Files;

static void account_free(void *data)
{
    Account *account = data;
    g_clear_pointer(&account->sampler, file_sampler_free);
    evidence_free(account->evidence);
    file_list_free(account->files);
    directory_list_free(account->directories);
    mount_list_free(account->mounts);
    g_free(account);
}

static Account *account_of(Files *files, Stay *stay)
{
    Account *account = g_hash_table_lookup(files->accounts, stay);
    if (account)
        return account;
    gint64 since_us = MAX(stay->started_us, files->opened_us);
    account = g_new(Account, 1);
    *account = (Account){mount_list_new(stay, since_us), directory_list_new(stay), file_list_new(stay),
                         evidence_new(stay), .since_us = since_us};
    if (!files->wants_exact || !stay->host->capture.counts_files)
        account->sampler = file_sampler_new(!stay->gaps[GAP_AGENT_DOWN] && !stay->gaps[GAP_AGENT_LATE]);
    g_hash_table_insert(files->accounts, stay, account);
    return account;
}

static void fold(void *context, const FileEvent *event)
{
    Account *account = context;
    const MountTotals *mount = mount_list_add(account->mounts, event);
    if (!mount || !event->path)
        return;
    gsize tree_length = software_tree_length(event->path);
    gboolean is_software = tree_length || software_has_name(event->path);
    gboolean is_probe = event->use.not_found > 0 && !event->is_directory && !file_was_opened(&event->use) &&
                        (is_software || software_is_command(event->path));
    directory_list_add(account->directories, mount, event, tree_length, is_probe);
    if (!event->is_directory && !is_probe)
        file_list_add(account->files, mount, event, is_software);
}

static void on_file(void *context, const FileEvent *event)
{
    Files *files = context;
    const Membership *membership = tracker_find_group(&files->roster->tracker, event->group);
    if (membership)
        fold(account_of(files, membership->stay), event);
}

static void on_failed_call(void *context, const FailedCallEvent *event)
{
    Files *files = context;
    const Membership *membership = tracker_find_group(&files->roster->tracker, event->group);
    const Process *process = tracker_find(&files->roster->tracker, event->process);
    if (!membership || !event->path || (process && process->stay != membership->stay))
        return;
    evidence_add(account_of(files, membership->stay)->evidence, process, event);
}

static void *open_files(Roster *roster, const Config *config, CaptureSettings *capture,
                        G_GNUC_UNUSED GError **error)
{
    const char *mode = config_text(config, "capture", "files");
    if (g_str_equal(mode, "off"))
        return NULL;
    Files *files = g_new(Files, 1);
    *files = (Files){roster, g_str_equal(mode, "exact"), clock_boot_us(),
                     g_hash_table_new_full(NULL, NULL, NULL, account_free)};
    if (files->wants_exact)
        capture->files = (FileListener){on_file, on_failed_call, files};
    return files;
}

static void collect(Account *account)
{
    if (account->sampler)
        file_sampler_collect(account->sampler, &(FileListener){fold, .context = account});
}

/* A process that only its user has told of may be anyone's. */
static GArray *list_processes(const Stay *stay)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(ProcessId));
    for (const GList *item = stay->processes.head; item; item = item->next) {
        const Process *process = item->data;
        if (process->run.executable && !process->claimed)
            g_array_append_val(ids, process->id);
    }
    return ids;
}

/* A look begins a tick ahead of each sample, so as to be done by then. A new job has one at every tick. */
static gboolean look_is_due(const Account *account, const Stay *stay, gint64 now_us)
{
    gint64 interval_us = stay->host->interval_us;
    if (now_us - account->since_us < MIN(interval_us, 10 * SECOND_US) || interval_us < 2 * SECOND_US)
        return TRUE;
    return account->looked_us <= stay->sampled_us &&
           now_us + SECOND_US + slack_us >= stay->sampled_us + interval_us;
}

static void tick(void *self, gint64 now_us)
{
    Files *files = self;
    for (guint i = 0; i < files->roster->stays->len; i++) {
        Stay *stay = files->roster->stays->pdata[i];
        Account *account = account_of(files, stay);
        collect(account);
        if (!account->sampler || stay->ended_us || !look_is_due(account, stay, now_us))
            continue;
        account->looked_us = now_us;
        file_sampler_look(account->sampler, list_processes(stay));
    }
}

/* Where hooks saw no call, there was none. Sampling that saw none knows nothing. */
static FileUse sum_up(const Account *account)
{
    FileUse sum = mount_list_sum(account->mounts);
    if (!account->sampler) {
        sum.read_bytes = MAX(sum.read_bytes, 0);
        sum.write_bytes = MAX(sum.write_bytes, 0);
    }
    return sum;
}

static void sample(void *self, Stay *stay, SampleRecord *job_sample, gint64 time_us)
{
    Account *account = account_of(self, stay);
    FileUse sum = sum_up(account);
    stay->sampled_file_bytes.read = known_sum(stay->earlier_file_bytes.read, sum.read_bytes);
    stay->sampled_file_bytes.written = known_sum(stay->earlier_file_bytes.written, sum.write_bytes);
    if (sum.read_bytes != UNKNOWN) {
        job_sample->values[METRIC_READ_BYTES] = stay->sampled_file_bytes.read;
        job_sample->values[METRIC_WRITE_BYTES] = stay->sampled_file_bytes.written;
    }
    mount_list_queue_samples(account->mounts, time_us);
}

/* A stay that ended while the agent was down has no account. */
static void report(void *self, Stay *stay, NodeTotalsRecord *totals, gboolean final)
{
    const Files *files = self;
    Account *account = g_hash_table_lookup(files->accounts, stay);
    if (!account)
        return;
    FileUse sum = sum_up(account);
    totals->read_bytes = sum.read_bytes;
    totals->write_bytes = sum.write_bytes;

    gboolean last = final || account->leaving;
    gboolean all = last || stay->sampled_us + slack_us >= account->refresh_us;
    if (all)
        account->refresh_us = stay->sampled_us + MIN(stay->sampled_us - account->since_us, MINUTE_US);
    if (last)
        file_list_close(account->files);
    mount_list_queue(account->mounts, all);
    directory_list_queue(account->directories, all);
    file_list_queue(account->files, all);
    evidence_queue(account->evidence, all, last);
    if (account->sampler) {
        stay_report_gap(stay, files->wants_exact ? &sampled_by_need : &sampled_by_choice, 1);
        stay_report_gap(stay, &samples_cut, file_sampler_shortfalls(account->sampler));
    }
}

static void run_ended(void *self, const Process *process, const RunEnd *end)
{
    const Account *account = g_hash_table_lookup(((Files *)self)->accounts, process->stay);
    if (account)
        evidence_end_run(account->evidence, process, end);
}

static void leaving(void *self, Stay *stay)
{
    Account *account = account_of(self, stay);
    collect(account);
    account->leaving = TRUE;
}

static void forget(void *self, Stay *stay)
{
    g_hash_table_remove(((Files *)self)->accounts, stay);
}

static void close_files(void *self)
{
    g_hash_table_unref(((Files *)self)->accounts);
    g_free(self);
}

const ObserverType files_observer = {
    .keys = keys,
    .open = open_files,
    .tick = tick,
    .sample = sample,
    .report = report,
    .run_ended = run_ended,
    .leaving = leaving,
    .forget = forget,
    .close = close_files,
};

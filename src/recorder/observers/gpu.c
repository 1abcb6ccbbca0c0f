/* Has the node's GPUs read while some job may be using them, and hands each job its part. */
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "recorder/observers/gpu_account.h"
#include "recorder/observers/gpu_owners.h"
#include "recorder/roster.h"
#include "sample/gpu_helper.h"
#include "sample/node_root.h"

static const ConfigKey keys[] = {
    {"gpu", "enabled", CONFIG_BOOLEAN, "yes"},
    {"gpu", "library", CONFIG_TEXT, "libnvidia-ml.so.1"},
    {"gpu", "interval", CONFIG_DURATION, "1s", "1s"},
    {"gpu", "timeout", CONFIG_DURATION, "10s", "1s"},
    {0},
};

static const CounterLimits energy_limits = {.most_per_second = 10000000};
static const gint64 slack_us = 500 * MILLISECOND_US;

typedef struct {
    Roster *roster;
    char *root, *library;
    gint64 interval_us;
    GpuHelperSettings settings;
    GpuHelper *helper; /* NULL until there is a driver */
    gint64 next_start_us;
    gboolean has_driver;
    LogFault fault;

    GHashTable *accounts; /* Stay to GpuAccount */
    GPtrArray *newcomers; /* those of them whose grant is not settled */
    guint64 last_token;
    GHashTable *gpus; /* UUID to Gpu */
    GpuOwners owners;

    guint round;
    gboolean is_open, is_reading;
    gint64 asked_us;
} Gpus;

static void gpu_free(void *data)
{
    Gpu *gpu = data;
    g_free(gpu->uuid);
    g_free(gpu->model);
    g_free(gpu);
}

static GPtrArray *list_watched(const Gpus *gpus)
{
    GPtrArray *watched = g_ptr_array_new();
    GHashTableIter accounts;
    g_hash_table_iter_init(&accounts, gpus->accounts);
    for (void *account; g_hash_table_iter_next(&accounts, NULL, &account);) {
        if (gpu_account_is_watched(account))
            g_ptr_array_add(watched, account);
    }
    return watched;
}

static Gpu *note_gpu(Gpus *gpus, const GpuReading *reading)
{
    Gpu *gpu = g_hash_table_lookup(gpus->gpus, reading->uuid);
    if (!gpu) {
        gpu = g_new(Gpu, 1);
        *gpu = (Gpu){g_strdup(reading->uuid), *reading->model ? g_strdup(reading->model) : NULL,
                     .minor = UNKNOWN};
        g_hash_table_insert(gpus->gpus, gpu->uuid, gpu);
    }
    gpu->index = reading->index;
    gpu->minor = reading->minor == UNKNOWN ? gpu->minor : reading->minor;
    gpu->capacity_bytes = reading->is_split ? UNKNOWN : reading->capacity_bytes;
    gpu->round = gpus->round;
    return gpu;
}

static void take_reading(Gpus *gpus, const GpuReading *reading)
{
    Gpu *gpu = note_gpu(gpus, reading);
    GpuNews news = {reading,
                    counter_advance(&gpu->energy, &energy_limits, reading->energy_mj, reading->time_us),
                    gpus->interval_us};
    const void *owners[MOST_GPU_PROCESSES];
    for (int i = 0; i < reading->process_count; i++)
        owners[i] = gpu_owners_find(&gpus->owners, &gpus->roster->tracker, &reading->processes[i]);
    int holders = 0;
    g_autoptr(GPtrArray) watched = list_watched(gpus);
    for (guint i = 0; i < watched->len; i++)
        holders += gpu_account_is_granted(watched->pdata[i], gpu);
    for (guint i = 0; i < watched->len; i++) {
        GpuAccount *account = watched->pdata[i];
        gboolean is_granted = gpu_account_is_granted(account, gpu);
        GpuShare share =
            gpu_share(reading, owners, &(GpuTenant){account->stay, is_granted, holders > is_granted});
        gpu_account_add(account, gpu, &news, &share);
    }
}

/* A launched command has the terminal, so its gap must do. */
static void end_round(Gpus *gpus, const char *failure)
{
    if (!gpus->roster->schedulers)
        log_debug("GPUs: %s", *failure ? failure : "read");
    else if (*failure)
        log_fault(&gpus->fault, "cannot read GPUs: %s", failure);
    else if (gpus->is_open)
        log_recovery(&gpus->fault, "GPUs are being read again");
    g_autoptr(GPtrArray) watched = list_watched(gpus);
    for (guint i = 0; i < watched->len; i++)
        gpu_account_end_round(watched->pdata[i], gpus->round, *failure != '\0');
    gpu_owners_end_round(&gpus->owners);
    gpus->is_reading = FALSE;
    gpus->round++;
}

static gboolean ask(Gpus *gpus, const GpuQuestion *question)
{
    return gpus->helper && gpu_helper_ask(gpus->helper, question);
}

/* Reads the GPUs if it is time to, and closes NVML if no job needs it. */
static void steer(Gpus *gpus, gboolean at_once)
{
    g_autoptr(GPtrArray) watched = list_watched(gpus);
    for (guint i = 0; i < watched->len; i++)
        gpu_account_find_claims(watched->pdata[i]);
    gboolean is_needed = watched->len > 0;
    if (!is_needed && gpus->is_open)
        ask(gpus, &(GpuQuestion){GPU_ASK_REST});
    gpus->is_open = is_needed;
    gint64 now_us = clock_boot_us();
    if (!is_needed || gpus->is_reading ||
        (!at_once && now_us < gpus->asked_us + gpus->interval_us - slack_us))
        return;
    gpus->asked_us = now_us;
    gpus->is_reading = ask(gpus, &(GpuQuestion){GPU_ASK_READING});
    if (!gpus->is_reading)
        end_round(gpus, "jobtrail-gpu is not running");
}

static void settle(Gpus *gpus, GpuAccount *account, GpuGrant grant)
{
    account->grant = grant;
    account->stage = GRANT_SETTLED;
    g_ptr_array_remove(gpus->newcomers, account);
    if (gpu_account_is_watched(account))
        steer(gpus, TRUE);
}

static void take(void *context, const GpuAnswer *answer)
{
    Gpus *gpus = context;
    if (answer->type == GPU_ANSWER_READING)
        take_reading(gpus, &answer->reading);
    if (answer->type == GPU_ANSWER_END)
        end_round(gpus, answer->failure);
    for (guint i = gpus->newcomers->len; i-- > 0;) {
        GpuAccount *account = gpus->newcomers->pdata[i];
        gboolean is_answered =
            answer->type == GPU_ANSWER_GRANT && account->grant.token == answer->grant.token;
        /* A cgroup that has gone looks like one that restricts nothing. */
        if (!gpu_helper_is_alive(gpus->helper) ||
            (is_answered && !answer->grant.is_known && !account->stay->meter.processes))
            account->stage = GRANT_UNASKED;
        else if (is_answered)
            settle(gpus, account, answer->grant);
    }
}

/* The driver may be loaded after the agent. A process that starts during a launched command would count as a
 * part of it. */
static void start_helper(Gpus *gpus)
{
    g_autofree char *driver = g_build_filename(gpus->root, "proc/driver/nvidia", NULL);
    gint64 now_us = clock_boot_us();
    if ((gpus->helper && gpu_helper_is_alive(gpus->helper)) || now_us < gpus->next_start_us ||
        !(gpus->has_driver = access(driver, F_OK) == 0))
        return;
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&gpus->helper, gpu_helper_free);
    gpus->next_start_us = now_us + gpus->settings.timeout_us;
    if (!(gpus->helper = gpu_helper_start(&gpus->settings, &error)))
        end_round(gpus, error->message);
}

static gboolean ask_grant(Gpus *gpus, GpuAccount *account)
{
    const Stay *stay = account->stay;
    GpuQuestion question = {GPU_ASK_GRANT, account->grant.token = ++gpus->last_token, stay->mounts.unified};
    g_strlcpy(question.cgroup, stay->meter.path, sizeof question.cgroup);
    account->stage = GRANT_ASKED;
    return ask(gpus, &question);
}

/* A login must not keep NVML open: it may be there to reset a GPU. The scheduler has restricted a job's
 * devices by the time that it runs one of the user's programs. */
static void look(void *self)
{
    Gpus *gpus = self;
    for (Stay *stay; (stay = roster_find_new(gpus->roster, gpus->accounts));) {
        GpuAccount *account = gpu_account_new(stay);
        g_hash_table_insert(gpus->accounts, stay, account);
        start_helper(gpus);
        if (gpus->has_driver && !(stay->scheduler && stay->scheduler->type->auxiliary))
            g_ptr_array_add(gpus->newcomers, account);
    }
    for (guint i = gpus->newcomers->len; i-- > 0;) {
        GpuAccount *account = gpus->newcomers->pdata[i];
        const Meter *meter = &account->stay->meter;
        if (!meter->path ||
            (account->stage == GRANT_UNASKED && meter->processes && !ask_grant(gpus, account)))
            settle(gpus, account, (GpuGrant){0});
    }
}

static void tick(void *self, G_GNUC_UNUSED gint64 now_us)
{
    Gpus *gpus = self;
    if (!gpus->has_driver)
        return;
    start_helper(gpus);
    steer(gpus, FALSE);
}

static void sample(void *self, Stay *stay, G_GNUC_UNUSED SampleRecord *job_sample, gint64 time_us)
{
    const Gpus *gpus = self;
    GpuAccount *account = g_hash_table_lookup(gpus->accounts, stay);
    if (account)
        gpu_account_sample(account, time_us, 3 * gpus->interval_us);
}

/* A job that is too short for a reading still gets the GPUs that are known from earlier ones. */
static void report(void *self, Stay *stay, G_GNUC_UNUSED NodeTotalsRecord *totals,
                   G_GNUC_UNUSED gboolean final)
{
    Gpus *gpus = self;
    GpuAccount *account = gpus->has_driver ? g_hash_table_lookup(gpus->accounts, stay) : NULL;
    if (!account || (stay->scheduler && stay->scheduler->type->auxiliary))
        return;
    gpu_account_find_claims(account);
    g_autoptr(GList) known = account->stage == GRANT_SETTLED ? g_hash_table_get_values(gpus->gpus) : NULL;
    for (GList *item = known; item; item = item->next)
        gpu_account_allocate(account, item->data);
    gpu_account_report(account);
}

/* A reading that hangs may not have met its deadline yet. */
static void leaving(void *self, Stay *stay)
{
    Gpus *gpus = self;
    GpuAccount *account = g_hash_table_lookup(gpus->accounts, stay);
    if (gpus->helper)
        gpu_helper_drain(gpus->helper);
    if (account && account->stage == GRANT_SETTLED && gpus->is_reading &&
        clock_boot_us() - gpus->asked_us > 3 * gpus->interval_us)
        gpu_account_end_round(account, gpus->round, TRUE);
}

static void forget(void *self, Stay *stay)
{
    Gpus *gpus = self;
    g_ptr_array_remove(gpus->newcomers, g_hash_table_lookup(gpus->accounts, stay));
    g_hash_table_remove(gpus->accounts, stay);
    gpu_owners_forget(&gpus->owners, stay);
    if (gpus->is_open)
        steer(gpus, FALSE);
}

static void *open_gpus(Roster *roster, const Config *config, G_GNUC_UNUSED CaptureSettings *capture,
                       GError **error)
{
    char *root = config_number(config, "gpu", "enabled") ? node_root(config, error) : NULL;
    if (!root)
        return NULL;
    const char *library = config_text(config, "gpu", "library");
    Gpus *gpus = g_new(Gpus, 1);
    *gpus = (Gpus){
        roster,
        root,
        strchr(library, '/') ? config_resolve_path(config, library) : g_strdup(library),
        config_number(config, "gpu", "interval"),
        .accounts = g_hash_table_new_full(NULL, NULL, NULL, gpu_account_free),
        .newcomers = g_ptr_array_new(),
        .gpus = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, gpu_free),
        .owners = gpu_owners_new(),
    };
    gpus->settings =
        (GpuHelperSettings){root, gpus->library, config_number(config, "gpu", "timeout"), take, gpus};
    start_helper(gpus);
    if (!roster->schedulers)
        gpus->next_start_us = G_MAXINT64;
    return gpus;
}

static void close_gpus(void *self)
{
    Gpus *gpus = self;
    g_clear_pointer(&gpus->helper, gpu_helper_free);
    g_hash_table_unref(gpus->accounts);
    g_ptr_array_unref(gpus->newcomers);
    g_hash_table_unref(gpus->gpus);
    gpu_owners_clear(&gpus->owners);
    g_free(gpus->root);
    g_free(gpus->library);
    g_free(gpus);
}

const ObserverType gpu_observer = {
    .keys = keys,
    .open = open_gpus,
    .look = look,
    .tick = tick,
    .sample = sample,
    .report = report,
    .leaving = leaving,
    .forget = forget,
    .close = close_gpus,
};

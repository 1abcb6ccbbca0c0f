#include "recorder/observers/gpu_account.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"

/* Schedulers set it for the GPUs that they give a job. */
#define CLAIM_VARIABLE "CUDA_VISIBLE_DEVICES"

static const GapText missed_gap = {
    "gpu-unread", "a GPU could not be read at some times, so its figures cover less than the job"};
static const GapText unattributed_gap = {
    "gpu-unattributed",
    "a GPU was shared, split by MIG or used by unknown processes, so some of its figures are "
    "unknown or too low"};

typedef struct {
    gint64 sum, count;
} Mean;

typedef struct {
    const Gpu *gpu;
    GpuRecord *totals; /* without its head */
    gboolean changed;
    gint64 first_us, last_us; /* of its readings; 0 before the first */
    gboolean was_whole;       /* at the last reading with an energy */

    Mean percent, power_mw; /* this and the next two are since the last sample */
    gint64 memory_bytes;
    gboolean has_energy;
    gint64 sampled_us;
} Use;

static void use_free(void *data)
{
    record_unref(((Use *)data)->totals);
    g_free(data);
}

GpuAccount *gpu_account_new(Stay *stay)
{
    GpuAccount *account = g_new(GpuAccount, 1);
    *account = (GpuAccount){stay, .claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            .uses = g_ptr_array_new_with_free_func(use_free)};
    return account;
}

void gpu_account_free(void *data)
{
    GpuAccount *account = data;
    g_hash_table_unref(account->claims);
    g_ptr_array_unref(account->uses);
    g_free(account);
}

static gboolean may_have_gpus(const GpuAccount *account)
{
    return account->stage == GRANT_SETTLED && (!account->grant.is_known || account->grant.minors);
}

gboolean gpu_account_is_watched(const GpuAccount *account)
{
    return !account->stay->ended_us && may_have_gpus(account);
}

gboolean gpu_account_is_granted(const GpuAccount *account, const Gpu *gpu)
{
    return gpu->minor != UNKNOWN && account->grant.minors >> gpu->minor & 1;
}

/* As in CUDA, the list ends at the first entry that names no GPU, such as "-1" or "NoDevFiles". */
static void add_claims(GpuAccount *account, const char *list)
{
    g_auto(GStrv) names = g_strsplit(list, ",", MOST_GPUS);
    for (char **name = names; *name && g_hash_table_size(account->claims) < 2 * MOST_GPUS; name++) {
        gboolean is_uuid = g_str_has_prefix(*name, "GPU-") && strlen(*name) < GPU_TEXT_BYTES;
        if (!is_uuid && counter_parse(*name) >= MOST_GPUS)
            break;
        g_hash_table_add(account->claims, g_strdup(g_strstrip(*name)));
    }
}

void gpu_account_find_claims(GpuAccount *account)
{
    const RecordBatch *outbox = account->stay->outbox;
    for (guint i = 0; !account->grant.is_known && i < outbox->len; i++) {
        const EnvironmentRecord *record = outbox->pdata[i];
        if (record->head.kind != RECORD_ENVIRONMENT || record->starts_step != TRUE)
            continue;
        const char *list = list_lookup(record->environment, CLAIM_VARIABLE);
        if (list)
            add_claims(account, list);
    }
}

static gboolean is_allocated(const GpuAccount *account, const Gpu *gpu)
{
    if (account->grant.is_known)
        return gpu_account_is_granted(account, gpu);
    char index[24];
    g_snprintf(index, sizeof index, "%" G_GINT64_FORMAT, gpu->index);
    return g_hash_table_contains(account->claims, index) || g_hash_table_contains(account->claims, gpu->uuid);
}

static Use *find_use(GpuAccount *account, const Gpu *gpu, gboolean make)
{
    for (guint i = 0; i < account->uses->len; i++) {
        if (((Use *)account->uses->pdata[i])->gpu == gpu)
            return account->uses->pdata[i];
    }
    if (!make)
        return NULL;
    GpuRecord *totals = record_new(RECORD_GPU);
    totals->run = account->stay->host->run;
    totals->uuid = g_strdup(gpu->uuid);
    totals->model = g_strdup(gpu->model);
    totals->capacity_bytes = gpu->capacity_bytes;
    totals->allocated = account->grant.is_known ? FALSE : UNKNOWN;
    totals->measured_us = 0;
    Use *use = g_new(Use, 1);
    *use = (Use){gpu, totals, TRUE, .memory_bytes = UNKNOWN};
    g_ptr_array_add(account->uses, use);
    return use;
}

void gpu_account_allocate(GpuAccount *account, const Gpu *gpu)
{
    Use *use = is_allocated(account, gpu) ? find_use(account, gpu, TRUE) : NULL;
    if (use && use->totals->allocated != TRUE)
        use->changed = use->totals->allocated = TRUE;
}

static void mean_add(Mean *mean, gint64 value)
{
    if (value != UNKNOWN)
        *mean = (Mean){mean->sum + value, mean->count + 1};
}

static gint64 mean_take(Mean *mean)
{
    gint64 value = mean->count ? (mean->sum + mean->count / 2) / mean->count : UNKNOWN;
    *mean = (Mean){0};
    return value;
}

/* Energy counts between two readings at which the GPU was the job's alone, if none was missed. */
static void add_energy(GpuAccount *account, Use *use, const GpuNews *news, const GpuShare *share)
{
    const Growth *growth = &news->energy_mj;
    gboolean is_steady = news->reading->time_us - growth->since_us <= 3 * news->interval_us;
    use->was_whole &= share->is_whole;
    if (growth->amount == UNKNOWN)
        return;
    if (use->was_whole && (is_steady || gpu_account_is_granted(account, use->gpu))) {
        use->totals->energy_uj = known_sum(use->totals->energy_uj, growth->amount * 1000);
        use->has_energy = TRUE;
        account->missed += growth->lost;
    }
    use->was_whole = share->is_whole;
}

void gpu_account_add(GpuAccount *account, const Gpu *gpu, const GpuNews *news, const GpuShare *share)
{
    gpu_account_allocate(account, gpu);
    Use *use = find_use(account, gpu, share->is_used);
    if (!use)
        return;
    const GpuReading *reading = news->reading;
    GpuRecord *totals = use->totals;
    gint64 span_us = reading->time_us - (use->last_us ? use->last_us : account->stay->started_us);
    if (!use->last_us || span_us > 3 * news->interval_us)
        span_us = CLAMP(span_us, 0, news->interval_us);
    if (share->percent != UNKNOWN) {
        totals->measured_us += span_us;
        totals->busy_us = known_sum(totals->busy_us, span_us * share->percent / 100);
    }
    /* A claim alone must not tell a job what others do there. */
    gboolean is_tenant = share->is_used || gpu_account_is_granted(account, gpu);
    totals->shared = totals->shared == TRUE || (is_tenant && share->is_shared);
    totals->peak_memory_bytes = known_max(totals->peak_memory_bytes, share->memory_bytes);
    add_energy(account, use, news, share);
    mean_add(&use->percent, share->percent);
    mean_add(&use->power_mw, share->is_whole ? reading->power_mw : UNKNOWN);
    use->memory_bytes = known_max(use->memory_bytes, share->memory_bytes);
    account->unattributed += is_tenant && !share->is_whole;
    account->missed += share->percent == UNKNOWN && (share->is_whole || !is_tenant);
    use->first_us = use->first_us ? use->first_us : reading->time_us;
    use->last_us = reading->time_us;
    use->changed = TRUE;
}

void gpu_account_end_round(GpuAccount *account, guint round, gboolean failed)
{
    guint64 unread = account->grant.minors;
    gboolean missed = failed && !account->grant.is_known;
    for (guint i = 0; i < account->uses->len; i++) {
        const Gpu *gpu = ((Use *)account->uses->pdata[i])->gpu;
        missed |= failed && gpu->round != round;
        if (gpu->minor != UNKNOWN)
            unread &= ~(G_GUINT64_CONSTANT(1) << gpu->minor);
    }
    account->missed += missed || (failed && unread);
    account->was_read = TRUE;
}

static void sample_use(Stay *stay, Use *use, gint64 time_us)
{
    SampleRecord *sample = stay_queue_sample(stay, time_us);
    sample->source = SOURCE_GPU;
    sample->subject = g_strdup(use->gpu->uuid);
    sample->values[METRIC_GPU_PERCENT] = mean_take(&use->percent);
    sample->values[METRIC_POWER_MW] = mean_take(&use->power_mw);
    sample->values[METRIC_GPU_MEMORY_BYTES] = use->memory_bytes;
    if (use->has_energy || (use->was_whole && !use->sampled_us))
        sample->values[METRIC_ENERGY_UJ] = MAX(use->totals->energy_uj, 0);
    /* The energy's rate needs the time of its reading. */
    if (use->last_us > use->sampled_us)
        sample->head.time_us = stay_real_us(stay, time_us = use->last_us);
    if (!use->sampled_us && use->has_energy)
        stay_begin_series(stay, sample, use->first_us);
    use->memory_bytes = UNKNOWN;
    use->has_energy = FALSE;
    use->sampled_us = time_us;
}

/* With no news, a GPU gets a sample of unknowns once its last reading is stale. */
void gpu_account_sample(GpuAccount *account, gint64 time_us, gint64 stale_us)
{
    for (guint i = 0; i < account->uses->len; i++) {
        Use *use = account->uses->pdata[i];
        if (use->last_us && (use->last_us > use->sampled_us || time_us - use->last_us >= stale_us))
            sample_use(account->stay, use, time_us);
    }
}

void gpu_account_report(GpuAccount *account)
{
    for (guint i = 0; i < account->uses->len; i++) {
        Use *use = account->uses->pdata[i];
        if (use->changed)
            stay_queue(account->stay, record_copy(use->totals));
        use->changed = FALSE;
    }
    gboolean has_gpus =
        account->grant.is_known ? account->grant.minors != 0 : g_hash_table_size(account->claims) > 0;
    gboolean was_too_short = account->stay->ended_us && has_gpus && !account->was_read;
    stay_report_gap(account->stay, &missed_gap, MAX(account->missed, was_too_short));
    stay_report_gap(account->stay, &unattributed_gap, account->unattributed);
}

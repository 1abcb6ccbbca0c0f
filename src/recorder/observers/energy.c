/* The node's energy during each stay, and an estimate of the job's share. */
#include "base/clock.h"
#include "recorder/roster.h"
#include "sample/node_root.h"
#include "sample/rapl.h"

static const ConfigKey keys[] = {
    {"counters", "energy", CONFIG_BOOLEAN, "yes"},
    NODE_ROOT_KEY,
    {0},
};

static const GapText lost_gap = {
    "energy-missed", "an energy counter was reset, unreadable or read too late, so the energy is too low"};

typedef struct {
    gint64 first_us; /* this and the next are the times of readings; 0 before the first */
    gint64 last_us;
    gint64 node_uj, share_uj;
    gint64 losses;
    gboolean is_current; /* the latest attempt gave a reading */
    gboolean sampled;

    /* As of the last time that the energy was shared out. */
    gint64 shared_uj, cpu_us, busy_us;
} Account;

typedef struct {
    Roster *roster;
    char *root;
    Rapl *rapl;
    GHashTable *accounts; /* Stay to Account */
    gint64 read_us;
    gint64 busy_us;
    gboolean busy_is_fresh;
} Energy;

static void credit(Account *account, const Growth *growth, gint64 now_us)
{
    account->is_current = growth->amount != UNKNOWN;
    if (!account->is_current)
        return;
    if (account->first_us) {
        account->node_uj = known_sum(account->node_uj, growth->amount);
        account->losses += growth->lost;
    } else {
        account->first_us = now_us;
    }
    account->last_us = now_us;
}

/* A stay that has ended gets one more reading, however long its last report takes. */
static void read_zones(Energy *energy)
{
    energy->read_us = clock_boot_us();
    energy->busy_is_fresh = FALSE;
    Growth growth = rapl_read(energy->rapl, energy->read_us);
    GHashTableIter accounts;
    g_hash_table_iter_init(&accounts, energy->accounts);
    const Stay *stay;
    for (Account *account; g_hash_table_iter_next(&accounts, (void **)&stay, (void **)&account);) {
        account->losses += growth.amount == UNKNOWN && !account->first_us;
        if (!stay->ended_us || account->last_us < stay->ended_us)
            credit(account, &growth, energy->read_us);
    }
}

static gint64 read_busy_us(Energy *energy)
{
    if (!energy->busy_is_fresh)
        energy->busy_us = node_busy_us(energy->root);
    energy->busy_is_fresh = TRUE;
    return energy->busy_us;
}

/* What a job used before this run of the agent found it has no energy to go with it. */
static void look(void *self)
{
    Energy *energy = self;
    if (!roster_find_new(energy->roster, energy->accounts))
        return;
    energy->busy_is_fresh = FALSE;
    for (Stay *stay; (stay = roster_find_new(energy->roster, energy->accounts));) {
        Account *account = g_new(Account, 1);
        *account = (Account){.node_uj = UNKNOWN, .share_uj = UNKNOWN, .busy_us = read_busy_us(energy)};
        account->cpu_us = stay->meter.sampled ? UNKNOWN : 0;
        g_hash_table_insert(energy->accounts, stay, account);
    }
    read_zones(energy);
}

static void tick(void *self, G_GNUC_UNUSED gint64 now_us)
{
    look(self);
    read_zones(self);
}

/* The kernel counts busy time in ticks, so a short span can show less than the job's own. */
static void share_out(Energy *energy, const Stay *stay, Account *account)
{
    gint64 cpu_us = MAX(stay->meter.total.cpu_us, 0), busy_us = read_busy_us(energy);
    gint64 node_uj = MAX(account->node_uj, 0);
    if (account->cpu_us != UNKNOWN && account->busy_us != UNKNOWN && busy_us != UNKNOWN) {
        gint64 own_us = cpu_us - account->cpu_us;
        double part = own_us > 0 ? (double)own_us / (double)MAX(busy_us - account->busy_us, own_us) : 0;
        account->share_uj =
            known_sum(account->share_uj, (gint64)(part * (double)(node_uj - account->shared_uj)));
    }
    account->shared_uj = node_uj;
    account->cpu_us = cpu_us;
    account->busy_us = busy_us;
}

static void sample(void *self, Stay *stay, G_GNUC_UNUSED SampleRecord *job_sample, gint64 time_us)
{
    Energy *energy = self;
    Account *account = g_hash_table_lookup(energy->accounts, stay);
    if (!account)
        return;
    if (energy->read_us < time_us)
        read_zones(energy);
    account->losses += stay->ended_us && !account->is_current;
    if (account->node_uj == UNKNOWN)
        return;
    if (account->is_current)
        share_out(energy, stay, account);
    SampleRecord *series = stay_queue_sample(stay, time_us);
    series->source = SOURCE_ENERGY;
    series->subject = g_strdup("rapl");
    if (!account->is_current)
        return;
    series->values[METRIC_ENERGY_UJ] = account->node_uj;
    series->values[METRIC_ENERGY_SHARE_UJ] = account->share_uj;
    if (!account->sampled)
        stay_begin_series(stay, series, account->first_us);
    account->sampled = TRUE;
}

static void report(void *self, Stay *stay, NodeTotalsRecord *totals, G_GNUC_UNUSED gboolean final)
{
    const Account *account = g_hash_table_lookup(((Energy *)self)->accounts, stay);
    if (!account)
        return;
    totals->node_energy_uj = account->node_uj;
    totals->energy_share_uj = account->node_uj == UNKNOWN ? UNKNOWN : account->share_uj;
    stay_report_gap(stay, &lost_gap, account->losses);
}

static void forget(void *self, Stay *stay)
{
    g_hash_table_remove(((Energy *)self)->accounts, stay);
}

static void *open_energy(Roster *roster, const Config *config, G_GNUC_UNUSED CaptureSettings *capture,
                         GError **error)
{
    g_autofree char *root = node_root(config, error);
    Rapl *rapl = root && config_number(config, "counters", "energy") ? rapl_open(root) : NULL;
    if (!rapl)
        return NULL;
    Energy *energy = g_new(Energy, 1);
    *energy = (Energy){roster, g_steal_pointer(&root), rapl, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return energy;
}

static void close_energy(void *self)
{
    Energy *energy = self;
    g_hash_table_unref(energy->accounts);
    rapl_free(energy->rapl);
    g_free(energy->root);
    g_free(energy);
}

const ObserverType energy_observer = {
    .keys = keys,
    .open = open_energy,
    .look = look,
    .tick = tick,
    .sample = sample,
    .report = report,
    .forget = forget,
    .close = close_energy,
};

/* The node's InfiniBand, Lustre and NFS traffic during each stay. One reading serves all jobs. */
#include "base/clock.h"
#include "recorder/observers/traffic_series.h"
#include "recorder/roster.h"
#include "sample/node_root.h"
#include "sample/traffic_reader.h"

static const ConfigKey keys[] = {
    {"counters", "infiniband", CONFIG_BOOLEAN, "yes"},
    {"counters", "lustre", CONFIG_BOOLEAN, "yes"},
    {"counters", "nfs", CONFIG_BOOLEAN, "yes"},
    {0},
};

static const GapText lost_gap = {
    "counters-reset", "the node's network counters were reset or stuck, so some traffic is missing"};
static const GapText late_gap = {
    "counters-late", "the node's network counters were slow to read, so some samples are missing"};
static const GapText merged_gap = {
    "counters-merged", "too many busy ports or mounts; the later ones are summed as " OTHER_SUBJECTS};

/* For how long a reading may hold up a sample. After a launched command, nothing else is waiting. */
static const gint64 patience_us = 20 * MILLISECOND_US, launched_patience_us = SECOND_US;

typedef struct {
    const TrafficType *type;
    TrafficReader *reader;
    gboolean is_present;
} Source;

typedef struct {
    GArray *series; /* a TrafficSeries for each source */
    gint64 late;
} Account;

typedef struct {
    Roster *roster;
    GArray *sources;
    GHashTable *accounts; /* Stay to Account */
    gint64 asked_us;
} Network;

static Source *source_at(const Network *network, guint index)
{
    return &g_array_index(network->sources, Source, index);
}

static TrafficSeries *series_at(const Account *account, guint index)
{
    return &g_array_index(account->series, TrafficSeries, index);
}

static void account_free(void *data)
{
    Account *account = data;
    for (guint i = 0; i < account->series->len; i++)
        traffic_series_clear(series_at(account, i));
    g_array_unref(account->series);
    g_free(account);
}

static void collect(Network *network, gint64 wait_us)
{
    for (guint i = 0; i < network->sources->len; i++) {
        gint64 time_us;
        g_autoptr(GPtrArray) rows = traffic_reader_take(source_at(network, i)->reader, wait_us, &time_us);
        GHashTableIter accounts;
        g_hash_table_iter_init(&accounts, network->accounts);
        const Stay *stay;
        for (Account *account;
             rows && g_hash_table_iter_next(&accounts, (void **)&stay, (void **)&account);) {
            TrafficSeries *series = series_at(account, i);
            if (time_us >= stay->started_us && (!stay->ended_us || series->last_us < stay->ended_us))
                traffic_series_add(series, rows, time_us);
        }
    }
}

static void ask(Network *network)
{
    collect(network, 0);
    network->asked_us = clock_boot_us();
    for (guint i = 0; i < network->sources->len; i++)
        source_at(network, i)->is_present = traffic_reader_ask(source_at(network, i)->reader);
}

static void look(void *self)
{
    Network *network = self;
    if (!roster_find_new(network->roster, network->accounts))
        return;
    for (Stay *stay; (stay = roster_find_new(network->roster, network->accounts));) {
        Account *account = g_new0(Account, 1);
        account->series = g_array_new(FALSE, FALSE, sizeof(TrafficSeries));
        g_array_set_size(account->series, network->sources->len);
        for (guint i = 0; i < network->sources->len; i++)
            traffic_series_init(series_at(account, i), source_at(network, i)->type);
        g_hash_table_insert(network->accounts, stay, account);
    }
    ask(network);
}

/* The scheduler takes a moment to clear up after the last process, which a slow source can use. */
static void run_ended(void *self, const Process *process, G_GNUC_UNUSED const RunEnd *end)
{
    Network *network = self;
    if (process->stay->scheduler && process->stay->meter.processes <= 1 &&
        clock_boot_us() - network->asked_us > SECOND_US / 2)
        ask(network);
}

/* A slow source's reading goes with the next sample, so it is late only once it has missed that too. */
static void sample(void *self, Stay *stay, G_GNUC_UNUSED SampleRecord *job_sample, gint64 time_us)
{
    Network *network = self;
    Account *account = g_hash_table_lookup(network->accounts, stay);
    if (!account)
        return;
    if (network->asked_us < time_us)
        ask(network);
    collect(network, stay->ended_us && !stay->scheduler ? launched_patience_us : patience_us);
    gint64 due_us = time_us - (stay->ended_us ? SECOND_US : 2 * stay->host->interval_us);
    for (guint i = 0; i < network->sources->len; i++) {
        TrafficSeries *series = series_at(account, i);
        account->late += source_at(network, i)->is_present && MAX(series->last_us, stay->started_us) < due_us;
        traffic_series_queue(series, stay);
    }
}

static void report(void *self, Stay *stay, G_GNUC_UNUSED NodeTotalsRecord *totals,
                   G_GNUC_UNUSED gboolean final)
{
    const Account *account = g_hash_table_lookup(((Network *)self)->accounts, stay);
    if (!account)
        return;
    gint64 losses = 0, merged = 0;
    for (guint i = 0; i < account->series->len; i++) {
        losses += series_at(account, i)->losses;
        merged += series_at(account, i)->merged;
    }
    stay_report_gap(stay, &lost_gap, losses);
    stay_report_gap(stay, &late_gap, account->late);
    stay_report_gap(stay, &merged_gap, merged);
}

static void forget(void *self, Stay *stay)
{
    g_hash_table_remove(((Network *)self)->accounts, stay);
}

static void *open_network(Roster *roster, const Config *config, G_GNUC_UNUSED CaptureSettings *capture,
                          GError **error)
{
    g_autofree char *root = node_root(config, error);
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(Source));
    for (const TrafficType *const *type = traffic_types; root && *type; type++) {
        if (config_number(config, "counters", sample_source_names[(*type)->source]))
            g_array_append_vals(sources, &(Source){*type, traffic_reader_new(*type, root)}, 1);
    }
    if (!sources->len)
        return NULL;
    Network *network = g_new(Network, 1);
    *network =
        (Network){roster, g_steal_pointer(&sources), g_hash_table_new_full(NULL, NULL, NULL, account_free)};
    return network;
}

static void close_network(void *self)
{
    Network *network = self;
    g_hash_table_unref(network->accounts);
    for (guint i = 0; i < network->sources->len; i++)
        traffic_reader_free(source_at(network, i)->reader);
    g_array_unref(network->sources);
    g_free(network);
}

const ObserverType network_observer = {
    .keys = keys,
    .open = open_network,
    .look = look,
    .sample = sample,
    .report = report,
    .run_ended = run_ended,
    .forget = forget,
    .close = close_network,
};

/* Collects the file hooks' counts every second, and holds what they cost to a share of the jobs' CPU time. */
#include "base/clock.h"
#include "base/error.h"
#include "recorder/observers/allowance.h"
#include "recorder/roster.h"

static const ConfigKey budget_keys[] = {
    {"capture", "budget", CONFIG_TEXT, "2%"},
    {0},
};

static const GapText files_estimated = {
    "files-estimated", "for this many seconds, counting each file cost more than the overhead budget, so "
                       "the figures of files and directories are estimates from a sample"};
static const GapText io_estimated = {
    "io-estimated", "for this many seconds, counting every call cost more than the overhead budget, so the "
                    "figures of files and mounts are scaled up from slices of time"};
static const GapText hooks_detached = {
    "file-hooks-detached",
    "for this many seconds, the node was over its overhead budget and had no file hooks, so "
    "its figures are scaled up, and libraries, packages and failed calls may be missing"};
static const GapText files_unnamed = {
    "files-unnamed",
    "the job used so many files at once that these calls count only for a directory or mount"};
static const GapText calls_missed = {"file-calls-missed", "calls on files may have gone uncounted"};
static const GapText foreign_calls = {"32-bit-calls",
                                      "the calls of 32-bit programs on files are not counted"};
static const GapText queues = {"asynchronous-io",
                               "what is read and written through io_uring or Linux AIO is not counted"};
static const GapText mappings = {"mapped-files",
                                 "what is read and written through mapped files is not counted"};

/* While the node's hooks come and go, a new job gets this long with them. */
static const gint64 welcome_us = 2 * SECOND_US;

/* Below this much a second, a job's cost is not worth reading its CPU time for. */
static const gint64 trifle_ns = 500000;

typedef struct {
    GroupId job;
    Allowance allowance;
    CountingTally tally;
    gint64 settled_us;  /* when it was last collected */
    gint64 detached_us; /* the node's, then */
    gint64 cpu_us;      /* as last read */
    gint64 sampled_us, sliced_us, unwatched_us;
} Spender;

typedef struct {
    Roster *roster;
    double share;         /* 0 for no limit */
    GHashTable *spenders; /* Stay to Spender */
    NodeAllowance node;
    gint64 detached_since_us; /* 0 while the hooks are attached */
    gint64 detached_us;       /* in all, before that */
    gint64 welcome_until_us;
    int rounds_detached;
} Budget;

static FileCounter *counter_of(const Budget *budget)
{
    const Capture *capture = &budget->roster->host.capture;
    return capture->counts_files ? capture->type->counter(capture->source) : NULL;
}

static gint64 time_detached_us(const Budget *budget, gint64 now_us)
{
    return budget->detached_us + (budget->detached_since_us ? now_us - budget->detached_since_us : 0);
}

static void attach(Budget *budget, gboolean on)
{
    if (on == !budget->detached_since_us || !file_counter_attach(counter_of(budget), on))
        return;
    gint64 now_us = clock_boot_us();
    budget->detached_us = time_detached_us(budget, now_us);
    budget->detached_since_us = on ? 0 : now_us;
    budget->rounds_detached = 0;
}

static Spender *spender_of(Budget *budget, Stay *stay)
{
    Spender *spender = g_hash_table_lookup(budget->spenders, stay);
    if (spender)
        return spender;
    attach(budget, TRUE);
    gint64 now_us = clock_boot_us();
    budget->welcome_until_us = now_us + welcome_us;
    spender = g_new(Spender, 1);
    *spender = (Spender){stay->scheduler ? stay->group : LAUNCHED_GROUP, allowance_new(),
                         .settled_us = now_us, .detached_us = time_detached_us(budget, now_us)};
    g_hash_table_insert(budget->spenders, stay, spender);
    return spender;
}

static GroupId job_of(void *self, GroupId group)
{
    const Membership *membership = tracker_find_group(&((Budget *)self)->roster->tracker, group);
    return membership ? spender_of(self, membership->stay)->job : 0;
}

static void list_mounts(void *self, void (*take)(void *, const char *, dev_t, gboolean), void *data)
{
    const GPtrArray *mounts = mount_table_list(((Budget *)self)->roster->host.mounts);
    for (guint i = 0; i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        take(data, mount->path, mount->number, mount->pseudo);
    }
}

static void *budget_open(Roster *roster, const Config *config, CaptureSettings *capture, GError **error)
{
    const char *text = config_text(config, "capture", "budget");
    double share;
    if (!allowance_parse_share(text, &share)) {
        fail(error, ERROR_FAILED, "budget is \"%s\", which is no share of CPU time", text);
        error_advise(error, "write a percentage up to 100, such as 2%%, or none");
        config_blame(config, "capture", "budget", error);
        return NULL;
    }
    Budget *budget = g_new(Budget, 1);
    *budget = (Budget){roster, share, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    capture->guide = (FileGuide){job_of, list_mounts, budget};
    return budget;
}

static void survey(Budget *budget)
{
    gint64 missed = file_counter_survey(counter_of(budget));
    for (guint i = 0; i < budget->roster->stays->len; i++)
        spender_of(budget, budget->roster->stays->pdata[i])->tally.missed_calls += missed;
}

/* Returns all but the CPU time. */
static Spending collect(const Budget *budget, Spender *spender)
{
    gint64 now_us = clock_boot_us(), detached_us = time_detached_us(budget, now_us);
    gint64 elapsed_us = MAX(now_us - spender->settled_us, 1),
           unwatched_us = detached_us - spender->detached_us;
    Spending spending = {elapsed_us, MAX(elapsed_us - unwatched_us, 1)};
    CountingTally before = spender->tally;
    /* A moment's calls say little about seconds. */
    double scale = unwatched_us ? (double)elapsed_us / (double)MAX(spending.watched_us, SECOND_US / 2) : 1;
    file_counter_collect(counter_of(budget), spender->job, MAX(scale, 1), &spender->tally);
    spending.calls = spender->tally.calls - before.calls;
    spending.cost_ns = spender->tally.cost_ns - before.cost_ns;
    spender->sampled_us += spender->allowance.detail >= DETAIL_MOUNTS ? elapsed_us : 0;
    spender->sliced_us += spender->allowance.detail >= DETAIL_SLICES ? elapsed_us : 0;
    spender->unwatched_us += unwatched_us;
    spender->settled_us = now_us;
    spender->detached_us = detached_us;
    return spending;
}

/* A sample's figure is free, but up to an interval old. A launched command has no cgroup. */
static gint64 read_new_cpu_us(Budget *budget, Stay *stay, Spender *spender, gboolean fresh)
{
    if (fresh && !stay->meter.path)
        roster_sweep(budget->roster);
    gint64 cpu_us = MAX(stay->meter.total.cpu_us, stay->meter.seen.cpu_us), earlier_us = spender->cpu_us;
    if (fresh && stay->meter.path)
        cpu_us = MAX(cpu_us, cgroup_read_cpu_us(&stay->mounts, stay->meter.path) -
                                 stay->meter.foreign_cpu_us - MAX(stay->meter.earlier.cpu_us, 0));
    spender->cpu_us = MAX(earlier_us, cpu_us);
    return spender->cpu_us - earlier_us;
}

static gboolean is_strained(G_GNUC_UNUSED void *stay, void *spender, G_GNUC_UNUSED void *unused)
{
    return ((Spender *)spender)->allowance.detail != DETAIL_EXACT;
}

static void settle(Budget *budget, Stay *stay, gboolean strained)
{
    Spender *spender = spender_of(budget, stay);
    Spending spending = collect(budget, spender);
    if (budget->share == 0 || stay->ended_us)
        return;
    spending.cpu_us = read_new_cpu_us(budget, stay, spender, strained || spending.cost_ns > trifle_ns);
    allowance_spend(&spender->allowance, &spending, budget->share, &budget->node);
    file_counter_plan(counter_of(budget), spender->job, allowance_plan(&spender->allowance));
}

static void budget_tick(void *self, gint64 now_us)
{
    Budget *budget = self;
    if (!counter_of(budget))
        return;
    if (budget->detached_since_us) {
        attach(budget,
               ++budget->rounds_detached >= budget->node.period - 1 || now_us < budget->welcome_until_us);
        return;
    }
    survey(budget);
    gboolean strained = g_hash_table_find(budget->spenders, is_strained, NULL) != NULL;
    for (guint i = 0; i < budget->roster->stays->len; i++)
        settle(budget, budget->roster->stays->pdata[i], strained);
    file_counter_collect(counter_of(budget), 0, 1, &(CountingTally){0});
    allowance_end_round(&budget->node);
    attach(budget, !budget->node.period || now_us < budget->welcome_until_us);
}

static gint64 whole_seconds(gint64 time_us)
{
    return (time_us + SECOND_US - 1) / SECOND_US;
}

static void budget_report(void *self, Stay *stay, G_GNUC_UNUSED NodeTotalsRecord *totals,
                          G_GNUC_UNUSED gboolean final)
{
    const Budget *budget = self;
    const Spender *spender = g_hash_table_lookup(budget->spenders, stay);
    if (!spender)
        return;
    stay_report_gap(stay, &files_estimated, whole_seconds(spender->sampled_us));
    stay_report_gap(stay, &io_estimated, whole_seconds(spender->sliced_us));
    stay_report_gap(stay, &hooks_detached, whole_seconds(spender->unwatched_us));
    stay_report_gap(stay, &files_unnamed, spender->tally.unnamed_calls);
    stay_report_gap(stay, &calls_missed, spender->tally.missed_calls);
    stay_report_gap(stay, &foreign_calls, spender->tally.foreign_calls);
    stay_report_gap(stay, &queues, spender->tally.queues);
    stay_report_gap(stay, &mappings, spender->tally.mappings);
}

static void budget_leaving(void *self, Stay *stay)
{
    Budget *budget = self;
    if (!counter_of(budget))
        return;
    survey(budget);
    Spender *spender = spender_of(budget, stay);
    collect(budget, spender);
    file_counter_release(counter_of(budget), spender->job);
    if (spender->allowance.detail == DETAIL_THIN_SLICES || budget->roster->stays->len == 1)
        attach(budget, TRUE);
}

static void budget_forget(void *self, Stay *stay)
{
    g_hash_table_remove(((Budget *)self)->spenders, stay);
}

static void budget_close(void *self)
{
    g_hash_table_unref(((Budget *)self)->spenders);
    g_free(self);
}

const ObserverType budget_observer = {
    .keys = budget_keys,
    .open = budget_open,
    .tick = budget_tick,
    .report = budget_report,
    .leaving = budget_leaving,
    .forget = budget_forget,
    .close = budget_close,
};

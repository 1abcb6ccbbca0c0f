/* Probes the shared mounts, also while no job runs: idle nodes tell a fault on one node from one in the
 * storage. */
#include <glib-unix.h>

#include "base/clock.h"
#include "recorder/roster.h"
#include "sample/mount_probe.h"

enum {
    MOST_MOUNTS = 64,
    IDLE_ROUNDS = 6, /* a node without jobs probes in one round of this many */
};

/* A probe counts as use to an automounter, which would never let go of a mount. */
static const gint64 automount_hold_us = 2 * MINUTE_US;

typedef struct Health Health;

typedef struct {
    Health *health;
    const Mount *mount;
    Probe probe;
    guint answer_source, timeout_source;
    MountHealthRecord *span; /* NULL before the first result */
    gint64 latency_sum_us;
    gint64 sent_us;
    gboolean mounted;
} Watch;

struct Health {
    Roster *roster;
    const Config *config;
    char *lock_directory;
    char *node;          /* as its jobs name it, once one has run */
    GHashTable *watches; /* by Mount */
    guint timer, rounds;
    LogFault fault, crowded;
};

static void send_span(Watch *watch)
{
    const RecordOutput *output = &watch->health->roster->host.output;
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, record_copy(watch->span));
    output->offer(output->context, batch);
    watch->sent_us = watch->span->head.time_us;
}

static void end_span(Watch *watch)
{
    if (watch->span && watch->sent_us != watch->span->head.time_us)
        send_span(watch);
    record_clear(&watch->span);
}

/* Without this mark, the last state would hold until its next refresh was overdue. */
static void end_probing(Watch *watch)
{
    if (!watch->span)
        return;
    MountHealthRecord *mark = record_copy(watch->span);
    end_span(watch);
    mark->since_us = mark->head.time_us = MAX(g_get_real_time(), mark->head.time_us + 1);
    mark->state = mark->probes = mark->latency_us = mark->worst_latency_us = UNKNOWN;
    g_clear_pointer(&mark->error, g_free);
    watch->span = mark;
    end_span(watch);
}

/* Logins have a cluster of their own, and the mounts are the batch jobs' concern. */
static const char *find_cluster(const Roster *roster)
{
    const Scheduler *scheduler = roster->schedulers;
    while (scheduler->type->auxiliary && scheduler[1].type)
        scheduler++;
    return scheduler->type->cluster(scheduler->self);
}

static const char *node_name(const Health *health)
{
    return health->node ? health->node : health->roster->host.node;
}

static void begin_span(Watch *watch, const ProbeResult *result, gint64 since_us)
{
    MountHealthRecord *span = watch->span = record_new(RECORD_MOUNT_HEALTH);
    span->head.cluster = g_strdup(find_cluster(watch->health->roster));
    span->head.node = g_strdup(node_name(watch->health));
    span->path = g_strdup(watch->mount->path);
    span->device = g_strdup(watch->mount->device);
    span->storage = g_strdup(watch->mount->storage);
    span->automounted = watch->mount->automounted;
    span->since_us = since_us;
    span->state = result->state;
    span->error = g_strdup(result->error);
    span->probes = watch->latency_sum_us = 0;
    watch->sent_us = UNKNOWN;
}

static void log_change(const Watch *watch, const ProbeResult *result)
{
    gboolean was_broken = watch->span && watch->span->state >= HEALTH_HUNG;
    if (result->state == HEALTH_HUNG)
        log_line("the mount %s does not answer", watch->mount->path);
    else if (result->state == HEALTH_FAILING)
        log_line("the mount %s fails: %s", watch->mount->path, result->error);
    else if (was_broken)
        log_line("the mount %s answers again", watch->mount->path);
}

static void take_result(Watch *watch, const ProbeResult *result)
{
    gint64 now_us = g_get_real_time();
    if (watch->span && !g_str_equal(watch->span->head.node, node_name(watch->health)))
        end_probing(watch);
    const MountHealthRecord *last = watch->span;
    gboolean changed = !last || last->state != result->state;
    if (changed)
        log_change(watch, result);
    if (changed || now_us - last->since_us >= HOUR_US || now_us < last->head.time_us) {
        gint64 since_us = MAX(now_us - result->latency_us, last ? MIN(last->head.time_us + 1, now_us) : 0);
        end_span(watch);
        begin_span(watch, result, since_us);
    }
    MountHealthRecord *span = watch->span;
    span->head.time_us = now_us;
    span->probes = result->state == HEALTH_HUNG ? 1 : span->probes + 1;
    watch->latency_sum_us = result->latency_us + (result->state == HEALTH_HUNG ? 0 : watch->latency_sum_us);
    span->latency_us = watch->latency_sum_us / span->probes;
    span->worst_latency_us = known_max(span->worst_latency_us, result->latency_us);
    if (watch->sent_us == UNKNOWN || now_us - watch->sent_us >= MOUNT_HEALTH_REFRESH_US)
        send_span(watch);
}

static void remove_source(guint *source)
{
    if (*source)
        g_source_remove(*source);
    *source = 0;
}

static void probe_mount(Watch *watch);

/* The answer that ends a hang tells how long that was, and nothing of how the mount is now. */
static void check(Watch *watch)
{
    ProbeResult result;
    gboolean was_hung = watch->span && watch->span->state == HEALTH_HUNG && !watch->timeout_source;
    gboolean known = probe_check(&watch->probe, &result);
    if (known || !watch->probe.pid)
        remove_source(&watch->timeout_source);
    if (!watch->probe.pid)
        remove_source(&watch->answer_source);
    gboolean recovered = known && was_hung && !watch->probe.pid;
    if (recovered)
        result = (ProbeResult){HEALTH_HUNG, clock_boot_us() - watch->probe.started_us};
    if (known)
        take_result(watch, &result);
    if (recovered && watch->mounted)
        probe_mount(watch);
}

static gboolean on_answer(G_GNUC_UNUSED int descriptor, G_GNUC_UNUSED GIOCondition condition, void *watch)
{
    check(watch);
    return G_SOURCE_CONTINUE;
}

static gboolean on_timeout(void *watch)
{
    check(watch);
    return G_SOURCE_CONTINUE;
}

static void probe_mount(Watch *watch)
{
    Health *health = watch->health;
    g_autoptr(GError) error = NULL;
    if (!probe_start(&watch->probe, health->config, watch->mount, health->lock_directory, &error)) {
        log_fault(&health->fault, "%s", error->message);
        return;
    }
    gint64 timeout_us = config_number(health->config, "health", "timeout");
    watch->answer_source = g_unix_fd_add(watch->probe.answer, G_IO_IN | G_IO_HUP, on_answer, watch);
    watch->timeout_source = g_timeout_add(timeout_us / MILLISECOND_US + 1, on_timeout, watch);
}

static void watch_free(void *data)
{
    Watch *watch = data;
    remove_source(&watch->answer_source);
    remove_source(&watch->timeout_source);
    probe_abandon(&watch->probe);
    end_probing(watch);
    g_free(watch);
}

static gboolean is_troubled(const Watch *watch)
{
    return watch && watch->span && watch->span->state != HEALTH_OK;
}

static void choose_watches(Health *health)
{
    g_autoptr(GPtrArray) mounts = probe_choose_mounts(health->roster->host.mounts);
    for (guint i = 0; i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        Watch *watch = g_hash_table_lookup(health->watches, mount);
        if (mount->automounted && clock_boot_us() - mount->used_us > automount_hold_us && !is_troubled(watch))
            continue;
        if (!watch && g_hash_table_size(health->watches) >= MOST_MOUNTS) {
            log_fault(&health->crowded, "only %d shared mounts are probed, and %s is not", MOST_MOUNTS,
                      mount->path);
            continue;
        }
        if (!watch) {
            watch = g_new(Watch, 1);
            *watch = (Watch){health, mount};
            g_hash_table_insert(health->watches, (void *)mount, watch);
        }
        watch->mounted = TRUE;
    }
}

static gboolean on_round(void *data)
{
    Health *health = data;
    GHashTableIter watches;
    Watch *watch;
    for (g_hash_table_iter_init(&watches, health->watches);
         g_hash_table_iter_next(&watches, NULL, (void **)&watch);)
        watch->mounted = FALSE;
    choose_watches(health);
    gboolean all = health->rounds++ % IDLE_ROUNDS == 0 || health->roster->stays->len > 0;
    for (g_hash_table_iter_init(&watches, health->watches);
         g_hash_table_iter_next(&watches, NULL, (void **)&watch);) {
        if (!watch->mounted)
            g_hash_table_iter_remove(&watches);
        else if (watch->probe.pid)
            check(watch);
        else if (all || !watch->span || is_troubled(watch))
            probe_mount(watch);
    }
    return G_SOURCE_CONTINUE;
}

static guint interval_ms(const Health *health)
{
    return config_number(health->config, "health", "interval") / MILLISECOND_US;
}

static gboolean on_first_round(void *data)
{
    Health *health = data;
    health->timer = g_timeout_add(interval_ms(health), on_round, health);
    on_round(health);
    return G_SOURCE_REMOVE;
}

/* The first round comes at random, so that nodes which start together do not probe together. */
static void *health_open(Roster *roster, const Config *config, G_GNUC_UNUSED CaptureSettings *capture,
                         G_GNUC_UNUSED GError **error)
{
    if (!roster->schedulers || !roster->schedulers->type || !config_number(config, "health", "enabled"))
        return NULL;
    Health *health = g_new(Health, 1);
    *health = (Health){roster, config, .watches = g_hash_table_new_full(NULL, NULL, NULL, watch_free)};
    if (roster->state_directory) {
        g_autofree char *state = g_path_get_dirname(roster->state_directory);
        health->lock_directory = g_build_filename(state, PROBE_LOCKS, NULL);
    }
    health->timer = g_timeout_add((guint)(g_random_double() * interval_ms(health)), on_first_round, health);
    return health;
}

static void health_sample(void *self, Stay *stay, G_GNUC_UNUSED SampleRecord *job_sample,
                          G_GNUC_UNUSED gint64 time_us)
{
    Health *health = self;
    if (!health->node)
        health->node = g_strdup(stay->head->node);
}

static void health_close(void *self)
{
    Health *health = self;
    remove_source(&health->timer);
    g_hash_table_unref(health->watches);
    g_free(health->lock_directory);
    g_free(health->node);
    g_free(health);
}

const ObserverType health_observer = {probe_keys, health_open, .sample = health_sample,
                                      .close = health_close};

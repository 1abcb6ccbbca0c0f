#include "scheduler/gridengine/gridengine.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "scheduler/follower.h"
#include "scheduler/gridengine/accounting_line.h"
#include "scheduler/gridengine/active_job.h"
#include "scheduler/gridengine/node.h"
#include "scheduler/gridengine/poller.h"

typedef struct {
    SchedulerSettings settings;
    Cell *cell;
    Node *node;
    char *accounting_path; /* this and the rest are the master's */
    Attempts *attempts;
    Follower *follower;
    GridenginePoller *poller;
} Gridengine;

static const ConfigKey keys[] = {
    {"gridengine", "root", CONFIG_TEXT},
    {"gridengine", "cell", CONFIG_TEXT},
    {"gridengine", "controller", CONFIG_CHOICE, "auto", "auto yes no"},
    {"gridengine", "poll_interval", CONFIG_DURATION, "15s", "100ms"},
    {0},
};

static void *open_gridengine(const SchedulerSettings *settings, GError **error)
{
    Cell *cell = cell_find(settings->config, error);
    if (!cell)
        return NULL;
    Gridengine *engine = g_new(Gridengine, 1);
    *engine = (Gridengine){*settings, cell};
    engine->settings.node = g_intern_string(settings->node);
    engine->settings.state_directory = g_intern_string(settings->state_directory);
    engine->accounting_path = g_build_filename(cell->common, "accounting", NULL);
    return engine;
}

/* The parser's own count starts over with the agent. */
static gboolean number_attempt(void *attempts, const AccountingEntry *entry)
{
    attempts_number(attempts, entry->state);
    return TRUE;
}

static gboolean start_master(Gridengine *engine, GError **error)
{
    engine->attempts = attempts_new(engine->settings.state_directory);
    FollowerOptions options = {
        &gridengine_accounting, engine->accounting_path, TAIL_ROTATED,    engine->cell->cluster,
        "accounting",           number_attempt,          engine->attempts};
    return (engine->follower = follower_start(&engine->settings, options, error)) &&
           (engine->poller =
                gridengine_poller_start(&engine->settings, engine->cell, engine->attempts, error));
}

static gboolean is_master(const Gridengine *engine)
{
    const char *choice = config_text(engine->settings.config, "gridengine", "controller");
    return !engine->settings.node &&
           (g_str_equal(choice, "auto") ? cell_master_is(engine->cell, g_get_host_name())
                                        : g_str_equal(choice, "yes"));
}

static void describe(void *scheduler, HostRole *role)
{
    const Gridengine *engine = scheduler;
    const char *advice = "set root and cell in [gridengine] to the master's";
    g_autofree char *spool = cell_find_node_spool();
    role->is_controller = is_master(engine);
    role->node_daemon = "sge_execd";
    role->node_sends_spool = TRUE;
    if (spool)
        host_role_add_source(role, (SchedulerSource){spool, "running jobs", "restart sge_execd"});
    if (role->is_controller)
        host_role_add_source(role, (SchedulerSource){engine->accounting_path, "job states", advice, TRUE});
}

static gboolean try_queue(void *scheduler, int cancel, GError **error)
{
    return gridengine_poller_try(((Gridengine *)scheduler)->cell, cancel, error) ||
           error_advise(error, "see that sge_qmaster runs, and that qstat works here");
}

static gboolean start_gridengine(void *scheduler, GError **error)
{
    Gridengine *engine = scheduler;
    const Cell *cell = engine->cell;
    if (!(engine->node = node_start(&engine->settings, cell->cluster, error)))
        return FALSE;
    if (!is_master(engine)) {
        log_line("Grid Engine cluster %s: working as a node", cell->cluster);
        return TRUE;
    }
    if (!start_master(engine, error))
        return FALSE;
    log_line("Grid Engine cluster %s: watching %s and the queue", cell->cluster, engine->accounting_path);
    return TRUE;
}

static const char *cluster_of(void *scheduler)
{
    return ((Gridengine *)scheduler)->cell->cluster;
}

static gboolean locate(void *scheduler, const Launcher *shepherd, JobPlace *place)
{
    return node_locate(((Gridengine *)scheduler)->node, shepherd, place);
}

static char *find_cgroup(G_GNUC_UNUSED void *scheduler, const Launcher *shepherd, const char *cgroup)
{
    g_auto(ActivePath) path = {0};
    return active_path_parse(shepherd->directory, &path) ? active_path_find_cgroup(&path, cgroup) : NULL;
}

static gint64 find_gid(void *scheduler, const Launcher *shepherd)
{
    return node_find_gid(((Gridengine *)scheduler)->node, shepherd);
}

/* qrsh_starter runs the command of an interactive job or a parallel task. Its argument is the job's
 * directory. */
static gboolean owns_process(G_GNUC_UNUSED void *scheduler, G_GNUC_UNUSED const char *step, gint64 uid,
                             const char *executable, GBytes *arguments)
{
    g_auto(ActivePath) path = {0};
    const char *first = list_next(arguments, NULL);
    if (g_str_has_suffix(executable, "/qrsh_starter"))
        return first && active_path_parse(list_next(arguments, first), &path);
    return uid == 0 && g_str_has_suffix(executable, "/sge_coshepherd");
}

static void close_gridengine(void *scheduler)
{
    Gridengine *engine = scheduler;
    g_clear_pointer(&engine->poller, gridengine_poller_stop);
    g_clear_pointer(&engine->follower, follower_stop);
    g_clear_pointer(&engine->attempts, attempts_free);
    g_clear_pointer(&engine->node, node_stop);
    g_free(engine->accounting_path);
    cell_free(engine->cell);
    g_free(engine);
}

static const Descent descent = {
    .rules = (const LauncherRule[]){{"sge_shepherd", "sge_execd"}, {0}},
    .locate = locate,
    .find_cgroup = find_cgroup,
    .find_gid = find_gid,
};

const SchedulerType gridengine_scheduler = {
    .name = "gridengine",
    .keys = keys,
    .descent = &descent,
    .open = open_gridengine,
    .start = start_gridengine,
    .describe = describe,
    .try_queue = try_queue,
    .cluster = cluster_of,
    .owns_process = owns_process,
    .close = close_gridengine,
};

#include "scheduler/htcondor/htcondor.h"

#include "base/error.h"
#include "base/log.h"
#include "scheduler/htcondor/bulletin.h"
#include "scheduler/htcondor/job_ad.h"
#include "scheduler/htcondor/layout.h"
#include "scheduler/htcondor/schedd.h"
#include "scheduler/htcondor/starters.h"

typedef struct {
    SchedulerSettings settings;
    const char *cluster;
    CondorConf *conf;
    GPtrArray *schedds;
    Starters *starters;
    Bulletin *bulletin; /* NULL where HTCondor has no LOG */
} Condor;

static const ConfigKey keys[] = {
    {HTCONDOR_SCHEDULER, "conf", CONFIG_TEXT},
    {HTCONDOR_SCHEDULER, "cluster", CONFIG_TEXT, HTCONDOR_SCHEDULER},
    {HTCONDOR_SCHEDULER, "trust_schedd_names", CONFIG_BOOLEAN, "no"},
    {0},
};

/* A file that a removed installation has left behind is no reason to stop. */
static CondorConf *load_conf(const Config *config, GError **error)
{
    const char *named = config_text(config, HTCONDOR_SCHEDULER, "conf");
    const char *path = named ? named : condor_conf_find();
    g_autoptr(GError) fault = NULL;
    CondorConf *conf = path ? condor_conf_load(path, &fault) : NULL;
    if (fault && (named || fault->code != ERROR_NOT_FOUND))
        g_propagate_error(error, g_steal_pointer(&fault));
    return conf;
}

static void stop_schedd(void *schedd)
{
    schedd_stop(schedd);
}

static void *open_condor(const SchedulerSettings *settings, GError **error)
{
    CondorConf *conf = load_conf(settings->config, error);
    if (!conf)
        return NULL;
    Condor *condor = g_new(Condor, 1);
    *condor = (Condor){*settings, config_text(settings->config, HTCONDOR_SCHEDULER, "cluster"), conf,
                       g_ptr_array_new_with_free_func(stop_schedd)};
    condor->settings.node = g_intern_string(settings->node);
    condor->settings.state_directory = g_intern_string(settings->state_directory);
    return condor;
}

static gboolean start_condor(void *scheduler, GError **error)
{
    Condor *condor = scheduler;
    gboolean trusts = config_number(condor->settings.config, HTCONDOR_SCHEDULER, "trust_schedd_names") != 0;
    if (!(condor->starters = starters_start((NamingOptions){condor->conf, trusts}, error)))
        return FALSE;
    const char *logs = condor->conf->log_directory;
    if (logs && !(condor->bulletin = bulletin_start(logs, error)))
        return FALSE;
    g_autoptr(GString) watched = g_string_new(NULL);
    for (guint i = 0; !condor->settings.node && i < condor->conf->schedds->len; i++) {
        const ScheddConf *conf = condor->conf->schedds->pdata[i];
        Schedd *schedd = schedd_start(&condor->settings, conf, condor->cluster, error);
        if (!schedd)
            return FALSE;
        g_ptr_array_add(condor->schedds, schedd);
        g_string_append_printf(watched, "%s%s", i == 0 ? "watching " : " and ", conf->queue_log);
    }
    log_line("HTCondor cluster %s: %s", condor->cluster,
             watched->len > 0 ? watched->str : "working as a node");
    return TRUE;
}

static void describe(void *scheduler, HostRole *role)
{
    const Condor *condor = scheduler;
    const char *advice = "start condor_schedd, or set conf in [htcondor] to the file that it uses";
    role->is_controller = !condor->settings.node && condor->conf->schedds->len > 0;
    role->node_daemon = "condor_startd";
    for (guint i = 0; role->is_controller && i < condor->conf->schedds->len; i++) {
        const ScheddConf *conf = condor->conf->schedds->pdata[i];
        host_role_add_source(role, (SchedulerSource){conf->queue_log, "the queue", advice});
        if (conf->history)
            host_role_add_source(role, (SchedulerSource){conf->history, "ended jobs", advice, TRUE});
    }
}

static const char *cluster_of(void *scheduler)
{
    return ((Condor *)scheduler)->cluster;
}

static gboolean locate(void *scheduler, const Launcher *launcher, JobPlace *place)
{
    return starters_locate(((Condor *)scheduler)->starters, launcher, place);
}

static char *find_cgroup(void *scheduler, G_GNUC_UNUSED const Launcher *launcher, const char *path)
{
    const char *base = ((Condor *)scheduler)->conf->base_cgroup;
    return base ? condor_slot_cgroup(base, path) : NULL;
}

/* A job never runs as root or as HTCondor's own user, as docker's client does. */
static gboolean owns_process(void *scheduler, G_GNUC_UNUSED const char *step, gint64 uid,
                             const char *executable, GBytes *arguments)
{
    const CondorConf *conf = ((Condor *)scheduler)->conf;
    return uid == 0 || uid == conf->daemon_uid || condor_is_clean_up(executable, arguments) ||
           (conf->libexec && condor_is_transfer_plugin(conf->libexec, arguments));
}

static void publish(void *scheduler, NodeSummary *summary)
{
    const Condor *condor = scheduler;
    if (condor->bulletin)
        bulletin_post(condor->bulletin, summary);
    else
        node_summary_free(summary);
}

static NodeSummary *recall(void *scheduler)
{
    const Condor *condor = scheduler;
    gboolean is_current;
    return condor->bulletin ? bulletin_read(condor->conf->log_directory, &is_current, NULL) : NULL;
}

static void close_condor(void *scheduler)
{
    Condor *condor = scheduler;
    g_ptr_array_unref(condor->schedds);
    g_clear_pointer(&condor->starters, starters_stop);
    g_clear_pointer(&condor->bulletin, bulletin_stop);
    condor_conf_free(condor->conf);
    g_free(condor);
}

static const LauncherRule rules[] = {
    {"condor_starter", "condor_startd"},
    {"condor_starter", "condor_schedd"},
    {0},
};

static const Descent descent = {rules, .locate = locate, .find_cgroup = find_cgroup, .reuses_cgroups = TRUE};

const SchedulerType htcondor_scheduler = {
    .name = HTCONDOR_SCHEDULER,
    .keys = keys,
    .descent = &descent,
    .open = open_condor,
    .start = start_condor,
    .describe = describe,
    .cluster = cluster_of,
    .owns_process = owns_process,
    .publish = publish,
    .recall = recall,
    .close = close_condor,
};

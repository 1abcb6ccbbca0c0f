#include "scheduler/pbs/pbs.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "scheduler/follower.h"
#include "scheduler/pbs/accounting.h"
#include "scheduler/pbs/cgroups.h"
#include "scheduler/pbs/openpbs_spool.h"
#include "scheduler/pbs/torque_spool.h"
#include "scheduler/plain_cgroups.h"
#include "scheduler/variables.h"

#define RESCAN_US (15 * SECOND_US)

typedef struct {
    SchedulerSettings settings;
    PbsConf *conf;
    CgroupAnchor anchors[PBS_ANCHOR_ROOM];
    char *spool_path;
    char *log_path;
    char *node;
    OpenPbsNode on_node;
    Spool *spool;
    Follower *follower;
} Pbs;

static const ConfigKey keys[] = {
    {"pbs", "conf", CONFIG_TEXT},
    {"pbs", "torque_home", CONFIG_TEXT},
    {"pbs", "cluster", CONFIG_TEXT},
    {"pbs", "controller", CONFIG_CHOICE, "auto", "auto yes no"},
    {"pbs", "cgroup_controller", CONFIG_CHOICE, "auto", CGROUP_CONTROLLERS},
    {0},
};

static void *open_pbs(const SchedulerSettings *settings, GError **error)
{
    static gboolean told;
    const Config *config = settings->config;
    GError *fault = NULL;
    PbsConf *conf = pbs_conf_load(config, &fault);
    variables_refuse(fault, config_text(config, "pbs", "conf") || config_text(config, "pbs", "torque_home"),
                     &told, error);
    if (!conf)
        return NULL;
    Pbs *pbs = g_new(Pbs, 1);
    *pbs = (Pbs){*settings, conf};
    pbs->settings.state_directory = g_intern_string(settings->state_directory);
    pbs->spool_path = conf->is_torque ? g_build_filename(conf->home, "server_priv/jobs", NULL)
                                      : g_build_filename(conf->node_home, "mom_priv/jobs", NULL);
    pbs->log_path = g_build_filename(conf->home, "server_priv/accounting", NULL);
    const char *host = g_get_host_name();
    pbs->node = settings->node ? g_strdup(settings->node) : g_strndup(host, strcspn(host, "."));
    pbs_set_anchors(pbs->anchors, conf);
    plain_cgroups_choose(pbs->anchors, config_text(config, "pbs", "cgroup_controller"));
    return pbs;
}

/* Torque's line for a new job names only its queue. OpenPBS's nodes prove who owns a script. */
static gboolean amend(void *data, const AccountingEntry *entry)
{
    JobStateRecord *job = entry->state;
    const Pbs *pbs = data;
    if (!pbs->conf->is_torque && !job->submission_job)
        job->submission_job = g_strdup(job->head.job);
    if (pbs->conf->is_torque && job->source == STATE_FROM_LOG)
        torque_spool_vouch(pbs->spool_path, entry->logged_id, job);
    g_free(job->head.cluster);
    job->head.cluster = g_strdup(pbs->conf->cluster);
    g_free(job->scheduler);
    job->scheduler = g_strdup(pbs->conf->is_torque ? TORQUE_NAME : pbs_scheduler.name);
    return job->submitted_us != UNKNOWN;
}

static gboolean is_controller(const Pbs *pbs)
{
    const char *choice = config_text(pbs->settings.config, "pbs", "controller");
    return !pbs->settings.node &&
           (g_str_equal(choice, "auto") ? pbs->conf->is_server : g_str_equal(choice, "yes"));
}

static gboolean has_spool(const Pbs *pbs)
{
    return pbs->conf->is_torque ? is_controller(pbs) : pbs->conf->is_node;
}

static void describe(void *scheduler, HostRole *role)
{
    const Pbs *pbs = scheduler;
    const char *advice = pbs->conf->is_torque ? "set torque_home in [pbs] to the server's home"
                                              : "set conf in [pbs] to the pbs.conf with the right PBS_HOME";
    role->is_controller = is_controller(pbs);
    role->node_daemon = "pbs_mom";
    role->node_sends_spool = !pbs->conf->is_torque && pbs->conf->is_node;
    if (has_spool(pbs))
        host_role_add_source(role, (SchedulerSource){pbs->spool_path, "job scripts", advice});
    if (role->is_controller)
        host_role_add_source(role, (SchedulerSource){pbs->log_path, "job states", advice, TRUE});
}

static gboolean start_pbs(void *scheduler, GError **error)
{
    Pbs *pbs = scheduler;
    const PbsConf *conf = pbs->conf;
    gboolean is_server = is_controller(pbs);
    if (!conf->is_torque)
        pbs->on_node = (OpenPbsNode){pbs->node, pbs->anchors, pbs_node_jobs_new(pbs->spool_path)};

    SpoolOptions spool = {pbs->spool_path, conf->cluster, RESCAN_US, .data = &pbs->on_node};
    const SpoolLayout *layout = conf->is_torque ? &torque_spool_layout : &openpbs_spool_layout;
    if (has_spool(pbs) && !(pbs->spool = spool_start(&pbs->settings, layout, spool, error)))
        return FALSE;
    FollowerOptions log = {&pbs_accounting, pbs->log_path, TAIL_DAILY, conf->cluster,
                           "accounting",    amend,         pbs};
    if (is_server && !(pbs->follower = follower_start(&pbs->settings, log, error)))
        return FALSE;
    log_line("%s cluster %s: %s%s%s%s", layout->scheduler, conf->cluster,
             is_server ? "following " : "working as a node", is_server ? pbs->log_path : "",
             pbs->spool ? " and watching " : "", pbs->spool ? pbs->spool_path : "");
    return TRUE;
}

static const char *cluster_of(void *scheduler)
{
    return ((Pbs *)scheduler)->conf->cluster;
}

static const CgroupAnchor *anchors_of(void *scheduler)
{
    return ((Pbs *)scheduler)->anchors;
}

static gboolean locate(void *scheduler, const char *path, JobPlace *place)
{
    return pbs_locate(((Pbs *)scheduler)->anchors, path, place);
}

static char *name_job(void *scheduler, const char *directory)
{
    const Pbs *pbs = scheduler;
    return pbs->on_node.jobs ? pbs_node_jobs_name(pbs->on_node.jobs, strrchr(directory, '/') + 1) : NULL;
}

/* The daemon's child takes the user's uid before it becomes the job, and so does pbs_demux. */
static gboolean owns_process(G_GNUC_UNUSED void *scheduler, G_GNUC_UNUSED const char *step, gint64 uid,
                             const char *executable, G_GNUC_UNUSED GBytes *arguments)
{
    return plain_cgroups_is_program(executable, (const char *const[]){"pbs_mom", "pbs_demux", NULL}) ||
           (uid == 0 && plain_cgroups_is_program(executable, (const char *const[]){"pbs_python", NULL}));
}

static void close_pbs(void *scheduler)
{
    Pbs *pbs = scheduler;
    g_clear_pointer(&pbs->follower, follower_stop);
    g_clear_pointer(&pbs->spool, spool_stop);
    g_clear_pointer(&pbs->on_node.jobs, pbs_node_jobs_free);
    g_free(pbs->spool_path);
    g_free(pbs->log_path);
    g_free(pbs->node);
    pbs_conf_free(pbs->conf);
    g_free(pbs);
}

const SchedulerType pbs_scheduler = {
    .name = "pbs",
    .keys = keys,
    .open = open_pbs,
    .start = start_pbs,
    .describe = describe,
    .cluster = cluster_of,
    .anchors = anchors_of,
    .locate = locate,
    .name_job = name_job,
    .owns_process = owns_process,
    .close = close_pbs,
};

#include "scheduler/slurm/slurm.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "scheduler/slurm/cgroups.h"
#include "scheduler/slurm/conf.h"
#include "scheduler/slurm/poller.h"
#include "scheduler/slurm/queue.h"
#include "scheduler/slurm/spool.h"

#define RESCAN_US (15 * SECOND_US)

typedef struct {
    SchedulerSettings settings;
    SlurmConf *conf;
    CgroupAnchor *anchors;
    Spool *spool;
    SlurmPoller *poller;
} Slurm;

static const ConfigKey keys[] = {
    {"slurm", "conf", CONFIG_TEXT},
    {"slurm", "controller", CONFIG_CHOICE, "auto", "auto yes no"},
    {"slurm", "poll_interval", CONFIG_DURATION, "5s", "100ms"},
    {0},
};

static void *open_slurm(const SchedulerSettings *settings, GError **error)
{
    const char *path = config_text(settings->config, "slurm", "conf");
    if (!path)
        path = slurm_conf_find();
    SlurmConf *conf = path ? slurm_conf_load(path, error) : NULL;
    if (!conf)
        return NULL;
    Slurm *slurm = g_new(Slurm, 1);
    *slurm = (Slurm){*settings, conf, slurm_anchors_new(conf, cgroup_is_unified(), settings->node)};
    slurm->settings.node = g_intern_string(settings->node);
    slurm->settings.state_directory = g_intern_string(settings->state_directory);
    return slurm;
}

static gboolean start_controller(Slurm *slurm, int rank, GError **error)
{
    SpoolOptions options = {slurm->conf->spool, slurm->conf->cluster, RESCAN_US};
    slurm->spool = spool_start(&slurm->settings, &slurm_spool_layout, options, error);
    if (!slurm->spool)
        return FALSE;
    gint64 interval_us = config_number(slurm->settings.config, "slurm", "poll_interval");
    slurm->poller = slurm_poller_start(&slurm->settings, slurm->conf, rank, interval_us, error);
    return slurm->poller != NULL;
}

/* `rank` is -1 unless slurm.conf made it one. */
static gboolean is_controller(const Slurm *slurm, int *rank)
{
    const char *choice = config_text(slurm->settings.config, "slurm", "controller");
    *rank = g_str_equal(choice, "auto") ? slurm_conf_controller_rank(slurm->conf, g_get_host_name()) : -1;
    return !slurm->settings.node && (*rank >= 0 || g_str_equal(choice, "yes"));
}

static void describe(void *scheduler, HostRole *role)
{
    const Slurm *slurm = scheduler;
    int rank;
    role->is_controller = is_controller(slurm, &rank);
    role->node_daemon = "slurmd";
    if (!slurm->anchors[0].text)
        role->no_cgroups =
            "set ProctrackType=proctrack/cgroup in slurm.conf, and restart Slurm and the agent";
    if (role->is_controller)
        host_role_add_source(
            role, (SchedulerSource){
                      slurm->conf->spool, "job scripts",
                      "mount StateSaveLocation here, or set conf in [slurm] to the controller's slurm.conf"});
}

static void ignore_job(G_GNUC_UNUSED void *data, G_GNUC_UNUSED JobStateRecord *job)
{
}

static gboolean try_queue(void *scheduler, int cancel, GError **error)
{
    return slurm_queue_ask(&(SlurmClient){((Slurm *)scheduler)->conf, cancel}, ignore_job, NULL, error) ||
           error_advise(error, "see that slurmctld and munged run, and that squeue works here");
}

static gboolean start_slurm(void *scheduler, GError **error)
{
    Slurm *slurm = scheduler;
    const SlurmConf *conf = slurm->conf;
    int rank;
    const char *caveat =
        slurm->anchors[0].text ? "" : "; jobs have no cgroups to record (set ProctrackType=proctrack/cgroup)";

    if (!is_controller(slurm, &rank)) {
        log_line("Slurm cluster %s: working as a node%s", conf->cluster, caveat);
        return TRUE;
    }
    if (!start_controller(slurm, rank, error))
        return FALSE;
    log_line("Slurm cluster %s: watching %s and the queue%s", conf->cluster, conf->spool, caveat);
    return TRUE;
}

static const char *cluster_of(void *scheduler)
{
    return ((Slurm *)scheduler)->conf->cluster;
}

static const CgroupAnchor *anchors_of(void *scheduler)
{
    return ((Slurm *)scheduler)->anchors;
}

static gboolean locate(void *scheduler, const char *path, JobPlace *place)
{
    return slurm_locate(path, ((Slurm *)scheduler)->settings.node, place);
}

static char *name_job(G_GNUC_UNUSED void *scheduler, const char *directory)
{
    return slurm_name_job(directory, "/proc");
}

static gboolean owns_process(G_GNUC_UNUSED void *scheduler, const char *step, gint64 uid,
                             const char *executable, GBytes *arguments)
{
    return slurm_owns_process(step, uid, executable, arguments);
}

static void close_slurm(void *scheduler)
{
    Slurm *slurm = scheduler;
    g_clear_pointer(&slurm->poller, slurm_poller_stop);
    g_clear_pointer(&slurm->spool, spool_stop);
    slurm_conf_free(slurm->conf);
    g_free(slurm->anchors);
    g_free(slurm);
}

const SchedulerType slurm_scheduler = {
    .name = "slurm",
    .keys = keys,
    .keepers = (const char *const[]){"slurmstepd", "sleep", NULL},
    .open = open_slurm,
    .start = start_slurm,
    .describe = describe,
    .try_queue = try_queue,
    .cluster = cluster_of,
    .anchors = anchors_of,
    .locate = locate,
    .name_job = name_job,
    .owns_process = owns_process,
    .close = close_slurm,
};

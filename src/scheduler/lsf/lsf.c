#include "scheduler/lsf/lsf.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "scheduler/follower.h"
#include "scheduler/log_values.h"
#include "scheduler/lsf/accounting.h"
#include "scheduler/lsf/conf.h"
#include "scheduler/lsf/spool.h"
#include "scheduler/plain_cgroups.h"
#include "scheduler/variables.h"

#define RESCAN_US (15 * SECOND_US)
#define ANCHOR                                                                                               \
    {                                                                                                        \
        .text = "lsf", .match = ANCHOR_EXACT                                                                 \
    }

typedef struct {
    SchedulerSettings settings;
    LsfConf *conf;
    CgroupAnchor anchors[2];
    char *spool_path;
    char *log_path;
    Spool *spool;
    Follower *follower;
} Lsf;

static const ConfigKey keys[] = {
    {"lsf", "conf", CONFIG_TEXT},
    {"lsf", "cluster", CONFIG_TEXT},
    {"lsf", "controller", CONFIG_CHOICE, "auto", "auto yes no"},
    {"lsf", "cgroup_controller", CONFIG_CHOICE, "auto", CGROUP_CONTROLLERS},
    {0},
};

static void *open_lsf(const SchedulerSettings *settings, GError **error)
{
    static gboolean told;
    GError *fault = NULL;
    LsfConf *conf = lsf_conf_load(settings->config, g_get_host_name(), &fault);
    variables_refuse(fault, config_text(settings->config, "lsf", "conf") != NULL, &told, error);
    if (!conf)
        return NULL;
    Lsf *lsf = g_new(Lsf, 1);
    *lsf = (Lsf){*settings, conf, {ANCHOR}};
    lsf->settings.state_directory = g_intern_string(settings->state_directory);
    if (conf->log_directory) {
        lsf->spool_path = g_build_filename(conf->log_directory, "info", NULL);
        lsf->log_path = g_build_filename(conf->log_directory, "lsb.acct", NULL);
    }
    plain_cgroups_choose(lsf->anchors, config_text(settings->config, "lsf", "cgroup_controller"));
    return lsf;
}

static gboolean start_master(Lsf *lsf, GError **error)
{
    const LsfConf *conf = lsf->conf;
    if (!conf->log_directory)
        return fail(error, ERROR_INVALID,
                    "lsf.conf has no LSB_SHAREDIR (set conf in [lsf] to the one that has)");
    SpoolOptions spool = {lsf->spool_path, conf->cluster, RESCAN_US};
    FollowerOptions log = {&lsf_accounting, lsf->log_path, TAIL_ROTATED, conf->cluster, "accounting"};
    if (!(lsf->spool = spool_start(&lsf->settings, &lsf_spool_layout, spool, error)) ||
        !(lsf->follower = follower_start(&lsf->settings, log, error)))
        return FALSE;
    log_line("LSF cluster %s: following %s and watching %s", conf->cluster, lsf->log_path, lsf->spool_path);
    return TRUE;
}

static gboolean is_controller(const Lsf *lsf)
{
    const char *choice = config_text(lsf->settings.config, "lsf", "controller");
    return !lsf->settings.node &&
           (g_str_equal(choice, "auto") ? lsf->conf->is_master : g_str_equal(choice, "yes"));
}

static void describe(void *scheduler, HostRole *role)
{
    const Lsf *lsf = scheduler;
    const char *advice = "set conf in [lsf] to the lsf.conf with the right LSB_SHAREDIR, and mount that here";
    role->is_controller = is_controller(lsf);
    role->node_daemon = "sbatchd";
    if (!role->is_controller)
        return;
    host_role_add_source(role, (SchedulerSource){lsf->spool_path, "job scripts", advice});
    host_role_add_source(role, (SchedulerSource){lsf->log_path, "job states", advice, TRUE});
}

static gboolean start_lsf(void *scheduler, GError **error)
{
    Lsf *lsf = scheduler;
    if (is_controller(lsf))
        return start_master(lsf, error);
    log_line("LSF cluster %s: working as a node", lsf->conf->cluster);
    return TRUE;
}

static const char *cluster_of(void *scheduler)
{
    return ((Lsf *)scheduler)->conf->cluster;
}

static const CgroupAnchor *anchors_of(void *scheduler)
{
    return ((Lsf *)scheduler)->anchors;
}

static char *read_names(char *const *names, guint *count, G_GNUC_UNUSED gboolean *provisional)
{
    if (!names[1] || !names[2] || !g_str_has_prefix(names[2], "job."))
        return NULL;
    const char *rest = names[2] + strlen("job.");
    gint64 id = log_take_number(&rest), index = UNKNOWN;
    if (*rest == '[') {
        rest++;
        if ((index = log_take_number(&rest)) == UNKNOWN || *rest++ != ']')
            return NULL;
    }
    *count = 3;
    return id != UNKNOWN && *rest == '.' ? log_job_id(id, index > 0 ? index : UNKNOWN) : NULL;
}

gboolean lsf_locate(const char *cluster, const char *path, JobPlace *place)
{
    g_autofree char *own = g_strdup_printf("/lsf/%s/job.", cluster);
    if (!plain_cgroups_locate((const CgroupAnchor[]){ANCHOR, {0}}, read_names, path, place))
        return FALSE;
    if (strstr(place->job_path, own))
        return TRUE;
    job_place_clear(place);
    return FALSE;
}

static gboolean locate(void *scheduler, const char *path, JobPlace *place)
{
    return lsf_locate(cluster_of(scheduler), path, place);
}

/* Both take the user's uid before they start the job. */
static gboolean owns_process(G_GNUC_UNUSED void *scheduler, G_GNUC_UNUSED const char *step,
                             G_GNUC_UNUSED gint64 uid, const char *executable,
                             G_GNUC_UNUSED GBytes *arguments)
{
    return plain_cgroups_is_program(executable, (const char *const[]){"sbatchd", "res", NULL});
}

static void close_lsf(void *scheduler)
{
    Lsf *lsf = scheduler;
    g_clear_pointer(&lsf->follower, follower_stop);
    g_clear_pointer(&lsf->spool, spool_stop);
    g_free(lsf->spool_path);
    g_free(lsf->log_path);
    lsf_conf_free(lsf->conf);
    g_free(lsf);
}

const SchedulerType lsf_scheduler = {
    .name = "lsf",
    .keys = keys,
    .open = open_lsf,
    .start = start_lsf,
    .describe = describe,
    .cluster = cluster_of,
    .anchors = anchors_of,
    .locate = locate,
    .owns_process = owns_process,
    .close = close_lsf,
};

/* What jobtrail needs of slurm.conf. Reading it calls no Slurm command and no name service. */
#pragma once

#include <glib.h>

typedef struct {
    char *path;
    char *cluster;
    char *spool;            /* StateSaveLocation */
    GPtrArray *controllers; /* the primary first; each is a host, or several between commas */
    char *pid_file;
    gint64 min_job_age_us; /* how long an ended job stays in the queue; 0 is for ever */
    gboolean has_accounting;
    char *completion_log;      /* NULL without jobcomp/filetxt */
    gboolean cgroup_tracking;  /* proctrack/cgroup */
    gboolean cgroup_gathering; /* jobacct_gather/cgroup */
    gboolean cgroup_tasks;     /* task/cgroup */
} SlurmConf;

/* $SLURM_CONF, or else the first of the usual places that has the file, or else NULL. */
const char *slurm_conf_find(void);

SlurmConf *slurm_conf_load(const char *path, GError **error);
void slurm_conf_free(SlurmConf *conf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlurmConf, slurm_conf_free)

/* The place of `host` among the controllers, 0 for the primary, or -1. */
int slurm_conf_controller_rank(const SlurmConf *conf, const char *host);

/* Whether the controller of that rank, on this host, is the one in charge now. Reads the spool. */
gboolean slurm_conf_is_in_charge(const SlurmConf *conf, int rank);

/* Which of Torque and OpenPBS is on this host, and in which roles. PBS Professional is like OpenPBS. */
#pragma once

#include "base/config.h"

typedef struct {
    gboolean is_torque;
    char *home;
    char *node_home; /* where OpenPBS has mom_priv */
    char *cluster;
    gboolean is_server;
    gboolean is_node;
    char *cgroup_prefix; /* of OpenPBS's hook, if its configuration is here */
} PbsConf;

/* Returns NULL, with no error, if neither is here. */
PbsConf *pbs_conf_load(const Config *config, GError **error);
void pbs_conf_free(PbsConf *conf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PbsConf, pbs_conf_free)

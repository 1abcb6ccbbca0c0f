/* What lsf.conf and the files beside it say. */
#pragma once

#include "base/config.h"

typedef struct {
    char *cluster;
    char *log_directory; /* LSB_SHAREDIR/CLUSTER/logdir; NULL if lsf.conf does not say */
    gboolean is_master;  /* this host is one of the candidates */
} LsfConf;

/* Returns NULL, with no error, if LSF is not here. */
LsfConf *lsf_conf_load(const Config *config, const char *host, GError **error);
void lsf_conf_free(LsfConf *conf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LsfConf, lsf_conf_free)

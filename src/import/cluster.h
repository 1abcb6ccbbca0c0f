/* The cluster that an import is about, where its files do not say. */
#pragma once

#include "import/import.h"
#include "scheduler/slurm/conf.h"

/* This host's slurm.conf. */
SlurmConf *import_slurm_conf(const ImportRequest *request, GError **error);

/* The request's cluster, or else the one in slurm.conf. Fails with ERROR_USAGE. */
char *import_cluster(const ImportRequest *request, GError **error);

#include "import/cluster.h"

#include "base/error.h"

SlurmConf *import_slurm_conf(const ImportRequest *request, GError **error)
{
    const char *path = config_text(request->config, "slurm", "conf");
    if (!path)
        path = slurm_conf_find();
    if (path)
        return slurm_conf_load(path, error);
    fail(error, ERROR_NOT_FOUND, "this host has no slurm.conf (set SLURM_CONF, or conf in [slurm])");
    return NULL;
}

char *import_cluster(const ImportRequest *request, GError **error)
{
    g_autoptr(SlurmConf) conf = request->cluster ? NULL : import_slurm_conf(request, NULL);
    if (!request->cluster && !conf)
        fail(error, ERROR_USAGE,
             "the files do not name their cluster, and this host is in none (give --cluster)");
    return g_strdup(conf ? conf->cluster : request->cluster);
}

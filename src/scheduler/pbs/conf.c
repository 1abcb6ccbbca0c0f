#include "scheduler/pbs/conf.h"

#include "base/error.h"
#include "base/files.h"
#include "record/json.h"
#include "scheduler/log_values.h"
#include "scheduler/pbs/attributes.h"
#include "scheduler/variables.h"

static gboolean has(const char *home, const char *name)
{
    g_autofree char *path = g_build_filename(home, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *read_cgroup_prefix(const char *home)
{
    g_autofree char *path = g_build_filename(home, "mom_priv/hooks/pbs_cgroups.CF", NULL);
    g_autoptr(json_t) settings = json_load_file(path, 0, NULL);
    return log_text(json_get_text(settings, "cgroup_prefix"));
}

static PbsConf *load_openpbs(const char *path, GError **error)
{
    g_autoptr(GHashTable) variables = variables_load(path, error);
    if (!variables)
        return NULL;
    const char *home = g_hash_table_lookup(variables, "PBS_HOME");
    const char *server = g_hash_table_lookup(variables, "PBS_SERVER");
    const char *mom_home = g_hash_table_lookup(variables, "PBS_MOM_HOME");
    PbsConf *conf = g_new0(PbsConf, 1);
    conf->home = g_strdup(home ? home : "/var/spool/pbs");
    conf->node_home = g_strdup(mom_home ? mom_home : conf->home);
    conf->cluster = server ? pbs_cluster_of(server) : NULL;
    conf->is_server = log_number(g_hash_table_lookup(variables, "PBS_START_SERVER")) > 0;
    conf->is_node = log_number(g_hash_table_lookup(variables, "PBS_START_MOM")) > 0;
    conf->cgroup_prefix = conf->is_node ? read_cgroup_prefix(conf->node_home) : NULL;
    return conf;
}

static PbsConf *load_torque(const char *home, GError **error)
{
    g_autofree char *path = g_build_filename(home, "server_name", NULL);
    char server[1024];
    if (file_read_small(AT_FDCWD, path, server, sizeof server) < 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    PbsConf *conf = g_new0(PbsConf, 1);
    conf->is_torque = TRUE;
    conf->home = g_strdup(home);
    conf->cluster = pbs_cluster_of(g_strchug(server));
    conf->is_server = has(home, "server_priv/jobs");
    return conf;
}

static const char *find_torque(void)
{
    const char *const homes[] = {"/var/spool/torque", "/var/lib/torque", "/var/spool/pbs"};
    for (gsize i = 0; i < G_N_ELEMENTS(homes); i++) {
        if (has(homes[i], "server_name"))
            return homes[i];
    }
    return NULL;
}

static PbsConf *find(const Config *config, GError **error)
{
    const char *path = config_text(config, "pbs", "conf"), *home = config_text(config, "pbs", "torque_home");
    if (!path && !home)
        path = variables_find((const char *const[]){g_getenv("PBS_CONF_FILE") ?: "", "/etc/pbs.conf", NULL});
    if (!path && !home)
        home = find_torque();
    return path ? load_openpbs(path, error) : home ? load_torque(home, error) : NULL;
}

PbsConf *pbs_conf_load(const Config *config, GError **error)
{
    g_autoptr(PbsConf) conf = find(config, error);
    if (!conf)
        return NULL;
    if (config_text(config, "pbs", "cluster")) {
        g_free(conf->cluster);
        conf->cluster = log_text(config_text(config, "pbs", "cluster"));
    }
    if (conf->cluster)
        return g_steal_pointer(&conf);
    fail(error, ERROR_INVALID, "%s names no server (set cluster in [pbs])",
         conf->is_torque ? "Torque's file server_name" : "pbs.conf");
    return NULL;
}

void pbs_conf_free(PbsConf *conf)
{
    g_free(conf->home);
    g_free(conf->node_home);
    g_free(conf->cluster);
    g_free(conf->cgroup_prefix);
    g_free(conf);
}

#include "scheduler/lsf/conf.h"

#include <string.h>

#include "base/error.h"
#include "scheduler/log_values.h"
#include "scheduler/variables.h"

#define CLUSTER_FILE "lsf.cluster."

static char *find_conf(const Config *config)
{
    if (config_text(config, "lsf", "conf"))
        return g_strdup(config_text(config, "lsf", "conf"));
    const char *directory = g_getenv("LSF_ENVDIR");
    g_autofree char *named = directory ? g_build_filename(directory, "lsf.conf", NULL) : g_strdup("");
    return g_strdup(variables_find((const char *const[]){
        named, "/etc/lsf.conf", "/opt/ibm/lsfsuite/lsf/conf/lsf.conf", "/opt/ibm/lsf/conf/lsf.conf",
        "/opt/lsf/conf/lsf.conf", "/usr/share/lsf/conf/lsf.conf", NULL}));
}

/* Beside lsf.cluster.NAME there may be copies of it, and the files of other clusters. Only this cluster has a
 * log directory, but that is on shared storage, and is looked for only where the names leave a doubt. */
static char *find_cluster(const char *directory, const char *share)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (g_str_has_prefix(name, CLUSTER_FILE) && name[strlen(CLUSTER_FILE)])
            g_ptr_array_add(names, g_strdup(name + strlen(CLUSTER_FILE)));
    }
    gboolean in_doubt = names->len > 1;
    for (guint i = names->len; in_doubt && share && i-- > 0;) {
        g_autofree char *path = g_build_filename(share, names->pdata[i], "logdir", NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_DIR))
            g_ptr_array_remove_index(names, i);
    }
    return names->len == 1 ? g_strdup(names->pdata[0]) : NULL;
}

static gboolean lists_host(const char *list, const char *host)
{
    g_auto(GStrv) names = g_strsplit_set(list ? list : "", " \t", -1);
    gsize length = strcspn(host, ".");
    for (char **name = names; *name; name++) {
        if (strcspn(*name, ".") == length && g_ascii_strncasecmp(*name, host, length) == 0)
            return TRUE;
    }
    return FALSE;
}

LsfConf *lsf_conf_load(const Config *config, const char *host, GError **error)
{
    g_autofree char *path = find_conf(config);
    g_autoptr(GHashTable) variables = path ? variables_load(path, error) : NULL;
    if (!variables)
        return NULL;
    const char *share = g_hash_table_lookup(variables, "LSB_SHAREDIR");
    const char *named = g_hash_table_lookup(variables, "LSF_CONFDIR");
    g_autofree char *directory = named ? g_strdup(named) : g_path_get_dirname(path);
    char *cluster = log_text(config_text(config, "lsf", "cluster"));
    if (!cluster && !(cluster = find_cluster(directory, share))) {
        fail(error, ERROR_INVALID, "%s does not have just one " CLUSTER_FILE "NAME (set cluster in [lsf])",
             directory);
        return NULL;
    }
    LsfConf *conf = g_new(LsfConf, 1);
    *conf = (LsfConf){cluster, share ? g_build_filename(share, cluster, "logdir", NULL) : NULL,
                      lists_host(g_hash_table_lookup(variables, "LSF_MASTER_LIST"), host)};
    return conf;
}

void lsf_conf_free(LsfConf *conf)
{
    g_free(conf->cluster);
    g_free(conf->log_directory);
    g_free(conf);
}

/* What HTCondor's configuration says of this host. Its language has conditions, templates and commands, so
 * condor_config_val is asked. */
#pragma once

#include <glib.h>

typedef struct {
    char *daemon; /* as in DAEMON_LIST */
    char *spool;
    char *queue_log;
    char *history;    /* NULL if it keeps none */
    char *ad_file;    /* where it publishes its own ad; may be NULL */
    char *local_name; /* on its command line; NULL for none */
} ScheddConf;

typedef struct {
    GPtrArray *schedds;  /* ScheddConf */
    char *log_directory; /* may be NULL */
    char *starter_log;   /* to which each starter adds its own ending; this and the next three may be NULL */
    char *startd_history;
    char *libexec;
    char *base_cgroup;
    GPtrArray *execute_directories;
    gint64 daemon_uid; /* the owner of its logs, or 0 */
} CondorConf;

/* The main file, or NULL if HTCondor is not here. */
const char *condor_conf_find(void);

/* Fails with ERROR_NOT_FOUND if there is no such file, or no condor_config_val. */
CondorConf *condor_conf_load(const char *path, GError **error);
void condor_conf_free(CondorConf *conf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CondorConf, condor_conf_free)

/* The name that the schedd has published, or NULL while it is not running. */
char *schedd_conf_read_name(const ScheddConf *schedd);

#include "scheduler/htcondor/conf.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "scheduler/htcondor/classad.h"

#define TOOL "condor_config_val"
#define DEADLINE_US (30 * SECOND_US)
#define LIST_SEPARATORS ", \t"

typedef struct {
    const char *tool;
    const char *path;
} Source;

const char *condor_conf_find(void)
{
    const char *const places[] = {g_getenv("CONDOR_CONFIG"), "/etc/condor/condor_config",
                                  "/usr/local/etc/condor_config"};
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        if (places[i] && g_file_test(places[i], G_FILE_TEST_IS_REGULAR))
            return places[i];
    }
    return NULL;
}

/* Settings are lines of NAME = value, and so read as an ad whose expressions are plain text. */
static ClassAd *read_file(const char *path)
{
    g_autoptr(GBytes) text = path ? file_read(AT_FDCWD, path, MIB) : NULL;
    return classad_parse(text && g_bytes_get_size(text) > 0 ? g_bytes_get_data(text, NULL) : "");
}

static char *setting(const ClassAd *settings, const char *name)
{
    const char *value = classad_expression(settings, name);
    return value && *value ? g_strdup(value) : NULL;
}

static char *find_tool(const char *path)
{
    g_autoptr(ClassAd) settings = read_file(path);
    g_autofree char *release = setting(settings, "RELEASE_DIR");
    g_autofree char *tool = release ? g_build_filename(release, "bin", TOOL, NULL) : NULL;
    return tool && *tool == '/' && access(tool, X_OK) == 0 ? g_steal_pointer(&tool)
                                                           : g_find_program_in_path(TOOL);
}

/* The settings whose names match, as that daemon sees them. */
static char *dump(const Source *source, const char *subsystem, const char *local_name, const char *pattern,
                  GError **error)
{
    g_autofree char *variable = g_strconcat("CONDOR_CONFIG=", source->path, NULL);
    const char *arguments[] = {
        source->tool, "-subsystem", subsystem, "-expand", "-dump", pattern, local_name ? "-local-name" : NULL,
        local_name,   NULL};
    const char *environment[] = {variable, "PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL};
    g_autoptr(GString) output = g_string_new(NULL);
    if (!child_run(&(ChildCommand){arguments, environment, DEADLINE_US, 16 * MIB, -1}, child_gather, output,
                   error))
        return NULL;
    return g_string_free(g_steal_pointer(&output), FALSE);
}

static void schedd_free(void *pointer)
{
    ScheddConf *schedd = pointer;
    g_free(schedd->daemon);
    g_free(schedd->spool);
    g_free(schedd->queue_log);
    g_free(schedd->history);
    g_free(schedd->ad_file);
    g_free(schedd->local_name);
    g_free(schedd);
}

static char *local_name_of(const ClassAd *master, const char *daemon)
{
    g_autofree char *name = g_strconcat(daemon, "_ARGS", NULL), *arguments = setting(master, name);
    const char *value = arguments ? strstr(arguments, "-local-name") : NULL;
    if (!value)
        return g_ascii_strcasecmp(daemon, "SCHEDD") == 0 ? NULL : g_strdup(daemon);
    value += strcspn(value, " \t");
    value += strspn(value, " \t");
    return g_strndup(value, strcspn(value, " \t\""));
}

static gboolean add_schedd(CondorConf *conf, const Source *source, const ClassAd *master, const char *daemon,
                           GError **error)
{
    g_autofree char *local_name = local_name_of(master, daemon);
    g_autofree char *text =
        dump(source, "SCHEDD", local_name, "^(SPOOL|JOB_QUEUE_LOG|HISTORY|SCHEDD_DAEMON_AD_FILE)$", error);
    if (!text)
        return FALSE;
    g_autoptr(ClassAd) settings = classad_parse(text);
    ScheddConf *schedd = g_new(ScheddConf, 1);
    *schedd = (ScheddConf){g_strdup(daemon),
                           setting(settings, "SPOOL"),
                           setting(settings, "JOB_QUEUE_LOG"),
                           setting(settings, "HISTORY"),
                           setting(settings, "SCHEDD_DAEMON_AD_FILE"),
                           g_steal_pointer(&local_name)};
    g_ptr_array_add(conf->schedds, schedd);
    if (!schedd->spool)
        return fail(error, ERROR_FAILED, "%s gives %s no SPOOL (set it in %s)", TOOL, daemon, source->path);
    if (!schedd->queue_log)
        schedd->queue_log = g_build_filename(schedd->spool, "job_queue.log", NULL);
    return TRUE;
}

static gboolean is_listed(const CondorConf *conf, const char *daemon)
{
    for (guint i = 0; i < conf->schedds->len; i++) {
        if (g_ascii_strcasecmp(((const ScheddConf *)conf->schedds->pdata[i])->daemon, daemon) == 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean read_daemons(CondorConf *conf, const Source *source, GError **error)
{
    g_autofree char *text = dump(source, "MASTER", NULL, ".", error);
    if (!text)
        return FALSE;
    g_autoptr(ClassAd) master = classad_parse(text);
    g_autofree char *list = setting(master, "DAEMON_LIST");
    g_auto(GStrv) daemons = g_strsplit_set(list ? list : "", LIST_SEPARATORS, -1);
    for (char **daemon = daemons; *daemon; daemon++) {
        const char *program = classad_expression(master, *daemon);
        if (program && g_str_has_suffix(program, "/condor_schedd") && !is_listed(conf, *daemon) &&
            !add_schedd(conf, source, master, *daemon, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_node(CondorConf *conf, const Source *source, GError **error)
{
    g_autofree char *text =
        dump(source, "STARTER", NULL,
             "^((STARTER_)?LOG|STARTD_HISTORY|LIBEXEC|BASE_CGROUP|(SLOT.*_)?EXECUTE)$", error);
    if (!text)
        return FALSE;
    g_autoptr(ClassAd) settings = classad_parse(text);
    conf->starter_log = setting(settings, "STARTER_LOG");
    conf->startd_history = setting(settings, "STARTD_HISTORY");
    conf->libexec = setting(settings, "LIBEXEC");
    conf->base_cgroup = setting(settings, "BASE_CGROUP");
    const char *logs = conf->log_directory = setting(settings, "LOG");
    struct stat status;
    conf->daemon_uid = logs && stat(logs, &status) == 0 ? status.st_uid : 0;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const char *name, *value;
    for (char **line = lines; *line; line++) {
        if (classad_split_line(*line, &name, &value) && strcasestr(name, "EXECUTE") && *value == '/')
            g_ptr_array_add(conf->execute_directories, g_strdup(value));
    }
    return TRUE;
}

CondorConf *condor_conf_load(const char *path, GError **error)
{
    if (access(path, R_OK) != 0) {
        fail_errno(error, "cannot read %s", path);
        error_advise(error, "set conf in [htcondor] to the path of condor_config");
        return NULL;
    }
    g_autofree char *tool = find_tool(path);
    if (!tool) {
        fail(error, ERROR_NOT_FOUND, "cannot find %s to read %s (put it on the agent's PATH)", TOOL, path);
        return NULL;
    }
    g_autoptr(CondorConf) conf = g_new0(CondorConf, 1);
    conf->schedds = g_ptr_array_new_with_free_func(schedd_free);
    conf->execute_directories = g_ptr_array_new_with_free_func(g_free);
    Source source = {tool, path};
    return read_daemons(conf, &source, error) && read_node(conf, &source, error) ? g_steal_pointer(&conf)
                                                                                 : NULL;
}

void condor_conf_free(CondorConf *conf)
{
    g_ptr_array_unref(conf->schedds);
    g_ptr_array_unref(conf->execute_directories);
    g_free(conf->starter_log);
    g_free(conf->startd_history);
    g_free(conf->log_directory);
    g_free(conf->libexec);
    g_free(conf->base_cgroup);
    g_free(conf);
}

char *schedd_conf_read_name(const ScheddConf *schedd)
{
    g_autoptr(ClassAd) ad = read_file(schedd->ad_file);
    return classad_text(ad, "Name");
}

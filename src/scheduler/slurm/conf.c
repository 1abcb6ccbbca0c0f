#include "scheduler/slurm/conf.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_FILE_BYTES (64 * MIB)
#define MAX_INCLUDE_DEPTH 16

typedef struct {
    const char *path;   /* of slurm.conf itself */
    GHashTable *values; /* by key in lower case; the last one holds */
    GPtrArray *controllers;
} Parser;

const char *slurm_conf_find(void)
{
    static const char *const places[] = {
        "/etc/slurm/slurm.conf",
        "/etc/slurm-llnl/slurm.conf",
        "/usr/local/etc/slurm.conf",
        "/opt/slurm/etc/slurm.conf",
        /* What slurmd keeps on a configless node. */
        "/run/slurm/conf/slurm.conf",
        "/var/spool/slurmd/conf-cache/slurm.conf",
        "/var/spool/slurm/d/conf-cache/slurm.conf",
        "/var/lib/slurm/slurmd/conf-cache/slurm.conf",
    };
    const char *named = g_getenv("SLURM_CONF");
    if (named && *named)
        return named;
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        if (access(places[i], F_OK) == 0)
            return places[i];
    }
    return NULL;
}

static const char *value_of(const Parser *parser, const char *key, const char *fallback)
{
    const char *value = g_hash_table_lookup(parser->values, key);
    return value ? value : fallback;
}

/* Moves the next line into `line`, without its comment and escapes, and joined to its continuations. */
static const char *take_line(const char *text, GString *line)
{
    g_string_truncate(line, 0);
    for (; *text && *text != '\n'; text++) {
        if (*text == '#') {
            text += strcspn(text, "\n") - 1;
        } else if (*text != '\\') {
            g_string_append_c(line, *text);
        } else if (strchr("#\n", text[1 + strspn(text + 1, " \t\r")]) && text[1] != '#') {
            text += strcspn(text, "\n");
            if (!*text)
                break;
        } else {
            g_string_append_c(line, *++text);
        }
    }
    return *text ? text + 1 : text;
}

/* Takes "Key=value" or `Key = "a value"` from the front of the line. */
static gboolean take_pair(const char **line, char **key, char **value)
{
    const char *blanks = " \t\r", *at = *line + strspn(*line, blanks);
    const char *name = at;
    gsize name_length = strcspn(at, " \t\r=");
    at += name_length;
    at += strspn(at, blanks);
    if (name_length == 0 || *at++ != '=')
        return FALSE;
    at += strspn(at, blanks);
    gboolean quoted = *at == '"';
    gsize length = strcspn(at + quoted, quoted ? "\"" : blanks);
    *key = g_ascii_strdown(name, (gssize)name_length);
    *value = g_strndup(at + quoted, length);
    at += quoted + length;
    *line = at + (quoted && *at);
    return TRUE;
}

static void parse_pairs(Parser *parser, const char *line)
{
    /* These begin lines whose other keys describe the thing named, not the cluster. */
    static const char *const sections[] = {"nodename",  "partitionname", "nodeset",
                                           "downnodes", "frontendname",  NULL};
    for (char *key, *value; take_pair(&line, &key, &value);) {
        if (g_strv_contains(sections, key))
            line = "";
        if (g_str_equal(key, "slurmctldhost"))
            g_ptr_array_add(parser->controllers, g_strndup(value, strcspn(value, "(")));
        g_hash_table_insert(parser->values, key, value);
    }
}

static gboolean parse_file(Parser *parser, const char *path, int depth, GError **error);

/* %c is the cluster's name, and a relative path starts beside slurm.conf. */
static gboolean parse_include(Parser *parser, const char *pattern, int depth, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(pattern, "%c", -1);
    g_autofree char *cluster = g_ascii_strdown(value_of(parser, "clustername", ""), -1);
    g_autofree char *name = g_strjoinv(cluster, parts);
    g_autofree char *directory = g_path_get_dirname(parser->path);
    g_autofree char *path = name[0] == '/' ? g_strdup(name) : g_build_filename(directory, name, NULL);
    if (!strchr(name, '*'))
        return parse_file(parser, path, depth, error);

    glob_t found = {0};
    gboolean parsed = TRUE;
    glob(path, 0, NULL, &found);
    for (gsize i = 0; parsed && i < found.gl_pathc; i++)
        parsed = parse_file(parser, found.gl_pathv[i], depth, error);
    globfree(&found);
    return parsed;
}

static gboolean parse_file(Parser *parser, const char *path, int depth, GError **error)
{
    if (depth > MAX_INCLUDE_DEPTH)
        return fail(error, ERROR_INVALID, "%s includes itself (mend its Include lines)", path);
    g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, MAX_FILE_BYTES);
    if (!bytes) {
        fail_errno(error, "cannot read %s", path);
        return error_advise(error, depth > 0 ? "slurm.conf includes it, so it must be readable"
                                             : "name Slurm's configuration with conf in [slurm]");
    }
    g_autoptr(GString) line = g_string_new(NULL);
    const gsize keyword = strlen("include");
    for (const char *text = g_bytes_get_data(bytes, NULL); text && *text;) {
        text = take_line(text, line);
        char *words = g_strstrip(line->str);
        if (g_ascii_strncasecmp(words, "include", keyword) != 0 || !g_ascii_isspace(words[keyword]))
            parse_pairs(parser, words);
        else if (!parse_include(parser, g_strchug(words + keyword), depth + 1, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean uses_plugin(const Parser *parser, const char *key, const char *fallback, const char *plugin)
{
    g_autofree char *value = g_ascii_strdown(value_of(parser, key, fallback), -1);
    return strstr(value, plugin) != NULL;
}

static void add_old_style_controllers(Parser *parser)
{
    const char *keys[] = {"controlmachine", "backupcontroller"};
    for (gsize i = 0; i < G_N_ELEMENTS(keys) && value_of(parser, keys[i], NULL); i++)
        g_ptr_array_add(parser->controllers, g_strdup(value_of(parser, keys[i], NULL)));
}

/* The fallbacks are Slurm's own. */
static SlurmConf *conf_from(const Parser *parser)
{
    gint64 min_job_age = 300;
    text_to_integer(value_of(parser, "minjobage", NULL), &min_job_age);
    SlurmConf *conf = g_new(SlurmConf, 1);
    *conf = (SlurmConf){
        .path = g_strdup(parser->path),
        .cluster = g_ascii_strdown(value_of(parser, "clustername", ""), -1),
        .spool = g_strdup(value_of(parser, "statesavelocation", "/var/spool")),
        .controllers = g_ptr_array_ref(parser->controllers),
        .pid_file = g_strdup(value_of(parser, "slurmctldpidfile", "/var/run/slurmctld.pid")),
        .min_job_age_us = CLAMP(min_job_age, 0, G_MAXUINT32) * SECOND_US,
        .has_accounting = uses_plugin(parser, "accountingstoragetype", "", "slurmdbd"),
        .cgroup_tracking = uses_plugin(parser, "proctracktype", "cgroup", "cgroup"),
        .cgroup_gathering = uses_plugin(parser, "jobacctgathertype", "", "cgroup"),
        .cgroup_tasks = uses_plugin(parser, "taskplugin", "", "cgroup"),
    };
    if (uses_plugin(parser, "jobcomptype", "", "filetxt"))
        conf->completion_log = g_strdup(value_of(parser, "jobcomploc", "/var/log/slurm_jobcomp.log"));
    return conf;
}

SlurmConf *slurm_conf_load(const char *path, GError **error)
{
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) controllers = g_ptr_array_new_with_free_func(g_free);
    Parser parser = {path, values, controllers};
    if (!parse_file(&parser, path, 0, error))
        return NULL;
    if (!*value_of(&parser, "clustername", "")) {
        fail(error, ERROR_INVALID, "%s sets no ClusterName (name the real slurm.conf with conf in [slurm])",
             path);
        return NULL;
    }
    if (controllers->len == 0)
        add_old_style_controllers(&parser);
    return conf_from(&parser);
}

void slurm_conf_free(SlurmConf *conf)
{
    g_free(conf->path);
    g_free(conf->cluster);
    g_free(conf->spool);
    g_ptr_array_unref(conf->controllers);
    g_free(conf->pid_file);
    g_free(conf->completion_log);
    g_free(conf);
}

/* Two names that both have a domain must agree on it. */
static gboolean names_host(const char *name, const char *host)
{
    gsize length = strcspn(name, ".");
    if (g_str_equal(name, "localhost"))
        return TRUE;
    if (name[length] && strchr(host, '.'))
        return g_ascii_strcasecmp(name, host) == 0;
    return length == strcspn(host, ".") && g_ascii_strncasecmp(name, host, length) == 0;
}

int slurm_conf_controller_rank(const SlurmConf *conf, const char *host)
{
    for (guint rank = 0; rank < conf->controllers->len; rank++) {
        g_auto(GStrv) names = g_strsplit(conf->controllers->pdata[rank], ",", -1);
        for (char **name = names; *name; name++) {
            if (names_host(*name, host))
                return (int)rank;
        }
    }
    return -1;
}

/* A running slurmctld holds a lock on its pid file. */
static gboolean controller_runs_here(const SlurmConf *conf)
{
    auto_descriptor file = open(conf->pid_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return file >= 0 && fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* Where there are backups, the controller in charge writes the time and its rank, big-endian, to a file. It
 * replaces that by unlink and link, so for a moment only the draft is there. */
static guint64 rank_in_charge(const SlurmConf *conf)
{
    const char *names[] = {"heartbeat", "heartbeat.new", "heartbeat"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(conf->spool, names[i], NULL);
        guint64 beat[3];
        if (file_read_small(AT_FDCWD, path, (char *)beat, sizeof beat) >= (gssize)(2 * sizeof *beat))
            return GUINT64_FROM_BE(beat[1]);
    }
    return 0;
}

gboolean slurm_conf_is_in_charge(const SlurmConf *conf, int rank)
{
    if (conf->controllers->len > 1 && rank_in_charge(conf) != (guint64)rank)
        return FALSE;
    /* Hosts that share a rank pass one slurmctld between them. */
    return !strchr(conf->controllers->pdata[rank], ',') || controller_runs_here(conf);
}

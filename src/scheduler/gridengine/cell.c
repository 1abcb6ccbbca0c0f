#include "scheduler/gridengine/cell.h"

#include <glob.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"

#define DEBIAN_ROOT "/var/lib/gridengine"
#define DEBIAN_PROGRAMS "/usr/lib/gridengine"

static char *read_text(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, MIB);
    return bytes ? g_strstrip(g_strdup(g_bytes_get_data(bytes, NULL))) : NULL;
}

static char *read_link(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_read_link(path, NULL);
}

static gboolean root_runs(const char *process, const char *program)
{
    g_autofree char *executable = read_link(process, "exe");
    const char *name = executable ? strrchr(executable, '/') : NULL;
    if (!name || !g_str_has_prefix(name + 1, program))
        return FALSE;
    g_autofree char *status = read_text(process, "status");
    return status && text_find_number(status, "Uid:", -1) == 0;
}

/* Returns its directory in /proc. A daemon is the first process's child, and those are few. */
static char *find_daemon(const char *program)
{
    g_autofree char *children = read_text("/proc/1/task/1", "children");
    g_auto(GStrv) pids = g_strsplit(children ? children : "", " ", -1);
    for (char **pid = pids; *pid; pid++) {
        g_autofree char *process = g_build_filename("/proc", *pid, NULL);
        if (root_runs(process, program))
            return g_steal_pointer(&process);
    }
    return NULL;
}

char *cell_find_node_spool(void)
{
    g_autofree char *process = find_daemon("sge_execd");
    return process ? read_link(process, "cwd") : NULL;
}

static GBytes *read_environment(const char *process)
{
    g_autofree char *path = process ? g_build_filename(process, "environ", NULL) : NULL;
    g_autoptr(GBytes) bytes = path ? file_read(AT_FDCWD, path, MIB) : NULL;
    return bytes ? list_new(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}

static char *choose(const char *configured, const char *variable, GBytes *daemons, const char *fallback)
{
    const char *const choices[] = {configured, g_getenv(variable), list_lookup(daemons, variable)};
    for (gsize i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (choices[i] && *choices[i])
            return g_strdup(choices[i]);
    }
    return g_strdup(fallback);
}

/* The first group of the pattern's first match. */
static char *find_setting(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void read_common(Cell *cell, const char *bootstrap, GBytes *daemons)
{
    g_autofree char *name = read_text(cell->common, "cluster_name");
    g_autofree char *settings = read_text(cell->common, "settings.sh");
    g_autofree char *port = find_setting(settings, "^\\s*SGE_QMASTER_PORT=(\\d+)");
    const char *fallback = g_str_equal(cell->name, "default") ? "gridengine" : cell->name;
    cell->cluster = g_strdup(name && *name ? name : fallback);
    cell->master_spool = find_setting(bootstrap, "^qmaster_spool_dir\\s+(\\S+)");
    cell->master_port = choose(NULL, "SGE_QMASTER_PORT", daemons, port);
}

Cell *cell_find(const Config *config, GError **error)
{
    const char *root = config_text(config, "gridengine", "root");
    g_autofree char *process = find_daemon("sge_qmaster");
    if (!process)
        process = find_daemon("sge_execd");
    g_autoptr(GBytes) daemons = read_environment(process);
    g_autoptr(Cell) cell = g_new0(Cell, 1);
    cell->root = choose(root, "SGE_ROOT", daemons, DEBIAN_ROOT);
    cell->name = choose(config_text(config, "gridengine", "cell"), "SGE_CELL", daemons, "default");
    cell->common = g_build_filename(cell->root, cell->name, "common", NULL);
    g_autofree char *bootstrap = read_text(cell->common, "bootstrap");
    if (!bootstrap && root) {
        fail_errno(error, "cannot read %s/bootstrap", cell->common);
        error_advise(error, "set root and cell in [gridengine] to $SGE_ROOT and $SGE_CELL");
    }
    if (!bootstrap)
        return NULL;
    read_common(cell, bootstrap, daemons);
    g_autofree char *executable = process ? read_link(process, "exe") : NULL;
    cell->programs = executable ? g_path_get_dirname(executable) : NULL;
    return g_steal_pointer(&cell);
}

void cell_free(Cell *cell)
{
    g_free(cell->root);
    g_free(cell->name);
    g_free(cell->common);
    g_free(cell->cluster);
    g_free(cell->master_spool);
    g_free(cell->master_port);
    g_free(cell->programs);
    g_free(cell);
}

gboolean cell_master_is(const Cell *cell, const char *host)
{
    g_autofree char *master = read_text(cell->common, "act_qmaster");
    gsize length = strcspn(host, ".");
    return master && strcspn(master, ".") == length && g_ascii_strncasecmp(master, host, length) == 0;
}

static char *first_program(const char *pattern)
{
    glob_t found;
    char *path = NULL;
    if (glob(pattern, 0, NULL, &found) == 0 && g_file_test(found.gl_pathv[0], G_FILE_TEST_IS_EXECUTABLE))
        path = g_strdup(found.gl_pathv[0]);
    globfree(&found);
    return path;
}

/* The qstat on the PATH may be PBS's. */
char *cell_find_qstat(const Cell *cell)
{
    struct utsname system;
    uname(&system);
    const char *machine = g_str_equal(system.machine, "x86_64")    ? "amd64"
                          : g_str_equal(system.machine, "aarch64") ? "arm64"
                                                                   : system.machine;
    g_autofree char *built = g_strdup_printf("%s/bin/*lx*-%s", cell->root, machine);
    const char *const directories[] = {cell->programs, built, DEBIAN_PROGRAMS};
    char *path = NULL;
    for (gsize i = 0; !path && i < G_N_ELEMENTS(directories); i++) {
        g_autofree char *pattern = directories[i] ? g_build_filename(directories[i], "qstat", NULL) : NULL;
        path = pattern ? first_program(pattern) : NULL;
    }
    return path;
}

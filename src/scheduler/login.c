#include "scheduler/login.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "scheduler/login_cgroups.h"
#include "scheduler/login_states.h"

typedef struct {
    const char *cluster;
    char *node;
    char boot_id[64];
    char **listed;
    CgroupAnchor *anchors; /* one for each of `listed` */
    LoginStates *states;
} Login;

static const ConfigKey keys[] = {
    {"login", "cgroups", CONFIG_TEXT},
    {"login", "cluster", CONFIG_TEXT, "login"},
    {0},
};

/* Of the v1 controllers in which systemd keeps sessions, capture looks at memory last. So a batch job keeps
 * its processes even if its scheduler was started from a session. */
static CgroupHierarchy hierarchy(void)
{
    return cgroup_is_unified() ? CGROUP_UNIFIED : CGROUP_MEMORY;
}

static void close_login(void *scheduler)
{
    Login *login = scheduler;
    g_clear_pointer(&login->states, login_states_free);
    g_strfreev(login->listed);
    g_free(login->anchors);
    g_free(login->node);
    g_free(login);
}

static void *open_login(const SchedulerSettings *settings, GError **error)
{
    const char *cgroups = config_text(settings->config, "login", "cgroups"), *host = g_get_host_name();
    char **listed = cgroups ? login_cgroups_parse(cgroups, error) : NULL;
    if (!listed) {
        config_blame(settings->config, "login", "cgroups", error);
        return NULL;
    }
    Login *login = g_new(Login, 1);
    *login = (Login){
        .cluster = config_text(settings->config, "login", "cluster"),
        .node = settings->node ? g_strdup(settings->node) : g_strndup(host, strcspn(host, ".")),
        .listed = listed,
        .anchors = g_new0(CgroupAnchor, g_strv_length(listed) + 1),
        .states = login_states_new(settings->output, error),
    };
    file_read_small(AT_FDCWD, "/proc/sys/kernel/random/boot_id", login->boot_id, sizeof login->boot_id);
    for (guint i = 0; listed[i]; i++)
        login->anchors[i] = (CgroupAnchor){hierarchy(), strrchr(listed[i], '/') + 1, ANCHOR_EXACT};
    if (!login->states)
        g_clear_pointer(&login, close_login);
    return login;
}

/* Whoever can make a cgroup in it could name another user as its owner. */
static gboolean is_roots_alone(const char *listed)
{
    g_autofree char *directory = g_strconcat(cgroup_mount(hierarchy()), listed, NULL);
    struct stat status;
    return stat(directory, &status) != 0 || (status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH)));
}

static gboolean start_login(void *scheduler, G_GNUC_UNUSED GError **error)
{
    const Login *login = scheduler;
    for (char **listed = login->listed; *listed; listed++) {
        g_autofree char *directory = g_strconcat(cgroup_mount(hierarchy()), *listed, NULL);
        if (!is_roots_alone(*listed))
            log_line("logins: not recording %s while others than root can write to it", directory);
        else
            log_line("logins: recording the sessions in %s%s", directory,
                     g_file_test(directory, G_FILE_TEST_IS_DIR) ? "" : ", which does not exist yet");
    }
    return TRUE;
}

static const char *cluster_of(void *scheduler)
{
    return ((Login *)scheduler)->cluster;
}

static const CgroupAnchor *anchors_of(void *scheduler)
{
    return ((Login *)scheduler)->anchors;
}

static gboolean locate(void *scheduler, const char *path, JobPlace *place)
{
    const Login *login = scheduler;
    for (char **listed = login->listed; *listed; listed++) {
        if (login_cgroups_locate(*listed, path, place) && is_roots_alone(*listed)) {
            place->job = login_cgroups_job(login->node, login->boot_id, place->job_path);
            return TRUE;
        }
        job_place_clear(place);
    }
    return FALSE;
}

/* sshd and PAM work as root in the session before its user does. */
static gboolean owns_process(G_GNUC_UNUSED void *scheduler, const char *step, gint64 uid,
                             G_GNUC_UNUSED const char *executable, G_GNUC_UNUSED GBytes *arguments)
{
    return uid == 0 && g_strcmp0(step, LOGIN_STEP_OF_ROOT) != 0;
}

static void note_totals(void *scheduler, const NodeTotalsRecord *totals)
{
    login_states_note(((Login *)scheduler)->states, totals);
}

const SchedulerType login_scheduler = {
    .name = LOGIN_SCHEDULER,
    .keys = keys,
    .auxiliary = TRUE,
    .open = open_login,
    .start = start_login,
    .cluster = cluster_of,
    .anchors = anchors_of,
    .locate = locate,
    .owns_process = owns_process,
    .note_totals = note_totals,
    .close = close_login,
};

#include "program/daemon.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "program/supervisor.h"

static gboolean parse_options(const Daemon *daemon, char ***words, gboolean *version, GError **error)
{
    const GOptionEntry common[] = {{"version", 0, 0, G_OPTION_ARG_NONE, version, "Print the version"}, {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) failure = NULL;
    g_option_context_set_summary(context, daemon->summary);
    g_option_context_add_main_entries(context, daemon->options, NULL);
    g_option_context_add_main_entries(context, common, NULL);
    if (!g_option_context_parse_strv(context, words, &failure))
        return fail(error, ERROR_USAGE, "%s (see %s --help)", failure->message, daemon->name);
    if ((*words)[0] && (*words)[1])
        return fail(error, ERROR_USAGE, "unexpected argument \"%s\" (see %s --help)", (*words)[1],
                    daemon->name);
    for (const GOptionEntry *entry = daemon->options; entry->long_name; entry++) {
        if (g_strcmp0(*(char **)entry->arg_data, "") == 0)
            return fail(error, ERROR_USAGE, "--%s is empty (give it a value, or leave it out)",
                        entry->long_name);
    }
    return TRUE;
}

gboolean daemon_begin(const Daemon *daemon, char **argv, int *status)
{
    g_set_prgname(daemon->name);
    supervisor_find();
    umask(077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = g_strdupv(argv);
    gboolean version = FALSE;
    *status = parse_options(daemon, &words, &version, &error) ? 0 : error_report(error);
    if (!error && version)
        *status = printf("%s " JOBTRAIL_VERSION "\n", daemon->name) < 0;
    return !error && !version;
}

static gboolean on_stop_signal(void *loop)
{
    supervisor_tell(SUPERVISOR_STOPPING, "handing over the last records");
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

GMainLoop *daemon_loop_new(void)
{
    GMainLoop *loop = g_main_loop_new(NULL, FALSE);
    g_unix_signal_add(SIGTERM, on_stop_signal, loop);
    g_unix_signal_add(SIGINT, on_stop_signal, loop);
    return loop;
}

void daemon_announce(const char *status)
{
    log_line("%s; ready", status);
    supervisor_tell(SUPERVISOR_READY, status);
}

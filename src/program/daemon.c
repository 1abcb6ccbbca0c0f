#include "program/daemon.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/config_changes.h"
#include "base/error.h"
#include "program/paths.h"
#include "program/supervisor.h"

static gboolean wants_stop, wants_reload;

static gboolean parse_options(const Daemon *daemon, char ***words, gboolean *check, gboolean *version,
                              GError **error)
{
    const GOptionEntry common[] = {
        {"check", 0, 0, G_OPTION_ARG_NONE, check,
         "Check the configuration and the files that it names, and exit"},
        {"version", 0, 0, G_OPTION_ARG_NONE, version, "Print the version"},
        {0},
    };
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

/* SIGHUP is ignored until it is caught, and for good by a fork, which pkill finds under the same name. */
DaemonTask daemon_begin(const Daemon *daemon, char **argv, int *status)
{
    g_set_prgname(daemon->name);
    supervisor_find();
    umask(077);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = g_strdupv(argv);
    gboolean check = FALSE, version = FALSE;
    *status = parse_options(daemon, &words, &check, &version, &error) ? 0 : error_report(error);
    if (!error && version)
        *status = printf("%s " JOBTRAIL_VERSION "\n", daemon->name) < 0;
    return error || version ? DAEMON_EXIT : check ? DAEMON_CHECK : DAEMON_RUN;
}

void daemon_print_sound(const Config *config)
{
    if (config_file(config))
        printf("%s is sound\n", config_file(config));
    else
        printf("there is no " DEFAULT_CONFIG_PATH ", and the defaults are sound\n");
}

static gboolean raise_flag(void *flag)
{
    *(gboolean *)flag = TRUE;
    return G_SOURCE_CONTINUE;
}

void daemon_catch_signals(void)
{
    g_unix_signal_add(SIGTERM, raise_flag, &wants_stop);
    g_unix_signal_add(SIGINT, raise_flag, &wants_stop);
    g_unix_signal_add(SIGHUP, raise_flag, &wants_reload);
}

gboolean daemon_run_until_reload(void)
{
    while (!wants_stop && !wants_reload)
        g_main_context_iteration(NULL, TRUE);
    wants_reload = FALSE;
    if (wants_stop)
        supervisor_tell(SUPERVISOR_STOPPING, "handing over the last records");
    return !wants_stop;
}

void daemon_give_up(void)
{
    wants_stop = TRUE;
}

typedef struct {
    DaemonStep *step;
    void *context;
    GError **error;
    gint is_done;
} Errand;

static void *run_errand(void *data)
{
    Errand *errand = data;
    gboolean succeeded = errand->step(errand->context, errand->error);
    g_atomic_int_set(&errand->is_done, TRUE);
    g_main_context_wakeup(NULL);
    return GINT_TO_POINTER(succeeded);
}

gboolean daemon_await(DaemonStep *step, void *context, GError **error)
{
    Errand errand = {step, context, error};
    GThread *thread = g_thread_new("reload", run_errand, &errand);
    while (!g_atomic_int_get(&errand.is_done))
        g_main_context_iteration(NULL, TRUE);
    return GPOINTER_TO_INT(g_thread_join(thread));
}

static gboolean on_stop_signal(void *loop)
{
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

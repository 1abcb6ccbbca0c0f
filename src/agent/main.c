#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/agent.h"
#include "base/error.h"
#include "program/paths.h"

static gboolean parse_options(char ***words, AgentOptions *options, gboolean *version, GError **error)
{
    const GOptionEntry entries[] = {
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &options->config_path,
         "Read this file (default: " DEFAULT_CONFIG_PATH ", if it exists)", "FILE"},
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &options->data_directory,
         "Keep the store and the journal here (default: $JOBTRAIL_DATA or /var/lib/jobtrail)", "DIR"},
        {"node", 0, 0, G_OPTION_ARG_FILENAME, &options->node,
         "Be this node's agent alone, and ask the scheduler nothing", "NAME"},
        {"version", 0, 0, G_OPTION_ARG_NONE, version, "Print the version"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) failure = NULL;
    g_option_context_set_summary(context, "Records every batch job on this machine. Stops on SIGTERM.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse_strv(context, words, &failure))
        return fail(error, ERROR_USAGE, "%s (see jobtrail-agent --help)", failure->message);
    if ((*words)[0] && (*words)[1])
        return fail(error, ERROR_USAGE, "unexpected argument \"%s\" (see jobtrail-agent --help)",
                    (*words)[1]);
    for (const GOptionEntry *entry = entries; entry->arg == G_OPTION_ARG_FILENAME; entry++) {
        if (g_strcmp0(*(char **)entry->arg_data, "") == 0)
            return fail(error, ERROR_USAGE, "--%s is empty (give it a value, or leave it out)",
                        entry->long_name);
    }
    return TRUE;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    static AgentOptions options;
    g_set_prgname("jobtrail-agent");
    umask(077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = g_strdupv(argv);
    gboolean version = FALSE;
    if (!parse_options(&words, &options, &version, &error))
        return error_report(error);
    if (version)
        return puts("jobtrail-agent " JOBTRAIL_VERSION) < 0;
    return agent_run(&options, &error) ? 0 : error_report(error);
}

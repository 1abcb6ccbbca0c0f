#include "agent/agent.h"
#include "base/error.h"
#include "program/daemon.h"
#include "program/paths.h"

static AgentOptions options;

static const GOptionEntry entries[] = {
    {"config", 0, 0, G_OPTION_ARG_FILENAME, &options.config_path,
     "Read this file (default: " DEFAULT_CONFIG_PATH ", if it exists)", "FILE"},
    {"data", 0, 0, G_OPTION_ARG_FILENAME, &options.data_directory,
     "Keep the store and the journal here (default: $JOBTRAIL_DATA or /var/lib/jobtrail)", "DIR"},
    {"server", 0, 0, G_OPTION_ARG_FILENAME, &options.server_url,
     "Send records to this server and keep no store; commas separate several to fail over between", "URL"},
    {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &options.token_file,
     "Present the first token in this private file to the server", "FILE"},
    {"node", 0, 0, G_OPTION_ARG_FILENAME, &options.node,
     "Be this node's agent alone, and ask the scheduler nothing", "NAME"},
    {0},
};

int main(G_GNUC_UNUSED int argc, char **argv)
{
    const Daemon agent = {"jobtrail-agent", "Records every batch job on this machine. Stops on SIGTERM.",
                          entries};
    int status;
    g_autoptr(GError) error = NULL;
    if (!daemon_begin(&agent, argv, &status))
        return status;
    return agent_run(&options, &error) ? 0 : error_report(error);
}

#include <malloc.h>
#include <sys/resource.h>

#include "agent/agent.h"
#include "base/error.h"
#include "program/daemon.h"
#include "program/paths.h"

static AgentOptions options;

static const GOptionEntry entries[] = {
    {"config", 0, 0, G_OPTION_ARG_FILENAME, &options.config_path,
     "Read this file (default: " DEFAULT_CONFIG_PATH ", if it exists)", "FILE"},
    {"data", 0, 0, G_OPTION_ARG_FILENAME, &options.data_directory,
     "Keep the store and the journal here (default: $JOBTRAIL_DATA, else /var/lib/jobtrail for root)", "DIR"},
    {"server", 0, 0, G_OPTION_ARG_FILENAME, &options.server_url,
     "Send records to this server and keep no store; commas separate several to fail over between", "URL"},
    {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &options.token_file,
     "Present the first token in this private file to the server", "FILE"},
    {"node", 0, 0, G_OPTION_ARG_FILENAME, &options.node,
     "Be this node's agent alone, and ask the scheduler nothing", "NAME"},
    {0},
};

/* Each running job takes a few descriptors, and the usual soft limit is 1024. */
static void allow_all_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    /* A thread's own arena keeps the most that it ever took, and malloc_trim gets none of that back. */
    mallopt(M_ARENA_MAX, 1);
    const Daemon agent = {"jobtrail-agent",
                          "Records every batch job on this machine. Reloads on SIGHUP, and stops on SIGTERM.",
                          entries};
    int status;
    g_autoptr(GError) error = NULL;
    DaemonTask task = daemon_begin(&agent, argv, &status);
    if (task == DAEMON_EXIT)
        return status;
    allow_all_files();
    return (task == DAEMON_CHECK ? agent_check : agent_run)(&options, &error) ? 0 : error_report(error);
}

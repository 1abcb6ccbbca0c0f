#include "base/error.h"
#include "program/daemon.h"
#include "program/paths.h"
#include "server/server.h"

static ServerOptions options;

static const GOptionEntry entries[] = {
    {"listen", 0, 0, G_OPTION_ARG_FILENAME, &options.listen,
     "Listen here; beyond loopback that takes TLS (default: 127.0.0.1:7788)", "HOST:PORT"},
    {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &options.token_file,
     "Accept the tokens in this private file (default: DIR/token, which is made if need be)", "FILE"},
    {"data", 0, 0, G_OPTION_ARG_FILENAME, &options.data_directory,
     "Keep the store and the journal here (default: $JOBTRAIL_DATA, else /var/lib/jobtrail for root, else "
     "~/.local/share/jobtrail)",
     "DIR"},
    {"config", 0, 0, G_OPTION_ARG_FILENAME, &options.config_path,
     "Read this file (default: " DEFAULT_CONFIG_PATH ", if it exists)", "FILE"},
    {0},
};

int main(G_GNUC_UNUSED int argc, char **argv)
{
    const Daemon server = {
        "jobtrail-server",
        "Joins the agents' records into one store. Reloads on SIGHUP, and stops on SIGTERM.", entries};
    int status;
    g_autoptr(GError) error = NULL;
    DaemonTask task = daemon_begin(&server, argv, &status);
    if (task == DAEMON_EXIT)
        return status;
    return (task == DAEMON_CHECK ? server_check : server_run)(&options, &error) ? 0 : error_report(error);
}

#include <glib-unix.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "api/route.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/source.h"
#include "program/daemon.h"
#include "program/paths.h"
#include "server/local.h"
#include "server/places.h"

static const Option options[] = {
    {"listen", "HOST:PORT", "serve a store on this host here (default: a free port of 127.0.0.1)"},
    {0},
};

static void explain_tunnel(const char *url)
{
    g_autofree char *page = g_strndup(url, strcspn(url, "#"));
    g_autoptr(Place) place = place_parse(page);
    if (!place || !place->loopback)
        return;
    const char *port = strstr(place->origin, place->host) + strlen(place->host);
    port = *port ? port + 1 : place->secure ? "443" : "80";
    const struct passwd *account = getpwuid(getuid());
    log_line("for a browser on another machine, first run there: ssh -N -L %s:%s:%s %s%s%s", port,
             place->host, port, account ? account->pw_name : "", account ? "@" : "", g_get_host_name());
}

static gboolean print_link(Call *call, const json_t *link, GError **error)
{
    g_autofree char *url = json_dup_text(link, "url");
    g_autofree char *expires = json_dup_text(link, "expires");
    if (!url || !expires)
        return fail(error, ERROR_FAILED, "the server's answer has no link (check the URL)");
    if (!call_put_data(call, link, "url,expires")) {
        log_line("open this link in your browser; it works once, until %s", expires);
        g_string_append_printf(call->page->text, "%s\n", page_printable(call->page, url));
    }
    return call_flush(call, error);
}

typedef struct {
    Call *call;
    LocalServer *server;
    guint keyboard;
} Serving;

static gboolean print_new_link(void *data)
{
    const Serving *serving = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) link = local_server_make_link(serving->server);
    if (!print_link(serving->call, link, &error))
        log_line("%s", error->message);
    return G_SOURCE_CONTINUE;
}

static gboolean watch_keyboard(void *data);

/* In the background, a read fails with EIO and leaves the input to the shell. */
static gboolean on_input(int descriptor, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Serving *serving = data;
    char typed[256];
    gssize size = read(descriptor, typed, sizeof typed);
    if (size > 0)
        return !memchr(typed, '\n', (gsize)size) || print_new_link(serving);
    serving->keyboard = size < 0 ? g_timeout_add_seconds(1, watch_keyboard, serving) : 0;
    return G_SOURCE_REMOVE;
}

static gboolean watch_keyboard(void *data)
{
    Serving *serving = data;
    if (isatty(STDIN_FILENO))
        serving->keyboard = g_unix_fd_add(STDIN_FILENO, G_IO_IN, on_input, serving);
    return G_SOURCE_REMOVE;
}

static gboolean serve(Call *call, GError **error)
{
    if (!call_settings(call, error) || !call_open_store(call, error))
        return FALSE;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTIN, SIG_IGN);
    g_autoptr(GMainLoop) loop = daemon_loop_new();
    g_autofree char *directory = paths_data_directory(call->data);
    const char *address = call_get(call, "listen") ? call_get(call, "listen") : "127.0.0.1:0";
    g_autoptr(LocalServer) server =
        local_server_start(call->settings, directory, &call->viewer, address, error);
    if (!server)
        return FALSE;
    Serving serving = {call, server};
    g_unix_signal_add(SIGUSR1, print_new_link, &serving);
    g_autoptr(json_t) link = local_server_make_link(server);
    if (!print_link(call, link, error))
        return FALSE;
    explain_tunnel(json_get_text(link, "url"));
    watch_keyboard(&serving);
    log_line("for another link, %srun kill -USR1 %d", serving.keyboard ? "press Enter or " : "", getpid());
    log_line("serving %s until Ctrl-C; ready", directory);
    g_main_loop_run(loop);
    return TRUE;
}

static gboolean perform(Call *call, GError **error)
{
    if (call->operands[0])
        return fail(error, ERROR_USAGE, "unexpected argument \"%s\" (see jobtrail help web)",
                    call->operands[0]);
    if (!source_choose(call, error))
        return FALSE;
    if (call->local)
        return serve(call, error);
    if (call_get(call, "listen"))
        return fail(error, ERROR_USAGE,
                    "the server has its own address (leave --listen out, or name a store with --data)");
    g_autoptr(json_t) link = remote_get(call->remote, API_ROOT "session/link", error);
    if (!link || !print_link(call, link, error))
        return FALSE;
    explain_tunnel(json_get_text(link, "url"));
    return TRUE;
}

const Command command_web = {
    "web",
    "print a link to the dashboard, and serve it for a store on this host",
    OPERAND_OPTIONAL,
    "",
    options,
    perform,
};

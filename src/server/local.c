#include "server/local.h"

#include "base/error.h"
#include "base/files.h"
#include "base/listener.h"
#include "server/dashboard.h"
#include "server/secret.h"
#include "web/bundle.h"

struct LocalServer {
    Server parts;
    Realm realm;
};

static const Route routes[] = {DASHBOARD_ROUTES, {0}};

static gboolean identify(const Server *server, Exchange *exchange, Caller *caller)
{
    return places_check(server->places, exchange) && sessions_check(server->sessions, exchange, caller);
}

static int open_listener(Server *server, const char *address, GError **error)
{
    g_autofree char *bound = NULL;
    int listener = listener_open_tcp(address, FALSE, &bound, error);
    if (listener < 0)
        return -1;
    g_autofree char *url = g_strconcat("http://", bound, NULL);
    server->places = places_new((char *[]){url, NULL});
    if (server->places->len > 0 && ((const Place *)server->places->pdata[0])->loopback)
        return listener;
    descriptor_clear(&listener);
    fail(error, ERROR_USAGE,
         "%s is beyond loopback, and this has no TLS (listen on 127.0.0.1, and tunnel with ssh)", address);
    return -1;
}

static gboolean serve(Server *server, const char *address, GError **error)
{
    g_autofree char *key = secret_new(error);
    if (!key || !web_check_built(error) || !(server->queries = queries_new(server, error)))
        return FALSE;
    server->sessions = sessions_new(server->config, key, spent_open(NULL, NULL), server->realms);
    server->httpd = httpd_new(server->config, routes, PRIVATE_PATH_PATTERN, server);
    int listener = open_listener(server, address, error);
    return listener >= 0 && httpd_serve(server->httpd, listener, NULL, error);
}

LocalServer *local_server_start(Config *config, const char *data_directory, const Viewer *viewer,
                                const char *address, GError **error)
{
    /* The site's limits are for a server that many share. */
    config_override(config, "server", "max_connections", "256");
    config_override(config, "server", "max_queries_per_user", "64");
    g_autoptr(LocalServer) local = g_new(LocalServer, 1);
    *local = (LocalServer){{config, g_strdup(data_directory), .realms = g_ptr_array_new(),
                            .identify = identify, .viewer = viewer},
                           {"local"}};
    g_ptr_array_add(local->parts.realms, &local->realm);
    return serve(&local->parts, address, error) ? g_steal_pointer(&local) : NULL;
}

void local_server_stop(LocalServer *local)
{
    Server *server = &local->parts;
    g_clear_pointer(&server->httpd, httpd_free);
    g_clear_pointer(&server->queries, queries_free);
    g_clear_pointer(&server->sessions, sessions_free);
    g_clear_pointer(&server->places, g_ptr_array_unref);
    g_ptr_array_unref(server->realms);
    g_free(server->data_directory);
    g_free(local);
}

json_t *local_server_make_link(LocalServer *local)
{
    const Server *server = &local->parts;
    return sessions_make_link(server->sessions, server->places->pdata[0],
                              &(Caller){&local->realm, server->viewer->uid});
}

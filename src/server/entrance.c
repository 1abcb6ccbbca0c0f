#include "server/entrance.h"

#include <string.h>

#include "base/error.h"
#include "server/secret.h"
#include "store/location.h"
#include "web/bundle.h"

/* Whoever runs a proxy or a tunnel to the socket need not be the one who asks through it. */
static gboolean is_relayed(const Server *server, const Exchange *exchange)
{
    static const char *const signs[] = {"Cookie", "Sec-Fetch-Site", "Forwarded", "X-Forwarded-For", "Via"};
    for (gsize i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (exchange_header(exchange, signs[i]))
            return TRUE;
    }
    return proxy_is_peer(server->proxy, exchange) || proxy_names_user(server->proxy, exchange);
}

/* By MUNGE or by the kernel. */
static gboolean prove(const Server *server, Exchange *exchange, Caller *caller)
{
    return (proof_has_credential(exchange) || exchange_peer_uid(exchange) == UNKNOWN ||
            places_check(server->places, exchange)) &&
           proof_check(exchange, server->realms, server->urls, caller);
}

static gboolean identify(const Server *server, Exchange *exchange, Caller *caller)
{
    if (proof_has_credential(exchange) || !is_relayed(server, exchange))
        return prove(server, exchange, caller);
    if (!places_check(server->places, exchange))
        return FALSE;
    if (!proxy_names_user(server->proxy, exchange))
        return sessions_check(server->sessions, exchange, caller);
    *caller = (Caller){server->realms->pdata[0]};
    return proxy_check(server->proxy, exchange, &caller->uid);
}

static gboolean has_public_url(const Server *server)
{
    return config_text(server->config, "web", "public_url") != NULL;
}

void entrance_answer_link(void *context, Exchange *exchange)
{
    const Server *server = context;
    Caller caller;
    g_autoptr(GError) error = NULL;
    if (!proof_has_credential(exchange) && is_relayed(server, exchange)) {
        exchange_refuse(exchange, REFUSAL_UNAUTHENTICATED,
                        "only MUNGE or the socket gets a link, and no cookie or proxy (run jobtrail web)");
    } else if (!web_check_built(&error)) {
        exchange_refuse(exchange, REFUSAL_NOT_FOUND, "%s", error->message);
    } else if (prove(server, exchange, &caller)) {
        const Place *place = has_public_url(server) || !proof_has_credential(exchange)
                                 ? server->places->pdata[0]
                                 : places_find(server->places, exchange);
        g_autoptr(json_t) link = sessions_make_link(server->sessions, place, &caller);
        exchange_answer_json(exchange, 200, link);
    }
}

static gboolean list_places(Server *server, GError **error)
{
    server->places = places_new(server->urls);
    if (has_public_url(server)) {
        Place *place = place_parse(config_text(server->config, "web", "public_url"));
        if (!place) {
            fail(error, ERROR_INVALID, "the URL is malformed (write https://HOST[:PORT][/PATH])");
            return config_blame(server->config, "web", "public_url", error);
        }
        g_ptr_array_insert(server->places, 0, place);
    }
    if (server->places->len > 0)
        return TRUE;
    fail(error, ERROR_INVALID, "none of these is an HTTP URL (write https://HOST:PORT)");
    return config_blame(server->config, "server", "urls", error);
}

static gboolean open_sessions(Server *server, GError **error)
{
    const char *named = config_text(server->config, "web", "session_key_file");
    g_autofree char *key_path = named ? config_resolve_path(server->config, named)
                                      : g_build_filename(server->data_directory, "session.key", NULL);
    if (!named && !secret_create_file(key_path, "a key for the dashboard's sessions", error))
        return FALSE;
    g_autofree char *key = secret_read_file(key_path, "session_key_file", error);
    g_autofree char *spent_path = g_build_filename(server->data_directory, "sessions.json", NULL);
    Spent *spent = !key                                      ? NULL
                   : store_is_remote(server->data_directory) ? spent_open_shared(server->data_directory)
                                                             : spent_open(spent_path, error);
    server->sessions = spent ? sessions_new(server->config, key, spent, server->realms) : NULL;
    return spent != NULL;
}

gboolean entrance_open(Server *server, const char *address, GError **error)
{
    server->identify = identify;
    server->urls = proof_list_urls(server->config, address);
    return (server->realms = realms_load(server->config, error)) && list_places(server, error) &&
           (server->proxy = proxy_new(server->config, error)) && open_sessions(server, error);
}

void entrance_close(Server *server)
{
    g_clear_pointer(&server->sessions, sessions_free);
    g_clear_pointer(&server->proxy, proxy_free);
    g_clear_pointer(&server->places, g_ptr_array_unref);
    g_clear_pointer(&server->realms, g_ptr_array_unref);
    g_clear_pointer(&server->urls, g_strfreev);
}

char *entrance_prefix_pattern(const Server *server)
{
    const Place *first = server->places->pdata[0];
    return g_strdup_printf("(\\Q%s\\E)?(" PRIVATE_PATH_PATTERN ")?",
                           has_public_url(server) ? first->path : "");
}

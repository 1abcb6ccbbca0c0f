#include "server/proxy.h"

#include "base/error.h"
#include "record/record.h"
#include "server/people.h"
#include "server/secret.h"

#define SECRET_HEADER "X-Jobtrail-Proxy-Secret"

struct Proxy {
    const char *header;
    gint64 uid;
    char *secret;
};

static gboolean refuse_key(const Config *config, const char *key, const char *message, GError **error)
{
    fail(error, ERROR_INVALID, "%s", message);
    return config_blame(config, "web", key, error);
}

static gboolean read_user(Proxy *proxy, const Config *config, GError **error)
{
    const char *user = config_text(config, "web", "proxy_user");
    if (user && !config_text(config, "server", "socket"))
        return refuse_key(config, "proxy_user",
                          "only a Unix socket tells who connects (set socket in [server])", error);
    if (user && (proxy->uid = people_find_uid(user, TRUE)) == UNKNOWN)
        return refuse_key(config, "proxy_user", "there is no such user (give the one that the proxy runs as)",
                          error);
    return TRUE;
}

static gboolean read_secret(Proxy *proxy, const Config *config, GError **error)
{
    const char *file = config_text(config, "web", "proxy_secret_file");
    g_autofree char *path = file ? config_resolve_path(config, file) : NULL;
    return !path || (proxy->secret = secret_read_file(path, "proxy_secret_file", error));
}

static gboolean check_header(const Proxy *proxy, const Config *config, GError **error)
{
    if (proxy->header && !g_regex_match_simple("^[A-Za-z0-9_-]+\\z", proxy->header, G_REGEX_RAW, 0))
        return refuse_key(config, "user_header", "that is no header's name (write X-Forwarded-User, say)",
                          error);
    if (proxy->header && proxy->uid == UNKNOWN && !proxy->secret)
        return refuse_key(config, "user_header",
                          "anyone could send this header (set proxy_user or proxy_secret_file)", error);
    if (!proxy->header && proxy->secret)
        return refuse_key(config, "proxy_secret_file", "the secret vouches for nothing (set user_header)",
                          error);
    return TRUE;
}

Proxy *proxy_new(const Config *config, GError **error)
{
    Proxy *proxy = g_new(Proxy, 1);
    *proxy = (Proxy){config_text(config, "web", "user_header"), UNKNOWN};
    if (read_user(proxy, config, error) && read_secret(proxy, config, error) &&
        check_header(proxy, config, error))
        return proxy;
    proxy_free(proxy);
    return NULL;
}

void proxy_free(Proxy *proxy)
{
    g_free(proxy->secret);
    g_free(proxy);
}

gboolean proxy_is_peer(const Proxy *proxy, const Exchange *exchange)
{
    return proxy->uid != UNKNOWN && proxy->uid == exchange_peer_uid(exchange);
}

gboolean proxy_names_user(const Proxy *proxy, const Exchange *exchange)
{
    return proxy->header && exchange_header(exchange, proxy->header);
}

static gboolean is_from_proxy(const Proxy *proxy, const Exchange *exchange)
{
    const char *secret = exchange_header(exchange, SECRET_HEADER);
    return (proxy->uid == UNKNOWN || proxy_is_peer(proxy, exchange)) &&
           (!proxy->secret || (secret && secrets_equal(secret, proxy->secret)));
}

gboolean proxy_check(const Proxy *proxy, Exchange *exchange, gint64 *uid)
{
    const char *name = exchange_header(exchange, proxy->header);
    if (!is_from_proxy(proxy, exchange))
        exchange_refuse(exchange, REFUSAL_FORBIDDEN,
                        "only the site's proxy may send %s (go through it, or correct proxy_user or "
                        "proxy_secret_file in [web])",
                        proxy->header);
    else if (exchange_count_header(exchange, proxy->header) > 1)
        exchange_refuse(exchange, REFUSAL_FORBIDDEN,
                        "%s came twice (make the proxy replace it, not add to it)", proxy->header);
    else if ((*uid = people_find_uid(name, FALSE)) == UNKNOWN)
        exchange_refuse(exchange, REFUSAL_FORBIDDEN,
                        "the server's host has no user \"%.256s\" (make the proxy send the login name in %s)",
                        name, proxy->header);
    else
        return TRUE;
    return FALSE;
}

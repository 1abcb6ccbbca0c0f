/* The web server that stands before this one, and may name its users in a header. Safe from any thread. */
#pragma once

#include "base/config.h"
#include "server/routes.h"

typedef struct Proxy Proxy;

Proxy *proxy_new(const Config *config, GError **error);
void proxy_free(Proxy *proxy);

/* Whether the request comes from the proxy's user on the socket, who never speaks for themselves. */
gboolean proxy_is_peer(const Proxy *proxy, const Exchange *exchange);

/* Whether the request has the header with the user, from anyone. */
gboolean proxy_names_user(const Proxy *proxy, const Exchange *exchange);

/* Waits for the name service. If it returns FALSE, it has refused the request. */
gboolean proxy_check(const Proxy *proxy, Exchange *exchange, gint64 *uid);

/* The ways into the site's server: MUNGE, the socket, a cookie, or a proxy's word. */
#pragma once

#include "server/parts.h"

/* Fills in the server's parts for that. `address` is the HOST:PORT that it listens on. */
gboolean entrance_open(Server *server, const char *address, GError **error);

/* Also after entrance_open has failed. */
void entrance_close(Server *server);

/* What may stand before a route's path, as a regular expression. */
char *entrance_prefix_pattern(const Server *server);

void entrance_answer_link(void *context, Exchange *exchange);

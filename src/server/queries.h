/* The routes that answer users' questions: every one in api/api.c. */
#pragma once

#include "server/parts.h"

/* `address` is the HOST:PORT that the server listens on. */
Queries *queries_new(const Server *server, const char *address, GError **error);

/* Only once every exchange has ended. */
void queries_free(Queries *queries);

void queries_handle(void *server, Exchange *exchange);
void queries_describe(void *server, Exchange *exchange);

guint queries_count(Queries *queries);

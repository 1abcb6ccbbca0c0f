/* The routes that answer users' questions: every one in api/api.c. */
#pragma once

#include "server/parts.h"
#include "server/standing.h"

Queries *queries_new(const Server *server, GError **error);

/* Only once every exchange has ended. */
void queries_free(Queries *queries);

void queries_handle(void *server, Exchange *exchange);
void queries_describe(void *server, Exchange *exchange);

typedef struct {
    const Server *server;
    const Caller *caller;
    const Viewer *viewer;
    Standings *standings;
    Store *store;
} Asker;

/* The domain of an error that is answered with 403. */
#define QUERY_FORBIDDEN g_quark_from_static_string("query-forbidden")

/* Like queries_handle, for a question about the server itself. */
typedef json_t *OwnAnswer(const Asker *asker, GError **error);
void queries_handle_with(const Server *server, Exchange *exchange, OwnAnswer *own);

guint queries_count(Queries *queries);

/* Signs browsers in and out. A link is traded once for a cookie, which says who its holder is and nothing of
 * their rights. Safe from any thread. */
#pragma once

#include "server/places.h"
#include "server/proof.h"
#include "server/spent.h"

typedef struct Sessions Sessions;

/* Takes over `spent`. `realms` must outlive the result. */
Sessions *sessions_new(const Config *config, const char *key, Spent *spent, const GPtrArray *realms);
void sessions_free(Sessions *sessions);

/* {"url", "expires"} */
json_t *sessions_make_link(Sessions *sessions, const Place *place, const Caller *caller);

/* A path below a place that stands for the place itself, as a regular expression. */
#define PRIVATE_PATH_PATTERN "/u/[0-9a-f]{32}"

/* If it returns FALSE, it has refused the request. */
gboolean sessions_check(Sessions *sessions, Exchange *exchange, Caller *caller);

/* Both answer the request. */
void sessions_begin(Sessions *sessions, Exchange *exchange);
void sessions_end(Sessions *sessions, Exchange *exchange);

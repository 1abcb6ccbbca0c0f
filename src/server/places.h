/* The addresses at which a browser may find the dashboard, and the check that a request was meant for it. */
#pragma once

#include "server/routes.h"

typedef struct {
    char *origin; /* in lower case, and without its scheme's usual port */
    char *host;
    char *path; /* "" or, for instance, "/jobtrail" */
    gboolean secure;
    gboolean loopback;
} Place;

/* NULL unless it is an HTTP URL with a plain path, and no user, query or fragment. */
Place *place_parse(const char *url);
void place_free(Place *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Place, place_free)

/* A Place for each of the URLs that is one. */
GPtrArray *places_new(GStrv urls);

/* The one that the request names as its host, or else the first. */
const Place *places_find(const GPtrArray *places, const Exchange *exchange);

/* Refuses a request that another site's page made, or that came by a name which anyone could point here. */
gboolean places_check(const GPtrArray *places, Exchange *exchange);

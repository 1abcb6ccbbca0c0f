/* One Elasticsearch or OpenSearch cluster, and what its answers mean. */
#pragma once

#include "base/http.h"

typedef struct {
    HttpClient *client;
    char *base;   /* the url's path, without a slash at its end */
    char *prefix; /* of the indices' names, and the template's name */
} SearchServer;

/* Fails with what the status means, and what the server said. */
gboolean search_server_fail(const SearchServer *server, long status, const GString *answer, GError **error);

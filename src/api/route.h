/* Where each question is in the HTTP API. One about a job is at /jobs/JOB/NAME, or for "show" at /jobs/JOB.
 * Any other is at /NAME. */
#pragma once

#include <glib.h>

#define API_ROOT "/api/v1/"

/* The path and query that ask the question. */
char *api_route_format(const char *question, GHashTable *parameters);

/* Returns the question at that path, which is still escaped and may have a query, or NULL. Sets `job` if the
 * path names one. */
const char *api_route_parse(const char *target, char **job);

/* The payload of the MUNGE credential for one request to the server at `url`. */
char *api_credential_payload(const char *url, const char *target);

/* The URLs in a list with spaces or commas, without their last slashes. `list` may be NULL. */
GStrv api_split_urls(const char *list);
